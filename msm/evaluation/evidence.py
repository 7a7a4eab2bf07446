"""How well a lumping explains counts: the Bayesian evidence, and the omitted-block score.

In the model behind both, a chain moves between macrostates and emits a microstate on each arrival
(Bacallado, Chodera and Pande 2009, as used by Bowman, Meng and Huang 2013).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import gammaln

from ...common.compiled import kernel
from ..estimation.counts import Counts, tidy
from ..estimation.model import MarkovModel
from ..lumping import Lumping
from ..trajectories import Floats, Ints


@dataclass(frozen=True)
class Priors:
    """The priors of the evidence.

    Parameters
    ----------
    transitions : float
        The pseudo-count for each pair of macrostates.
    emissions : float
        The pseudo-count for each microstate within its macrostate.
    reversible : bool
        Take the paper's prior on reversible chains, the edge-reinforced random walk, instead of a
        Dirichlet prior on each row. It is exact only for a single trajectory.
    """

    transitions: float = 1.0
    emissions: float = 1.0
    reversible: bool = False


DEFAULT_PRIORS = Priors()


def log_evidence(model: MarkovModel, lumping: Lumping, priors: Priors = DEFAULT_PRIORS) -> float:
    """Return the log probability of the model's effective counts under a lumping.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    lumping : Lumping
        It must hold every connected microstate.
    priors : Priors
        The pseudo-counts, and the kind of chain.

    Returns
    -------
    float
        In nats; larger is better. Compare only evidences of the same counts, lag and microstates.
    """
    return evidence_of(model.chain.counts, model.chain_labels(lumping), priors)


def evidence_of(counts: Counts, labels: Ints, priors: Priors = DEFAULT_PRIORS) -> float:
    """Return `log_evidence` for `labels`, 0 to M - 1, in the order of `counts`."""
    return evidence_of_sums(counts, labels, lumped(counts.matrix, labels), priors)


def evidence_of_sums(counts: Counts, labels: Ints, sums: Floats, priors: Priors) -> float:
    """Return `evidence_of` from `sums`, the raw counts that `lumped` gives for these labels."""
    macro = sums / counts.redundancy
    size, a, b = len(macro), priors.transitions, priors.emissions
    levels, microstates = counts.arrival_levels
    total = microstates @ log_rising(b, levels / counts.redundancy)
    total -= log_rising(b * np.bincount(labels), macro.sum(axis=0)).sum()
    if not priors.reversible:
        total += log_rising(a, macro[macro > 0]).sum()
        return float(total - log_rising(a * size, macro.sum(axis=1)).sum())

    # The edge-reinforced walk: exact for one trajectory, whose start is known.
    first = labels[counts.states == counts.start]
    start = np.bincount(first, minlength=size) if len(first) else np.full(size, 1 / size)
    crossings = np.triu(macro + macro.T, 1)
    total += log_rising(a, crossings[crossings > 0]).sum() - math.log(2) * crossings.sum()
    total += log_rising(a / 2, np.diag(macro)).sum()
    return float(total - log_rising((a * size + 1 - start) / 2, macro.sum(axis=1)).sum())


def omitted_score(counts: Counts, omitted: Counts, labels: Ints, prior: float = 1.0) -> float:
    """Return how much better than a memoryless model a lumping predicts `omitted`, in nats.

    `omitted` has the states of `counts`, in order. No emission prior enters, so grouping
    microstates by how often they are visited earns nothing.
    """
    seen = lumped(counts.matrix, labels) / counts.redundancy
    # The same transitions count for every lumping: those into microstates that were arrived at.
    reached = counts.arrivals > 0
    unseen = lumped(omitted.matrix if reached.all() else tidy(omitted.matrix * reached), labels)
    source, target = np.nonzero(unseen)
    forecast = (seen[source, target] + prior) / (seen.sum(axis=1)[source] + prior * len(seen))
    memoryless = seen.sum(axis=0)[target] / seen.sum()
    return float(unseen[source, target] @ np.log(forecast / memoryless) / counts.redundancy)


def log_rising(start: ArrayLike, steps: ArrayLike) -> Floats:
    """Return the log of the rising factorial ``start (start + 1) ... (start + steps - 1)``."""
    result: Floats = gammaln(np.add(start, steps)) - gammaln(start)
    return result


def lumped(matrix: csr_array, labels: Ints, size: int | None = None) -> Floats:
    """Sum the rows and columns of a sparse matrix by macrostate, into a dense one."""
    size = size or int(labels.max()) + 1
    # Successive entries mostly fall in one cell. With a sum each, they need not wait in turn.
    lanes = np.zeros((size, 4 if 16 * size * size < len(matrix.data) else 1, size))
    _add_lumped(matrix.indptr, matrix.indices, matrix.data, labels.astype(np.int32), lanes)
    result: Floats = lanes.sum(axis=1)
    return result


@kernel
def _add_lumped(pointers: Ints, columns: Ints, values: Floats, labels: Ints, out: Floats) -> None:
    mask = np.uint64(out.shape[1] - 1)
    for i in range(len(labels)):
        row = np.uint32(labels[i])
        for k in range(np.uint64(pointers[i]), np.uint64(pointers[i + 1])):
            out[row, np.uint64(k) & mask, np.uint32(labels[np.uint32(columns[k])])] += values[k]
