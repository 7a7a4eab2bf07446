"""The tables that compare the methods."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, permutations
from typing import Any

import numpy as np

from ...msm.evaluation.intervals import differences, interval, share_ahead
from ...msm.trajectories import Floats, Ints
from ..contract import Table
from .results import FULL_DATA, LumpResults
from .rows import SUMMARY, summary_of, table_of
from .statistics import correlation

_EVIDENCE_VARIANTS = ("dirichlet", "reversible", "weak_emissions")
_SIMILARITIES = (
    "overlap_optimal",
    "overlap_stable_marriage",
    "mutual_information",
    "normalised_mutual_information",
)


def comparison_tables(results: LumpResults) -> dict[str, Table]:
    """Return these tables by name."""
    found = {
        "evidence": evidence(results),
        "bayes_factors": bayes_factors(results),
        "omitted_score": _omitted_score(results),
        "omitted_differences": _omitted_differences(results),
        "similarity": _similarity(results),
        "properties": _properties(results),
        "correlations": correlations(results),
        "replicates": _replicates(results),
        "notes": table_of(
            "replicate macrostates method outcome note",
            (
                ("full" if note.replicate == FULL_DATA else note.replicate, *note[1:])
                for note in results.notes
            ),
        ),
    }
    if results.microstates.processes:
        found |= {"ranking": _ranking(results), "slow_processes": _slow_processes(results)}
    return found


def kept_shares(results: LumpResults) -> Floats:
    """Return the share of each microstate timescale that each method's summed flows keep."""
    assert results.microstates.processes
    kept, scales = results.measure("timescale")[0], results.microstates.processes.timescales
    count = min(kept.shape[1], len(scales), results.size - 1)
    return np.nan_to_num(kept[:, :count]) / scales[:count]


def _ranking(results: LumpResults) -> Table:
    names, shortfalls = [results.methods[i] for i in results.ranking()], results.shortfalls
    return {
        "rank": range(1, len(names) + 1),
        "method": names,
        "keeps_slow_processes": [not shortfalls[x].any() if shortfalls else None for x in names],
    }


def _slow_processes(results: LumpResults) -> Table:
    processes, shares = results.microstates.processes, kept_shares(results)
    assert processes
    shown = slice(shares.shape[1])
    table: dict[str, Any] = {
        "process": range(1, shares.shape[1] + 1),
        "microstate_timescale": processes.timescales[shown] * results.frame_time,
        "slow": processes.slow[shown],
        "crossings": processes.crossings[shown].round().astype(int),
        "resolved": processes.resolved[shown],
    }
    rows = zip(results.methods, shares, strict=True)
    return table | {f"kept_by_{name}": row for name, row in rows if name in results.lumpings}


def evidence(results: LumpResults) -> Table:
    """The evidence of each method at each size, under the job's priors and under the others."""
    names, cells = _method_rows(results)
    table: dict[str, Any] = dict(names)
    for variant in ("", *_EVIDENCE_VARIANTS):
        measure, prefix = ("log_evidence_" + variant).strip("_"), variant and f"{variant}_"
        summary = interval(results.replicates[measure])
        table[variant or measure] = results.full.measures[measure][cells]
        table |= {prefix + part: getattr(summary, part)[cells] for part in ("mean", "low", "high")}
    outcomes = {(n.method, n.macrostates): n.text for n in results.full.notes}
    table["replicates"] = np.isfinite(results.replicates["log_evidence"]).sum(axis=0)[cells]
    table["note"] = [outcomes.get(key, "given") for key in zip(*names.values(), strict=True)]
    return table


def bayes_factors(results: LumpResults) -> Table:
    """The paired log Bayes factor of each method against each other one."""
    full, replicates = results.measure("log_evidence")
    gaps = interval(differences(replicates))
    columns = gaps.median, gaps.low, gaps.high, differences(full), gaps.mean
    return _pairs(results.methods, "log_bayes_factor low high full_data mean", columns)


def correlations(results: LumpResults) -> Table:
    """How entropy and metastability correlate with the evidence, across the methods."""
    rows = []
    for name in ("entropy", "metastability"):
        pairs = zip(results.measure(name), results.measure("log_evidence"), strict=True)
        rows.append((name, *map(float, summary_of(*(correlation(*pair) for pair in pairs)))))
    return table_of(f"measure {SUMMARY}", rows)


def _omitted_score(results: LumpResults) -> Table:
    names, cells = _method_rows(results)
    scores = results.replicates["omitted_score"]
    summary = interval(scores)
    best = np.nan_to_num(scores, nan=-np.inf).max(axis=-1, keepdims=True)
    wins = interval(np.where(np.isnan(scores), np.nan, scores >= best - 1e-9)).mean
    parts = {"mean": summary.mean, "low": summary.low, "high": summary.high, "share_best": wins}
    return names | {name: values[cells] for name, values in parts.items()}


def _omitted_differences(results: LumpResults) -> Table:
    scores, names = results.measure("omitted_score")[1], results.methods
    gaps = interval(differences(scores))
    columns = gaps.median, gaps.low, gaps.high, gaps.mean, share_ahead(scores)
    return _pairs(names, "difference low high mean share_ahead", columns)


def _pairs(names: list[str], header: str, columns: Sequence[Floats]) -> Table:
    """Return a row for each method against each other one."""
    pairs = permutations(range(len(names)), 2)
    rows = ((names[i], names[j], *(x[i, j] for x in columns)) for i, j in pairs)
    return table_of(f"method against {header}", rows)


def _similarity(results: LumpResults) -> Table:
    names, rows = results.methods, []
    for measure in _SIMILARITIES:
        columns = summary_of(*results.measure(measure))
        pairs = combinations_with_replacement(range(len(names)), 2)
        rows += [(measure, names[i], names[j], *(x[i, j] for x in columns)) for i, j in pairs]
    return table_of(f"measure method against {SUMMARY}", rows)


def _properties(results: LumpResults) -> Table:
    return table_of(
        f"measure method {SUMMARY}",
        (
            (measure, *row)
            for measure in ("entropy", "metastability")
            for row in zip(results.methods, *summary_of(*results.measure(measure)), strict=True)
        ),
    )


def _replicates(results: LumpResults) -> Table:
    names, (size, method) = _method_rows(results)
    table: dict[str, Any] = {"replicate": np.repeat(np.arange(results.bootstraps), len(size))}
    table |= {name: list(column) * results.bootstraps for name, column in names.items()}
    for measure in ("log_evidence", "omitted_score", "entropy", "metastability"):
        table[measure] = results.replicates[measure][:, size, method].ravel()
    return table


def _method_rows(results: LumpResults) -> tuple[dict[str, list[Any]], tuple[Ints, Ints]]:
    """Return a row for each method at each size, and one for each given lumping at its own."""
    rows = [
        (name, results.lumpings[name].macrostates if name in results.given else size, k, i)
        for k, size in enumerate(results.sizes)
        for i, name in enumerate(results.methods)
        if name not in results.given or size == results.size
    ]
    names, sizes, size_indices, method_indices = map(list, zip(*rows, strict=True))
    return {"method": names, "macrostates": sizes}, (
        np.array(size_indices),
        np.array(method_indices),
    )
