"""Count matrices."""

import io
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...common.tables.squares import Square, is_numbering, read_square
from ...common.text import read_text
from ..estimation.counts import Counting, Counts, as_counts, check_not_percentages
from ..trajectories import Ints
from .layouts import Undecided
from .opening import distinct_labels, opening, read_npy


def read_counts(
    path: str | Path,
    lag: int,
    counting: Counting,
    *,
    header: bool | None = None,
    index: bool | None = None,
    percentages: bool | None = None,
) -> Counts:
    """Read a matrix of transition counts, from the state of each row to that of each column.

    Parameters
    ----------
    path : str or Path
        Matrix Market, scipy's sparse ``.npz``, ``.npy`` or dense text. The first row is state 0,
        unless numbers above or beside the matrix label the states, as pandas and R write them.
        Counts may be fractions, but a matrix whose rows, columns or entries sum to 1 or 100 is
        taken for probabilities, and refused.
    lag : int
        The lag at which the transitions were counted, in frames.
    counting : {"sliding", "effective"}
        Sliding counts have a transition from every frame, and are divided by the lag.
    header, index : bool, optional
        Whether the first row, and the first column, hold labels. Needed only if that is in doubt.
    percentages : False, optional
        Says that a matrix whose rows all sum to 100 holds counts nevertheless.

    Returns
    -------
    Counts
        Over the states that have any transition.

    Raises
    ------
    InputError
        If the file holds no counts, or could be read in two ways.
    """
    from scipy.io import mmread
    from scipy.sparse import load_npz

    path, labels = Path(path), None
    with opening(path):
        if ".mtx" in (suffix.lower() for suffix in path.suffixes[-2:]):
            matrix = mmread(io.StringIO(_matrix_market(path)))
        elif path.suffix.lower() == ".npz":
            matrix = load_npz(path)
            getattr(matrix, "check_format", lambda: None)()
        else:
            matrix = read_npy(path)
            if matrix is None or (matrix.ndim == 2 and matrix.dtype.kind in "iuf" and matrix.size):
                square = read_square(path) if matrix is None else Square(matrix)
                matrix, labels = _labels_apart(square, header, index, path)
    try:
        counts = as_counts(matrix, lag, counting, percentages=False)
        if percentages is None:
            check_not_percentages(counts.matrix, "set data.percentages: false")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return counts if labels is None else _relabelled(counts, labels)


def _relabelled(counts: Counts, labels: Ints) -> Counts:
    states = labels[counts.states]
    return replace(counts, states=states).select(np.argsort(states))


def _labels_apart(
    square: Square, header: bool | None, index: bool | None, path: Path
) -> tuple[Any, Ints | None]:
    """Return the counts, and their states' labels if the file has any."""
    values = square.values
    rows, columns = values.shape
    if square.beside is None and min(rows, columns) > 1:
        if rows == columns:
            both = header if index is None else index
            if both is None and not np.isnan(values[0, 0]) and square.seems_labelled():
                raise Undecided(
                    f"{path}: the first row and the first column look like the states' labels. If "
                    "they are, set data.header: true; if they are counts, data.header: false"
                )
            header = index = bool(np.isnan(values[0, 0]) if both is None else both)
        if header is None:
            header = rows == columns + 1 and is_numbering(values[0])
        if index is None:
            index = columns == rows + 1 and is_numbering(values[:, 0])
        square = square.without_labels(header, index)
    values = square.values
    if abs(values.shape[0] - values.shape[1]) == 1:
        side, key = ("row", "header") if len(values) > values.shape[1] else ("column", "index")
        raise Undecided(
            f"{path} has {len(values):,} rows of {values.shape[1]:,} counts, but must be square. "
            f"If its first {side} holds the states' labels, set data.{key}: true"
        )
    if len(values) > 3 and all(
        x[-1].any() and np.allclose(x[:-1].sum(axis=0), x[-1]) for x in (values, values.T)
    ):
        raise InputError(f"{path}: the last row and column are totals. Remove them")
    sides = [labels for labels in (square.above, square.beside) if labels is not None]
    if sides and not np.array_equal(sides[0], sides[-1]):
        raise InputError(
            f"{path}: the row labels differ from the top, or are in another order. If these are "
            "not labels, fill in the first cell, or remove the row numbers"
        )
    return values, distinct_labels(sides[0], path) if sides else None


def _matrix_market(path: Path) -> str:
    """Return the text, having checked what scipy would misread or allocate without looking."""
    text = read_text(path).strip() + "\n"
    body = re.sub(r"(?m)^\s*%.*\n", "", text)
    banner = text.partition("\n")[0].lower()
    if "pattern" in banner:
        raise InputError(f"{path} is a pattern with no values, not counts")
    whole = "integer" in banner
    if slip := re.search(r"[^\s\d+-]" if whole else r"[^\s\d.eE+-]", body):
        line = body[body.rfind("\n", 0, slip.start()) + 1 :].partition("\n")[0]
        raise InputError(f"{path}: the line {line[:80]!r} is not valid Matrix Market")
    sizes = [int(size) for size in body.lstrip().partition("\n")[0].split()]
    if (sizes[2] if len(sizes) == 3 else math.prod(sizes)) > len(body):
        raise InputError(f"{path} is cut short: it has fewer entries than its header says")
    return text
