"""Transition path theory for a reversible chain: committors, net flux and the main pathways."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ...common.errors import InputError
from ..estimation.counts import row_of_entries, submatrix, tidy
from ..estimation.linear import laplacian_of, solve_definite
from ..trajectories import Floats, Ints

if TYPE_CHECKING:
    from ..estimation.model import MarkovModel


class Pathway(NamedTuple):
    """A chain of `states` from the source to the target, and its `share` of the total flux."""

    states: list[int]
    share: float


@dataclass(frozen=True)
class ReactiveFlux:
    """How a chain gets from a source to a target (Metzner, Schütte and Vanden-Eijnden 2009).

    Attributes
    ----------
    states : ndarray of shape (states,)
        The labels of the rows and columns, in rising order.
    source, target : ndarray
        The labels of the states at the two ends.
    committors : ndarray of shape (states,)
        Each state's chance to reach the target before the source.
    net_flux : scipy.sparse.csr_array of shape (states, states)
        The net number of journeys to the target that step from a row to a column, per frame.
    rate : float
        Journeys per frame that is spent coming from the source.
    """

    states: Ints
    source: Ints
    target: Ints
    committors: Floats
    net_flux: csr_array
    rate: float

    @property
    def total_flux(self) -> float:
        """The number of journeys from the source to the target per frame, at equilibrium."""
        return float(self.net_flux.sum(axis=1)[np.isin(self.states, self.source)].sum())

    def pathways(self, share: float = 0.95, most: int = 20) -> list[Pathway]:
        """Take out the pathway with the widest bottleneck, again and again.

        Parameters
        ----------
        share : float
            Stop when the pathways carry this share of the total flux.
        most : int
            Stop at this many pathways.

        Returns
        -------
        list of Pathway
            The strongest first.
        """
        inward, total = tidy(self.net_flux.T.copy()), self.total_flux
        starts, ends = (np.isin(self.states, x) for x in (self.source, self.target))
        # Net flux only runs up the committor, so this order meets a state after all that feed it.
        order = [i for i in np.argsort(self.committors).tolist() if not starts[i]]
        found: list[Pathway] = []
        while len(found) < most and sum(path.share for path in found) < share:
            widths, entries = np.where(starts, np.inf, 0), np.full(len(starts), -1)
            for state in order:
                row = slice(inward.indptr[state], inward.indptr[state + 1])
                if len(offers := np.minimum(inward.data[row], widths[inward.indices[row]])):
                    widths[state], entries[state] = offers.max(), row.start + offers.argmax()
            path = [int(np.where(ends, widths, -1).argmax())]
            if (width := widths[path[0]]) <= 1e-9 * total:
                break
            while not starts[path[-1]]:
                inward.data[entries[path[-1]]] -= width
                path.append(inward.indices[entries[path[-1]]])
            found.append(Pathway(self.states[path[::-1]].tolist(), float(width / total)))
        return found


def reactive_flux(model: MarkovModel, source: ArrayLike, target: ArrayLike) -> ReactiveFlux:
    """Return the committors and the net flux between two sets of microstates.

    The work is sparse. For the macrostates themselves, see `MacroKinetics.reactive_flux`.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    source, target : int or array_like of int
        Your labels of the microstates at the two ends.

    Returns
    -------
    ReactiveFlux
        Its arrays follow ``model.states``.

    Examples
    --------
    >>> from skerry import msm
    >>> model = msm.estimate([0, 1, 0, 1, 2, 1, 2, 1, 0], lag=1)
    >>> msm.reactive_flux(model, 0, 2).committors
    array([0. , 0.5, 1. ])
    """
    states, flows = model.chain.counts.states, model.chain.flows
    committors = _committors(flows, *checked_ends(states, source, target))[model.order]
    return flux_along(
        committors, submatrix(flows, model.order), model.states, source, target, model.lag
    )


def checked_ends(states: Ints, source: ArrayLike, target: ArrayLike) -> tuple[Ints, Ints]:
    """Return which of `states` are in the source and in the target, if that makes a journey."""
    for name, end in (("source", source), ("target", target)):
        if not np.size(end):
            raise InputError(f"the {name} holds no state")
        if len(unknown := np.setdiff1d(end, states)):
            raise InputError(f"the {name} holds {unknown[0]}, which is not a state of the model")
    starts, ends = np.isin(states, source), np.isin(states, target)
    if (starts & ends).any():
        raise InputError(f"state {states[starts & ends][0]} is in both the source and the target")
    return starts, ends


def flux_along(
    committors: Floats,
    flows: csr_array,
    states: Ints,
    source: ArrayLike,
    target: ArrayLike,
    lag: int,
) -> ReactiveFlux:
    """Return the flux that symmetric `flows` carry up the committors."""
    rise = (committors[flows.indices] - committors[row_of_entries(flows)]).clip(min=0)
    net = csr_array((flows.data * rise / lag, flows.indices, flows.indptr), flows.shape, copy=True)
    net.eliminate_zeros()
    total = net.sum(axis=1)[np.isin(states, source)].sum()
    rate = float(total / (flows.sum(axis=1) @ (1 - committors)))
    return ReactiveFlux(states, np.unique(source), np.unique(target), committors, net, rate)


def dense_committors(flows: Floats, starts: Ints, ends: Ints) -> Floats:
    """Return the committors of a small chain, or of a stack of them."""
    identity = np.eye(len(starts))
    system = np.where(
        (starts | ends)[:, None], identity, identity * flows.sum(-1)[..., None] - flows
    )
    solution = np.linalg.solve(system, ends.astype(float)).clip(0, 1)
    return np.where(starts | ends, ends, solution)


def _committors(flows: csr_array, starts: Ints, ends: Ints) -> Floats:
    committors = ends.astype(float)
    if len(between := np.flatnonzero(~(starts | ends))):
        system = submatrix(laplacian_of(flows), between)
        committors[between] = solve_definite(system, (flows @ committors)[between], 1e-12)
    return committors.clip(0, 1)
