"""The tables of a lump run. Those that describe the lumpings themselves are made here."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ...msm.lumping import Lumping
from ...msm.trajectories import GAP, Ints, translate
from ..contract import Table
from .comparison_tables import comparison_tables
from .kinetics_tables import kinetics_tables
from .md.outputs import frame_tables
from .results import LumpResults
from .rows import table_of

_REPRESENTATIVES = 3


def tables(results: LumpResults) -> dict[str, Table]:
    """Return every table by name."""
    found = {
        "lumpings": {"microstate": results.microstates.labels}
        | _label_columns(results, results.lumpings),
        "microstates": {
            "microstate": results.microstates.states,
            "population": results.microstates.populations,
        },
        "macrostates": macrostates(results, results.lumpings),
        "transitions": _transitions(results),
        "representatives": _representatives(results),
        **comparison_tables(results),
        **kinetics_tables(results),
        **frame_tables(results),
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


def macrostates(results: LumpResults, methods: Collection[str]) -> Table:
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
    table = table_of("method macrostate population microstates self_transition", rows)
    if not results.shortfalls or not results.trajectories:
        return table
    # A sink can have most of the population and few of the frames, which this column gives away.
    states = results.microstates.states
    seen = translate(results.trajectories.frames, states, np.arange(1, len(states) + 1))
    frames = np.bincount(seen.clip(min=0), minlength=len(states) + 1)[1:]
    shares = [np.bincount(results.lumpings[name].labels, frames) for name in methods]
    return {**table, "frame_share": np.concatenate(shares) / frames.sum()}


def _transitions(results: LumpResults) -> Table:
    rows = []
    for name, flows in results.full.flows[results.size_index].items():
        matrix = flows / flows.sum(axis=1, keepdims=True)
        rows += [(name, i, j, matrix[i, j]) for i, j in np.argwhere(matrix).tolist()]
    return table_of("method from to probability", rows)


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
    return table_of("method macrostate microstate population trajectory name frame", rows)


def _label_columns(results: LumpResults, lumpings: dict[str, Lumping]) -> dict[str, Ints]:
    labels = results.microstates.labels
    return {
        name: translate(labels, lumpings[name].microstates, lumpings[name].labels)
        if name in lumpings
        else np.full(len(labels), GAP)
        for name in results.methods
    }
