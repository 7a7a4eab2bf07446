"""Transition counts, from trajectories or from a matrix, and their connected part."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse

from ...common.errors import InputError
from ..trajectories import GAP, Floats, Ints, Trajectories, as_trajectories, translate

Counting = Literal["sliding", "effective"]

MAX_STATES = 2_000_000
_CHUNK_FRAMES = 1 << 22


@dataclass(frozen=True)
class Counts:
    """Transitions seen between microstates. Make them with `count_transitions` or `as_counts`.

    Attributes
    ----------
    matrix : csr_array of shape (microstates, microstates)
        The raw counts from the row's microstate to the column's.
    states : ndarray of shape (microstates,)
        Your label for each row and column.
    lag : int
        The lag in frames.
    redundancy : int
        How many raw counts make one effective count. For a sliding window, whose transitions
        overlap, it is the lag.
    start : int
        The first label if the counts come from one unbroken trajectory, and otherwise -1.
    """

    matrix: csr_array
    states: Ints
    lag: int
    redundancy: int
    start: int = GAP

    @property
    def effective(self) -> csr_array:
        """The counts that the evidence is computed on."""
        return self.matrix / self.redundancy

    @cached_property
    def arrivals(self) -> Floats:
        """The raw counts into each state."""
        arrivals: Floats = self.matrix.sum(axis=0)
        return arrivals

    @cached_property
    def arrival_levels(self) -> tuple[Floats, Ints]:
        """The distinct values of `arrivals`, and how many states have each."""
        levels, states = np.unique(self.arrivals, return_counts=True)
        return levels, states

    def select(self, rows: Ints) -> "Counts":
        """Keep some microstates, chosen by position.

        Parameters
        ----------
        rows : ndarray of int
            The rows to keep, in their new order. The same columns are kept.

        Returns
        -------
        Counts
        """
        return replace(self, matrix=submatrix(self.matrix, rows), states=self.states[rows])

    def among(self, states: Ints) -> "Counts":
        """Keep some microstates, chosen by label.

        Parameters
        ----------
        states : ndarray of int
            The labels to keep, in their new order. Those without a row here are skipped.

        Returns
        -------
        Counts
        """
        rows = translate(states, self.states, np.arange(len(self.states)))
        return self.select(rows[rows != GAP].astype(np.int32))


def count_transitions(data: Trajectories | ArrayLike | Iterable[ArrayLike], lag: int) -> Counts:
    """Count transitions with a sliding window, never across a gap or between trajectories.

    Parameters
    ----------
    data : Trajectories, array_like or list of array_like
        The microstate of each frame, as a whole number from 0, or -1 for a gap.
    lag : int
        The lag in frames.

    Returns
    -------
    Counts
        It has a row for each label that occurs, in rising order.

    Examples
    --------
    >>> from skerry import msm
    >>> msm.count_transitions([0, 0, 5, -1, 5, 0], lag=1).matrix.toarray().tolist()
    [[1.0, 1.0], [1.0, 0.0]]
    """
    trajectories = as_trajectories(data)
    starts, stops = trajectories.stretches()
    _check_lag(lag)
    if lag >= (longest := int((stops - starts).max())):
        raise InputError(
            f"a lag of {lag:,} frames leaves no transitions: "
            f"the longest unbroken trajectory has {longest:,} frames"
        )
    states = trajectories.labels()
    check_state_count(n := len(states))
    cells, values = tally(trajectories.frames, states, starts, stops, np.zeros_like(starts), lag)
    start = int(trajectories.frames[starts[0]]) if len(starts) == 1 else GAP
    return Counts(from_cells(cells, values, (n, n)), states, int(lag), int(lag), start)


def as_counts(
    data: Any,
    lag: int | None = None,
    counting: Counting | None = None,
    *,
    percentages: bool | None = None,
) -> Counts:
    """Check a count matrix, or take the counts from deeptime.

    Parameters
    ----------
    data : array_like, sparse matrix or TransitionCountModel
        A square matrix, whose states are numbered from 0, or a deeptime count model, which brings
        its own lag, counting mode and state symbols.
    lag : int, optional
        The lag in frames. A bare matrix needs it.
    counting : {"sliding", "effective"}, optional
        How a bare matrix was counted: from every frame, or once for each lag.
    percentages : bool, optional
        Fractions whose rows sum to 100 are refused as percentages, unless this is False.

    Returns
    -------
    Counts
        States that have no counts are left out.
    """
    states = None
    if hasattr(data, "count_matrix"):
        if lag not in (None, data.lagtime):
            raise InputError(f"lag is {lag}, but the count model's is {data.lagtime}")
        lag, states = data.lagtime, np.asarray(data.state_symbols, np.int64)
        if data.counting_mode is not None:
            counting = "sliding" if data.counting_mode == "sliding" else "effective"
        data = data.count_matrix
    if lag is None or counting not in ("sliding", "effective"):
        raise InputError(
            "a count matrix needs its lag, and counting: sliding (a transition from every frame) "
            "or effective (strided, or already divided by the lag). Sliding counts are lag times "
            "as large, and so is every Bayes factor"
        )
    _check_lag(lag)
    matrix = _checked_matrix(data)
    if percentages is None and (matrix.data % 1).any():
        check_not_percentages(matrix, "pass percentages=False to as_counts")
    states = np.arange(matrix.shape[0]) if states is None else states
    counts = Counts(matrix, states, int(lag), int(lag) if counting == "sliding" else 1)
    visited = np.flatnonzero(matrix.sum(axis=0) + matrix.sum(axis=1))
    return counts.select(visited[np.argsort(states[visited])])


def trim(counts: Counts, directed: bool = True) -> Counts:
    """Keep the connected set that holds most counts; if `directed`, connected both ways."""
    _, component = components(counts.matrix, directed)
    source = component[row_of_entries(counts.matrix)]
    inside = source == component[counts.matrix.indices]
    if not inside.any():
        raise InputError(
            f"at a lag of {counts.lag:,} frames no microstate is ever returned to: "
            "use fewer microstates, a shorter lag or more data"
        )
    rows = np.flatnonzero(
        component == np.bincount(source[inside], counts.matrix.data[inside]).argmax()
    )
    return counts if len(rows) == len(component) else counts.select(rows)


def components(matrix: csr_array, directed: bool = True) -> tuple[int, Ints]:
    """Return the number of connected sets, and each state's."""
    from scipy.sparse.csgraph import connected_components

    count, component = connected_components(matrix, connection="strong" if directed else "weak")
    return count, component


def tally(
    frames: Ints, states: Ints, starts: Ints, stops: Ints, groups: Ints, lag: int
) -> tuple[Ints, Floats]:
    """Count the transitions among `states` within each of the ordered ranges of `frames`.

    Returns the occupied cells, as rising ``(group * n + source) * n + target``, and their counts.
    """
    n = len(states)
    index = translate(frames, states, np.arange(n))
    cells, values = np.zeros(0, np.int64), np.zeros(0)
    for low in range(0, len(frames) - lag, _CHUNK_FRAMES):
        high = min(low + _CHUNK_FRAMES, len(frames) - lag)
        ranges = np.column_stack([starts, np.maximum(starts, stops - lag)]).clip(low, high)
        owners = np.column_stack([groups, np.full(len(groups), -1)])
        group = np.repeat(np.r_[-1, owners.ravel()], np.diff(np.r_[low, ranges.ravel(), high]))
        source, target = index[low:high], index[low + lag : high + lag]
        keys = ((group * n + source) * n + target)[(group >= 0) & (source >= 0) & (target >= 0)]
        new_cells, new_values = np.unique(keys, return_counts=True)
        # A stable sort merges the two sorted runs in linear time.
        order = np.argsort(both := np.r_[cells, new_cells], kind="stable")
        first = np.diff(both[order], prepend=-1) > 0
        cells = both[order][first]
        values = np.bincount(first.cumsum() - 1, np.r_[values, new_values][order]).astype(float)
    return cells, values


def from_cells(cells: Ints, values: Floats, shape: tuple[int, int]) -> csr_array:
    """Build a matrix from rising flat indices."""
    pointers = np.searchsorted(cells, np.arange(shape[0] + 1) * shape[1])
    return tidy(csr_array((values, cells % shape[1], pointers), shape=shape))


def tidy(matrix: Any) -> csr_array:
    """Return the one layout that the kernels take: sorted CSR, int32 indices, float64 values."""
    result = csr_array(matrix, dtype=np.float64)
    result.sum_duplicates()
    result.indices = result.indices.astype(np.int32, copy=False)
    result.indptr = result.indptr.astype(np.int32, copy=False)
    return result


def submatrix(matrix: csr_array, rows: Ints) -> csr_array:
    """Keep these rows and the same columns, in this order."""
    # Transposing sorts the indices in linear time.
    return tidy(matrix[rows].T.tocsr()[rows].T)


def row_of_entries(matrix: csr_array) -> Ints:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def check_state_count(states: int) -> None:
    """Refuse more microstates than `MAX_STATES`."""
    if states > MAX_STATES:
        raise InputError(f"{states:,} microstates are over the limit of {MAX_STATES:,}")


def _check_lag(lag: int) -> None:
    if not isinstance(lag, int | np.integer) or lag < 1:
        raise InputError(f"the lag must be a whole number of frames, at least 1, not {lag}")


def check_not_percentages(matrix: csr_array, overruling: str) -> None:
    """Refuse a matrix whose rows, columns or entries sum to 100, but for rounding."""
    whole = np.array_equal(matrix.data, np.floor(matrix.data))
    # Each rounded entry adds a little to the error of its sum.
    slack = (0.75 if whole else 0.1) * np.sqrt(matrix.nnz / matrix.shape[0])
    total = [] if whole else [matrix.sum(axis=1).sum(keepdims=True)]
    for sums in (matrix.sum(axis=1), matrix.sum(axis=0), *total):
        if len(matrix.data) > 1 and np.allclose(sums[sums > 0], 100, atol=1.5 * slack):
            raise InputError(
                "this matrix seems to hold percentages, since its rows, columns or entries sum to "
                "100. The evidence depends on how much was seen, so give the transition counts. "
                f"If these are the counts, {overruling}"
            )


def _checked_matrix(data: Any) -> csr_array:
    data = data if issparse(data) else np.asarray(data)
    if data.ndim != 2 or data.shape[0] != data.shape[1] or data.dtype.kind not in "iuf":
        raise InputError(
            f"a count matrix must be square and numeric, not {data.dtype.name} values of shape "
            f"{data.shape}"
        )
    check_state_count(data.shape[0])
    entries = coo_array(data if issparse(data) else data.astype(float, copy=False), dtype=float)
    if (wrong := ~(np.isfinite(entries.data) & (entries.data >= 0))).any():
        k = int(wrong.argmax())
        raise InputError(
            f"the count in row {entries.row[k] + 1}, column {entries.col[k] + 1} is "
            f"{entries.data[k]}: counts are finite and not negative"
        )
    matrix = tidy(entries)
    matrix.eliminate_zeros()
    if not matrix.nnz:
        raise InputError("the count matrix is all zeros")
    for sums in (matrix.sum(axis=1), matrix.sum(axis=0), matrix.sum(axis=1).sum(keepdims=True)):
        # Loose, since printed probabilities are rounded.
        if np.allclose(sums[sums > 0], 1, atol=0.05):
            raise InputError(
                "this matrix holds probabilities (its rows, columns or entries sum to 1), not "
                "counts. The evidence depends on how much was seen: give the transition counts"
            )
    return matrix
