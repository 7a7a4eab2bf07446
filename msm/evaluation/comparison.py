"""Every measure of the paper, for several lumpings of one model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Literal

import numpy as np
from scipy.special import entr

from ..estimation.counts import Counts
from ..estimation.model import MarkovModel
from ..kinetics.macro_model import PROCESSES, MacroModel
from ..lumping import Lumping
from ..trajectories import Floats, Ints
from .evidence import DEFAULT_PRIORS, Priors, evidence_of_sums, lumped, omitted_score

Matching = Literal["optimal", "stable_marriage"]

WEAK_EMISSIONS = 0.01
_SINGLE = (
    "macrostates",
    "log_evidence",
    "log_evidence_dirichlet",
    "log_evidence_reversible",
    "log_evidence_weak_emissions",
    "omitted_score",
    "entropy",
    "metastability",
)
_PAIRED = (
    "overlap_optimal",
    "overlap_stable_marriage",
    "mutual_information",
    "normalised_mutual_information",
)


def compare(
    model: MarkovModel,
    lumpings: Sequence[Lumping | None],
    priors: Priors = DEFAULT_PRIORS,
    omitted: Counts | None = None,
    counts: Counts | None = None,
) -> dict[str, Floats]:
    """Measure several lumpings of one model, as the paper does.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    lumpings : sequence of Lumping or None
        None stands for a method that failed, and gets NaN.
    priors : Priors
        The pseudo-counts, and the kind of chain.
    omitted : Counts, optional
        The counts that a `replicate` left out. ``omitted_score`` is NaN without them.
    counts : Counts, optional
        Replaces the model's own counts in the scores. Like `omitted`, it must be in the order of
        ``model.chain``.

    Returns
    -------
    dict of str to ndarray
        Each measure has a row for each lumping. ``overlap_*`` and ``*mutual_information`` have a
        column for each lumping too. ``timescale``, in frames, and ``flux`` have one for each of
        ten processes. Scores and entropies are in nats.
    """
    n, counts = len(lumpings), counts or model.chain.counts
    measures = {name: np.full(n, np.nan) for name in _SINGLE}
    measures |= {name: np.full((n, PROCESSES), np.nan) for name in ("timescale", "flux")}
    measures |= {name: np.full((n, n), np.nan) for name in _PAIRED}
    labels = {i: model.chain_labels(x) for i, x in enumerate(lumpings) if x is not None}
    variants = {
        "log_evidence_dirichlet": replace(priors, reversible=False),
        "log_evidence_reversible": replace(priors, reversible=True),
        "log_evidence_weak_emissions": replace(priors, emissions=WEAK_EMISSIONS),
    }
    for i, own in labels.items():
        macro = MacroModel(lumped(model.chain.flows, own), model.lag)
        sums = lumped(counts.matrix, own)
        evidences = {x: evidence_of_sums(counts, own, sums, x) for x in variants.values()}
        for name, variant in (variants | {"log_evidence": priors}).items():
            measures[name][i] = evidences[variant]
        if omitted is not None and omitted.matrix.nnz:
            measures["omitted_score"][i] = omitted_score(counts, omitted, own, priors.transitions)
        measures["macrostates"][i] = len(macro.flows)
        measures["entropy"][i] = entropy(macro.populations)
        measures["metastability"][i] = np.trace(macro.transition_matrix)
        measures["timescale"][i], measures["flux"][i] = macro.processes()
    for i, j in combinations_with_replacement(labels, 2):
        joint = joint_populations(labels[i], labels[j], model.chain.populations)
        information, spread = mutual_information(joint), entropy(joint)
        values = overlap(joint), overlap(joint, "stable_marriage"), information
        for name, value in zip(
            _PAIRED, (*values, information / spread if spread > 1e-12 else 1), strict=True
        ):
            measures[name][i, j] = measures[name][j, i] = value
    return measures


def joint_populations(first: Ints, second: Ints, populations: Floats) -> Floats:
    """Return the population that each macrostate of `first` shares with each of `second`."""
    rows, columns = int(first.max()) + 1, int(second.max()) + 1
    cells = first.astype(np.int64) * columns + second
    return np.bincount(cells, populations, rows * columns).reshape(rows, columns).astype(float)


def overlap(joint: Floats, matching: Matching = "optimal") -> float:
    """Match the macrostates of two lumpings, and return the population that they share.

    Parameters
    ----------
    joint : ndarray of shape (M1, M2)
        The population that each macrostate of one lumping shares with each of the other.
    matching : {"optimal", "stable_marriage"}
        The matching with most overlap, or the paper's.

    Returns
    -------
    float
        From 0 to 1.
    """
    if matching == "optimal":
        from scipy.optimize import linear_sum_assignment

        return float(joint[linear_sum_assignment(joint, maximize=True)].sum())
    # Both sides rank partners by one table, so the stable marriage takes the largest cell first.
    rows, columns = np.nonzero(joint)
    cells = zip((-joint[rows, columns]).tolist(), rows.tolist(), columns.tolist(), strict=True)
    total, married = 0.0, set[int]()
    for shortfall, row, column in sorted(cells):
        if row not in married and ~column not in married:
            married |= {row, ~column}
            total -= shortfall
    return total


def entropy(populations: Floats) -> float:
    """Return the Shannon entropy in nats."""
    return float(entr(populations).sum())


def mutual_information(joint: Floats) -> float:
    """Return the mutual information of two lumpings.

    Parameters
    ----------
    joint : ndarray of shape (M1, M2)
        The population that each macrostate of one lumping shares with each of the other.

    Returns
    -------
    float
        In nats.
    """
    return max(0.0, entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint))
