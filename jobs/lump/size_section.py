"""The section of the report on the number of macrostates."""

from functools import partial

import numpy as np

from ...msm.evaluation.intervals import interval
from ...msm.lumping import MergeTree
from ..contract import Plot
from . import diagrams, figures
from .figures import series_of, title_of
from .layout import WIDTH, Content
from .results import LumpResults

_TREE_AXES = {"bace": ("Log Bayes factor of the merge (nats)", "log"), "mpp": ("Q_min", "linear")}


def sizes(results: LumpResults) -> Content:
    """Why this size was chosen, the clues to another, and the merge trees."""
    blocks: Content = [*results.remarks["size"]]
    if len(results.sizes) > 1:
        own = len(results.methods) - len(results.given)
        panels = {"Log evidence, full data (nats)": results.full.measures["log_evidence"][:, :own]}
        if results.bootstraps:
            scores = interval(results.replicates["omitted_score"]).mean
            panels["Mean omitted-block score (nats)"] = scores[:, :own]
        draw = partial(
            figures.draw_against_size, series_of(results.methods[:own]), results.sizes, panels
        )
        caption = "The scores of each method against the number of macrostates."
        blocks.append(Plot("evidence_by_size", caption, draw, (WIDTH, 3.2)))
    bace = results.full.trees.get("bace")
    factors = bace.heights[::-1][: max(30, 2 * results.size)] if bace else np.zeros(0)
    draw = partial(
        figures.draw_size_clues, results.microstates.eigenvalues, factors, results.hneg_grid
    )
    caption = (
        "Signs of a natural number of macrostates: a gap in the eigenvalues, a jump in BACE's "
        "Bayes factor, or a size at which HNEG's evidence is highest."
    )
    blocks.append(Plot("size_clues", caption, draw, (WIDTH, 2.9)))
    return blocks + [
        _tree(results, name)
        for name in _TREE_AXES
        if name in results.full.trees and name in results.lumpings and results.size > 1
    ]


def _tree(results: LumpResults, name: str) -> Plot:
    tree, micro, lumping = results.full.trees[name], results.microstates, results.lumpings[name]
    size = min(results.size, diagrams.MOST_DRAWN)
    absorbed, kept = np.searchsorted(micro.states, [tree.absorbed, tree.kept])
    places = MergeTree(absorbed, kept, tree.heights)
    populations = np.bincount(groups := places.cut(size), micro.populations)
    leaves = {int(i): (int(lumping.labels[i]), float(populations[i])) for i in np.unique(groups)}
    crown = MergeTree(*(column[1 - size :] for column in places))
    caption = f"The last {size - 1} merges of {title_of(name)}; {name}_tree.csv has them all."
    if lumping.adjusted or size < results.size:
        caption += " Each branch is labelled with one of the macrostates that it overlaps."
    draw = partial(diagrams.draw_tree, crown, leaves, *_TREE_AXES[name])
    return Plot(
        f"{name}_tree", caption, draw, (WIDTH, max(1.2 + 0.105 * size, min(1.2 + 0.17 * size, 5)))
    )
