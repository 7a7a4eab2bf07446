"""Bringing a lumping to an exact size, for the methods that cannot aim at one."""

import numpy as np
from scipy.sparse import diags_array

from ..estimation.counts import submatrix, tidy
from ..estimation.model import Chain, MarkovModel
from ..estimation.spectrum import slowest_modes
from ..evaluation.evidence import DEFAULT_PRIORS, evidence_of, log_rising, lumped
from ..lumping import Lumping, compact
from ..trajectories import Floats, Ints


def resized(model: MarkovModel, labels: Ints, macrostates: int, note: str) -> Lumping:
    """Return the lumping with exactly so many macrostates, saying what that took."""
    labels = compact(labels)
    size = int(labels.max()) + 1
    if size > macrostates:
        labels = merge_cheapest(model.chain, labels, macrostates)
        note += f" gave {size} macrostates; merged to {macrostates} at the least cost in evidence"
    elif size < macrostates:
        labels = split_best(model.chain, labels, macrostates)
        note += f" gave {size} macrostates; split to {macrostates} along their slowest modes"
    return model.lumping(labels, note, adjusted=size != macrostates)


def merge_cheapest(chain: Chain, labels: Ints, macrostates: int) -> Ints:
    """Merge the pair that costs least evidence, under the final size's prior, until few enough."""
    macro = lumped(chain.counts.matrix, labels) / chain.counts.redundancy
    members = np.bincount(labels)
    group = np.arange(len(macro))
    gains = np.array([_merge_gains(macro, members, i, macrostates) for i in range(len(macro))])
    for _ in range(len(macro) - macrostates):
        keep, drop = divmod(int(gains.argmax()), len(gains))
        for side in (macro, macro.T):  # Other pairs now share one column in place of two.
            near = np.flatnonzero(side[:, keep] + side[:, drop])
            x, y = side[near, keep], side[near, drop]
            gains[np.ix_(near, near)] += (
                _pooling((x + y)[:, None], x + y)
                - _pooling(x[:, None], x)
                - _pooling(y[:, None], y)
            )
        for array in (macro, macro.T, members):
            array[keep] += array[drop]
            array[drop] = 0
        group[group == drop] = keep
        gains[drop] = gains[:, drop] = -np.inf
        gains[keep] = gains[:, keep] = _merge_gains(macro, members, keep, macrostates)
    return compact(group[labels])


def split_best(chain: Chain, labels: Ints, macrostates: int) -> Ints:
    """Halve the macrostate whose split gains most evidence, until there are enough."""
    labels = labels.copy()
    offers: dict[int, tuple[float, Ints]] = {}
    changed = list(range(int(labels.max()) + 1))
    for new in range(len(changed), macrostates):
        before = evidence_of(chain.counts, labels)
        for macrostate in changed:
            if len(members := np.flatnonzero(labels == macrostate)) > 1:
                half, trial = _slow_half(chain, members), labels.copy()
                trial[half] = new
                offers[macrostate] = evidence_of(chain.counts, trial) - before, half
        best = max(offers, key=lambda macrostate: offers[macrostate][0])
        labels[offers.pop(best)[1]] = new
        changed = [best, new]
    return labels


def _slow_half(chain: Chain, members: Ints) -> Ints:
    """Return the members on the positive side of the slowest mode among them."""
    inside = submatrix(chain.flows, members)
    leaving = (chain.populations[members] - inside.sum(axis=1)).clip(min=0)
    mode = slowest_modes(tidy(inside + diags_array(leaving)), 2, tolerance=1e-4).vectors[:, 1]
    half: Ints = members[mode > max(0, mode.min())]
    return half


def _merge_gains(macro: Floats, members: Ints, i: int, macrostates: int) -> Floats:
    """Return the change in evidence from merging macrostate `i` with each other one."""
    a, b = DEFAULT_PRIORS.transitions, DEFAULT_PRIORS.emissions
    block = np.array([np.full(len(macro), macro[i, i]), macro[i], macro[:, i], np.diag(macro)])
    gains: Floats = log_rising(a, block.sum(axis=0)) - log_rising(a, block).sum(axis=0)
    for side in (macro, macro.T):
        near = np.setdiff1d(np.flatnonzero(side[i]), [i])
        other, k = np.nonzero(side[:, near])
        shared = _pooling(side[i, near[k]], side[other, near[k]]) * (other != near[k])
        gains += np.bincount(other, shared, len(macro))
    leaving, arriving = macro.sum(axis=1), macro.sum(axis=0)
    gains -= _pooling(leaving[i], leaving, a * macrostates)
    weight = b * members.clip(min=1)
    gains += log_rising(weight, arriving) + log_rising(weight[i], arriving[i])
    gains -= log_rising(weight + weight[i], arriving + arriving[i])
    gains[members == 0] = gains[i] = -np.inf
    return gains


def _pooling(x: Floats, y: Floats, prior: float = DEFAULT_PRIORS.transitions) -> Floats:
    return log_rising(prior + x, y) - log_rising(prior, y)
