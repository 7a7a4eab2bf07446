"""Which processes of a microstate model are slow, and which of those the data resolve."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..trajectories import Floats
from .events import LEAST_EVENTS, crossings

if TYPE_CHECKING:
    from ..estimation.model import MarkovModel

#: A process is slow if its timescale is at least this many lags.
SLOW_LAGS = 4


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
        return self.crossings.round() >= LEAST_EVENTS


def slow_processes(model: "MarkovModel", count: int = 10) -> Processes:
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
    from .macro_model import timescales  # Late, so that stored results open without numba.

    scales = timescales(model, count)
    scales = scales[: np.count_nonzero(np.isfinite(scales))]
    modes = model.chain_spectrum(count + 1).vectors.T[1 : len(scales) + 1]
    counts, populations = model.chain.counts.effective, model.chain.populations
    return Processes(
        scales, np.array([crossings(counts, x, populations) for x in modes]), model.lag
    )
