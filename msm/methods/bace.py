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

from ...common.compiled import kernel
from ..estimation.model import MarkovModel
from ..lumping import Lumping, MergeTree
from ..trajectories import Floats, Ints

_TABLE_SIZE = 1 << 16
_ENTRIES_PER_SLICE = 30_000_000


@dataclass(frozen=True)
class Bace:
    """Merges the two connected states whose outgoing counts differ least surely, over and over."""

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        return model.lumping(self.tree(model).cut(macrostates))

    def tree(self, model: MarkovModel) -> MergeTree:
        """Return every merge, with its log Bayes factor on the effective counts."""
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


def _grow_tree(model: MarkovModel) -> MergeTree:
    matrix = model.chain.counts.matrix
    n = matrix.shape[0]
    if (name := "bace under way") not in model.memo.arrays:
        tree = [np.empty(n - 1, np.int32), np.empty(n - 1, np.int32), np.empty(n - 1)]
        model.memo.arrays[name] = [*tree, *_first_rows(matrix)]
    arrays = model.memo.arrays[name] = [np.require(a, None, "W") for a in model.memo.arrays[name]]
    merges, rows = MergeTree(*arrays[:3]), _Rows(*arrays[3:])
    table = xlogy(whole := np.arange(_TABLE_SIZE, dtype=float), whole)
    dense, slot = np.zeros(n), np.full(n, -1, np.int32)
    while rows.cursor[1] < n - 1:
        if rows.cursor[2] + n > len(rows.other):
            _compact_pool(rows)
        _advance(rows, merges, table, dense, slot)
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


@kernel
def _advance(rows: _Rows, merges: MergeTree, table: Floats, dense: Floats, slot: Ints) -> None:
    """Score the first rows, then merge, until done, tired or short of room in the pool."""
    n, cursor, work = len(dense), rows.cursor, 0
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
            _merge_rows(rows, kept, absorbed, slot)
        work += _score_row(rows, kept, absorbed, table, dense)


@kernel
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


@kernel
def _score_row(rows: _Rows, kept: int, absorbed: int, table: Floats, dense: Floats) -> int:
    """Score `kept` against its neighbours, merging their two columns too. Return entries read."""
    others, counts, factors, total = rows.other, rows.counts, rows.factor, rows.total
    for k in range(rows.start[kept], rows.stop[kept]):
        dense[others[k]] = counts[k]
    staying, dense[kept], work = dense[kept], 0.0, 0
    for k in range(rows.start[kept], rows.stop[kept]):
        j = int(others[k])
        if j == kept or (kept == absorbed and j > kept):
            continue
        shared, here, twin = 0.0, -1, -1
        for entry in range(rows.start[j], rows.stop[j]):
            other = others[entry]
            if other == kept or other == absorbed:  # noqa: SIM109
                here, twin = entry, here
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
        if factor < rows.smallest[j] or rows.partner[j] == kept or rows.partner[j] == absorbed:
            _elect(rows, j)
    for k in range(rows.start[kept], rows.stop[kept]):
        dense[others[k]] = 0
    _elect(rows, kept)
    return work


@kernel
def _elect(rows: _Rows, state: int) -> None:
    """Find the state's closest partner, and replay its matches in the tournament."""
    smallest, winners = rows.smallest, rows.winners
    smallest[state] = np.inf
    for k in range(rows.start[state], rows.stop[state]):
        if rows.factor[k] < smallest[state]:
            smallest[state], rows.partner[state] = rows.factor[k], rows.other[k]
    node = (len(smallest) + state) // 2
    while node:
        left, right = winners[2 * node], winners[2 * node + 1]
        winners[node] = left if smallest[left] <= smallest[right] else right
        node //= 2


@kernel(forceinline=True)
def _pooled(a: float, b: float, table: Floats) -> float:
    """Return ``g(a, b)``; raw counts are mostly small and whole, and so in the table."""
    i, j = int(a), int(b)
    if (i == a) & (j == b) & (i + j < _TABLE_SIZE):
        return table[np.uint64(i + j)] - table[np.uint64(i)] - table[np.uint64(j)]  # type: ignore[no-any-return]
    return a * math.log1p(b / a) + b * math.log1p(a / b) if a > 0 and b > 0 else 0.0
