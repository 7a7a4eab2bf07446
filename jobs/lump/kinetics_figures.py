"""The figures of timescales, fluxes, passage times and the Chapman-Kolmogorov check."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...msm.evaluation.intervals import Estimate
from ...msm.trajectories import Floats
from ..report.style import COLOURS
from .figures import Series, add_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ERROR_BARS = 60
_CHECK_PANELS = 4  # Panels are most of the time that a figure takes, so macrostates share them.


def draw_scan(lags: Floats, timescales: Floats, unit: str, figure: Figure) -> None:
    """Draw the microstate timescales, of shape (lags, processes)."""
    axes = figure.subplots()
    axes.plot(lags, timescales, marker="o", markersize=3)
    floor = np.fmin.reduce(np.r_[lags[0], timescales.ravel()]) / 1.5
    axes.fill_between(lags, floor, lags, color="0.88")
    axes.set(
        xlabel=f"Lag ({unit})", ylabel=f"Implied timescale ({unit})", xscale="log", yscale="log"
    )
    axes.set_ylim(bottom=floor)


def draw_timescales(
    series: list[Series], lags: Floats, timescales: Floats, unit: str, figure: Figure
) -> None:
    """Draw a panel per process; `timescales` has the shape (lags, series, processes)."""
    grid = _panels(figure, timescales.shape[2], same_y=False)
    for process, axes in enumerate(grid):
        for one, curve in zip(series, timescales[:, :, process].T, strict=True):
            axes.plot(lags, curve, linewidth=1, **one.style(2.5))
        axes.set_title(f"Process {process + 1}", size=9)
        axes.set(xlim=(0, 1.05 * lags[-1]), ylim=(0, None))
    figure.supxlabel(f"Lag ({unit})", size=9)
    grid[0].set_ylabel(f"Implied timescale ({unit})")
    add_legend(figure, grid[0])


def draw_fluxes(
    series: list[Series], fluxes: tuple[Floats, Floats, Floats], figure: Figure
) -> None:
    """Draw each method's flux, with its interval, for each process."""
    axes = figure.subplots()
    for i, (one, value, low, high) in enumerate(zip(series, *fluxes, strict=True)):
        places = np.arange(len(value)) + 1 + 0.7 * ((i + 0.5) / len(series) - 0.5)
        axes.vlines(places, low, high, color=one.colour, linewidth=1)
        axes.plot(places, value, linestyle="none", **one.style())
    count = int(np.isfinite(fluxes[0]).any(axis=0).sum())
    for process in range(2, count + 1, 2):
        axes.axvspan(process - 0.5, process + 0.5, color="0.95", zorder=0)
    axes.set(xlabel="Process, slowest first", ylabel="Equilibrium flux", yscale="log")
    axes.set(xticks=range(1, count + 1), xlim=(0.5, count + 0.5))
    add_legend(figure, axes)


def draw_passage_times(counted: Estimate, model: Estimate, unit: str, figure: Figure) -> None:
    """Draw the model's passage time of each pair of macrostates against the counted one."""
    both = np.isfinite(counted.value + model.value)
    x, y = (Estimate(*(part[both] for part in times)) for times in (counted, model))
    ends = np.array([min(*x.value, *y.value) / 1.6, max(*x.value, *y.value) * 1.6])
    axes = figure.subplots()
    axes.fill_between(ends, 0.75 * ends, 1.25 * ends, color="0.92", linewidth=0)
    axes.plot(ends, ends, color="0.5", linewidth=0.8)
    if len(x.value) <= _MOST_ERROR_BARS:
        axes.vlines(x.value, y.low, y.high, color=COLOURS[0], linewidth=0.7)
        axes.hlines(y.value, x.low, x.high, color=COLOURS[0], linewidth=0.7)
    axes.plot(x.value, y.value, "o", markersize=3, color=COLOURS[0])
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel=f"Counted passage time ({unit})", ylabel=f"Model's passage time ({unit})")


def draw_chapman_kolmogorov(
    lags: Floats, predicted: Estimate, observed: Estimate, count: int, unit: str, figure: Figure
) -> None:
    """Draw the first `count` macrostates of estimates of shape (lags, macrostates)."""
    groups = np.array_split(np.arange(count), min(count, _CHECK_PANELS))
    for axes, group in zip(_panels(figure, len(groups), same_y=True), groups, strict=True):
        for macrostate, colour in zip(group, COLOURS, strict=False):
            value, low, high = (part[:, macrostate] for part in predicted)
            axes.fill_between(lags, low, high, color=colour, alpha=0.25, linewidth=0)
            axes.plot(lags, value, color=colour, linewidth=1, label=f"Macrostate {macrostate}")
            value, low, high = (part[:, macrostate] for part in observed)
            axes.vlines(lags, low, high, color=colour, linewidth=0.7)
            axes.plot(lags, value, "o", markersize=2.5, color=colour)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, handlelength=1)
        axes.set(xscale="log", ylim=(0, 1.05))
        axes.minorticks_off()
    figure.supxlabel(f"Time ({unit})", size=9)
    figure.axes[0].set_ylabel("Self-transition probability")


def _panels(figure: Figure, count: int, *, same_y: bool) -> list[Axes]:
    """Return a row of panels. If they have the `same_y` range, only the first labels it."""
    row = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in row:
        axes.locator_params(nbins=3)
        axes.tick_params(labelsize=8, labelleft=axes is row[0] or not same_y)
    return row
