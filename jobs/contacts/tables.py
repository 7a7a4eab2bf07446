"""The contacts job's tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from ...contacts.residues import Flags
from ...contacts.scoring import ALL_GUESSES, TOP_L, Cut, HitCounts
from ..circuits.scorecard import size_columns
from ..circuits.tables import circuit_tables
from ..contract import Table
from .results import ContactResults, ScoredSet
from .settings import TEST

Row = dict[str, Any]
EVERY_CHAIN, NO_HOMOLOG = "all", "no homolog"
_TOP_L_COLUMNS = ("protein", "i", "j", "score", "contact", "residue_i", "residue_j")


def tables(results: ContactResults) -> dict[str, Table]:
    """Return every table that has rows, and always ``top_l``."""
    ranges = [cut for cut in results.cuts if cut.divisor > 1]
    further = [one for one in results.sets if one.name != TEST]
    made = {
        "separation_scores": score_rows(results, [*ALL_GUESSES, *TOP_L]),
        "range_scores": score_rows(results, ranges),
        "class_scores": class_rows(results),
        "protein_scores": _protein_scores(results),
        "proteins": _proteins(results),
        "top_l_test_sets": ({"set": one.name} | row for one in further for row in _top_l(one)),
    }
    top_l = (row for one in results.sets if one.name == TEST for row in _top_l(one))
    return {
        "top_l": as_columns(top_l) or {name: [] for name in _TOP_L_COLUMNS},
        **{name: table for name, rows in made.items() if (table := as_columns(rows))},
        **({"accuracy_by_size": table} if (table := size_table(results)) else {}),
        **circuit_tables(results.trained, results.tally),
        **second_stage_tables(results),
    }


def second_stage_tables(results: ContactResults) -> dict[str, Table]:
    """Return what the second stage reads, its rules, and its reliability on the pairs it scores."""
    if results.second_stage is None:
        return {}
    made = circuit_tables([results.second_stage], results.second_tally)
    kept = "feature_usage", "rules", "reliability"
    return {f"second_stage_{name}": made[name] for name in kept if name in made}


def size_table(results: ContactResults) -> dict[str, Any]:
    """Return the top-L scores of the short models and the full committee, on the first test set."""
    chains = results.sets[0].chains if results.sets else []
    each = [chain.size_counts for chain in chains if chain.size_counts is not None]
    if not each:
        return {}
    counts = HitCounts(*np.sum(each, axis=0))
    scores = {
        f"{name}_{cut.nearest}": getattr(counts, name)[:, at]
        for name in ("f1", "fmax")
        for at, cut in enumerate(TOP_L)
    }
    return {**size_columns(results.trained[0]), "precision": counts.precision[:, 0], **scores}


def as_columns(rows: Iterable[Row], names: Sequence[str] = ()) -> dict[str, list[Any]]:
    """Turn rows into a table: of the columns `names`, or of all."""
    rows = list(rows)
    return {name: [row[name] for row in rows] for name in (names or rows[0])} if rows else {}


def score_rows(results: ContactResults, cuts: Sequence[Cut]) -> Iterator[Row]:
    """Yield each set's scores; again without the chains that have a training homolog, if any."""
    for one in results.sets:
        unseen = np.array([not homolog for homolog in one.homologs])
        subsets = {EVERY_CHAIN: np.ones_like(unseen)} | (
            {} if unseen.all() else {NO_HOMOLOG: unseen}
        )
        for label, chosen in subsets.items():
            yield from _pooled(results, one, chosen, cuts, {"chains": label})


def class_rows(results: ContactResults) -> Iterator[Row]:
    """Yield the top-L scores of each class of chains."""
    for one in results.sets:
        for name in sorted(set(one.classes) - {""}):
            yield from _pooled(results, one, np.array(one.classes) == name, TOP_L, {"class": name})


def measures(counts: HitCounts) -> Row:
    """Return the columns that every table of scores has, under both the paper's and usual names."""
    return {
        "guessed": counts.guessed.astype(np.int64),
        "correct": counts.correct.astype(np.int64),
        "contacts": counts.contacts.astype(np.int64),
        "specificity": counts.specificity,
        "sensitivity": counts.sensitivity,
        "fmax": counts.fmax,
        "random_specificity": counts.random.specificity,
        "random_sensitivity": counts.random.sensitivity,
        "random_fmax": counts.random.fmax,
        "precision": counts.precision,
        "recall": counts.recall,
        "f1": counts.f1,
        "random_f1": counts.random.f1,
    }


def _pooled(
    results: ContactResults, scored: ScoredSet, chosen: Flags, cuts: Sequence[Cut], label: Row
) -> Iterator[Row]:
    if not chosen.any():
        return
    each = HitCounts(*(field[chosen] for field in scored.counts()))
    columns = measures(HitCounts(*(field.sum(0) for field in each)))
    # CASP averages over the chains that are long enough to have pairs in the range.
    mean = each.precision.sum(0) / np.maximum((each.random_guessed > 0).sum(0), 1)
    columns |= {"mean_specificity": mean, "mean_precision": mean}
    for at, scorer in enumerate(scored.scorers):
        for cut in cuts:
            yield {
                "set": scored.name,
                **label,
                "proteins": int(chosen.sum()),
                "treatment": scorer.treatment,
                "updates": scorer.updates,
                "final": scorer.final,
                "separation": cut.separation,
                "guesses": cut.guesses,
                **{name: column[at, results.cuts.index(cut)] for name, column in columns.items()},
            }


def _protein_scores(results: ContactResults) -> Iterator[Row]:
    for one in results.sets:
        columns = measures(one.counts())
        finals = [at for at, scorer in enumerate(one.scorers) if scorer.final]
        for (row, chain), at, cut in product(enumerate(one.chains), finals, TOP_L):
            place = row, at, results.cuts.index(cut)
            yield {
                "set": one.name,
                "protein": chain.name,
                "treatment": one.scorers[at].treatment,
                "separation": cut.separation,
                "guesses": cut.guesses,
                **{name: column[place] for name, column in columns.items()},
            }


def _proteins(results: ContactResults) -> Iterator[Row]:
    for one in results.sets:
        for chain, kind, homolog in zip(one.chains, one.classes, one.homologs, strict=True):
            yield {
                "set": one.name,
                "protein": chain.name,
                "length": chain.length,
                "unresolved": chain.residue_labels.count(""),
                "sequences": chain.sequences,
                "contacts": len(chain.contacts),
                "class": kind,
                "training_homolog": homolog,
            }


def _top_l(scored: ScoredSet) -> Iterator[Row]:
    for chain in scored.chains:
        labels = chain.residue_labels
        listed = zip(chain.top_pairs.tolist(), chain.top_scores, chain.top_contacts, strict=True)
        for (i, j), score, contact in listed:
            cells = chain.name, i + 1, j + 1, score, contact, labels[i], labels[j]
            yield dict(zip(_TOP_L_COLUMNS, cells, strict=True))
