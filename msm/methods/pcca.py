"""Perron cluster cluster analysis (Deuflhard et al. 2000)."""

from dataclasses import dataclass

import numpy as np

from ...common.compiled import kernel
from ..estimation.model import MarkovModel
from ..lumping import Lumping
from ..trajectories import Floats, Ints

# Far from a localised mode its entries are the solver's noise, and their signs mean nothing.
_ZERO = 1e-7


@dataclass(frozen=True)
class Pcca:
    """Each eigenvector in turn splits, by its sign, the macrostate in which it spreads most.

    It has no settings. Entries under 1e-7 of an eigenvector's largest count as zero.
    """

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        """Lump `model` into so many macrostates, as `Method.partition` describes."""
        return model.lumping(split_by_signs(model.lumping_spectrum(macrostates).vectors))


def split_by_signs(vectors: Floats, zero: float = _ZERO) -> Ints:
    """Return one non-empty cluster per column of `vectors`, the first of which is constant."""
    labels = np.zeros(len(vectors), np.int32)
    _split(vectors.T.copy(), zero, labels, np.empty((2, vectors.shape[1])))
    return labels


@kernel
def _split(modes: Floats, zero: float, labels: Ints, extremes: Floats) -> None:
    low, high = extremes[0], extremes[1]
    for new in range(1, len(modes)):
        mode = modes[new]
        for cluster in range(new):
            low[cluster], high[cluster] = np.inf, -np.inf
        peak = 0.0
        for i in range(len(mode)):
            low[labels[i]] = min(low[labels[i]], mode[i])
            high[labels[i]] = max(high[labels[i]], mode[i])
            peak = max(peak, mode[i])
        # The widest cluster that changes sign; failing that, the widest, at its midrange.
        chosen, widest, boundary = 0, -1.0, 0.0
        for cluster in range(new):
            width, middle = high[cluster] - low[cluster], (high[cluster] + low[cluster]) / 2
            if low[cluster] <= zero * peak < high[cluster]:
                rank, middle = width + 2 * peak, zero * peak
            else:
                rank = width
            if rank > widest:
                chosen, widest, boundary = cluster, rank, middle
        for i in range(len(mode)):
            if labels[i] == chosen and mode[i] > boundary:
                labels[i] = new
