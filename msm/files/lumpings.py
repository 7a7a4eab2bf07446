"""Users' own lumpings."""

import re
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...common.tables.columns import find_columns, name_key
from ...common.tables.grids import parse_grid
from ...common.tables.layout import parse_cell
from ...common.tables.rows import TextTable, parse_table
from ...common.tables.squares import is_numbering
from ...common.text import read_text
from ..lumping import Lumping
from ..trajectories import GAP, Floats, Ints, checked_labels
from .opening import distinct_labels, opening, read_npy

_NAMES = ("microstate", "macrostate")
_ADVICE = "write it as two columns under the header microstate,macrostate"


def read_lumping(path: str | Path, microstates: Ints) -> Lumping:
    """Read an assignment of microstates to macrostates.

    Parameters
    ----------
    path : str or Path
        Text or ``.npy``, with ``microstate, macrostate`` pairs or one macrostate a line. A
        macrostate of -1 means none. Under a header with those two names, the columns may be in any
        order and among others. That header is required if a leading 0 could be pandas' header, or
        a first column could be mere row numbers.
    microstates : ndarray of int, shape (microstates,)
        The labels that occur in the data. A file of one column has a line for each of them in
        rising order, or for each number from 0.

    Returns
    -------
    Lumping
        With its macrostates numbered from 0.
    """
    path, microstates = Path(path), np.sort(microstates)
    with opening(path):
        table = read_npy(path)
        if table is None:
            table = _text_columns(path, microstates)
    if table.ndim == 2 and table.shape[1] == 2:
        states, labels = distinct_labels(table[:, 0], path), table[:, 1]
    elif table.ndim == 1 or 1 in table.shape:
        labels = table.ravel()
        if (found := _by_position(len(labels), microstates)) is None:
            raise InputError(
                f"{path} has {len(labels):,} macrostate labels for {len(microstates):,} "
                f"microstates: {_ADVICE}"
            )
        states = found
    else:
        raise InputError(f"{path} must have one column, or two: microstate and macrostate")
    labels = checked_labels(str(path), labels, "entry").astype(np.int64)
    kept = np.flatnonzero(labels != GAP)
    if not len(kept):
        raise InputError(f"{path} gives no microstate a macrostate")
    kept = kept[np.argsort(states[kept])]
    return Lumping(states[kept], np.unique(labels[kept], return_inverse=True)[1], path.name)


def _by_position(entries: int, microstates: Ints) -> Ints | None:
    """Return the microstate of each line of a single column, if that has a length that fits."""
    if entries == len(microstates):
        return microstates
    fits = entries == microstates[-1] + 1 or (microstates[0] == 0 and entries > microstates[-1])
    return np.arange(entries) if fits else None


def _text_columns(path: Path, microstates: Ints) -> Floats:
    """Return the macrostates, after a column of microstates if the file has one."""
    text = read_text(path)
    if re.search(f"(?i){_NAMES[0]}", text):
        named = parse_table(text, path, _NAMES)
        if (keys := list(map(name_key, named.header))) == [_NAMES[0]]:
            raise InputError(f"{path} needs the columns {' and '.join(_NAMES)}")
        if set(_NAMES) <= set(keys) and named.rows:
            return _named_columns(named)
    grid = parse_grid(text, path)
    table = grid.table()
    indexed = grid.header[:1] == [""]
    if len(table) > 1 and table.shape[1] > 1 and np.isnan(table[0, 0]):  # As pandas writes it.
        table, indexed = table[1:], True
    if indexed and table.shape[1] == 3:
        return table[:, 1:]
    if indexed and table.shape[1] == 2 and is_numbering(table[:, 0]):
        in_order = _by_position(len(table), microstates)
        if in_order is not None and not np.array_equal(in_order, table[:, 0]):
            raise InputError(
                f"{path}: the first column has no name, and may hold microstates or only row "
                f"numbers. To say which, {_ADVICE}"
            )
    elif table.shape[1] == 1 and table[0, 0] == 0 and not grid.header:
        below = _by_position(len(table) - 1, microstates)
        whole = _by_position(len(table), microstates)
        if below is not None and (whole is None or not np.array_equal(below, whole[1:])):
            raise InputError(
                f"{path}: the 0 on line {grid.lines[0]} may be a macrostate, or the header that "
                f"pandas writes. If it is a header, remove it; if not, {_ADVICE}"
            )
    return table


def _named_columns(table: TextTable) -> Floats:
    places = find_columns(table.header, _NAMES, table.path)
    return np.array(
        [[parse_cell(cells[at], table.path, line) for at in places] for line, cells in table.rows]
    )
