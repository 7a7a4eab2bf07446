"""Contact maps, and the figures of what a committee reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...contacts.features.svmcon import SEPARATIONS, STATES, place
from ...contacts.residues import Flags, Floats32, Indices
from ..report.style import COLOURS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

_OFFSETS = range(-4, 5)
WINDOW_FEATURES = [
    f"{place(end, at)} {state}" for end in "ij" for at in _OFFSETS for state in STATES
]
SEPARATION_FEATURES = [f"separation {span}" for span in SEPARATIONS]


@dataclass(frozen=True)
class ContactMap:
    """A protein's top pairs (counted from 0), and the truth where it is known."""

    title: str
    length: int
    top_pairs: Indices
    top_contacts: Flags | None = None
    contacts: Indices | None = None


def draw_maps(maps: Sequence[ContactMap], figure: Figure) -> None:
    """Draw predicted against true contacts, side by side."""
    for axes, contact_map in zip(
        figure.subplots(1, len(maps), squeeze=False)[0], maps, strict=True
    ):
        _draw_pairs(axes, contact_map, 60 * figure.get_figwidth() / len(maps))
    handles = figure.axes[0].get_legend_handles_labels()
    _even_markers(figure.legend(*handles, loc="outside lower center", ncols=3))


def draw_prediction(scores: Floats32, label: str, contact_map: ContactMap, figure: Figure) -> None:
    """Draw every pair's score below the diagonal, and the top pairs above it."""
    # Fixed places: working the layout out would take longer than the prediction.
    figure.set_layout_engine("none")
    axes = figure.add_axes((0.11, 0.15, 0.73, 0.79))
    step = -(-len(scores) // 500)  # Keep each block's best, since a picture has few pixels.
    starts = np.arange(0, len(scores), step)
    shown = np.fmax.reduceat(np.fmax.reduceat(scores, starts, 0), starts, 1)
    shown[np.triu_indices(len(shown))] = np.nan
    highest = np.nanmax(shown, initial=0.1)
    edge = len(shown) * step + 0.5
    image = axes.imshow(shown, "Blues", vmin=0, vmax=highest, extent=(0.5, edge, edge, 0.5))
    _draw_pairs(axes, contact_map, 55 * figure.get_figwidth())
    figure.colorbar(image, figure.add_axes((0.87, 0.15, 0.025, 0.79)), label=label)
    _even_markers(figure.legend(loc="lower center", ncols=3))


def _draw_pairs(axes: Axes, shown: ContactMap, points_wide: float) -> None:
    size = max(points_wide / shown.length, 1.3)

    def mark(pairs: Indices, marker: str, colour: str, label: str) -> None:
        i, j = pairs.T + 1
        axes.plot(j, i, marker, ms=size, color=colour, mew=0.7 * (marker == "x"), label=label)

    if shown.contacts is None or shown.top_contacts is None:
        mark(shown.top_pairs, "o", COLOURS[0], "top L")
    else:
        both = (
            shown.contacts if axes.images else np.vstack([shown.contacts, shown.contacts[:, ::-1]])
        )
        mark(both, "s", "#B4B4B4", "true contact")
        mark(shown.top_pairs[shown.top_contacts], "o", COLOURS[0], "top L, right")
        mark(shown.top_pairs[~shown.top_contacts], "x", COLOURS[3], "top L, wrong")
    edge = shown.length + 0.5
    axes.plot([0.5, edge], [0.5, edge], color=COLOURS[7], lw=0.5)
    axes.set(xlim=(0.5, edge), ylim=(edge, 0.5), aspect="equal", title=shown.title)
    axes.set(xlabel="Residue j (query position)", ylabel="Residue i (query position)")
    axes.spines[:].set_visible(True)


def _even_markers(legend: Legend) -> None:
    for line in legend.get_lines():
        line.set_markersize(5)


def draw_window_usage(networks: Mapping[str, int], figure: Figure) -> None:
    """Draw how many networks read each predicted state along the two windows."""
    for axes, end in zip(figure.subplots(1, 2, sharey=True), "ij", strict=True):
        for state, marker in zip(STATES, "os^", strict=True):
            counts = [networks[f"{place(end, at)} {state}"] for at in _OFFSETS]
            axes.plot(_OFFSETS, counts, marker=marker, label=state, clip_on=False)
        axes.set(xticks=_OFFSETS, xlabel=f"Offset from residue {end} (residues)")
    _count_networks(figure.axes[0])
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)


def draw_separation_usage(networks: Mapping[str, int], figure: Figure) -> None:
    """Draw how many networks read each band of sequence separation."""
    axes = figure.subplots()
    axes.bar(range(len(SEPARATIONS)), [networks[name] for name in SEPARATION_FEATURES])
    axes.set_xticks(range(len(SEPARATIONS)), SEPARATIONS, rotation=45, ha="right")
    axes.set_xlabel("Sequence separation (residues)")
    _count_networks(axes)


def _count_networks(axes: Axes) -> None:
    axes.set(ylabel="Networks that read the feature", ylim=(0, max(axes.get_ylim()[1], 1)))
    axes.locator_params("y", integer=True)
