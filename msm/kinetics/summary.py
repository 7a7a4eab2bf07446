"""The kinetics of a lumping, with intervals, and with gaps where the data cannot answer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from ..evaluation.intervals import Estimate, estimate_of
from ..trajectories import Floats, Ints
from .events import LEAST_EVENTS
from .pathways import ReactiveFlux, checked_ends, dense_committors, flux_along
from .projection import Projection, passage_steps

#: The tables hold every pair of macrostates, and no reader needs more of them.
MAX_KINETIC_MACROSTATES = 100
# A population or a time is withheld if poorly sampled macrostates account for more than this share.
_MOST_DOUBTFUL = 0.2
_WIDEST_RATIO = 100
# Labels are noisy if flickers take more than a tenth of the slowest process.
_LEAST_CLEAN = 0.9


class Validation(NamedTuple):
    """How well each candidate model predicts the trajectories at multiples of the lag.

    Attributes
    ----------
    steps : ndarray of shape (steps,)
        The numbers of lags. It is empty without trajectories.
    judged : ndarray of shape (steps,)
        Which of them lie beyond every candidate's fit. Those choose the model.
    errors : dict of str to ndarray of shape (steps,)
        For each candidate, the total variation between the predicted and the observed rows of the
        transition matrix, weighted by their counts. It runs from 0 to 1.
    """

    steps: Ints
    judged: Ints
    errors: dict[str, Floats]


class Counted(NamedTuple):
    """What the data show of M macrostates, with no model.

    Attributes
    ----------
    frame_shares : ndarray of shape (M,)
        Each macrostate's share of the frames.
    staying : Estimate of shape (steps, M)
        The chance to be in the same macrostate after each of the validation's steps.
    passage_times : Estimate of shape (M, M)
        The mean time in frames from a frame in the row's core to the column's core.
    passages : ndarray of shape (M, M)
        How many such passages the trajectories complete.
    """

    frame_shares: Floats
    staying: Estimate
    passage_times: Estimate
    passages: Ints


@dataclass(frozen=True)
class MacroKinetics:
    """The best-validated model of M macrostates. Make one with `macro_kinetics`.

    Times are in frames. An `Estimate` is NaN where it would rest on fewer than three events, and a
    time also if its interval reaches a hundredfold beyond it. `model` and `bare_passage_times`
    still hold those values, which are not results.

    Attributes
    ----------
    name : str
        Which of the candidates in `validation` was chosen.
    model, replicates : Projection
        That model on the full data, and a stack of it refitted in each bootstrap replicate.
    flows, replicate_flows : ndarray of shape (M, M) and (replicates, M, M)
        Their `Projection.flows`.
    validation : Validation
        Each candidate's ``errors`` after each number of lags in ``steps``.
    counted : Counted
        What the trajectories show without a model: ``frame_shares``, ``passage_times`` between the
        cores, the number of ``passages``, and ``staying`` for the Chapman-Kolmogorov test.
    expected_transitions : ndarray of shape (M, M)
        How many lasting transitions the model expects in the data, from the row to the column.
    events : ndarray of shape (M, M)
        How many lasting transitions cross the narrowest point between the row and the column.
        They are counted between the cores and again as the model expects them. The fewer count.
    crossings : ndarray of shape (M - 1,)
        About how often the data cross each process, in its rarer direction.
    """

    name: str
    model: Projection
    replicates: Projection
    flows: Floats
    replicate_flows: Floats
    validation: Validation
    counted: Counted
    expected_transitions: Floats
    events: Ints
    crossings: Ints

    @property
    def entries(self) -> Ints:
        """The `events` from the macrostate with most frames to each one, of shape (M,)."""
        return self._with_hub(self.events)

    @property
    def exits(self) -> Ints:
        """The `events` from each macrostate to the one with most frames, of shape (M,).

        For that macrostate itself, this is the largest number to any other.
        """
        return self._with_hub(self.events.T)

    @property
    def well_sampled(self) -> NDArray[np.bool_]:
        """Whether each macrostate has at least three `entries` and three `exits`."""
        return np.minimum(self.entries, self.exits) >= LEAST_EVENTS

    @property
    def populations(self) -> Estimate:
        """The equilibrium populations, of shape (M,).

        A macrostate that is not `well_sampled` has NaN. Populations sum to 1, so all are NaN if
        such macrostates hold a fifth of the population or of the frames.
        """
        found, doubtful = self.model.populations, ~self.well_sampled
        spoilt = max(found @ doubtful, self.counted.frame_shares @ doubtful) > _MOST_DOUBTFUL
        return estimate_of(found, self.replicates.populations).where(~doubtful & ~np.bool_(spoilt))

    @property
    def transition_probabilities(self) -> Estimate:
        """The chance to go from the row to the column in one lag, of shape (M, M), never NaN."""
        return estimate_of(
            *(x / x.sum(axis=-1, keepdims=True) for x in (self.flows, self.replicate_flows))
        )

    @property
    def timescales(self) -> Estimate:
        """The relaxation times, slowest first, of shape (M - 1,)."""
        found = estimate_of(self.model.timescales, np.nan_to_num(self.replicates.timescales))
        return found.where((self.crossings >= LEAST_EVENTS) & _bounded(found))

    @property
    def bare_passage_times(self) -> Floats:
        """The values of `passage_times`, whether the data resolve them or not."""
        return self.model.lag * passage_steps(self.flows, self.model.populations)

    @property
    def passage_times(self) -> Estimate:
        """The mean first-passage time from the row to the column, of shape (M, M).

        A time is also NaN if a fifth of it is spent in sinks from which few runs have escaped. With
        noisy labels, the same goes for detours that take a hundred times as long as the passage,
        because the data cannot show from which macrostate such detours start.
        """
        times, scarce = self.bare_passage_times, self.events < LEAST_EVENTS
        # On the way from i to j, the time spent in k is pi_k (t_ij + t_jk - t_ik).
        spent = self.model.populations * (times[:, :, None] + times - times[:, None])
        doubtful = np.broadcast_to(scarce.T, spent.shape)
        if np.sum(self.model.amplitudes[:, 0] ** 2) < _LEAST_CLEAN:
            doubtful = doubtful | (_WIDEST_RATIO * times[:, :, None] < times.T)
        lost = (spent * doubtful).sum(axis=2)
        steps = passage_steps(self.replicate_flows, self.replicates.populations)
        found = estimate_of(times, self.model.lag * steps)
        return found.where(~scarce & (lost <= _MOST_DOUBTFUL * times) & _bounded(found))

    @property
    def predicted_staying(self) -> Estimate:
        """The model's side of the Chapman-Kolmogorov check, to set beside ``counted.staying``."""
        return estimate_of(
            *(x.staying(self.validation.steps) for x in (self.model, self.replicates))
        )

    def _with_hub(self, events: Ints) -> Ints:
        hub = self.counted.frame_shares.argmax()
        found: Ints = events[hub].copy()
        found[hub] = events[:, hub].max()
        return found

    def slowest_ends(self) -> tuple[int, int]:
        """Return a macrostate from each side of the slowest resolved process.

        Returns
        -------
        source, target : int
            The target is on the side with more frames, as a folded or bound state usually is.
        """
        mode = self.model.eigenvectors[np.argmax(self.crossings >= LEAST_EVENTS)]
        shares = self.counted.frame_shares
        weights = shares * mode * np.where(shares @ (mode > 0) > 0.5, 1, -1)
        sampled = weights * self.well_sampled
        if sampled.min() < 0 < sampled.max():
            weights = sampled
        return int(weights.argmin()), int(weights.argmax())

    def reactive_flux(self, source: ArrayLike, target: ArrayLike) -> ReactiveFlux:
        """Return the committors, net flux and pathways between macrostates.

        Parameters
        ----------
        source, target : int or array_like of int
            The macrostates at the two ends.

        Returns
        -------
        ReactiveFlux
            Its states are the macrostates, and its flux is per frame.
        """
        states = np.arange(len(self.flows))
        committors = dense_committors(self.flows, *checked_ends(states, source, target))
        return flux_along(committors, csr_array(self.flows), states, source, target, self.model.lag)

    def flux_intervals(self, source: ArrayLike, target: ArrayLike) -> tuple[Estimate, Estimate]:
        """Return the committors and the net flux of `reactive_flux`, with 68% intervals.

        Parameters
        ----------
        source, target : int or array_like of int
            The macrostates at the two ends.

        Returns
        -------
        committors : Estimate of shape (M,)
            The probability of reaching the target before the source.
        net_flux : Estimate of shape (M, M)
            From the row to the column, per frame. It is negative against the flow.
        """
        flows = np.concatenate([self.flows[None], self.replicate_flows])
        committors = dense_committors(
            flows, *checked_ends(np.arange(len(self.flows)), source, target)
        )
        net = flows * (committors[:, None] - committors[..., None]) / self.model.lag
        return estimate_of(committors[0], committors[1:]), estimate_of(net[0], net[1:])


def _bounded(times: Estimate) -> NDArray[np.bool_]:
    """Say where there is a time, and no interval that reaches a hundredfold beyond it."""
    return np.isfinite(times.value) & ~(times.high > _WIDEST_RATIO * times.value)
