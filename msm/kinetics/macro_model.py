"""Timescales, fluxes and transition matrices, of microstates and of macrostates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..estimation.model import Estimator, MarkovModel, estimate
from ..evaluation.evidence import lumped
from ..lumping import Lumping
from ..trajectories import GAP, Floats, Ints, Trajectories, as_trajectories, translate

PROCESSES = 10


class MacroModel(NamedTuple):
    """A model projected on macrostates: `flows` is ``pi_I T_IJ``, and `lag` is in frames."""

    flows: Floats
    lag: int

    @property
    def populations(self) -> Floats:
        """The equilibrium population of each macrostate."""
        populations: Floats = self.flows.sum(axis=1)
        return populations

    @property
    def transition_matrix(self) -> Floats:
        """The row-stochastic transition matrix; NaN for a macrostate that was never visited."""
        with np.errstate(invalid="ignore"):
            return self.flows / self.populations[:, None]

    def processes(self, count: int = PROCESSES) -> tuple[Floats, Floats]:
        """Return the slowest implied timescales and their equilibrium fluxes, padded with NaN."""
        visited = self.populations > 0
        root = np.sqrt(self.populations[visited])
        values, vectors = np.linalg.eigh(self.flows[visited][:, visited] / root / root[:, None])
        fluxes = root**2 @ vectors**2
        return timescales_of(values[::-1], self.lag, count), _padded(fluxes[-2::-1], count)


def macro_model(model: MarkovModel, lumping: Lumping) -> MacroModel:
    """Project `model` on macrostates, leaving out any microstates that `lumping` lacks."""
    size = lumping.macrostates
    labels = translate(model.chain.counts.states, lumping.microstates, lumping.labels).astype(int)
    flows = lumped(model.chain.flows, np.where(labels == GAP, size, labels), size + 1)[:size, :size]
    return MacroModel(flows / (flows.sum() or 1), model.lag)


def timescales(model: MarkovModel, count: int = PROCESSES) -> Floats:
    """Return the slowest implied timescales in frames, NaN where there is none."""
    return timescales_of(model.chain_spectrum(count + 1).values, model.lag, count)


def implied_timescales(
    data: Trajectories | ArrayLike | Iterable[ArrayLike],
    lags: Sequence[int],
    count: int = PROCESSES,
    estimator: Estimator = "reversible",
) -> Floats:
    """Return the slowest timescales at each lag, in frames, as an array of shape (lags, count)."""
    trajectories = as_trajectories(data)
    return np.array(
        [timescales(estimate(trajectories, lag, estimator=estimator), count) for lag in lags]
    )


def chapman_kolmogorov(short: MacroModel, long: MacroModel) -> tuple[Floats, Floats]:
    """Return each macrostate's chance to be in itself after the long lag: predicted, and seen."""
    steps, rest = divmod(long.lag, short.lag)
    if rest:
        raise ValueError(f"a lag of {long.lag} is no multiple of {short.lag}")
    predicted = np.linalg.matrix_power(short.transition_matrix, steps)
    return np.diag(predicted).copy(), np.diag(long.transition_matrix).copy()


def longest_stays(trajectories: Trajectories, states: Ints) -> Ints:
    """Return the trajectory and frame at the middle of each state's longest stay."""
    frames = trajectories.frames
    begins = np.r_[True, frames[1:] != frames[:-1], True]
    begins[trajectories.offsets] = True
    edges = np.flatnonzero(begins)
    state = translate(frames[edges[:-1]], states, np.arange(len(states)))
    lengths, longest = np.diff(edges), np.zeros(len(states) + 1, np.int64)
    np.maximum.at(longest, state, lengths)
    best = np.flatnonzero(lengths == longest[state])
    middles = np.full(len(states) + 1, len(frames))
    np.minimum.at(middles, state[best], edges[best] + lengths[best] // 2)
    trajectory = np.searchsorted(trajectories.offsets, middles[:-1], "right") - 1
    return np.column_stack([trajectory, middles[:-1] - trajectories.offsets[trajectory]])


def timescales_of(eigenvalues: Floats, lag: int, count: int) -> Floats:
    """Turn falling eigenvalues, from the stationary one, into `count` timescales."""
    rest = eigenvalues[1:]
    return _padded(-lag / np.log(np.where((rest > 1e-12) & (rest < 1), rest, np.nan)), count)


def _padded(values: Floats, count: int) -> Floats:
    return np.r_[values, np.full(count, np.nan)][:count]  # type: ignore[no-any-return]
