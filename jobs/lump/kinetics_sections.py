"""The sections of the report on the recommended macrostates and their kinetics."""

from functools import partial

import numpy as np

from ...msm.evaluation.intervals import Estimate
from ...msm.kinetics.summary import MacroKinetics
from ...msm.trajectories import Floats
from ..contract import Plot, Table
from . import diagrams, kinetics_figures, tables
from .layout import WIDTH, Content
from .md.figures import MOST_IN_NETWORK
from .results import LumpResults
from .rows import listed, number, with_interval

_CHECKED_MACROSTATES = 12
_PATHWAYS_SHOWN = 8


def macrostates(results: LumpResults) -> Content:
    """The network of macrostates, and their populations."""
    name, kinetics = results.recommended, results.macro_kinetics
    flows = results.full.flows[results.size_index][name]
    blocks: Content = []
    drawn_above = results.frames and kinetics and len(flows) <= MOST_IN_NETWORK
    if len(flows) > 2 and not drawn_above:
        sizes, measure = flows.sum(axis=1), "population"
        if kinetics:
            flows = kinetics.expected_transitions + kinetics.expected_transitions.T
            sizes, measure = kinetics.counted.frame_shares, "share of the frames"
        caption = (
            f"Each disc is a macrostate, and its size shows its {measure}. Lines join the "
            "macrostates that exchange most, and wider lines mean more transitions."
        )
        if len(flows) > diagrams.MOST_DRAWN:
            caption += f" Only the {diagrams.MOST_DRAWN} most populated macrostates are drawn."
        side = min(WIDTH, 4 + len(flows) / 12)
        draw = partial(diagrams.draw_network, sizes, flows)
        blocks.append(Plot("network", caption, draw, (side, 0.86 * side)))
    where = "lumpings.csv gives every microstate's macrostate."
    if results.trajectories:
        where += " representatives.csv names frames to look at."
    if not kinetics:
        return [*blocks, tables.macrostates(results, [name]), where]
    table: Table = {
        "macrostate": range(len(flows)),
        "population, %": _cells(kinetics.populations.scaled(100)),
        "frames, %": [number(100 * x) for x in kinetics.counted.frame_shares],
        "entries": kinetics.entries,
        "exits": kinetics.exits,
        "microstates": np.bincount(results.lumpings[name].labels),
        "self-transition probability": [
            f"{x:.4f}" for x in kinetics.transition_probabilities.value.diagonal()
        ],
    }
    return [
        *blocks,
        table,
        "Brackets hold 68% bootstrap intervals. Entries and exits count the transitions from and "
        "to the macrostate with most frames, by any route, and leave out brief recrossings. A "
        "population is given only if there are at least three of each. "
        f"transition_probabilities.csv has the whole transition matrix. {where}",
    ]


def times(results: LumpResults) -> Content:
    """The relaxation times, and the passage times beside the counted ones."""
    if not (kinetics := results.macro_kinetics):
        return []
    frame_time, unit = results.frame_time, results.time_unit
    lasting = np.flatnonzero(np.isfinite(kinetics.model.timescales))
    relaxations: Table = {
        "process": lasting + 1,
        f"timescale, {unit}": _cells(kinetics.timescales.scaled(frame_time), lasting),
        "transitions each way": kinetics.crossings[lasting],
        "mainly between macrostates": [_sides(kinetics, k) for k in lasting.tolist()],
    }
    model, counted = (
        x.scaled(frame_time) for x in (kinetics.passage_times, kinetics.counted.passage_times)
    )
    hub = int(kinetics.counted.frame_shares.argmax())
    pairs = [pair for i in range(len(model.value)) if i != hub for pair in ((i, hub), (hub, i))]
    source, target = cells = tuple(np.transpose(pairs))
    passages: Table = {
        "from": source,
        "to": target,
        f"model's time, {unit}": _cells(model, cells),
        "transitions behind it": kinetics.events[cells],
    }
    explanation = (
        f"The next table gives the mean first-passage times to and from macrostate {hub}, which "
        "has most frames; passage_times.csv has every pair."
    )
    if results.trajectories:
        passages = {
            **passages,
            f"counted time, {unit}": _cells(counted, cells, "not known"),
            "passages counted": kinetics.counted.passages[cells],
        }
        explanation += (
            " The counted time uses no model. It is the mean wait from a frame in the core of one "
            "macrostate to the next frame in the core of the other. A core is the half of a "
            "macrostate that is least likely to leave. Brief visits to the target's core make the "
            "counted time shorter than the model's, and visits that miss the core make it longer."
        )
    if np.isnan(model.value[cells]).any():
        explanation += (
            " A time is not resolved if it rests on fewer than three transitions, or if the "
            "passage can be held up in a poorly sampled macrostate."
        )
    blocks: Content = [relaxations] if len(lasting) else []
    blocks += [explanation, passages]
    if np.count_nonzero(np.isfinite(model.value + counted.value)) > 2:
        caption = (
            "The model's passage times against the counted ones, for every pair of macrostates "
            "that has both. On the line they agree, and in the grey band they are within 25%."
        )
        draw = partial(kinetics_figures.draw_passage_times, counted, model, unit)
        blocks.append(Plot("passage_times", caption, draw, (4.2, 3.8)))
    return blocks


def pathways(results: LumpResults) -> Content:
    """The committors and the main pathways between the job's two macrostates."""
    if not (kinetics := results.macro_kinetics) or not results.pathway_ends:
        return []
    if len(kinetics.flows) == 2:  # There is only one way to go.
        return []
    source, target = results.pathway_ends
    other = "For another pair, run: skerry resume RUN --set 'pathways=[SOURCE, TARGET]'"
    if np.isnan(kinetics.passage_times.value[source, target]):
        return [
            f"The passage from macrostate {source} to macrostate {target} is not resolved, so the "
            f"data cannot show which way it goes. {other}"
        ]
    flux = kinetics.reactive_flux(source, target)
    found, committors = (
        flux.pathways(most=_PATHWAYS_SHOWN),
        kinetics.flux_intervals(source, target)[0],
    )
    order = np.argsort(committors.value, kind="stable")
    return [
        f"At equilibrium, the model makes one passage from macrostate {source} to macrostate "
        f"{target} every {number(results.frame_time / flux.total_flux)} {results.time_unit}. That "
        "includes the time to come back, so it is longer than the first-passage time. The "
        "pathways below carry most of the net flux. A pathway can skip a macrostate that is "
        "crossed within one lag.",
        {
            "pathway": [" \N{RIGHTWARDS ARROW} ".join(map(str, path.states)) for path in found],
            "share of the flux": [f"{path.share:.0%}" for path in found],
        },
        f"A macrostate's committor is its probability of reaching {target} before {source}. "
        f"net_flux.csv has the flux along each step. {other}",
        {"macrostate": order, "committor": _cells(Estimate(*np.round(committors, 3)), order)},
    ]


def checks(results: LumpResults) -> Content:
    """The errors of the candidate models, and the Chapman-Kolmogorov check of the chosen one."""
    if not (kinetics := results.macro_kinetics):
        return _summed_flows_check(results)
    steps, judged, errors = kinetics.validation
    if not judged.any():
        return []
    table = {"model": [name + " (reported)" * (name == kinetics.name) for name in errors]}
    for k in np.flatnonzero(judged):
        table[f"{steps[k]} lags"] = [f"{column[k]:.1%}" for column in errors.values()]
    caption = (
        "The Chapman-Kolmogorov test of the reported model, with 68% intervals: the probability of "
        "being in the same macrostate after each time."
    )
    lags = steps * results.lag * results.frame_time
    return [
        "The table gives the error of each candidate model, at lags longer than those used to fit "
        "any of them. The error is the percentage of the observed transitions that the model "
        "sends to the wrong macrostate. Sampling noise alone keeps it above zero. The summed flows "
        "are the usual Markov model of the macrostates. A model must lower the total error by a "
        "twentieth to be chosen over one above it.",
        table,
        _check_plot(lags, kinetics.predicted_staying, kinetics.counted.staying, results, caption),
    ]


def _summed_flows_check(results: LumpResults) -> Content:
    """For a run with no kinetic model: one of the first release, or with many macrostates."""
    name = results.recommended
    if len(found := [at for at in results.kinetics if at.predicted]) < 2 or results.size == 1:
        return []
    predicted, observed = (
        Estimate(x, x, x)
        for x in np.array([(at.predicted[name], at.observed[name]) for at in found]).swapaxes(0, 1)
    )
    caption = (
        "The Chapman-Kolmogorov test: powers of the macrostates' transition matrix, against "
        "models estimated at each longer lag."
    )
    lags = results.frame_time * np.array([at.lag for at in found])
    return [_check_plot(lags, predicted, observed, results, caption)]


def _check_plot(
    lags: Floats, predicted: Estimate, observed: Estimate, results: LumpResults, caption: str
) -> Plot:
    shown = min(predicted.value.shape[1], _CHECKED_MACROSTATES)
    caption += " The lines are predicted, and the points are observed."
    if shown < predicted.value.shape[1]:
        caption += f" Only the {shown} most populated macrostates are drawn."
    draw = partial(
        kinetics_figures.draw_chapman_kolmogorov,
        lags,
        predicted,
        observed,
        shown,
        results.time_unit,
    )
    return Plot("chapman_kolmogorov", caption, draw, (WIDTH, 2.9))


def _sides(kinetics: MacroKinetics, process: int) -> str:
    """Name the macrostates that give and take most of the population that a process moves."""
    moved = kinetics.model.eigenvectors[process] * kinetics.model.populations
    sides = [np.flatnonzero(x > 0.25 * x.max()).tolist() for x in (moved, -moved)]
    return " \N{LEFT RIGHT ARROW} ".join(listed(side, 6) for side in sorted(sides))


def _cells(estimate: Estimate, cells: object = (), missing: str = "not resolved") -> list[str]:
    parts = np.transpose([np.asarray(part)[cells] for part in estimate])  # type: ignore[call-overload]
    return [with_interval(value, low, high, missing) for value, low, high in parts]
