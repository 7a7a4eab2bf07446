"""The tables of a lump run."""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement, permutations
from typing import Any

import numpy as np

from ...msm.lumping import Lumping
from ...msm.trajectories import GAP, Floats, Ints, translate
from ..contract import Table
from .results import FULL_DATA, LumpResults
from .statistics import correlation, differences, interval, share_ahead

_SUMMARY = "full_data mean low high"
_REPRESENTATIVES = 3
_EVIDENCE_VARIANTS = ("dirichlet", "reversible", "weak_emissions")
_SIMILARITIES = (
    "overlap_optimal",
    "overlap_stable_marriage",
    "mutual_information",
    "normalised_mutual_information",
)


def tables(results: LumpResults) -> dict[str, Table]:
    """Return every table by name."""
    found = {
        "lumpings": {"microstate": results.microstates.labels}
        | _label_columns(results, results.lumpings),
        "evidence": evidence(results),
        "bayes_factors": bayes_factors(results),
        "omitted_score": _omitted_score(results),
        "omitted_differences": _omitted_differences(results),
        "similarity": _similarity(results),
        "properties": _properties(results),
        "correlations": correlations(results),
        "processes": _processes(results),
        "timescales": _timescales(results),
        "chapman_kolmogorov": _chapman_kolmogorov(results),
        "microstates": {
            "microstate": results.microstates.states,
            "population": results.microstates.populations,
        },
        "macrostates": macrostates(results, results.lumpings),
        "transitions": _transitions(results),
        "representatives": _representatives(results),
        "replicates": _replicates(results),
        "notes": _rows(
            "replicate macrostates method outcome note",
            (
                ("full" if note.replicate == FULL_DATA else note.replicate, *note[1:])
                for note in results.notes
            ),
        ),
    }
    for name, tree in results.full.trees.items():
        found[f"{name}_tree"] = {
            "macrostates": np.arange(len(tree.kept), 0, -1),
            "absorbed": tree.absorbed,
            "kept": tree.kept,
            "q_min" if name == "mpp" else "log_bayes_factor": tree.heights,
        }
    if results.hneg_grid:
        found["hneg_grid"] = results.hneg_grid
    if results.trajectories:
        names, offsets = results.trajectories.names, results.trajectories.offsets
        found["trajectories"] = {
            "trajectory": range(len(names)),
            "name": names,
            "frames": np.diff(offsets),
        }
    if len(results.sizes) > 1:
        found["lumpings_by_size"] = {"microstate": results.microstates.labels} | {
            f"{name}_{size}": column
            for size, lumpings in zip(results.sizes, results.full.lumpings, strict=True)
            for name, column in _label_columns(results, lumpings).items()
            if name not in results.given
        }
    return found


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
        rows.append((name, *map(float, _summary(*(correlation(*pair) for pair in pairs)))))
    return _rows(f"measure {_SUMMARY}", rows)


def macrostates(results: LumpResults, methods: Iterable[str]) -> Table:
    """The population, size and self-transition probability of each macrostate."""
    rows = []
    for name in methods:
        flows, members = (
            results.full.flows[results.size_index][name],
            np.bincount(results.lumpings[name].labels),
        )
        rows += [
            (name, i, row.sum(), members[i], row[i] / row.sum()) for i, row in enumerate(flows)
        ]
    return _rows("method macrostate population microstates self_transition", rows)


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
    return _rows(f"method against {header}", rows)


def _similarity(results: LumpResults) -> Table:
    names, rows = results.methods, []
    for measure in _SIMILARITIES:
        columns = _summary(*results.measure(measure))
        pairs = combinations_with_replacement(range(len(names)), 2)
        rows += [(measure, names[i], names[j], *(x[i, j] for x in columns)) for i, j in pairs]
    return _rows(f"measure method against {_SUMMARY}", rows)


def _properties(results: LumpResults) -> Table:
    return _rows(
        f"measure method {_SUMMARY}",
        (
            (measure, *row)
            for measure in ("entropy", "metastability")
            for row in zip(results.methods, *_summary(*results.measure(measure)), strict=True)
        ),
    )


def _processes(results: LumpResults) -> Table:
    rows = []
    for measure, scale in (("timescale", results.frame_time), ("flux", 1)):
        columns = _summary(*results.measure(measure))
        rows += [
            (measure, results.methods[i], k + 1, *(x[i, k] * scale for x in columns))
            for i, k in np.argwhere(np.isfinite(columns[0]))
        ]
    return _rows(f"measure method process {_SUMMARY}", rows)


def _timescales(results: LumpResults) -> Table:
    time, unit = results.frame_time, results.time_unit
    return _rows(
        "model lag lag_time process timescale unit flux",
        (
            (
                name,
                at.lag,
                at.lag * time,
                k + 1,
                scales[k] * time,
                unit,
                at.fluxes[name][k] if name in at.fluxes else None,
            )
            for at in results.kinetics
            for name, scales in ({"microstates": at.microstate_timescales} | at.timescales).items()
            for k in np.flatnonzero(np.isfinite(scales))
        ),
    )


def _chapman_kolmogorov(results: LumpResults) -> Table:
    return _rows(
        "method lag macrostate predicted observed",
        (
            (name, at.lag, i, predicted, at.observed[name][i])
            for at in results.kinetics
            for name, values in at.predicted.items()
            for i, predicted in enumerate(values)
        ),
    )


def _transitions(results: LumpResults) -> Table:
    rows = []
    for name, flows in results.full.flows[results.size_index].items():
        matrix = flows / flows.sum(axis=1, keepdims=True)
        rows += [(name, i, j, matrix[i, j]) for i, j in np.argwhere(matrix).tolist()]
    return _rows("method from to probability", rows)


def _representatives(results: LumpResults) -> Table:
    """Each macrostate's most populated microstates, and the middle of their longest stays."""
    micro, rows = results.microstates, []
    by_population = np.argsort(-micro.populations, kind="stable")
    for name, lumping in results.lumpings.items():
        labels = lumping.labels[by_population]
        for macrostate in range(lumping.macrostates):
            for i in by_population[labels == macrostate][:_REPRESENTATIVES]:
                place: tuple[Any, ...] = None, None, None
                if micro.longest_stays is not None and results.trajectories:
                    trajectory, frame = micro.longest_stays[i]
                    place = trajectory, results.trajectories.names[trajectory], frame
                rows.append((name, macrostate, micro.states[i], micro.populations[i], *place))
    return _rows("method macrostate microstate population trajectory name frame", rows)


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


def _label_columns(results: LumpResults, lumpings: dict[str, Lumping]) -> dict[str, Ints]:
    labels = results.microstates.labels
    return {
        name: translate(labels, lumpings[name].microstates, lumpings[name].labels)
        if name in lumpings
        else np.full(len(labels), GAP)
        for name in results.methods
    }


def _summary(full: Floats, replicates: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    summary = interval(replicates)
    return full, summary.mean, summary.low, summary.high


def _rows(header: str, rows: Iterable[Sequence[Any]]) -> Table:
    cells = list(rows)
    return {name: [row[k] for row in cells] for k, name in enumerate(header.split())}
