"""What the headline says of the recommended macrostates' kinetics, and of what is not known."""

import numpy as np

from ...msm.evaluation.intervals import Estimate
from ...msm.kinetics.events import LEAST_EVENTS
from ...msm.kinetics.summary import MAX_KINETIC_MACROSTATES, MacroKinetics
from .results import LumpResults
from .rows import number, numbered

# An error of this size is seldom noise, and means that the times are off too.
_POOR_ERROR = 0.1
# Two times disagree if they differ by this factor, and by more than their intervals allow.
_DISAGREEMENT = 1.25


def kinetics_lines(results: LumpResults) -> list[str]:
    """Name the model, give its slowest times, and say what the data cannot answer."""
    if not (kinetics := results.macro_kinetics):
        too_many = results.verdict and results.size > MAX_KINETIC_MACROSTATES
        return [f"Kinetics are given for up to {MAX_KINETIC_MACROSTATES} macrostates only."] * bool(
            too_many
        )
    lines = [*_relaxation_lines(results, kinetics), *_passage_lines(results, kinetics)]
    return [*lines, _model_line(results, kinetics), *_doubts(results, kinetics)]


def _relaxation_lines(results: LumpResults, kinetics: MacroKinetics) -> list[str]:
    timescales, processes = kinetics.timescales, results.microstates.processes
    if not len(known := np.flatnonzero(np.isfinite(timescales.value))):
        return []
    first = int(known[0])
    line = (
        f"The slowest relaxation {'that the data resolve ' * bool(first)}takes "
        f"{_time(timescales, (first,), results)}, based on about {kinetics.crossings[first]:,} "
        "transitions each way."
    )
    shortest = np.fmin(timescales.value[0], timescales.low[0])
    if not first and processes and (shortest > _DISAGREEMENT * processes.timescales[:1]).any():
        line += " The microstate model is faster, a sign that it is not Markovian at this lag."
    return [line]


def _passage_lines(results: LumpResults, kinetics: MacroKinetics) -> list[str]:
    model, counted = kinetics.passage_times, kinetics.counted.passage_times
    if not (ends := results.pathway_ends) or np.isnan(model.value[ends]):
        return []
    line = (
        f"The mean first-passage time from macrostate {ends[0]} to macrostate {ends[1]} is "
        f"{_time(model, ends, results)}, based on {kinetics.events[ends]:,} transitions."
    )
    if np.isfinite(counted.value[ends]):
        line += f" Counted directly in the trajectories, it is {_time(counted, ends, results)}."
        shorter, longer = sorted((model, counted), key=lambda times: times.value[ends])
        overlap = shorter.high[ends] >= longer.low[ends]
        if longer.value[ends] > _DISAGREEMENT * shorter.value[ends] and not overlap:
            line += " The two disagree, so treat this time as rough."
    return [line]


def _model_line(results: LumpResults, kinetics: MacroKinetics) -> str:
    steps, judged, errors = kinetics.validation
    source = f"The kinetics come from {kinetics.name}"
    if not results.trajectories:
        return (
            f"{source}. A count matrix has only one lag and no order in time, so they are not "
            "validated, and their intervals may be too narrow."
        )
    if not judged.any():
        return f"{source}. They are not validated, because the runs are too short."
    first = int(judged.argmax())
    error = errors[kinetics.name][first]
    size = f"{error:.1%}" if error >= 0.001 else "under 0.1%"
    line = f"{source}, which predicts longer lags best. Its error at {steps[first]} lags is {size}."
    return line + " That is large, so treat the times as rough." * bool(error > _POOR_ERROR)


def _doubts(results: LumpResults, kinetics: MacroKinetics) -> list[str]:
    lines, shares = [], kinetics.counted.frame_shares
    if len(scarce := np.flatnonzero(~kinetics.well_sampled)):
        missing = "its population is not" if len(scarce) == 1 else "their populations are not"
        if np.isnan(kinetics.populations.value).all():
            missing = "no population is"
        summed = results.full.flows[results.size_index][results.recommended].sum(axis=1)
        worst = scarce[(summed / shares)[scarce].argmax()]
        line = (
            f"The data hold too few transitions to or from {numbered('macrostate', scarce)}, so "
            f"{missing} given. Macrostate {worst} has {number(100 * shares[worst])}% of the frames"
        )
        entries, exits = kinetics.events[:, worst].max(), kinetics.events[worst].max()
        if min(entries, exits) < LEAST_EVENTS:
            line += f", with {_times(entries, 'entry', 'entries')}"
            line += f" and {_times(exits, 'exit', 'exits')}."
        else:
            line += ", and is poorly connected to the macrostate with most frames."
        if summed[worst] > 2 * shares[worst]:
            line += (
                f" It acts as a sink, so do not trust the {number(100 * summed[worst])}% that the "
                "microstate model gives it."
            )
        lines.append(f"{line} More runs that start in and around it would help.")
    unresolved = np.isfinite(kinetics.model.timescales) & np.isnan(kinetics.timescales.value)
    if len(processes := np.flatnonzero(unresolved) + 1):
        lines.append(
            f"No relaxation time is given for {numbered('process', processes)}, because the data "
            "hold too few transitions in one direction or both."
        )
    return lines


def _times(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _time(estimate: Estimate, cell: tuple[int, ...], results: LumpResults) -> str:
    value, low, high = (part[cell] * results.frame_time for part in estimate)
    interval = "" if np.isnan(low) else f" (68% interval {number(low)} to {number(high)})"
    return f"{number(value)} {results.time_unit}{interval}"
