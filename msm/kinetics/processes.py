"""Which processes of a microstate model are slow, and which of those the data resolve."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..estimation.counts import Counts, row_of_entries
from ..estimation.model import MarkovModel
from ..trajectories import Floats
from .macro_model import PROCESSES, timescales

#: A process is slow if its timescale is at least this many lags.
SLOW_LAGS = 4
#: A process is resolved if the data cross it at least this many times in each direction.
LEAST_CROSSINGS = 3


class Processes(NamedTuple):
    """The slowest processes of a microstate model, slowest first.

    Attributes
    ----------
    timescales : ndarray of shape (processes,)
        In frames.
    crossings : ndarray of shape (processes,)
        About how many times the data cross each process in its rarer direction.
    lag : int
        The model's lag in frames.
    """

    timescales: Floats
    crossings: Floats
    lag: int

    @property
    def slow(self) -> NDArray[np.bool_]:
        """Whether each timescale is at least four lags."""
        return self.timescales >= SLOW_LAGS * self.lag

    @property
    def resolved(self) -> NDArray[np.bool_]:
        """Whether the data cross each process at least three times each way."""
        return self.crossings.round() >= LEAST_CROSSINGS


def slow_processes(model: MarkovModel, count: int = PROCESSES) -> Processes:
    """Return the slowest processes of a model, and how often its counts cross them.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    count : int
        The most processes to return. Those without a positive eigenvalue are left out.

    Returns
    -------
    Processes
    """
    scales = timescales(model, count)
    scales = scales[: np.count_nonzero(np.isfinite(scales))]
    modes = model.chain_spectrum(count + 1).vectors.T[1 : len(scales) + 1]
    progress = (_progress(mode, model.chain.populations) for mode in modes)
    rarer = [min(crossings(model.chain.counts, x)) for x in progress]
    return Processes(scales, np.array(rarer), model.lag)


def crossings(counts: Counts, progress: Floats) -> tuple[float, float]:
    """Estimate how often the counts cross from 0 to 1 in each state's `progress`, and back.

    The squared steps of a committor add up to the crossings in both directions, with no credit for
    flickers over a boundary. The steps themselves add up to the difference between the directions.
    """
    steps = progress[counts.matrix.indices] - progress[row_of_entries(counts.matrix)]
    both, net = counts.matrix.data @ steps**2, counts.matrix.data @ steps
    forward, back = np.array([both + net, both - net]).clip(min=0) / (2 * counts.redundancy)
    return float(forward), float(back)


def _progress(mode: Floats, populations: Floats) -> Floats:
    """Scale an eigenvector so that its typical values on the two sides are 0 and 1."""
    weights = populations * np.abs(mode)
    low, high = (np.average(mode[side], weights=weights[side]) for side in (mode < 0, mode > 0))
    progress: Floats = ((mode - low) / (high - low)).clip(0, 1)
    return progress
