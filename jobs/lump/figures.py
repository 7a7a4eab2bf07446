"""The figures that compare the methods."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...msm.methods import METHODS
from ...msm.trajectories import Floats
from ..report.style import COLOURS, shortened
from .settings import PAPER_METHODS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = "osD^vPX*hp<>"
_LONGEST_LABEL = 18
_LEGEND_CHARACTERS = 90


class Series(NamedTuple):
    """A contestant's name and look, the same in every figure."""

    label: str
    colour: str
    marker: str

    def style(self, size: float = 4) -> dict[str, Any]:
        """The keywords of its line or points."""
        return {
            "color": self.colour,
            "marker": self.marker,
            "markersize": size,
            "label": self.label,
        }


def title_of(name: str) -> str:
    """Return a method's name as prose spells it."""
    return name.upper() if name in PAPER_METHODS else name


def quoted(name: str) -> str:
    """Return a method's name for a sentence, where one such as "evolved" could pass for a verb."""
    return title_of(name) if name in PAPER_METHODS else f'"{name}"'


def series_of(names: Sequence[str]) -> list[Series]:
    """Give each method its fixed colour, and the user's lumpings grey with their own markers."""
    order = list(dict.fromkeys([*METHODS, *names]))
    looks = []
    for name in names:
        i, label = order.index(name), shortened(title_of(name), _LONGEST_LABEL)
        looks.append(
            Series(label, COLOURS[i if i < len(METHODS) else -1], _MARKERS[i % len(_MARKERS)])
        )
    return looks


def add_legend(figure: Figure, axes: Axes) -> None:
    """Put the legend of `axes` above the figure."""
    # Given outright, since matplotlib would hide a name that starts with an underscore.
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in lines]
    rows = math.ceil(sum(len(label) + 7 for label in labels) / _LEGEND_CHARACTERS)
    columns = math.ceil(len(lines) / rows)
    figure.legend(lines, labels, loc="outside upper center", ncols=columns, columnspacing=1.2)


def draw_intervals(
    series: list[Series], panels: dict[str, tuple[Floats, Floats, Floats]], figure: Figure
) -> None:
    """Draw a panel per measure, with each method's value and the ends of its interval."""
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (label, (value, low, high)) in zip(grid, panels.items(), strict=True):
        for i, one in enumerate(series):
            axes.plot([low[i], high[i]], [i, i], color=one.colour, linewidth=2)
            axes.plot(value[i], i, **one.style(6))
        axes.set(xlabel=label, ylim=(len(series) - 0.5, -0.5))
        axes.set_yticks(range(len(series)), [one.label for one in series])
        axes.locator_params(axis="x", nbins=4)
        axes.ticklabel_format(axis="x", useOffset=False, scilimits=(-4, 7))
        axes.grid(axis="x", color="0.9")
        if len(panels) > 2:  # Evidences have six digits or more, which would run together.
            axes.tick_params(axis="x", labelrotation=30)


def draw_matrices(series: list[Series], panels: dict[str, Floats], figure: Figure) -> None:
    """Draw a table of colours and numbers per measure, with a row and a column per method."""
    labels = [one.label for one in series]
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (label, values) in zip(grid, panels.items(), strict=True):
        top = max(float(np.nan_to_num(values).max()), 1e-9)
        axes.imshow(values, vmin=0, vmax=top)
        for i, j in np.argwhere(np.isfinite(values)):
            ink = "white" if values[i, j] < 0.6 * top else "black"
            size = min(8, 90 / len(labels) / len(panels))
            text = f"{values[i, j]:.2f}"
            axes.text(j, i, text, ha="center", va="center", color=ink, size=size, in_layout=False)
        axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(labels)), labels)
        axes.spines[:].set_visible(False)
        axes.set_title(label)


def draw_against_evidence(
    series: list[Series], evidence: Floats, panels: dict[str, Floats], figure: Figure
) -> None:
    """Draw each method's evidence against each measure."""
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (label, values) in zip(grid, panels.items(), strict=True):
        for one, x, y in zip(series, values, evidence, strict=True):
            axes.plot(x, y, linestyle="none", **one.style(7))
        axes.set_xlabel(label)
    grid[0].set_ylabel("Log evidence (nats)")
    grid[0].ticklabel_format(axis="y", useOffset=False, scilimits=(-4, 7))
    add_legend(figure, grid[0])


def draw_against_size(
    series: list[Series], sizes: list[int], panels: dict[str, Floats], figure: Figure
) -> None:
    """Draw a panel per measure, each of shape (sizes, methods)."""
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (label, values) in zip(grid, panels.items(), strict=True):
        for one, curve in zip(series, values.T, strict=True):
            axes.plot(sizes, curve, **one.style())
        axes.set(xlabel="Macrostates", ylabel=label)
        axes.locator_params(axis="x", integer=True)
    add_legend(figure, grid[0])


def draw_populations(series: list[Series], populations: list[Floats], figure: Figure) -> None:
    """Draw each method's macrostate populations, largest first."""
    axes = figure.subplots()
    for one, values in zip(series, populations, strict=True):
        axes.plot(values, linewidth=1, **one.style(4 if len(values) < 40 else 2))
    axes.set(xlabel="Macrostate", ylabel="Equilibrium population", yscale="log")
    axes.locator_params(axis="x", integer=True)
    add_legend(figure, axes)


def draw_size_clues(
    eigenvalues: Floats, factors: Floats, grid: dict[str, Floats], figure: Figure
) -> None:
    """Draw what the paper chooses a size from: eigenvalues, BACE's factors and HNEG's grid."""
    panels = iter(figure.subplots(1, 1 + bool(len(factors)) + bool(grid), squeeze=False)[0])
    axes = next(panels)
    axes.plot(np.arange(len(eigenvalues)) + 1, eigenvalues, ".", color="black")
    axes.set(xlabel="Eigenvalue number", ylabel="Microstate eigenvalue")
    if len(factors):
        axes = next(panels)
        axes.plot(
            np.arange(len(factors)) + 2, factors.clip(min=1e-2), ".", color=COLOURS[0], markersize=3
        )
        axes.set(xlabel="Macrostates", ylabel="BACE's next log Bayes factor", yscale="log")
    if grid:
        axes = next(panels)
        behind = grid["log_evidence"].max() - grid["log_evidence"]
        axes.plot(grid["macrostates"], behind, ".", color=COLOURS[1], markersize=4)
        axes.set_yscale("symlog", linthresh=10, linscale=0.5)
        axes.set(xlabel="Macrostates", ylabel="Log evidence below HNEG's best")
        axes.set_ylim(2 * behind.max() + 10, -3)
    for axes in figure.axes:
        axes.locator_params(axis="x", integer=True, nbins=5, min_n_ticks=1)
