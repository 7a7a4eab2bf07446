"""The charts that the contacts and classify jobs share."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...engine.circuits.trained import History
from ..contract import Table
from ..report.evolution import DASHES, Band, draw_bands
from ..report.style import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Curves = Mapping[str, tuple[NDArray[Any], NDArray[Any]]]  # label: x, y


def draw_by_size(panels: Mapping[str, Curves], measure: str, figure: Figure) -> None:
    """Plot a measure against committee size: a panel for each title, a curve for each label."""
    across = min(3, len(panels))
    grid = figure.subplots(-(-len(panels) // across), across, sharey=True, squeeze=False)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    shared = len({tuple(curves) for curves in panels.values()}) == 1
    for axes, (title, curves) in zip(grid.flat, panels.items(), strict=False):
        for (x, y), dashes in zip(curves.values(), cycle(DASHES)):
            axes.plot(x, y, linestyle=dashes, marker="o" if len(x) < 4 else "", ms=4)
        axes.set(title=shortened(title), xlabel="Networks in the committee")
        axes.xaxis.get_major_locator().set_params(integer=True)
        if not shared or len(panels) == 1:
            axes.legend(axes.lines, map(shortened, curves), fontsize=8)
        elif axes is grid[0, 0]:
            figure.legend(axes.lines, list(curves), loc="outside upper center", ncols=len(curves))
    for axes in grid[:, 0]:
        axes.set_ylabel(measure)


def draw_learning(histories: Mapping[str, History], figure: Figure) -> None:
    """Plot the islands' mean learning curve, in a band from the lowest to the highest."""
    axes = figure.subplots()
    bands = {
        name: (one.updates, one.values.mean(axis=0), one.values.min(axis=0), one.values.max(axis=0))
        for name, one in histories.items()
    }
    draw_bands(bands, axes)
    axes.set(xlabel="Updates", ylabel=next(iter(histories.values())).label)
    if axes.get_xlim()[1] > 1000:
        axes.set_xscale("log")
        late = np.concatenate(
            [one.values[:, one.updates >= 100] for one in histories.values()], None
        )
        # The early rise would flatten the rest of the curve.
        low, high = np.quantile(late, [0.02, 1])
        axes.set(xlim=(100, None), ylim=(low - 1e-3, high + (high - low) / 20 + 1e-3))
    if len(histories) > 1:
        axes.legend(axes.lines, map(shortened, histories))


def draw_knockouts(losses: Mapping[str, Band], figure: Figure) -> None:
    axes = figure.subplots()
    draw_bands(losses, axes)
    axes.set(xlabel="Rank of the knockout, by fitness lost", ylabel="Fitness lost")
    axes.locator_params("x", integer=True)
    if len(losses) > 1:
        axes.legend(axes.lines, map(shortened, losses))


def draw_usage_histogram(
    wired: NDArray[np.int64], effective: NDArray[np.int64], figure: Figure
) -> None:
    axes = figure.subplots()
    edges = np.arange(0, wired.max() + 2 + wired.max() // 80, 1 + wired.max() // 80) - 0.5
    axes.stairs(np.histogram(wired, edges)[0], edges, fill=True, label="Wired")
    axes.stairs(np.histogram(effective, edges)[0], edges, linewidth=1.5, label="Effective")
    axes.set(xlabel="Networks that read the feature", ylabel="Features")
    axes.locator_params(integer=True)
    axes.legend()


def draw_top_features(usage: Table, figure: Figure) -> None:
    axes = figure.subplots()
    places = np.arange(len(usage["feature"]))
    axes.barh(places - 0.2, usage["networks"], 0.4, label="Wired")
    axes.barh(places + 0.2, usage["effective_networks"], 0.4, label="Effective")
    axes.set_yticks(places, [shortened(name) for name in usage["feature"]])
    axes.set(xlabel="Networks that read the feature", ylim=(len(places) - 0.4, -0.6))
    axes.locator_params("x", integer=True)
    figure.legend(loc="outside upper right", ncols=2)


def draw_reliability(table: Table, figure: Figure) -> None:
    axes = figure.subplots()
    rows, given, seen = (np.array(table[key]) for key in ("rows", "probability", "observed"))
    z = 1.96  # Wilson's interval, which is valid even for a bin of one or two rows.
    middle = (rows * seen + z**2 / 2) / (rows + z**2)
    half_width = z * np.sqrt(rows * seen * (1 - seen) + z**2 / 4) / (rows + z**2)
    errors = np.abs([seen - middle + half_width, middle + half_width - seen])
    names, bars = list(dict.fromkeys(table["treatment"])), []
    for name, marker in zip(names, cycle("osD^v")):
        mine = np.array(table["treatment"]) == name
        bars.append(axes.errorbar(given[mine], seen[mine], errors[:, mine], fmt=marker, ms=4, lw=1))
    if len(names) > 1:
        axes.legend(bars, map(shortened, names))
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=0.8, zorder=0)
    axes.set(xlabel="Predicted probability", ylabel="Observed frequency", aspect="equal")
