"""Figures of how islands evolved, for any job that keeps the driver's records.

Each takes, for each treatment, its islands' tables joined by ``driver.history.by_island``.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..contract import Plot
from .style import COLOURS, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

IslandColumns = Mapping[str, NDArray[Any]]
Band = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]  # x, mean, lowest, highest

_PANELS = {
    "best_fitness": "Best fitness",
    "mean_fitness": "Mean fitness",
    "mean_genome_length": "Mean genome length",
    "diversity": "Diversity",
}
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_LINES_SHOWN = 12


def statistics_plot(treatments: Mapping[str, IslandColumns], diversity: str) -> Plot:
    """Plot the population statistics. `diversity` is a sentence that says how it is measured."""
    panels = {
        label: {name: band(table["update"], table[column]) for name, table in treatments.items()}
        for column, label in _PANELS.items()
    }
    caption = (
        "The populations over time. Each curve is the mean over a treatment's islands, and its "
        f"band runs from the lowest island to the highest. {diversity}"
    )
    return Plot("populations", caption, partial(_draw_statistics, panels), (7.5, 5.4))


def descent_plot(treatments: Mapping[str, IslandColumns]) -> Plot:
    """Plot the ancestors of the first few islands' champions in each treatment."""
    shown = max(1, _LINES_SHOWN // len(treatments))
    lines = {
        name: {column: values[table["island"] <= shown] for column, values in table.items()}
        for name, table in treatments.items()
    }
    panels = {"fitness": "Ancestor's fitness", "genome_length": "Ancestor's genome length"}
    if any(map(_migrated, lines.values())):
        panels["on_island"] = "Island that it lived on"
    count = max(int(table["island"].max()) for table in lines.values())
    caption = "Lines of descent. Each curve follows one champion's ancestors, " + (
        f"for the first {count} islands." if count > 1 else "for the first island."
    )
    return Plot("descent", caption, partial(_draw_descent, lines, panels), (7.5, 3.2))


def band(x: NDArray[Any], y: NDArray[Any]) -> Band:
    """Return the distinct `x`, and the mean, the lowest and the highest `y` at each."""
    order = np.argsort(x, kind="stable")
    places, starts, counts = np.unique(x[order], return_index=True, return_counts=True)
    sums, low, high = (ufunc.reduceat(y[order], starts) for ufunc in (np.add, np.fmin, np.fmax))
    return places, sums / counts, low, high


def draw_bands(bands: Mapping[str, Band], axes: Axes) -> None:
    """Draw each treatment's mean as a curve, in its band."""
    for (x, mean, low, high), dashes in zip(bands.values(), cycle(DASHES)):
        (line,) = axes.plot(x, mean, linestyle=dashes, marker="o" if len(x) < 4 else "", ms=4)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.12, linewidth=0)


def _migrated(lines: IslandColumns) -> bool:
    return bool((lines["on_island"] != lines["island"]).any())


def _draw_statistics(panels: Mapping[str, Mapping[str, Band]], figure: Figure) -> None:
    for axes, (label, bands) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        draw_bands(bands, axes)
        _label(axes, label)
    if len(bands) > 1:
        figure.legend(axes.lines, map(shortened, bands), loc="outside upper center", ncols=3)


def _draw_descent(
    treatments: Mapping[str, IslandColumns], panels: Mapping[str, str], figure: Figure
) -> None:
    legend = {}
    for axes, (column, label) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        places = column == "on_island"
        for (name, table), colour in zip(treatments.items(), cycle(COLOURS)):
            for island in np.unique(table["island"]) if not places or _migrated(table) else []:
                mine = table["island"] == island
                (legend[name],) = axes.plot(
                    table["update"][mine],
                    table[column][mine],
                    color=colour if len(treatments) > 1 else None,
                    linewidth=0.8,
                    # A migrant is recorded as it leaves, so it lived there until then.
                    drawstyle="steps-pre" if places else "default",
                )
        if places:
            axes.set(xlabel="Updates", ylabel=label)
            axes.locator_params("y", integer=True)
        else:
            _label(axes, label)
    if len(treatments) > 1:
        figure.legend(legend.values(), map(shortened, legend), loc="outside upper center", ncols=3)


def _label(axes: Axes, measure: str) -> None:
    axes.set(xlabel="Updates", ylabel=measure)
    if axes.dataLim.x1 > 1000:  # Most of the change happens early.
        axes.set_xscale("symlog", linthresh=10)
        axes.set_xlim(left=axes.dataLim.x0)
