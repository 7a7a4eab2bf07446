"""The tables of kinetics: of every lumping's summed flows, and of the recommended model."""

from typing import Any

import numpy as np

from ...msm.evaluation.intervals import Estimate
from ...msm.kinetics.summary import MacroKinetics
from ...msm.trajectories import Floats, Ints
from ..contract import Table
from .results import LumpResults
from .rows import SUMMARY, summary_of, table_of


def kinetics_tables(results: LumpResults) -> dict[str, Table]:
    """Return these tables by name."""
    found = {
        "processes": _processes(results),
        "timescales": _timescales(results),
        "chapman_kolmogorov": _chapman_kolmogorov(results),
    }
    if kinetics := results.macro_kinetics:
        found |= {
            "populations": _populations(kinetics),
            "transition_probabilities": _transition_probabilities(kinetics),
            "relaxations": _relaxations(kinetics, results.frame_time),
            "passage_times": _passage_times(kinetics, results.frame_time),
            "model_errors": _model_errors(kinetics),
            "model_check": _model_check(kinetics),
        }
        if results.pathway_ends:
            found |= _flux_tables(kinetics, *results.pathway_ends, results.frame_time)
    return found


def _populations(kinetics: MacroKinetics) -> Table:
    populations = kinetics.populations
    return {
        "macrostate": range(len(populations.value)),
        **_columns("population", populations),
        "frame_share": kinetics.counted.frame_shares,
        "entries": kinetics.entries,
        "exits": kinetics.exits,
        **_unresolved(populations.value, kinetics.model.populations),
    }


def _transition_probabilities(kinetics: MacroKinetics) -> Table:
    source, target = pairs = np.nonzero(np.ones_like(kinetics.flows))
    return {
        "source": source,
        "target": target,
        **_columns("probability", kinetics.transition_probabilities, pairs),
        "expected_events": kinetics.expected_transitions[pairs],
    }


def _relaxations(kinetics: MacroKinetics, frame_time: float) -> Table:
    bare = kinetics.model.timescales * frame_time
    lasting, timescales = np.nonzero(np.isfinite(bare)), kinetics.timescales.scaled(frame_time)
    return {
        "process": lasting[0] + 1,
        **_columns("timescale", timescales, lasting),
        "crossings": kinetics.crossings[lasting],
        **_unresolved(timescales.value[lasting], bare[lasting]),
    }


def _passage_times(kinetics: MacroKinetics, frame_time: float) -> Table:
    source, target = pairs = np.nonzero(1 - np.eye(len(kinetics.flows)))
    times, counted = kinetics.passage_times.scaled(frame_time), kinetics.counted
    return {
        "source": source,
        "target": target,
        **_columns("time", times, pairs),
        "events": kinetics.events[pairs],
        **_columns("counted", counted.passage_times.scaled(frame_time), pairs, "counted_"),
        "counted_passages": counted.passages[pairs],
        **_unresolved(times.value[pairs], kinetics.bare_passage_times[pairs] * frame_time),
    }


def _model_errors(kinetics: MacroKinetics) -> Table:
    steps, judged, errors = kinetics.validation
    return table_of(
        "model lag error judged reported",
        (
            (name, step * kinetics.model.lag, error, counts, name == kinetics.name)
            for name, column in errors.items()
            for step, error, counts in zip(steps, column, judged, strict=True)
        ),
    )


def _model_check(kinetics: MacroKinetics) -> Table:
    step, macrostate = cells = np.nonzero(np.isfinite(kinetics.counted.staying.value))
    return {
        "lag": kinetics.validation.steps[step] * kinetics.model.lag,
        "macrostate": macrostate,
        **_columns("predicted", kinetics.predicted_staying, cells, "predicted_"),
        **_columns("observed", kinetics.counted.staying, cells, "observed_"),
    }


def _flux_tables(
    kinetics: MacroKinetics, source: int, target: int, frame_time: float
) -> dict[str, Table]:
    """The tables have no rows if the data do not resolve the passage."""
    resolved = np.isfinite(kinetics.passage_times.value[source, target])
    committors, net = kinetics.flux_intervals(source, target)
    states = np.nonzero(np.full(len(kinetics.flows), resolved))
    edges = np.nonzero((net.value > 0) & resolved)
    pathways = kinetics.reactive_flux(source, target).pathways() if resolved else []

    def ends(rows: int) -> dict[str, Any]:
        return {"source": [source] * rows, "target": [target] * rows}

    return {
        "committors": ends(len(states[0]))
        | {"macrostate": states[0], **_columns("committor", committors, states)},
        "net_flux": ends(len(edges[0]))
        | {"from": edges[0], "to": edges[1], **_columns("flux", net.scaled(1 / frame_time), edges)},
        "pathways": ends(len(pathways))
        | {
            "pathway": [" > ".join(map(str, path.states)) for path in pathways],
            "share": [path.share for path in pathways],
        },
    }


def _columns(
    name: str, estimate: Estimate, cells: tuple[Ints, ...] = (), prefix: str = ""
) -> dict[str, Floats]:
    names = name, f"{prefix}low", f"{prefix}high"
    return {key: part[cells] for key, part in zip(names, estimate, strict=True)}


def _unresolved(values: Floats, bare: Floats) -> Table:
    """Keep a value that the data do not support apart, where no one takes it for a result."""
    return {
        "resolved": np.isfinite(values),
        "unresolved_guess": np.where(np.isnan(values), bare, np.nan),
    }


def _processes(results: LumpResults) -> Table:
    rows = []
    for measure, scale in (("timescale", results.frame_time), ("flux", 1)):
        columns = summary_of(*results.measure(measure))
        rows += [
            (measure, results.methods[i], k + 1, *(x[i, k] * scale for x in columns))
            for i, k in np.argwhere(np.isfinite(columns[0]))
        ]
    return table_of(f"measure method process {SUMMARY}", rows)


def _timescales(results: LumpResults) -> Table:
    time, unit = results.frame_time, results.time_unit
    return table_of(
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
    return table_of(
        "method lag macrostate predicted observed",
        (
            (name, at.lag, i, predicted, at.observed[name][i])
            for at in results.kinetics
            for name, values in at.predicted.items()
            for i, predicted in enumerate(values)
            if np.isfinite(at.observed[name][i])
        ),
    )
