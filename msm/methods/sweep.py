"""The kernel of the climb: passes that offer each node to the macrostates next to it."""

import math
from typing import NamedTuple

import numpy as np

from ...common.compiled import inner_kernel, kernel
from ...common.intrinsics import prefetch
from ..trajectories import Floats, Ints

TABLE_SIZE = 1 << 14
OUT, IN, FLOW, MEMBERS, OWN_COUNT, OWN_FLOW = range(6)


class Graph(NamedTuple):
    """Each node's links in CSR form, with the rows in `order`. A link with itself holds zeros."""

    pointers: Ints
    columns: Ints
    links: Floats  # (entry, OUT | IN | FLOW)
    sizes: Floats  # (node, OUT | ... | OWN_FLOW): its totals, and its links with itself
    order: Ints  # of the visits


class Scoring(NamedTuple):
    """The objective's constants. `table` holds ``lgamma(prior + weight * k)``."""

    table: Floats
    prior: float
    weight: float
    pull: float
    least: float  # A smaller gain is none.


class Limits(NamedTuple):
    """The slow processes of a lumping. A decay is 1 minus an eigenvalue.

    While nodes move, each mode keeps its value on each macrostate, and its Rayleigh quotient stands
    for its decay. A decay that is ``x * margins`` above `free` costs ``price * x**2``; beyond
    ``x = 1``, the cost rises in a straight line.
    """

    modes: Floats  # (process, macrostate)
    decays: Floats
    free: Floats
    margins: Floats
    price: float


class Sums(NamedTuple):
    """A lumping's raw counts and its flows between macrostates, and the microstates in each."""

    counts: Floats
    flows: Floats
    members: Floats


class Scratch(NamedTuple):
    """The working arrays of `sweep`."""

    links: Floats  # (macrostate, OUT | IN | FLOW): of the node in hand, with the other nodes
    near: Ints  # the macrostates that it touches, its own first
    seen: Ints  # whether each macrostate is among those
    totals: Floats  # (macrostate, 5): counts OUT and IN, the least cost of one more, ln members
    logs: Floats  # (from, to, 2): x = prior + weight * count, as ln x and 1 / 2x
    moments: Floats  # (process, 3): a mode's Dirichlet form, mean and mean square

    @classmethod
    def of(cls, size: int, processes: int) -> "Scratch":
        """Return the arrays for so many macrostates."""
        near, seen = np.empty(size + 1, np.uint32), np.zeros(size, np.uint8)
        shapes = (size, 5), (size, size, 2), (processes, 3)
        return cls(np.zeros((size, 3)), near, seen, *map(np.zeros, shapes))


@kernel(_nrt=False)
def sweep(
    graph: Graph,
    scoring: Scoring,
    limits: Limits,
    sums: Sums,
    scratch: Scratch,
    labels: Ints,
    stale: Ints,
) -> int:
    """Put each stale node where it gains most, and update `sums`. Return how many moved."""
    pointers, columns, values, sizes, order = graph
    table, prior, weight, pull, least = scoring
    modes, decays, free, margins, price = limits
    counts, flows, members = sums
    links, near, seen, totals, logs, moments = scratch
    moves, row_prior = 0, prior * len(members)
    # Macrostates are numbered in one integer type throughout, so each helper compiles only once.
    for a in range(len(members)):
        totals[a, OUT] = totals[a, IN] = 0
        for b in range(len(members)):
            totals[a, OUT] += counts[a, b]
            totals[a, IN] += counts[b, a]
            _note_cell(logs, counts, int(np.uint32(a)), int(np.uint32(b)), prior, weight)
        _note_totals(totals, members, int(np.uint32(a)), row_prior, weight)
    for process in range(len(modes)):
        moments[process, 0], moments[process, 1], moments[process, 2] = decays[process], 0, 1

    for turn in range(len(order)):
        i = order[turn]
        if not stale[i]:
            continue
        prefetch(sizes, 48 * order[min(turn + 2, len(order) - 1)])
        home, size = int(np.uint32(labels[i])), sizes[i, MEMBERS]
        if members[home] == size:
            continue
        stale[i], near[0], seen[home], touched = False, home, 1, np.uint64(1)
        for k in range(np.uint64(pointers[turn]), np.uint64(pointers[turn + 1])):
            there = np.uint32(labels[np.uint32(columns[k])])
            near[touched] = there
            touched += np.uint64(1 - seen[there])
            seen[there] = 1
            out, into, flow = values[k, OUT], values[k, IN], values[k, FLOW]
            out, into = out + links[there, OUT], into + links[there, IN]
            links[there, OUT], links[there, IN] = out, into
            links[there, FLOW] += flow
        reach = int(np.int64(touched))

        # Each gain is that of adding the node to the lumping without it.
        best, most = home, -np.inf
        leaving, arriving = weight * sizes[i, OUT], weight * sizes[i, IN]
        for place in range(reach if reach > 1 else 0):
            to, own = near[place], 0.0 if place else 1.0
            inside = links[to, OUT] + links[to, IN] + sizes[i, OWN_COUNT]
            before = members[to] - own * size
            gain = 0.0
            if place:  # lgamma(x + e) - lgamma(x) is under e ln x + e^2 / 2x: most offers end here.
                bound = -leaving * totals[to, 2] - arriving * totals[to, 3]
                for k in range(reach):
                    other = near[k]
                    out = weight * (inside if k == place else links[other, OUT])
                    into = weight * (0.0 if k == place else links[other, IN])
                    row = out * (logs[to, other, 0] + out * logs[to, other, 1])
                    bound += row + into * (logs[other, to, 0] + into * logs[other, to, 1])
                if bound + pull * size * (totals[to, 4] + size / before) < most:
                    continue
            if size == 1:
                gain += pull * math.log(before)
            else:
                gain += pull * (_log_gamma(before + size) - _log_gamma(before))
            before = row_prior + weight * totals[to, OUT] - own * leaving
            gain -= _log_gamma(before + leaving) - _log_gamma(before)
            before = weight * (totals[to, IN] - own * sizes[i, IN])
            after = before + arriving
            gain -= after * math.log(max(after, 1e-99)) - before * math.log(max(before, 1e-99))
            for process in range(len(modes)):
                form, mean, square = _moved(modes, process, scratch, reach, to, sizes[i, FLOW])
                decay = form / max(square - mean * mean, 1e-300)
                excess = max((decay - free[process]) / margins[process], 0.0)
                gain -= price * (excess * excess if excess < 1 else 2 * excess - 1)
            for k in range(reach):
                other = near[k]
                out, into = (inside, 0.0) if k == place else (links[other, OUT], links[other, IN])
                # The node's links with `to` are in the cells that `to` shares with its home.
                shared = 1.0 if place and not k else 0.0
                row = counts[to, other] - own * out - shared * links[to, IN]
                column = counts[other, to] - own * into - shared * links[to, OUT]
                gain += _rise(row, out, table, prior, weight)
                gain += _rise(column, into, table, prior, weight)
            if gain > most + least:
                best, most = to, gain

        if best != home:
            for process in range(len(modes)):
                form, mean, square = _moved(modes, process, scratch, reach, best, sizes[i, FLOW])
                moments[process, 0], moments[process, 1], moments[process, 2] = form, mean, square
            for side in range(2):
                to, sign = (best, 1.0) if side else (home, -1.0)
                counts[to, to] += sign * sizes[i, OWN_COUNT]
                flows[to, to] += sign * sizes[i, OWN_FLOW]
                totals[to, OUT] += sign * sizes[i, OUT]
                totals[to, IN] += sign * sizes[i, IN]
                members[to] += sign * size
                _note_totals(totals, members, to, row_prior, weight)
                for k in range(reach):
                    other = near[k]
                    counts[to, other] += sign * links[other, OUT]
                    counts[other, to] += sign * links[other, IN]
                    flows[to, other] += sign * links[other, FLOW]
                    flows[other, to] += sign * links[other, FLOW]
                    _note_cell(logs, counts, to, other, prior, weight)
                    _note_cell(logs, counts, other, to, prior, weight)
                _note_cell(logs, counts, to, to, prior, weight)
            labels[i] = best
            moves += 1
            for k in range(pointers[turn], pointers[turn + 1]):
                stale[np.uint32(columns[k])] = True
        for k in range(reach):
            seen[near[k]] = links[near[k], OUT] = links[near[k], IN] = links[near[k], FLOW] = 0
    return moves


@inner_kernel(forceinline=True)
def _note_cell(
    logs: Floats, counts: Floats, row: int, to: int, prior: float, weight: float
) -> None:
    cell = prior + weight * max(counts[row, to], 0.0)
    logs[row, to, 0], logs[row, to, 1] = math.log(cell), 0.5 / cell


@inner_kernel(forceinline=True)
def _note_totals(totals: Floats, members: Floats, to: int, row_prior: float, weight: float) -> None:
    leaving = row_prior + weight * max(totals[to, OUT], 0.0)
    totals[to, 2] = math.log(leaving) - 1 / leaving
    totals[to, 3] = math.log(max(weight * totals[to, IN], 1e-99)) + 1
    totals[to, 4] = math.log(members[to])


@inner_kernel(forceinline=True)
def _moved(
    modes: Floats, process: int, scratch: Scratch, reach: int, to: int, population: float
) -> tuple[float, float, float]:
    """Return a mode's moments once the node in hand has moved to the macrostate `to`."""
    old, new, form = modes[process, scratch.near[0]], modes[process, to], 0.0
    for k in range(reach if new != old else 0):
        other = scratch.near[k]
        form += scratch.links[other, FLOW] * (new + old - 2 * modes[process, other])
    return (
        scratch.moments[process, 0] + (new - old) * form,
        scratch.moments[process, 1] + (new - old) * population,
        scratch.moments[process, 2] + (new - old) * (new + old) * population,
    )


@inner_kernel(forceinline=True)
def _rise(count: float, extra: float, table: Floats, prior: float, weight: float) -> float:
    """Return the growth of ``lgamma(prior + weight * count)`` when `extra` is added to `count`."""
    if extra == 0:
        return 0.0
    i, j = np.int64(count), np.int64(count + extra)
    if (i == count) & (j == count + extra) & (j < TABLE_SIZE):
        return table[j] - table[i]  # type: ignore[no-any-return]
    return _log_gamma(prior + weight * (count + extra)) - _log_gamma(prior + weight * count)


@inner_kernel()
def _log_gamma(x: float) -> float:
    """Stirling's series is exact to 1e-10 from 30 up, and several times quicker than `lgamma`."""
    if x < 30:
        return math.lgamma(x)
    return (
        (x - 0.5) * math.log(x)
        - x
        + 0.5 * math.log(2 * math.pi)
        + (1 - 1 / (30 * x * x)) / (12 * x)
    )
