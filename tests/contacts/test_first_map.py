import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from support.proteins import pdb_path

from skerry.contacts.alignments import Alignment
from skerry.contacts.features.first_map import NAMES, describe_candidates
from skerry.contacts.query import Query
from skerry.contacts.structures import read_structure
from skerry.contacts.truth import distant_pairs, map_structure


def query_at(positions):
    return Query.of(Alignment.of_sequence("x", ("MKVLE" * 20)[: len(positions)]), positions)


@pytest.mark.parametrize("name", ["1i8nA", "2cviA", "2xdgA"])
def test_the_rough_model_recovers_a_fold_and_exposes_false_contacts(name):
    structure = read_structure(pdb_path(name))
    points = map_structure(structure, structure.sequence).coordinates
    i, j = distant_pairs(positions := np.arange(len(points)))
    true = cdist(points, points)[i, j]
    false = np.random.default_rng(0).choice(np.flatnonzero(true > 16), 20, replace=False)
    log_odds = np.where(true < 8, 1, -6).astype(np.float32)
    log_odds[false] = 1
    chosen, values = describe_candidates(query_at(positions), i, j, log_odds)
    modelled = values[:, NAMES.index("map model distance")]
    assert np.corrcoef(modelled, true[chosen])[0, 1] > 0.6
    # The map gives right and wrong contacts the same score, so only the geometry tells them apart.
    right, wrong = modelled[true[chosen] < 8], modelled[np.isin(chosen, false)]
    assert (wrong[:, None] > right).mean() > 0.85


def test_candidates_are_the_likeliest_pairs_and_their_columns_match_plain_sums():
    positions = np.r_[:25, 28:53]  # A chain break.
    i, j = distant_pairs(positions)
    log_odds = np.random.default_rng(0).uniform(-7, 2, len(i)).astype(np.float32)
    chosen, values = describe_candidates(query_at(positions), i, j, log_odds)
    assert chosen.tolist() == sorted(np.argsort(-log_odds)[:300])
    assert len(set(NAMES)) == len(NAMES) == values.shape[1]
    logit = {pair: z for a, b, z in zip(i, j, log_odds, strict=True) for pair in ((a, b), (b, a))}

    def chance(a, b):
        return expit(logit.get((a, b), -np.inf))

    for a, b, row in list(zip(i[chosen], j[chosen], values, strict=True))[::7]:
        expected = {
            "map contact": chance(a, b),
            "map logit at i-3 j+4": logit.get((a - 3, b + 4), -8) + 8,
            "map separation": positions[b] - positions[a],
            "map shared partners": sum(chance(a, k) * chance(k, b) for k in range(50)),
            "j map partners": sum(chance(b, k) for k in range(50)),
            "i map partners before": sum(chance(a, k) for k in range(a)),
            "map other partners of i": sum(chance(a, k) for k in range(50) if abs(k - b) > 5),
        }
        found = {name: row[NAMES.index(name)] for name in expected}
        assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("length", [1, 6, 7, 11, 40])
@pytest.mark.parametrize("level", [-200, 0, 200])
def test_short_chains_and_flat_maps_give_finite_columns(length, level):
    i, j = distant_pairs(positions := np.arange(length))
    chosen, values = describe_candidates(
        query_at(positions), i, j, np.full(len(i), level, np.float32)
    )
    assert len(chosen) == len(values) == min(len(i), 6 * length)
    assert np.isfinite(values).all()
