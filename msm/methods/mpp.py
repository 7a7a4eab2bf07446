"""The most probable path algorithm (Jain and Stock 2012)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.compiled import kernel
from ...common.errors import InputError
from ..estimation.model import Chain, MarkovModel
from ..lumping import Lumping, MergeTree
from ..trajectories import Floats, Ints
from . import MAX_MACROSTATES
from .resize import resized

_UNKNOWN, _ON_PATH = -1, -2


@dataclass(frozen=True)
class Mpp:
    """States no more stable than Q_min join the most populated state on their likeliest path.

    Parameters
    ----------
    step : float
        Q_min rises by this much at a time, each value carrying on from the last one's lumping.
    q_min : float, optional
        A further value for Q_min to take, between 0 and 1.
    """

    step: float = 0.001
    q_min: float | None = None

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        """Lump `model` into so many macrostates, as `Method.partition` describes."""
        tree = self.tree(model)
        last = np.flatnonzero(np.diff(tree.heights, append=2))
        sizes = len(tree.kept) + 1 - np.r_[0, last + 1]
        index = int(np.count_nonzero(sizes >= macrostates)) - 1
        index += int(sizes[index] > MAX_MACROSTATES)
        note = f"Q_min {tree.heights[last[index - 1]]:g}" if index else "no merging"
        return resized(model, tree.cut(sizes[index]), macrostates, note)

    def tree(self, model: MarkovModel) -> MergeTree:
        """Return every merge, with the Q_min at which it happened.

        Parameters
        ----------
        model : MarkovModel
            The microstate model.

        Returns
        -------
        MergeTree
        """
        if not 1e-6 <= self.step <= 1:
            raise InputError(f"MPP's step must be between 1e-6 and 1, not {self.step}")
        steps = np.arange(self.step, 1, self.step).round(9)
        steps = np.union1d(steps, [1] if self.q_min is None else [1, self.q_min])
        return MergeTree(*model.once(repr(self), lambda: _grow_tree(model.chain, steps)))


class _Groups(NamedTuple):
    """Groups of states, each with a linked list of its flows, so that a merge copies nothing."""

    owner: Ints  # union-find
    first: Ints
    last: Ints
    following: Ints  # the next entry in a list, or -1
    target: Ints
    flow: Floats
    staying: Floats
    population: Floats
    successor: Ints  # the likeliest other group, or _UNKNOWN after a merge
    slot: Ints  # scratch: the entry that leads to each group, or -1


def _grow_tree(chain: Chain, steps: Floats) -> MergeTree:
    flows, n = chain.flows, len(chain.populations)
    following = np.arange(1, flows.nnz + 1, dtype=np.int32)
    following[flows.indptr[1:] - 1] = -1
    groups = _Groups(
        np.arange(n, dtype=np.int32),
        flows.indptr[:-1].copy(),
        flows.indptr[1:] - 1,
        following,
        flows.indices.copy(),
        flows.data.copy(),
        np.zeros(n),
        chain.populations.copy(),
        np.full(n, _UNKNOWN, np.int32),
        np.full(n, -1, np.int32),
    )
    tree = MergeTree(np.empty(n - 1, np.int32), np.empty(n - 1, np.int32), np.empty(n - 1))
    alive, goal, path = groups.owner.copy(), np.empty(n, np.int32), np.empty(n, np.int32)
    _merge_all(groups, steps, alive, goal, path, tree)
    return tree


@kernel
def _merge_all(
    groups: _Groups, steps: Floats, alive: Ints, goal: Ints, path: Ints, tree: MergeTree
) -> None:
    left = len(alive)
    for q_min in steps:
        before = 0
        while left != 1 and left != before:
            # At 1, rounding must not keep a group apart.
            _find_goals(groups, alive[:left], q_min if q_min < 1 else 2.0, goal, path)
            before, left = left, _merge(groups, alive[:left], goal, q_min, tree)


@kernel(inline="always")
def _find_goals(groups: _Groups, alive: Ints, q_min: float, goal: Ints, path: Ints) -> None:
    """Set `goal` to the most populated group on each group's most probable path."""
    population = groups.population
    for i in alive:
        if groups.successor[i] == _UNKNOWN or groups.staying[i] <= q_min * population[i]:
            _tidy_flows(groups, i)
        goal[i] = i if groups.staying[i] > q_min * population[i] else _UNKNOWN
    for i in alive:
        length, state = 0, i
        while goal[state] == _UNKNOWN:
            goal[state], path[length] = _ON_PATH, state
            length += 1
            state = groups.successor[state]
        best = goal[state]
        if best == _ON_PATH:  # A cycle: all of it is on every member's path.
            best, other = state, groups.successor[state]
            while other != state:
                if (population[other], -other) > (population[best], -best):
                    best = other
                other = groups.successor[other]
        for k in range(length - 1, -1, -1):
            if (population[path[k]], -path[k]) > (population[best], -best):
                best = path[k]
            goal[path[k]] = best


@kernel(inline="always")
def _tidy_flows(groups: _Groups, i: int) -> None:
    """Leave group `i` one entry per other group, and find the largest."""
    owner, following, slot, flow = groups.owner, groups.following, groups.slot, groups.flow
    entry, tail = groups.first[i], -1
    while entry >= 0:
        j = groups.target[entry]
        while owner[j] != j:
            owner[j] = owner[owner[j]]
            j = owner[j]
        if j == i:
            groups.staying[i] += flow[entry]
        elif slot[j] >= 0:
            flow[slot[j]] += flow[entry]
        else:
            slot[j], groups.target[entry] = entry, j
            if tail < 0:
                groups.first[i] = entry
            else:
                following[tail] = entry
            tail = entry
        entry = following[entry]
    following[tail], groups.last[i] = -1, tail
    entry, best = groups.first[i], (-1.0, 0.0, 0)
    while entry >= 0:
        j = groups.target[entry]
        slot[j] = -1
        if (flow[entry], groups.population[j], -j) > best:
            best = (flow[entry], groups.population[j], -j)
        entry = following[entry]
    groups.successor[i] = -best[2]


@kernel(inline="always")
def _merge(groups: _Groups, alive: Ints, goal: Ints, q_min: float, tree: MergeTree) -> int:
    """Merge each group into its goal; move those that remain to the front, and count them."""
    left, done = 0, len(goal) - len(alive)
    for k in range(len(alive)):
        i = alive[k]
        j = goal[i]
        if j == i:
            alive[left] = i
            left += 1
            continue
        tree.absorbed[done], tree.kept[done], tree.heights[done] = i, j, q_min
        done += 1
        groups.owner[i], groups.successor[j] = j, _UNKNOWN
        groups.following[groups.last[j]], groups.last[j] = groups.first[i], groups.last[i]
        groups.staying[j] += groups.staying[i]
        groups.population[j] += groups.population[i]
    return left
