"""The report of a lump run."""

import math
from collections import Counter
from functools import partial
from typing import TypeAlias

import numpy as np

from ...msm.lumping import MergeTree
from ...msm.trajectories import Floats
from ..contract import Listing, Page, Plot, Section, Table
from . import diagrams, figures, kinetics_figures, tables
from .figures import Series, series_of, title_of
from .headline import headline, standings
from .results import FULL_DATA, LumpResults
from .statistics import interval, ranking

Blocks: TypeAlias = "list[str | Listing | Table | Plot]"

_WIDTH = 6.8
_CHECKED_MACROSTATES = 12
_TREE_AXES = {"bace": ("Log Bayes factor of the merge (nats)", "log"), "mpp": ("Q_min", "linear")}


def page(results: LumpResults) -> Page:
    """Lead with the answer; then the winner's macrostates, and the paper's comparisons."""
    winner = results.methods[ranking(results)[0][0]]
    sections = {
        "Which lumping is best": _answer(results),
        f"The macrostates of {title_of(winner)}": _macrostates(results, winner),
        "Evidence": _evidence(results),
        "How alike the lumpings are": _similarity(results),
        "Entropy and metastability": _properties(results),
        "Kinetics": _kinetics(results, winner),
        "The number of macrostates": _sizes(results),
        "Data and methods": _methods(results),
    }
    return Page(
        "Lumping methods compared",
        headline(results),
        [Section(title, blocks) for title, blocks in sections.items() if blocks],
    )


def _answer(results: LumpResults) -> Blocks:
    order, by_omitted = ranking(results)
    blocks: Blocks = [standings(results)]
    if by_omitted and len(order) > 1:
        panels = {}
        for name, label in (
            ("omitted_score", "Omitted-block score"),
            ("log_evidence", "Log evidence"),
        ):
            values = results.measure(name)[1][:, order]
            gaps = interval(values - values[:, :1])
            panels[f"{label}, less the winner's (nats)"] = gaps.median, gaps.low, gaps.high
        series = [series_of(results.methods)[i] for i in order]
        caption = (
            "Each method against the winner: the median and 68% interval of paired replicates. The "
            "left panel names the winner; the right one is the log Bayes factor."
        )
        blocks += [
            Plot(
                "ranking", caption, partial(figures.draw_intervals, series, panels), _strip(results)
            ),
            "A replicate resamples the data, and what it leaves out tests its lumpings. The "
            "omitted-block score is how much better a lumping predicts those transitions than a "
            "model with no memory does. The evidence uses the data that the lumping was made from.",
        ]
    return blocks


def _macrostates(results: LumpResults, winner: str) -> Blocks:
    flows = results.full.flows[results.size_index][winner]
    blocks: Blocks = []
    if len(flows) > 1:
        caption = (
            "Macrostates, larger with their population, and their strongest equilibrium flows, "
            "wider with the flow's logarithm. Weaker flows are in transitions.csv."
        )
        if len(flows) > diagrams.MOST_DRAWN:
            caption += f" Only the {diagrams.MOST_DRAWN} most populated macrostates are drawn."
        side = min(_WIDTH, 4 + len(flows) / 12)
        blocks.append(
            Plot("network", caption, partial(diagrams.draw_network, flows), (side, 0.86 * side))
        )
    return [
        *blocks,
        tables.macrostates(results, [winner]),
        "lumpings.csv gives every microstate's macrostate, and representatives.csv frames to "
        "look at.",
    ]


def _evidence(results: LumpResults) -> Blocks:
    variants = {
        "Dirichlet prior": "log_evidence_dirichlet",
        "Reversible prior": "log_evidence_reversible",
        "Emission prior 0.01": "log_evidence_weak_emissions",
    }
    panels = {
        f"Log evidence (nats)\n{label}": _centres(results, name) for label, name in variants.items()
    }
    ranks = {}
    for label, name in variants.items():
        values = np.nan_to_num(results.measure(name)[0], nan=-np.inf).round(6)
        ranks[label] = [title_of(results.methods[i]) for i in np.argsort(-values, kind="stable")]
    caption = (
        f"The log evidence: {_centre_name(results)}. The intervals overlap because all methods "
        "rise and fall together with the replicate; paired Bayes factors remove that."
    )
    draw = partial(figures.draw_intervals, series_of(results.methods), panels)
    return [
        Plot("evidence", caption, draw, _strip(results, 1.4)),
        "The ranking by full-data evidence under each prior. The job's own is "
        f"{results.chain_prior}. The reversible prior is approximate unless the data are one "
        "trajectory.",
        {"rank": range(1, len(results.methods) + 1)} | ranks,
    ]


def _similarity(results: LumpResults) -> Blocks:
    if len(results.methods) < 2:
        return []
    series, matching = series_of(results.methods), results.matching.replace("_", " ")
    overlap = {"Overlap": _centres(results, f"overlap_{results.matching}")[0]}
    information = {
        "Mutual information (nats)": _centres(results, "mutual_information")[0],
        "Mutual information / joint entropy": _centres(results, "normalised_mutual_information")[0],
    }
    return [
        Plot(
            "overlap",
            f"The population that two lumpings put in matching macrostates ({matching} matching).",
            partial(figures.draw_matrices, series, overlap),
            (4.2, 4.2),
        ),
        Plot(
            "mutual_information",
            "Mutual information between lumpings. On the left, the diagonal is each one's entropy.",
            partial(figures.draw_matrices, series, information),
            (_WIDTH, 3.9),
        ),
    ]


def _properties(results: LumpResults) -> Blocks:
    series = series_of(results.methods)
    labels = {
        "entropy": "Entropy of the populations (nats)",
        "metastability": "Metastability (trace of T)",
    }
    panels = {label: _centres(results, name) for name, label in labels.items()}
    points = {label: centres[0] for label, centres in panels.items()}
    evidence = _centres(results, "log_evidence")[0]
    return [
        Plot(
            "metastability",
            f"Entropy and metastability: {_centre_name(results)}.",
            partial(figures.draw_intervals, series, panels),
            _strip(results),
        ),
        Plot(
            "evidence_correlates",
            "The evidence against both. The table gives Pearson's r across the methods.",
            partial(figures.draw_against_evidence, series, evidence, points),
            (_WIDTH, 3),
        ),
        tables.correlations(results),
        Plot(
            "populations",
            "The macrostates' populations on the full data. A steep fall means many rare states.",
            partial(
                figures.draw_populations,
                _present(results),
                [flows.sum(axis=1) for flows in results.full.flows[results.size_index].values()],
            ),
            (_WIDTH, 3),
        ),
    ]


def _kinetics(results: LumpResults, winner: str) -> Blocks:
    time, unit = results.frame_time, results.time_unit
    blocks: Blocks = []
    processes = int(np.isfinite(results.measure("flux")[0]).any(axis=0).sum())
    if not processes:
        return blocks
    if len(results.kinetics) > 1:
        series = [Series("Microstates", "black", "."), *_present(results)]
        lags = time * np.array([at.lag for at in results.kinetics])
        scales = np.array(
            [[at.microstate_timescales, *at.timescales.values()] for at in results.kinetics]
        )
        draw = partial(
            kinetics_figures.draw_timescales, series, lags, time * scales[..., :processes], unit
        )
        caption = (
            "Implied timescales against lag. A Markovian model's are level; lumping shortens them."
        )
        blocks.append(
            Plot("timescales", caption, draw, (_WIDTH, 0.9 + 1.6 * math.ceil(processes / 5)))
        )
    draw = partial(
        kinetics_figures.draw_fluxes, series_of(results.methods), _centres(results, "flux")
    )
    caption = (
        "The equilibrium flux of each process, low where it is poorly sampled: "
        f"{_centre_name(results)}."
    )
    blocks.append(Plot("flux", caption, draw, (_WIDTH, 3.2)))
    if len(checks := [at for at in results.kinetics if at.predicted]) > 1:
        predicted = np.array([at.predicted[winner][:_CHECKED_MACROSTATES] for at in checks])
        observed = np.array([at.observed[winner][:_CHECKED_MACROSTATES] for at in checks])
        lags = time * np.array([at.lag for at in checks])
        draw = partial(kinetics_figures.draw_chapman_kolmogorov, lags, predicted, observed, unit)
        caption = (
            f"Chapman-Kolmogorov check of {title_of(winner)}'s most populated macrostates: powers "
            "of the job's transition matrix, against models estimated at each longer lag."
        )
        height = 1.6 + 1.2 * math.ceil(predicted.shape[1] / 4)
        blocks.append(Plot("chapman_kolmogorov", caption, draw, (_WIDTH, height)))
    return blocks


def _sizes(results: LumpResults) -> Blocks:
    blocks: Blocks = [*results.remarks["size"]]
    if len(results.sizes) > 1:
        own = len(results.methods) - len(results.given)
        panels = {"Log evidence, full data (nats)": results.full.measures["log_evidence"][:, :own]}
        if results.bootstraps:
            scores = interval(results.replicates["omitted_score"]).mean
            panels["Mean omitted-block score (nats)"] = scores[:, :own]
        draw = partial(
            figures.draw_against_size, series_of(results.methods[:own]), results.sizes, panels
        )
        blocks.append(
            Plot("evidence_by_size", "Each method against its size.", draw, (_WIDTH, 3.2))
        )
    bace = results.full.trees.get("bace")
    factors = bace.heights[::-1][: max(30, 2 * results.size)] if bace else np.zeros(0)
    draw = partial(
        figures.draw_size_clues, results.microstates.eigenvalues, factors, results.hneg_grid
    )
    caption = (
        "Clues to a natural size: a gap in the eigenvalues, a jump in BACE's factor, HNEG's best."
    )
    blocks.append(Plot("size_clues", caption, draw, (_WIDTH, 2.9)))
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
        caption += " Each group bears the number of one macrostate that it overlaps."
    draw = partial(diagrams.draw_tree, crown, leaves, *_TREE_AXES[name])
    return Plot(
        f"{name}_tree", caption, draw, (_WIDTH, max(1.2 + 0.105 * size, min(1.2 + 0.17 * size, 5)))
    )


def _methods(results: LumpResults) -> Blocks:
    blocks: Blocks = [" ".join(results.remarks["data"])]
    if results.bootstraps:
        remarks = [*results.remarks["bootstrap"]]
        if not results.relumped:
            remarks.append(
                "The lumpings are the full data's, so the intervals show scoring noise only."
            )
        elif results.hneg_grid:
            remarks.append(
                "HNEG's level sets were chosen on the full data, omitted blocks included."
            )
        if results.given:
            remarks.append("Your own lumpings are the same in every replicate.")
        blocks.append(" ".join(remarks))
    notes = [note for note in results.notes if note.macrostates == results.size]
    mishaps = Counter((note.method, note.outcome) for note in notes if note.replicate != FULL_DATA)
    full = [note for note in notes if note.replicate == FULL_DATA]
    table: Table = {
        "method": [title_of(note.method) for note in full],
        "on the full data": [note.text for note in full],
        "replicates adjusted": [mishaps[note.method, "adjusted"] for note in full],
        "replicates failed": [
            mishaps[note.method, "failed"] + mishaps["all", "failed"] for note in full
        ],
    }
    return [*blocks, table]


def _centres(results: LumpResults, name: str) -> tuple[Floats, Floats, Floats]:
    """Return the bootstrap mean and interval, or the full-data value where there is none."""
    full, replicates = results.measure(name)
    summary = interval(replicates)
    return np.where(np.isnan(summary.mean), full, summary.mean), summary.low, summary.high


def _centre_name(results: LumpResults) -> str:
    return (
        f"the mean and 68% interval of {results.bootstraps} replicates"
        if results.bootstraps
        else "full data"
    )


def _present(results: LumpResults) -> list[Series]:
    return series_of(list(results.lumpings))


def _strip(results: LumpResults, margin: float = 0.9) -> tuple[float, float]:
    return _WIDTH, margin + 0.25 * len(results.methods)
