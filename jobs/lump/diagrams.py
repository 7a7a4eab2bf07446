"""The macrostate network and the merge trees."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...msm.lumping import MergeTree
from ...msm.trajectories import Floats, Ints
from ..report.style import COLOURS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN = 100
_LAYOUT_STEPS = 300
_HALF_WIDTH_POINTS = 215


def draw_network(sizes: Floats, flows: Floats, figure: Figure) -> None:
    """Draw macrostates as discs of these `sizes`, joined by their strongest `flows`."""
    from matplotlib.collections import LineCollection, PatchCollection
    from matplotlib.patches import Circle

    populations = sizes[:MOST_DRAWN]
    flows = flows[:MOST_DRAWN, :MOST_DRAWN] / flows.sum() * (1 - np.eye(len(populations)))
    radii = (7.5 + 30 * np.sqrt(populations)) / _HALF_WIDTH_POINTS
    edges = strong_edges(flows)
    strength = np.log(flows[edges])
    if len(strength):
        strength = (strength - strength.min()) / (np.ptp(strength) or 1)
    places = _layout(edges, 1.5 - 0.7 * strength, radii)

    axes = figure.subplots()
    lines = np.stack([places[edges[0]], places[edges[1]]], axis=1)
    axes.add_collection(
        LineCollection(list(lines), linewidths=0.4 + 3 * strength**2, colors="0.6", zorder=1)
    )
    discs = [Circle(tuple(place), radius) for place, radius in zip(places, radii, strict=True)]
    axes.add_collection(PatchCollection(discs, facecolor="#CFE8F7", edgecolor=COLOURS[0], zorder=2))
    for macrostate, (x, y) in enumerate(places):
        axes.text(x, y, str(macrostate), ha="center", va="center_baseline", size=8)
    axes.set(xlim=(-1.02, 1.02), ylim=(-0.87, 0.87), aspect="equal")
    axes.set_axis_off()


def draw_tree(
    tree: MergeTree, leaves: dict[int, tuple[int, float]], label: str, scale: str, figure: Figure
) -> None:
    """Draw the last merges of a tree; `leaves` gives each group's macrostate and population."""
    from matplotlib.collections import LineCollection

    members = {leaf: [leaf] for leaf in leaves}
    for absorbed, kept in zip(tree.absorbed, tree.kept, strict=True):
        members[kept] += members.pop(absorbed)
    (order,) = members.values()
    heights = np.maximum.accumulate(tree.heights.clip(min=1e-2 if scale == "log" else 0))
    floor = heights[0] / 1.5 if scale == "log" else heights[0] - 0.05 * (np.ptp(heights) or 1)
    tips = {leaf: (floor, float(row)) for row, leaf in enumerate(order)}
    lines = []
    for absorbed, kept, height in zip(tree.absorbed, tree.kept, heights, strict=True):
        one, other = tips[kept], tips.pop(absorbed)
        lines.append([one, (height, one[1]), (height, other[1]), other])
        tips[kept] = height, (one[1] + other[1]) / 2

    bars, axes = figure.subplots(1, 2, width_ratios=(1, 4))
    axes.add_collection(LineCollection(lines, colors=COLOURS[0], linewidths=1))
    axes.set(xscale=scale, xlabel=label, yticks=[])
    axes.autoscale_view()
    axes.set(xlim=(floor, None), ylim=(len(order) - 0.4, -0.6))
    axes.spines.left.set_visible(False)
    populations = [leaves[leaf][1] for leaf in order]
    least = 10 ** np.floor(np.log10(min(populations) / 1.5))
    bars.barh(range(len(order)), populations, color=COLOURS[-1], log=True)
    bars.set_yticks(
        range(len(order)),
        [str(leaves[leaf][0]) for leaf in order],
        size=7 if len(order) > 30 else 9,
    )
    bars.set(xlabel="Population", ylabel="Macrostate", ylim=axes.get_ylim())
    bars.set(xlim=(least, 1), xticks=[least, 1])
    bars.minorticks_off()


def strong_edges(flows: Floats) -> tuple[Ints, ...]:
    """Return a maximum spanning tree, and half as many of the strongest other flows."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    upper = np.triu(flows)
    tree = minimum_spanning_tree(np.where(upper > 0, 1 - np.log(upper + 1e-300), 0)).toarray()
    chosen = np.triu(tree + tree.T) != 0
    others = np.argsort(-(upper * ~chosen), axis=None, kind="stable")
    chosen.flat[others[: len(flows) // 2 + 3]] = True
    return np.nonzero(chosen & (upper > 0))


def _layout(edges: tuple[Ints, ...], lengths: Floats, radii: Floats) -> Floats:
    """Place the discs by stress majorisation on path lengths, then push overlapping ones apart."""
    from scipy.sparse.csgraph import shortest_path

    n = len(radii)
    graph = np.zeros((n, n))
    graph[edges] = lengths
    distances = shortest_path(graph, directed=False)
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() + 1
    weights = (1 - np.eye(n)) / (distances + np.eye(n)) ** 2
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    squares = distances**2 - (distances**2).mean(axis=0)
    places: Floats = np.linalg.eigh(squares - squares.mean(axis=1, keepdims=True))[1][:, :2]
    places = places + np.random.default_rng(0).normal(0, 0.01, places.shape)

    def gaps() -> tuple[Floats, Floats]:
        offsets = places[:, None] - places
        return offsets, np.linalg.norm(offsets, axis=2) + np.eye(n) + 1e-9

    for _ in range(_LAYOUT_STEPS):
        offsets, apart = gaps()
        places = solver @ np.einsum("ij,ijk->ik", weights * distances / apart, offsets)
    room = np.array([1, 0.85]) - radii[:, None]
    places = (2 * (places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1e-9) - 1) * room
    for _ in range(_LAYOUT_STEPS):
        offsets, apart = gaps()
        overlap = (radii[:, None] + radii + 0.04 - apart).clip(min=0)
        places = (places + np.einsum("ij,ijk->ik", 0.3 * overlap / apart, offsets)).clip(
            -room, room
        )
    return np.asarray(places)
