"""The free-energy map, and the network of passage times."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ....msm.coordinates.portraits import FreeEnergyMap
from ....msm.trajectories import Floats
from ...report.style import COLOURS, shortened
from ..diagrams import strong_edges
from ..rows import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_IN_NETWORK = 12

_PALETTE = (*COLOURS[:6], "#8C6D31", "#7B4EA3", "#B5BD00", "#666666", "#00A0A0", "#A50F15")
_MOST_LABELS = 40
_BEND = 0.16


def colour_of(macrostate: int) -> str:
    """Return the colour that figures and viewers give a macrostate."""
    return _PALETTE[macrostate % len(_PALETTE)]


def draw_map(energy_map: FreeEnergyMap, label: str, figure: Figure) -> None:
    """Draw the macrostate that holds each place and, beside it, the free energy."""
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    draw_territories(energy_map, left)
    extent = _extent(energy_map)
    image = right.imshow(energy_map.energies.T, origin="lower", extent=extent, aspect="auto")
    figure.colorbar(image, ax=right, label=label, pad=0.02)
    right.set_xlabel(shortened(energy_map.axes[0]))


def draw_territories(energy_map: FreeEnergyMap, axes: Axes) -> None:
    """Colour each place by its macrostate, more palely where the free energy is higher."""
    from matplotlib.colors import to_rgba_array

    owners, edges = energy_map.owners.T, energy_map.edges
    pixels = to_rgba_array(_PALETTE)[owners % len(_PALETTE)]
    height = np.nan_to_num(energy_map.energies.T / (np.nanmax(energy_map.energies) or 1))
    pixels[..., 3] = (owners >= 0) * (1 - 0.75 * height)
    axes.imshow(pixels, origin="lower", extent=_extent(energy_map), aspect="auto")
    axes.set(xlabel=shortened(energy_map.axes[0]), ylabel=shortened(energy_map.axes[1]))
    low, width = edges[:, 0], np.ptp(edges, axis=1)
    places = (energy_map.places[:_MOST_LABELS] - low) / width
    for state, (place, spot) in enumerate(zip(places, _spread_out(places), strict=True)):
        axes.annotate(
            str(state),
            tuple(low + place * width),
            tuple(low + spot * width),
            ha="center",
            va="center",
            size=8,
            bbox={"boxstyle": "circle,pad=0.25", "fc": "white", "ec": colour_of(state), "lw": 1.3},
            arrowprops={"arrowstyle": "-", "lw": 0.6, "shrinkA": 0, "shrinkB": 0},
        )


def _extent(energy_map: FreeEnergyMap) -> tuple[float, float, float, float]:
    x, y = energy_map.edges
    return x[0], x[-1], y[0], y[-1]


def _spread_out(places: Floats) -> Floats:
    """Move labels, in a unit square, to the nearest spots where they do not overlap."""
    turns = np.arange(400)
    spiral = (
        0.03 * np.sqrt(turns)[:, None] * np.transpose([np.cos(2.4 * turns), np.sin(2.4 * turns)])
    )
    spots = np.full((1, 2), np.inf)
    for place in places:
        tried = (place + spiral).clip(0.04, 0.96)
        free = np.linalg.norm(tried[:, None] - spots, axis=2).min(axis=1) > 0.09
        spots = np.vstack([spots, tried[free.argmax()]])
    return spots[1:]


def draw_passages(shares: Floats, flows: Floats, times: Floats, unit: str, figure: Figure) -> None:
    """Draw the network of passage times on a figure of its own."""
    draw_network(shares, flows, times, unit, figure.subplots())


def draw_network(shares: Floats, flows: Floats, times: Floats, unit: str, axes: Axes) -> None:
    """Draw macrostates in a ring, with the passage `times` along their strongest exchanges."""
    from matplotlib.patches import Circle, FancyArrowPatch
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import depth_first_order

    count = min(len(shares), MOST_IN_NETWORK)
    flows = flows[:count, :count] * (1 - np.eye(count))
    edges = strong_edges(flows / (flows.sum() or 1))
    graph = csr_array((np.ones(len(edges[0])), edges), shape=flows.shape)
    order = list(dict.fromkeys([*depth_first_order(graph, 0, directed=False)[0], *range(count)]))
    angles = np.pi * (1 if count == 2 else 0.5) - 2 * np.pi * np.argsort(order) / count
    places = np.transpose([np.cos(angles), np.sin(angles)])
    radii = (0.17 + 0.16 * np.sqrt(shares[:count])) * min(1, (4 / count) ** 0.4)
    discs = [Circle(tuple(places[k]), radii[k], color=colour_of(k)) for k in range(count)]
    for state, disc in enumerate(discs):
        axes.add_patch(disc)
        x, y = places[state]
        percent = 100 * shares[state]
        text = f"{state}\n{percent:.0f}%" if percent >= 10 else f"{state}\n{percent:.2g}%"
        axes.text(x, y, text, ha="center", va="center", color="white", size=8, weight="bold")
    for a, b in zip(*edges, strict=True):
        timed = [(i, j) for i, j in ((a, b), (b, a)) if np.isfinite(times[i, j])]
        if not timed:
            axes.plot(*places[[a, b]].T, color="0.7", ls=":", lw=1, zorder=0)
        for i, j in timed:
            arrow = FancyArrowPatch(
                tuple(places[i]),
                tuple(places[j]),
                patchA=discs[i],
                patchB=discs[j],
                arrowstyle="-|>",
                mutation_scale=11,
                connectionstyle=f"arc3,rad={_BEND}",
                color=colour_of(i),
            )
            axes.add_patch(arrow)
            dx, dy = places[j] - places[i]
            x, y = (places[i] + places[j]) / 2 + _BEND / 2 * np.array([dy, -dx])
            turn = (np.degrees(np.arctan2(dy, dx)) + 90) % 180 - 90
            label = f"{number(times[i, j])} {unit}"
            box = {"fc": "white", "ec": "none", "pad": 0.8}
            axes.text(x, y, label, ha="center", va="center", size=8, rotation=turn, bbox=box)
    low, high = (places - radii[:, None]).min(axis=0), (places + radii[:, None]).max(axis=0)
    axes.set(
        xlim=(low[0] - 0.05, high[0] + 0.05), ylim=(low[1] - 0.05, high[1] + 0.05), aspect="equal"
    )
    axes.set_axis_off()
