"""What the second stage reads: the first committee's whole map, seen from its likeliest pairs.

Contacts come in patterns (ladders between strands, ridges between helices), a residue has room for
only so many, and two residues that touch share their partners. No single pair's features say so.
"""

import numpy as np

from ..query import Query
from ..residues import MIN_SEPARATION, PROPERTY_NAMES, Floats32, Indices, pair_table, properties
from . import folding
from .neighbourhoods import AROUND, MapStandings, Neighbourhoods
from .svmcon import place

CANDIDATES_PER_RESIDUE = 6
_FLOOR = 8  # Log-odds are counted from minus this, so that cells off the map mean "no contact".
_REACH = range(-4, 5)
_CELLS = {
    f" at {place('i', a)} {place('j', b)}": [(a, b)] for a in _REACH for b in _REACH if a or b
}
_LINES = {" along j": [(0, k) for k in range(-5, 6)], " along i": [(k, 0) for k in range(-5, 6)]}
_NEAR = {name: AROUND[name] for name in ("", " 3x3", " helical")}
# Roughly how often residues touch that are too close in sequence to be scored.
_CHAIN_CONTACTS = np.array([0, 1, 0.9, 0.75, 0.5, 0.3], np.float32)
_RESIDUE = (
    "partners", "far partners", "best partner", "partners after", "partners before",
    "partners nearby", "partners over nearby", "partners 1 away", "partners 2 away",
)  # fmt: skip
_PAIR = (
    "separation", "product of partners", "fewer partners", "share of partners", "share along j",
    "share along i", "other partners of i", "other partners of j", "walks of 2", "walks of 3",
    "sure walks of 2", "sure walks of 3", "share of walks", "walks over contact",
    "contacts per residue", "confidence",
)  # fmt: skip

NAMES = [
    *Neighbourhoods.names(["map logit", "map contact"]),
    *MapStandings.names("map logit"),
    *Neighbourhoods.names(["map logit"], _CELLS),
    *Neighbourhoods.names(["map likeness of partners", "map shared partners"], _NEAR),
    *Neighbourhoods.names(["map contact"], _LINES),
    *(f"{anchor} map {name}" for anchor in "ij" for name in _RESIDUE),
    *(f"map {name}" for name in _PAIR),
    *folding.NAMES,
    *(f"{anchor} {name}" for anchor in ("i", "j", "total") for name in PROPERTY_NAMES),
    "levitt potential",
]


def describe_candidates(
    query: Query, i: Indices, j: Indices, log_odds: Floats32
) -> tuple[Indices, Floats32]:
    """Choose the pairs that deserve a second look, and describe the map around each.

    Parameters
    ----------
    query : Query
        The protein. Only its own sequence is read.
    i, j : ndarray of int, shape (pairs,)
        All the pairs of `distant_pairs`, whether or not a structure resolves them.
    log_odds : ndarray of float32, shape (pairs,)
        The first committee's log-odds of a contact.

    Returns
    -------
    chosen : ndarray of int, shape (candidates,)
        The places of the likeliest pairs, six for each residue, in ascending order.
    values : ndarray of float32, shape (candidates, len(NAMES))
        Their features.
    """
    length, positions = query.length, query.positions
    count = min(CANDIDATES_PER_RESIDUE * length, len(i))
    if not count:
        return np.empty(0, np.int64), np.empty((0, len(NAMES)), np.float32)
    chosen = np.flatnonzero(log_odds >= np.partition(log_odds, -count)[-count])
    chosen = np.sort(chosen[np.argsort(-log_odds[chosen], kind="stable")[:count]])
    logit = np.zeros((length, length), np.float32)
    logit[i, j] = logit[j, i] = np.maximum(log_odds + _FLOOR, 0)
    apart: Indices = abs(positions[:, None] - positions)
    i, j = i[chosen], j[chosen]
    first, second = query.alignment.rows[0, i], query.alignment.rows[0, j]
    parts = [
        _columns(logit, apart, i, j),
        folding.model_columns(logit - _FLOOR, apart, i, j),
        properties()[first],
        properties()[second],
        properties()[first] + properties()[second],
        pair_table("levitt")[first, second, None],
    ]
    return chosen, np.concatenate(parts, axis=1, dtype=np.float32)


def _columns(logit: Floats32, apart: Indices, i: Indices, j: Indices) -> Floats32:
    contact = (apart >= MIN_SEPARATION) / (1 + np.exp(_FLOOR - logit))
    touching = contact + np.append(_CHAIN_CONTACTS, np.float32(0)).take(apart, mode="clip")
    sure = touching * touching
    walks, sure_walks = touching @ touching.T, sure @ sure.T
    norms, degree = np.sqrt(walks.diagonal()) + 1e-6, touching.sum(1) + 1e-6
    lines = Neighbourhoods([contact], _LINES)(i, j)
    along_j, along_i = lines.T * len(_LINES[" along j"]) + 1e-9
    residues = _describe_residues(contact, apart)
    own, partners, degrees = contact[i, j], residues[:, 0], np.sqrt(degree[i] * degree[j])
    pair = {
        "separation": apart[i, j],
        "product of partners": partners[i] * partners[j],
        "fewer partners": np.minimum(partners[i], partners[j]),
        "share of partners": own / np.sqrt(partners[i] * partners[j]),
        "share along j": own / along_j,
        "share along i": own / along_i,
        "other partners of i": partners[i] - along_j,
        "other partners of j": partners[j] - along_i,
        "walks of 2": walks[i, j],
        "walks of 3": (walks @ touching)[i, j] / degrees,
        "sure walks of 2": sure_walks[i, j],
        "sure walks of 3": (sure_walks @ sure)[i, j],
        "share of walks": walks[i, j] / degrees,
        "walks over contact": walks[i, j] / (own + 0.05),
        "contacts per residue": np.full(len(i), partners.mean()),
        "confidence": np.full(len(i), np.vdot(contact, contact) / partners.sum()),
    }
    parts = [
        Neighbourhoods([logit, contact])(i, j),
        MapStandings(logit)(i, j),
        Neighbourhoods([logit], _CELLS)(i, j),
        Neighbourhoods([walks / np.outer(norms, norms), contact @ contact.T], _NEAR)(i, j),
        lines,
        residues[i],
        residues[j],
        np.stack([pair[name] for name in _PAIR], axis=1),
    ]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def _describe_residues(contact: Floats32, apart: Indices) -> Floats32:
    partners, after = contact.sum(1), np.triu(contact).sum(1)
    padded = np.pad(partners, 2)
    one_away, two_away = padded[1:-3] + padded[3:-1], padded[:-4] + padded[4:]
    nearby = (partners + one_away + two_away) / 5
    columns = {
        "partners": partners,
        "far partners": contact.sum(1, where=apart >= 24),
        "best partner": contact.max(1),
        "partners after": after,
        "partners before": partners - after,
        "partners nearby": nearby,
        "partners over nearby": partners - nearby,
        "partners 1 away": one_away,
        "partners 2 away": two_away,
    }
    return np.stack([columns[name] for name in _RESIDUE], axis=1)
