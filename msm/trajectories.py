"""Discrete trajectories: one microstate label per frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.errors import InputError

Ints = NDArray[Any]
Floats = NDArray[np.float64]

GAP = -1
"""The label of padding, of a missing frame, and of a microstate that has no macrostate."""

MAX_FRAMES = 1_000_000_000
MAX_LABEL = 2**53
_SAMPLE_ROWS, _SAMPLE_CELLS = 200, 40_000


@dataclass(frozen=True)
class Trajectories:
    """Discrete trajectories, laid end to end. Make them with `read_trajectories`.

    Attributes
    ----------
    frames : ndarray of shape (frames,)
        The microstate of each frame, or -1 for a gap.
    offsets : ndarray of shape (trajectories + 1,)
        Trajectory `i` is ``frames[offsets[i]:offsets[i + 1]]``.
    names : list of str
        The name of each trajectory, for tables and messages.
    """

    frames: Ints
    offsets: Ints
    names: list[str]

    def split(self) -> list[Ints]:
        """Take the trajectories apart.

        Returns
        -------
        list of ndarray
            One array of labels for each trajectory.
        """
        return np.split(self.frames, self.offsets[1:-1])

    def stretches(self) -> tuple[Ints, Ints]:
        """Find the unbroken stretches of frames, which end at a gap or with their trajectory.

        Returns
        -------
        starts, stops : ndarray of shape (stretches,)
            Stretch `i` is ``frames[starts[i]:stops[i]]``.
        """
        present = self.frames != GAP
        edges = np.union1d(self.offsets, np.flatnonzero(present[1:] != present[:-1]) + 1)
        kept = present[edges[:-1]]
        return edges[:-1][kept], edges[1:][kept]

    def copies(self) -> list[tuple[str, str]]:
        """Find trajectories that repeat another, and vary too much to agree by chance.

        Returns
        -------
        list of (str, str)
            The names of each original and its copy.
        """
        first: dict[bytes, int] = {}
        runs, found = self.split(), []
        for i, run in enumerate(runs):
            # Its opening is enough to tell nearly every trajectory from the others.
            original = first.setdefault(run[:10_000].tobytes(), i)
            alike = original != i and np.array_equal(run, runs[original])
            if alike and np.count_nonzero(np.diff(run)) >= 20:
                found.append((self.names[original], self.names[i]))
        return found

    def labels(self) -> Ints:
        """List the microstates that occur.

        Returns
        -------
        ndarray of shape (microstates,)
            Their labels, in rising order.
        """
        top = int(self.frames.max())
        if top > len(self.frames):
            return np.setdiff1d(self.frames, [GAP]).astype(np.int64)
        seen = np.zeros(top + 2, bool)
        seen[self.frames] = True
        return np.flatnonzero(seen[:-1])


def as_trajectories(data: Trajectories | ArrayLike | Iterable[ArrayLike]) -> Trajectories:
    """Accept one sequence of labels, several, or a 2-D array with one trajectory per row."""
    if isinstance(data, Trajectories):
        return data
    if hasattr(data, "to_numpy"):  # Iterating over a data frame would give its column names.
        data = data.to_numpy()
    if (
        isinstance(data, np.ndarray)
        and data.ndim == 2
        and data.dtype.kind in "iuf"
        and min(data.shape) > 1
        and direction_of_time(data) == "columns"
    ):
        raise InputError(
            "in this 2-D array, labels repeat down the columns rather than along the rows. Pass "
            "list(array.T) if each column is a trajectory, or list(array) if each row is"
        )
    items: Any = data if isinstance(data, np.ndarray | Sequence) else list(data)  # type: ignore[arg-type]
    if len(items) and np.ndim(items[0]) == 0:
        items = [items]
    return join([(f"trajectory {i}", item) for i, item in enumerate(items)])


def direction_of_time(rows: Any, skipped: int = 0) -> Literal["rows", "columns"] | None:
    """Tell which way a table's labels clearly repeat more often, as they do along time.

    The first `skipped` cells of each row are no labels.
    """
    longest = _SAMPLE_CELLS // max(1, min(len(rows), _SAMPLE_ROWS))
    sample = [row[skipped:longest] for row in rows[:_SAMPLE_ROWS]]
    along, along_pairs = _repeats([(row[:-1], row[1:]) for row in sample])
    down, down_pairs = _repeats([(a[: len(b)], b[: len(a)]) for a, b in pairwise(sample)])
    if abs(along - down) <= 0.05 + 1.5 / np.sqrt(min(along_pairs, down_pairs)):
        return None
    return "rows" if along > down else "columns"


def _repeats(pairs: list[tuple[Ints, Ints]]) -> tuple[float, int]:
    """Return how often the two labels of a pair are the same, and the number of pairs."""
    first, second = (np.concatenate([[], *(pair[side] for pair in pairs)]) for side in (0, 1))
    known = (first >= 0) & (second >= 0)
    total = max(1, int(known.sum()))
    return int((known & (first == second)).sum()) / total, total


def join(named: Sequence[tuple[str, ArrayLike]]) -> Trajectories:
    """Check `(name, labels)` pairs and lay them end to end, in the smallest integer type."""
    arrays = [checked_labels(name, labels) for name, labels in named]
    offsets = np.cumsum([0, *map(len, arrays)])
    check_frame_count(int(offsets[-1]), "the trajectories")
    top = max((int(array.max()) for array in arrays if len(array)), default=GAP)
    if top == GAP:
        raise InputError("the trajectories hold no frames")
    frames = np.concatenate(arrays, dtype=np.min_scalar_type(-top - 1), casting="unsafe")
    return Trajectories(frames, offsets, [name for name, _ in named])


def concatenate(parts: Sequence[Trajectories]) -> Trajectories:
    """Lay several sets of trajectories end to end."""
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)]))
    check_frame_count(int(offsets[-1]), "the trajectories")
    frames = np.concatenate([part.frames for part in parts])
    return Trajectories(frames, offsets, [name for part in parts for name in part.names])


def check_frame_count(frames: int, source: str) -> None:
    """Refuse more frames than `MAX_FRAMES`."""
    if frames > MAX_FRAMES:
        raise InputError(f"{source}: {frames:,} frames, over the limit of {MAX_FRAMES:,}")


def translate(values: Ints, keys: Ints, targets: Ints) -> Ints:
    """Replace each of `keys` in `values` by its entry in `targets`, and all else by `GAP`."""
    dtype = np.min_scalar_type(-max(int(targets.max()), 0) - 1)
    top = int(max(values.max(initial=0), keys.max()))
    if top <= 4 * (values.size + len(keys)):
        table = np.full(top + 2, GAP, dtype)
        table[keys] = targets
        return table[values]
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, values, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[found] == values, targets[found], GAP).astype(dtype)


def checked_labels(name: str, labels: ArrayLike, item: str = "frame") -> Ints:
    """Return `labels` as 1-D signed integers, or say which item of `name` holds no label."""
    array = np.asarray(labels)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must be one whole-number label per frame, "
            f"not {array.dtype.name} values of shape {array.shape}"
        )
    if array.dtype.kind == "i" and GAP <= array.min(initial=0) <= array.max(initial=0) <= MAX_LABEL:
        return array
    wrong = array < GAP
    if array.dtype.kind == "f" or array.itemsize == 8:
        wrong |= array > np.float64(MAX_LABEL)
    if array.dtype.kind == "f":
        wrong |= array != np.floor(array)
    if wrong.any():
        frame = int(wrong.argmax())
        raise InputError(
            f"{name}, {item} {frame}: {array[frame]} is no state label. Labels are whole "
            "numbers from 0, with -1 for none; cluster coordinates first"
        )
    return array if array.dtype.kind == "i" else array.astype(np.int64)
