"""The Bayesian agglomerative clustering engine (Bowman 2012).

With ``f(x) = x ln x``, the log Bayes factor between rows `x` and `y` of the counts is
``g(sum x, sum y) - sum_k g(x_k, y_k)``, where ``g(a, b) = f(a + b) - f(a) - f(b)``. A merge
therefore only has to read the rows next to it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from ...common.compiled import inner_kernel, kernel
from ...common.intrinsics import prefetch
from ..estimation.model import MarkovModel
from ..lumping import Lumping, MergeTree
from ..trajectories import Floats, Ints

_TABLE_SIZE = 1 << 16
_ENTRIES_PER_SLICE = 60_000_000


@dataclass(frozen=True)
class Bace:
    """Merges the two connected states whose outgoing counts differ least surely, over and over.

    It has no settings. See Bowman, J. Chem. Phys. (2012).
    """

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        """Lump `model` into so many macrostates, as `Method.partition` describes."""
        return model.lumping(self.tree(model).cut(macrostates))

    def tree(self, model: MarkovModel) -> MergeTree:
        """Return every merge, with its log Bayes factor on the effective counts.

        Parameters
        ----------
        model : MarkovModel
            The microstate model.

        Returns
        -------
        MergeTree
            Three arrays of shape (states - 1,). The `heights` are in nats.
        """
        absorbed, kept, factors = model.once("bace", lambda: _grow_tree(model))
        return MergeTree(absorbed, kept, factors.clip(min=0) / model.chain.counts.redundancy)


class _Rows(NamedTuple):
    """Each state's connected states, in one pool; a merged row is written at its end."""

    start: Ints
    stop: Ints
    total: Floats
    other: Ints  # pool: the connected state
    counts: Floats  # pool: the count to it, which may be 0
    factor: Floats  # pool: the factor against it, as of when the younger of the two was made
    partner: Ints  # the state with the smallest factor
    smallest: Floats
    winners: Ints  # a tournament on `smallest`: node k beats 2k and 2k + 1; leaves from n
    cursor: Ints  # rows scored, merges done, and the end of the pool


class _Scratch(NamedTuple):
    """Arrays by state, for the row in hand."""

    dense: Floats  # its counts
    wanted: Ints  # whether it has any
    hits: Ints  # the entries of a neighbour's row that are in those columns
    slot: Ints  # where a column is in a row that is being merged, or -1


def _grow_tree(model: MarkovModel) -> MergeTree:
    matrix = model.chain.counts.matrix
    n = matrix.shape[0]
    if (name := "bace under way") not in model.memo.arrays:
        tree = [np.empty(n - 1, np.int32), np.empty(n - 1, np.int32), np.empty(n - 1)]
        model.memo.arrays[name] = [*tree, *_first_rows(matrix)]
    arrays = model.memo.arrays[name] = [np.require(a, None, "W") for a in model.memo.arrays[name]]
    merges, rows = MergeTree(*arrays[:3]), _Rows(*arrays[3:])
    table = xlogy(whole := np.arange(_TABLE_SIZE, dtype=float), whole)
    scratch = _Scratch(
        np.zeros(n), np.zeros(n, np.uint8), np.empty(n + 1, np.uint64), np.full(n, -1, np.int32)
    )
    while rows.cursor[1] < n - 1:
        if rows.cursor[2] + n > len(rows.other):
            _compact_pool(rows)
        _advance(rows, merges, table, scratch)
        model.on_progress()
    del model.memo.arrays[name]
    return merges


def _first_rows(matrix: csr_array) -> _Rows:
    n = matrix.shape[0]
    both = csr_array(matrix + 1j * matrix.T)  # The real parts are C, on the pattern of C + C^T.
    spare = both.nnz // 2 + 2 * n
    winners = np.r_[np.zeros(n), np.arange(n)].astype(np.int32)
    return _Rows(
        both.indptr[:-1].astype(np.int64),
        both.indptr[1:].astype(np.int64),
        matrix.sum(axis=1),
        np.pad(both.indices.astype(np.int32), (0, spare)),
        np.pad(both.data.real, (0, spare)),
        np.full(both.nnz + spare, np.inf),
        np.full(n, -1, np.int32),
        np.full(n, np.inf),
        winners,
        np.array([0, 0, both.nnz]),
    )


def _compact_pool(rows: _Rows) -> None:
    lengths = rows.stop - rows.start
    stops = np.cumsum(lengths)
    live = np.arange(stops[-1]) + np.repeat(rows.stop - stops, lengths)
    for pool in (rows.other, rows.counts, rows.factor):
        pool[: len(live)] = pool[live]
    rows.start[:], rows.stop[:], rows.cursor[2] = stops - lengths, stops, len(live)


@kernel(_nrt=False)
def _advance(rows: _Rows, merges: MergeTree, table: Floats, scratch: _Scratch) -> None:
    """Score the first rows, then merge, until done, tired or short of room in the pool."""
    n, cursor, work = len(rows.total), rows.cursor, 0
    while cursor[1] < n - 1 and cursor[2] + n <= len(rows.other) and work < _ENTRIES_PER_SLICE:
        if cursor[0] < n:
            kept = absorbed = int(cursor[0])
            cursor[0] += 1
        else:
            kept = int(rows.winners[1])
            absorbed = int(rows.partner[kept])
            merges.kept[cursor[1]], merges.absorbed[cursor[1]] = kept, absorbed
            merges.heights[cursor[1]] = rows.smallest[kept]
            cursor[1] += 1
            _merge_rows(rows, kept, absorbed, scratch.slot)
        work += _score_row(rows, kept, absorbed, table, scratch)


@inner_kernel()
def _merge_rows(rows: _Rows, kept: int, absorbed: int, slot: Ints) -> None:
    start = stop = rows.cursor[2]
    for state in (kept, absorbed):
        for k in range(rows.start[state], rows.stop[state]):
            other = kept if rows.other[k] == absorbed else rows.other[k]
            if slot[other] < 0:
                slot[other], rows.other[stop], rows.counts[stop] = stop - start, other, 0
                stop += 1
            rows.counts[start + slot[other]] += rows.counts[k]
    for k in range(start, stop):
        slot[rows.other[k]], rows.factor[k] = -1, np.inf
    rows.start[kept], rows.stop[kept], rows.cursor[2] = start, stop, stop
    rows.stop[absorbed] = rows.start[absorbed]
    rows.total[kept] += rows.total[absorbed]
    _elect(rows, absorbed)


@inner_kernel()
def _score_row(rows: _Rows, kept: int, absorbed: int, table: Floats, scratch: _Scratch) -> int:
    """Score `kept` against its neighbours, merging their two columns too. Return entries read."""
    others, counts, factors, total = rows.other, rows.counts, rows.factor, rows.total
    dense, wanted, hits, _ = scratch
    first, end = rows.start[kept], rows.stop[kept]
    for k in range(first, end):
        dense[others[k]], wanted[others[k]] = counts[k], counts[k] > 0
    staying, work = dense[kept], 0
    wanted[kept] = wanted[absorbed] = 1
    for k in range(first, end):
        if k + 2 < end:  # The neighbours' rows lie all over the pool.
            ahead = rows.start[others[k + 2]]
            for line in range(3):
                prefetch(others, 4 * ahead + 64 * line)
                prefetch(counts, 8 * ahead + 64 * line)
        j = int(others[k])
        if j == kept or (kept == absorbed and j > kept):
            continue
        # Most columns are in one of the rows only, and add nothing. Sift them out with no branch.
        found = np.uint64(0)
        for place in range(np.uint64(rows.start[j]), np.uint64(rows.stop[j])):
            hits[found] = place
            found += np.uint64(wanted[np.uint32(others[place])])
        shared, here, twin = 0.0, -1, -1
        for hit in range(found):
            entry = hits[hit]
            other = others[entry]
            if other == kept or other == absorbed:  # noqa: SIM109
                here, twin = np.int64(entry), here  # type: ignore[assignment]
            else:
                shared += _pooled(counts[entry], dense[np.uint32(other)], table)
        work += rows.stop[j] - rows.start[j]
        others[here] = kept
        if twin >= 0:
            counts[here] += counts[twin]
        shared += _pooled(counts[here], staying, table)
        factor = factors[k] = factors[here] = _pooled(total[kept], total[j], table) - shared
        if twin >= 0:
            last = rows.stop[j] = rows.stop[j] - 1
            others[twin], counts[twin], factors[twin] = others[last], counts[last], factors[last]
        if factor < rows.smallest[j]:
            rows.smallest[j], rows.partner[j] = factor, kept
            _replay(rows, j)
        elif rows.partner[j] == kept or rows.partner[j] == absorbed:
            _elect(rows, j)
    for k in range(first, end):
        dense[others[k]] = wanted[others[k]] = 0
    wanted[kept] = wanted[absorbed] = 0
    _elect(rows, kept)
    return work


@inner_kernel()
def _elect(rows: _Rows, state: int) -> None:
    """Find the state's closest partner."""
    least, partner = np.inf, rows.partner[state]
    for k in range(np.uint64(rows.start[state]), np.uint64(rows.stop[state])):
        if rows.factor[k] < least:
            least, partner = rows.factor[k], rows.other[k]
    rows.smallest[state], rows.partner[state] = least, partner
    _replay(rows, state)


@inner_kernel()
def _replay(rows: _Rows, state: int) -> None:
    """Replay the state's matches in the tournament, as far as they can turn out differently."""
    smallest, winners = rows.smallest, rows.winners
    node, scoring = (len(smallest) + state) // 2, rows.cursor[1] == 0
    while node:
        left, right = winners[2 * node], winners[2 * node + 1]
        winner = left if smallest[left] <= smallest[right] else right
        if winner == winners[node] and winner != state and not scoring:
            break
        winners[node] = winner
        node //= 2


@inner_kernel(forceinline=True)
def _pooled(a: float, b: float, table: Floats) -> float:
    """Return ``g(a, b)``; raw counts are mostly small and whole, and so in the table."""
    i, j = int(a), int(b)
    if (i == a) & (j == b) & (i + j < _TABLE_SIZE):
        return table[np.uint64(i + j)] - table[np.uint64(i)] - table[np.uint64(j)]  # type: ignore[no-any-return]
    return a * math.log1p(b / a) + b * math.log1p(a / b) if a > 0 and b > 0 else 0.0
