"""The evolve job's own figures: the champions by treatment, a network, and its knockouts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from ...engine.problems.comparison import MeanEstimate, estimate
from ...engine.worlds import MarkovNetwork
from ..contract import Plot
from ..report.style import COLOURS, shortened
from .results import Champion, EvolveResults

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BLUE, _, _GREEN, _RED = COLOURS[:4]
_MOST_BARS = 40


def champions_plot(results: EvolveResults) -> Plot:
    groups = results.by_treatment()
    scores = {name: [one.fresh_fitness for one in group] for name, group in groups.items()}
    means = [estimate(sample) for sample in results.samples().values()]
    caption = "Each dot is an island's champion. The black mark is their mean"
    caption += ", with its 95% interval." if any(np.isfinite(m.low) for m in means) else "."
    size = 6.4, 1.1 + 0.4 * len(groups)
    return Plot("champions", caption, partial(_draw_champions, scores, means), size)


def network_plot(network: MarkovNetwork) -> Plot:
    caption = (
        "The gates that have a path to an action. They read the states on the left, and write "
        "those on the right. A hidden state written in one step is read in the next."
    )
    rows = max(len({wire[end] for wire in wires}) for wires in network.wires() for end in (0, 1))
    size = 6.4, min(0.8 + 0.32 * max(rows, network.sensors, network.actions, 4), 20)
    return Plot("network", caption, partial(_draw_network, network), size)


def knockouts_plot(champion: Champion) -> Plot:
    trials = champion.trials
    changes = (trials.knockout_scores - trials.scores).mean(axis=1)
    shown = np.sort(np.argsort(-abs(changes), kind="stable")[:_MOST_BARS])
    bars = {trials.knockouts[part]: float(changes[part]) for part in shown}
    caption = (
        "How fitness changes when one gate is removed, or one state is held at 0. A part may "
        "show no change because another part does the same work."
    )
    if len(shown) < len(changes):
        caption += f" These are the {len(shown)} largest changes of {len(changes)}."
    return Plot("knockouts", caption, partial(_draw_knockouts, bars), (6.4, 3.0))


def _draw_champions(
    scores: Mapping[str, Sequence[float]], means: Sequence[MeanEstimate], figure: Figure
) -> None:
    axes = figure.subplots()
    for row, (values, mean, colour) in enumerate(zip(scores.values(), means, cycle(COLOURS))):
        heights = row + np.linspace(-0.3, 0.1, len(values))
        axes.scatter(values, heights, s=12, color=colour, alpha=0.7, linewidths=0)
        axes.plot([mean.low, mean.high], [row + 0.25] * 2, color="black", linewidth=1.2)
        axes.plot(mean.mean, row + 0.25, "D", color="black", markersize=4)
    axes.set_yticks(range(len(scores)), map(shortened, scores) if len(scores) > 1 else [""])
    axes.set(xlabel="Champion's fitness", ylim=(len(scores) - 0.5, -0.5))


def _draw_network(network: MarkovNetwork, figure: Figure) -> None:
    from matplotlib.collections import LineCollection

    names, (reads, writes) = network.state_names(), network.wires()
    first_hidden = network.sensors + network.actions
    columns = (
        sorted({*range(network.sensors)} | {state for state, _ in reads}),
        sorted({gate for gate, _ in writes}),
        sorted({*range(network.sensors, first_hidden)} | {state for _, state in writes}),
    )
    left, middle, right = (
        {node: (x, (place + 0.5) / len(nodes)) for place, node in enumerate(nodes)}
        for x, nodes in enumerate(columns)
    )
    colours = [_GREEN] * network.sensors + [_RED] * network.actions + [_BLUE] * network.hidden
    wires = [(left[s], middle[g]) for s, g in reads] + [(middle[g], right[s]) for g, s in writes]
    shades = [colours[s] for s, _ in reads] + [colours[s] for _, s in writes]
    axes = figure.subplots()
    axes.add_collection(LineCollection(wires, colors=shades, linewidths=0.8, alpha=0.7))
    for nodes, side in ((left, "right"), (right, "left")):
        for state, (x, y) in nodes.items():
            box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colours[state]}
            axes.text(x, y, names[state], ha=side, va="center", bbox=box)
    for gate, (x, y) in middle.items():
        box = {"boxstyle": "square", "facecolor": "0.92", "edgecolor": "0.3"}
        axes.text(x, y, f"gate {gate}", ha="center", va="center", bbox=box)
    axes.set(xlim=(-0.3, 2.3), ylim=(1, 0))
    axes.set_axis_off()


def _draw_knockouts(changes: Mapping[str, float], figure: Figure) -> None:
    colours = {"gate": "0.45", "sensor": _GREEN, "hidden": _BLUE}
    axes = figure.subplots()
    shades = [colours[part.split()[0]] for part in changes]
    axes.bar(list(changes), list(changes.values()), color=shades)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.tick_params("x", labelrotation=90)
    axes.set(ylabel="Change in fitness")
