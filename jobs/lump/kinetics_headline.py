"""What the headline says of the recommended macrostates' kinetics, and of what is not known."""

import numpy as np

from ...msm.evaluation.intervals import Estimate
from ...msm.kinetics.summary import MAX_KINETIC_MACROSTATES, MacroKinetics
from .results import LumpResults
from .rows import listed, number

# An error of this size is seldom noise, and means that the times are off too.
_POOR_ERROR = 0.1


def kinetics_lines(results: LumpResults) -> list[str]:
    """Name the model, give its slowest times, and say what the data cannot answer."""
    if not (kinetics := results.macro_kinetics):
        too_many = results.verdict and results.size > MAX_KINETIC_MACROSTATES
        return [f"Kinetics are given for up to {MAX_KINETIC_MACROSTATES} macrostates only."] * bool(
            too_many
        )
    lines = [_model_line(kinetics, counts_only=not results.trajectories)]
    timescales = kinetics.timescales
    if len(known := np.flatnonzero(np.isfinite(timescales.value))):
        lines.append(
            f"Its slowest {'resolved ' * bool(known[0])}relaxation takes "
            f"{_time(timescales, (known[0],), results)}, and the data cross that process about "
            f"{kinetics.crossings[known[0]]:,} times each way."
        )
    if (ends := results.pathway_ends) and np.isfinite(kinetics.passage_times.value[ends]):
        line = (
            f"The passage from macrostate {ends[0]} to macrostate {ends[1]} takes "
            f"{_time(kinetics.passage_times, ends, results)}, which rests on "
            f"{kinetics.events[ends]:,} events."
        )
        if np.isfinite(kinetics.counted.passage_times.value[ends]):
            counted = _time(kinetics.counted.passage_times, ends, results)
            line += f" Counted in the trajectories, it takes {counted}."
        lines.append(line)
    return lines + _doubts(results, kinetics)


def _model_line(kinetics: MacroKinetics, *, counts_only: bool) -> str:
    steps, judged, errors = kinetics.validation
    if not judged.any():
        cause = "a count matrix has only one lag" if counts_only else "the runs are too short"
        return f"The kinetics come from {kinetics.name}. They are not validated, because {cause}."
    first = int(judged.argmax())
    error = errors[kinetics.name][first]
    line = (
        f"The kinetics come from {kinetics.name}, which predicted the longer lags best: its error "
        f"at {steps[first]} lags is {error:.3f}."
    )
    return line + " That is large, so treat its times as rough." * bool(error > _POOR_ERROR)


def _doubts(results: LumpResults, kinetics: MacroKinetics) -> list[str]:
    lines, shares = [], kinetics.counted.frame_shares
    if len(scarce := np.flatnonzero(~kinetics.well_sampled)):
        which = f"macrostate{'s' * (len(scarce) > 1)} {listed(scarce, 12)}"
        verdict = f"the population of {which}"
        if np.isnan(kinetics.populations.value).all():
            verdict = f"any population, because they seldom enter or leave {which}"
        summed = results.full.flows[results.size_index][results.recommended].sum(axis=1)
        worst = scarce[(summed / shares)[scarce].argmax()]
        line = (
            f"The data cannot give {verdict}. Macrostate {worst} has "
            f"{number(100 * shares[worst])}% of the frames, with "
            f"{_times(kinetics.entries[worst], 'entry', 'entries')} and "
            f"{_times(kinetics.exits[worst], 'exit', 'exits')}."
        )
        if summed[worst] > 2 * shares[worst]:
            line += (
                f" It acts as a sink, so do not trust the {number(100 * summed[worst])}% that the "
                "microstate model gives it."
            )
        lines.append(f"{line} More runs that start in and around it would help.")
    unresolved = np.isfinite(kinetics.model.timescales) & np.isnan(kinetics.timescales.value)
    if len(processes := np.flatnonzero(unresolved) + 1):
        lines.append(
            f"No time is given for process{'es' * (len(processes) > 1)} {listed(processes, 12)}, "
            "which the data cross too seldom in one direction or both."
        )
    return lines


def _times(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _time(estimate: Estimate, cell: tuple[int, ...], results: LumpResults) -> str:
    value, low, high = (part[cell] * results.frame_time for part in estimate)
    interval = "" if np.isnan(low) else f" (68% interval {number(low)} to {number(high)})"
    return f"{number(value)} {results.time_unit}{interval}"
