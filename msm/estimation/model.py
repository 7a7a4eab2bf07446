"""The microstate model that every lumping method starts from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar, cast

import numpy as np
from scipy.sparse import csr_array, diags_array

from ...common.errors import InputError
from ..lumping import Lumping, compact
from ..methods import check_macrostates
from ..trajectories import GAP, Floats, Ints, translate
from .counts import Counting, Counts, as_counts, count_transitions, submatrix, trim
from .lanczos import leading_modes
from .linear import linked_groups
from .ordering import canonical_order
from .reversible import reversible_flows, symmetrised_flows
from .spectrum import Spectrum, slowest_modes

T = TypeVar("T")
Estimator = Literal["reversible", "symmetrised"]


@dataclass(frozen=True)
class Chain:
    """Connected counts and their symmetric equilibrium `flows`, in `canonical_order`.

    `trimmed_states` microstates and a share `trimmed_share` of all counts were left out.
    """

    counts: Counts
    flows: csr_array
    populations: Floats
    estimator: Estimator
    trimmed_states: int
    trimmed_share: float


@dataclass
class Memo:
    """Finished and half-finished work on one model, as plain data that a checkpoint can hold."""

    arrays: dict[str, list[Ints]] = field(default_factory=dict)
    lumpings: dict[str, Lumping] = field(default_factory=dict)


@dataclass(frozen=True)
class MarkovModel:
    """A reversible Markov model on the largest connected set. Make one with `estimate`.

    Its properties follow `states`, which are your labels in rising order.

    Attributes
    ----------
    chain : Chain
        The counts and flows, in the order that the lumping methods work in.
    memo : Memo
        Work that the methods share, such as eigenvectors.
    on_progress : callable
        The methods call it, without arguments, whenever `memo` is fit to be saved.
    """

    chain: Chain
    memo: Memo = field(default_factory=Memo, repr=False)
    on_progress: Callable[[], None] = field(default=lambda: None, repr=False)

    @cached_property
    def order(self) -> Ints:
        """The position in `chain` of each of `states`."""
        return np.argsort(self.chain.counts.states)

    @property
    def states(self) -> Ints:
        """The user's labels of the connected microstates."""
        return self.chain.counts.states[self.order]

    @property
    def lag(self) -> int:
        """The lag in frames."""
        return self.chain.counts.lag

    @property
    def populations(self) -> Floats:
        """The equilibrium population of each state."""
        return self.chain.populations[self.order]

    @property
    def transition_matrix(self) -> csr_array:
        """The row-stochastic transition matrix."""
        return diags_array(1 / self.populations) @ submatrix(self.chain.flows, self.order)

    def spectrum(self, count: int) -> Spectrum:
        """Return the largest eigenvalues of the transition matrix, and their right eigenvectors.

        Parameters
        ----------
        count : int
            How many, the stationary one included.

        Returns
        -------
        Spectrum
            `values`, of shape (count,), fall from 1. `vectors` has the shape (states, count).
        """
        values, vectors = self.chain_spectrum(count)
        return Spectrum(values, vectors[self.order])

    def chain_spectrum(self, count: int) -> Spectrum:
        """Return `spectrum` in the order of `chain`.

        Parameters
        ----------
        count : int
            How many eigenvalues, the stationary one included.

        Returns
        -------
        Spectrum
        """
        return self._modes("modes", leading_modes, count)

    def lumping_spectrum(self, count: int) -> Spectrum:
        """Return `chain_spectrum`, always from the block solver.

        The refinement of PCCA+ magnifies the last bits of its eigenvectors, so that another solver
        would change the lumpings, and with them the tables of a stored run that is resumed.

        Parameters
        ----------
        count : int
            How many eigenvalues, the stationary one included.

        Returns
        -------
        Spectrum
        """
        return self._modes("spectrum", slowest_modes, count)

    def _modes(
        self, name: str, solve: Callable[[csr_array, int], Spectrum], count: int
    ) -> Spectrum:
        shared = count + -count % 12  # Nearby sizes share one solve, whichever asks first.
        values, vectors = self.once(f"{name} {shared}", lambda: solve(self.chain.flows, shared))
        return Spectrum(values[:count], vectors[:, :count])

    def once(self, name: str, compute: Callable[[], Sequence[Ints]]) -> list[Ints]:
        """Compute some arrays, unless `memo` holds them already.

        Parameters
        ----------
        name : str
            Their key in `memo`.
        compute : callable
            Takes no arguments, and returns a sequence of arrays.

        Returns
        -------
        list of ndarray
        """
        if name not in self.memo.arrays:
            self.memo.arrays[name] = list(compute())
            self.on_progress()
        return self.memo.arrays[name]

    def derived(self, name: str, compute: Callable[[], T]) -> T:
        """Like `once`, for what is quicker to make again than to save in a checkpoint.

        Parameters
        ----------
        name : str
            The key of the result.
        compute : callable
            Takes no arguments.

        Returns
        -------
        object
            What `compute` returned the first time.
        """
        if name not in self._derived:
            self._derived[name] = compute()
        return cast(T, self._derived[name])

    @cached_property
    def _derived(self) -> dict[str, object]:
        return {}

    def lumping(
        self,
        labels: Ints,
        note: str = "",
        adjusted: bool = False,
        memberships: Floats | None = None,
    ) -> Lumping:
        """Turn a method's result into a `Lumping`.

        Parameters
        ----------
        labels : ndarray of shape (microstates,)
            The macrostate of each microstate, in the order of `chain`.
        note, adjusted, memberships : optional
            As in `Lumping`, with the memberships in the order of `chain`.

        Returns
        -------
        Lumping
            Its macrostates are numbered by falling population.
        """
        labels = compact(labels)
        by_size = np.argsort(-np.bincount(labels, self.chain.populations), kind="stable")
        if memberships is not None:
            memberships = memberships[np.ix_(self.order, by_size)]
        numbers = np.argsort(by_size).astype(np.int32)
        return Lumping(self.states, numbers[labels[self.order]], note, adjusted, memberships)

    def chain_labels(self, lumping: Lumping) -> Ints:
        """Put the macrostates of a lumping in the order of `chain`.

        Parameters
        ----------
        lumping : Lumping
            It must hold every connected microstate.

        Returns
        -------
        ndarray of shape (microstates,)
            Macrostates that are empty in this model are left out of the numbering.
        """
        states = self.chain.counts.states
        labels = translate(states, lumping.microstates, lumping.labels)
        if len(missing := np.sort(states[labels == GAP])):
            raise InputError(
                f"the lumping has no macrostate for {len(missing):,} of the {len(states):,} "
                f"connected microstates, such as {', '.join(map(str, missing[:5]))}"
            )
        labels = compact(labels)
        check_macrostates(self, int(labels.max()) + 1)
        return labels


def estimate(
    data: Any,
    lag: int | None = None,
    *,
    counting: Counting | None = None,
    estimator: Estimator = "reversible",
    quick: bool = False,
) -> MarkovModel:
    """Trim counts to their most populated connected set, and estimate a reversible model.

    Parameters
    ----------
    data : array_like, Counts or TransitionCountModel
        Trajectories (one integer array or a list of them), `Counts`, a deeptime count model or,
        with `counting`, a dense or sparse count matrix.
    lag : int, optional
        The lag in frames. `Counts` and deeptime models bring their own.
    counting : {"sliding", "effective"}, optional
        How a bare count matrix was counted: from every frame, or once for each lag.
    estimator : {"reversible", "symmetrised"}
        ``"reversible"`` is the maximum-likelihood estimate on the strongly connected set.
        ``"symmetrised"`` is ``C + C^T``, which drops only states with no link to the rest.
    quick : bool
        Estimate a large model to about six digits instead of ten, which is several times faster if
        it has very slow processes. That is plenty for timescales, but it can change a lumping.

    Returns
    -------
    MarkovModel
        The model on the connected microstates.

    Notes
    -----
    The reversible estimate is found by Newton's method with conjugate gradients, or with a banded
    factorisation for long, thin chains. The microstates are first put in an order that a hash of
    their counts decides. Rounding and ties therefore fall the same way however you number them,
    except among states whose counts are exactly alike.
    """
    if estimator not in ("reversible", "symmetrised"):
        raise InputError(f"estimator is reversible or symmetrised, not {estimator!r}")
    counts = _counts_of(data, lag, counting)
    kept = trim(counts, directed=estimator == "reversible")
    kept = kept.select(canonical_order(kept.matrix))
    if estimator == "symmetrised":
        flows = symmetrised_flows(kept.matrix)
    else:
        flows = reversible_flows(kept.matrix, linked_groups(kept.matrix) if quick else None)
    trimmed = len(counts.states) - len(kept.states)
    share = 1 - float(kept.matrix.sum() / counts.matrix.sum()) if trimmed else 0.0
    return MarkovModel(Chain(kept, flows, flows.sum(axis=1), estimator, trimmed, share))


def _counts_of(data: Any, lag: int | None, counting: Counting | None) -> Counts:
    if isinstance(data, Counts):
        if lag not in (None, data.lag):
            raise InputError(f"lag is {lag}, but these counts were made at {data.lag}")
        return data
    square = getattr(data, "ndim", 0) == 2 and data.shape[0] == data.shape[1]
    if counting or square or hasattr(data, "count_matrix"):
        return as_counts(data, lag, counting)
    if lag is None:
        raise InputError("trajectories need a lag, in frames")
    return count_transitions(data, lag)
