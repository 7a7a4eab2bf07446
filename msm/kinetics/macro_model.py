"""Timescales, fluxes and transition matrices, of microstates and of macrostates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..estimation.model import Estimator, MarkovModel, estimate
from ..evaluation.evidence import lumped
from ..lumping import Lumping
from ..trajectories import GAP, Floats, Ints, Trajectories, as_trajectories, translate

PROCESSES = 10
# Trimming may take this share of a macrostate, or of a process, before it changes their kinetics.
_MOST_TRIMMED = 0.1


class MacroModel(NamedTuple):
    """A microstate model's equilibrium flows, summed by macrostate.

    Summing makes every process too fast, so take rates from `macro_kinetics`.

    Attributes
    ----------
    flows : ndarray of shape (M, M)
        The symmetric ``pi_I T_IJ``, which sums to 1.
    lag : int
        The lag in frames.
    """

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
        """Return the slowest implied timescales and their equilibrium fluxes.

        Parameters
        ----------
        count : int
            How many processes to return.

        Returns
        -------
        timescales, fluxes : ndarray of shape (count,)
            Slowest first, and padded with NaN. The timescales are in frames.
        """
        visited = self.populations > 0
        root = np.sqrt(self.populations[visited])
        values, vectors = np.linalg.eigh(self.flows[visited][:, visited] / root / root[:, None])
        fluxes = root**2 @ vectors**2
        return timescales_of(values[::-1], self.lag, count), _padded(fluxes[-2::-1], count)


def macro_model(model: MarkovModel, lumping: Lumping) -> MacroModel:
    """Sum the equilibrium flows of a model by macrostate.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    lumping : Lumping
        Microstates that it lacks are left out.

    Returns
    -------
    MacroModel
    """
    size = lumping.macrostates
    labels = translate(model.chain.counts.states, lumping.microstates, lumping.labels).astype(int)
    flows = lumped(model.chain.flows, np.where(labels == GAP, size, labels), size + 1)[:size, :size]
    return MacroModel(flows / (flows.sum() or 1), model.lag)


def timescales(model: MarkovModel, count: int = PROCESSES) -> Floats:
    """Return the slowest implied timescales of a model.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    count : int
        How many to return.

    Returns
    -------
    ndarray of shape (count,)
        In frames, slowest first; NaN where an eigenvalue is not positive.
    """
    return timescales_of(model.chain_spectrum(count + 1).values, model.lag, count)


def implied_timescales(
    data: Trajectories | ArrayLike | Iterable[ArrayLike],
    lags: Sequence[int],
    count: int = PROCESSES,
    estimator: Estimator = "reversible",
) -> Floats:
    """Return the slowest implied timescales at several lags.

    Parameters
    ----------
    data : Trajectories, ndarray or list of ndarray
        The microstate of each frame.
    lags : sequence of int
        In frames. The model is trimmed and estimated afresh at each.
    count : int
        How many timescales to return.
    estimator : {"reversible", "symmetrised"}
        As for `estimate`.

    Returns
    -------
    ndarray of shape (lags, count)
        In frames, slowest first. They are NaN from the first process that a longer lag trims away.
    """
    trajectories = as_trajectories(data)
    shortest = estimate(trajectories, min(lags), estimator=estimator)
    models = (
        shortest if lag == shortest.lag else estimate(trajectories, lag, estimator=estimator)
        for lag in lags
    )
    return np.array([untrimmed_timescales(shortest, model, count) for model in models])


def chapman_kolmogorov(short: MacroModel, long: MacroModel) -> tuple[Floats, Floats]:
    """Return each macrostate's chance to be in itself after a longer lag.

    Parameters
    ----------
    short, long : MacroModel
        One lumping's models at a lag, and at a multiple of that lag.

    Returns
    -------
    predicted, observed : ndarray of shape (M,)
        From a power of the short model, and from the long one.
    """
    steps, rest = divmod(long.lag, short.lag)
    if rest:
        raise ValueError(f"a lag of {long.lag} is no multiple of {short.lag}")
    predicted = np.linalg.matrix_power(short.transition_matrix, steps)
    return np.diag(predicted).copy(), np.diag(long.transition_matrix).copy()


def untrimmed_timescales(model: MarkovModel, other: MarkovModel, count: int = PROCESSES) -> Floats:
    """Return the timescales of `other`, with NaN from the first process of `model` that it trimmed.

    Without that process, each later timescale would move up one place and look like a change.
    """
    scales, lost = timescales(other, count), _lost(model, other)
    if lost.any():
        modes = model.chain_spectrum(count + 1).vectors[lost, 1:]
        spoilt = np.flatnonzero(model.chain.populations[lost] @ modes**2 > _MOST_TRIMMED)
        scales[spoilt.min(initial=count) :] = np.nan
    return scales


def untrimmed_macrostates(
    model: MarkovModel, other: MarkovModel, lumping: Lumping
) -> NDArray[np.bool_]:
    """Say for each macrostate of `model` whether `other` still has nearly all of its population."""
    labels, populations = model.chain_labels(lumping), model.chain.populations
    lost = np.bincount(labels, populations * _lost(model, other))
    return lost <= _MOST_TRIMMED * np.bincount(labels, populations)


def _lost(model: MarkovModel, other: MarkovModel) -> NDArray[np.bool_]:
    return ~np.isin(model.chain.counts.states, other.chain.counts.states)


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
