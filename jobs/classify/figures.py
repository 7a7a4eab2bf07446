"""The classify job's own charts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..contract import Table
from ..report.style import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_IN_LEGEND = 8  # As many as there are colours.
_MOST_NUMBERED = 12
_MOST_NAMED = 30


def draw_roc(curves: Mapping[str, NDArray[np.float32]], figure: Figure) -> None:
    axes = figure.subplots()
    named = len(curves) <= _MOST_IN_LEGEND
    for points in curves.values():
        axes.plot(*points.T, color=None if named else "C0", alpha=1 if named else 0.5)
    if named and len(curves) > 1:
        axes.legend(axes.lines, map(shortened, curves), loc="lower right")
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=0.8, zorder=0)
    axes.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")


def draw_confusion(counts: NDArray[np.int64], classes: Sequence[str], figure: Figure) -> None:
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="Share of the true class", shrink=0.7)
    places = range(0, len(classes), -(-len(classes) // _MOST_NAMED))
    names = [shortened(classes[place]) for place in places]
    crowded = max(map(len, names)) * len(names) > 36
    axes.set_xticks(places, names, rotation=90 * crowded)
    axes.set_yticks(places, names)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(classes) <= _MOST_NUMBERED:
        for (true, given), count in np.ndenumerate(counts):
            colour = "white" if shares[true, given] > 0.5 else "black"
            axes.text(given, true, str(count), ha="center", va="center", color=colour, size=8)


def draw_influence(table: Table, figure: Figure) -> None:
    axes = figure.subplots()
    places = np.arange(len(table["feature"]))
    axes.barh(places, table["influence"])
    axes.set_yticks(places, [shortened(name) for name in table["feature"]])
    axes.set(xlabel="Mean change in log-odds", ylim=(len(places) - 0.4, -0.6))
