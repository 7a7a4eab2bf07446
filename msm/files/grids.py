"""Rows of numbers from a text file, below any title or comments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...common.tables import name_key, parse_number, read_rows
from ...common.text import open_text, read_text
from ..trajectories import Floats

_COMMENT_MARKS = ("#", "%", "@")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan|n/?a|[-+]?inf\w*", re.I)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)")


def read_grid(path: Path) -> Floats | list[Floats]:
    """Return a 2-D array or, if their lengths differ, a list of rows. Empty cells are NaN."""
    if slip := _SPREADSHEET_ERROR.search(read_text(path)):  # It would pass for a comment.
        line = slip.string.count("\n", 0, slip.start()) + 1
        raise InputError(f"{path}, line {line}: {slip[0]!r} is not a number")
    for delimiter in (None, ","):  # Plain files, at the speed of C.
        with suppress(ValueError), open_text(path) as file:
            titles = next((i for i, line in enumerate(file) if _holds_numbers(line)), None)
            if titles is not None:
                file.seek(0)
                return np.loadtxt(file, delimiter=delimiter, skiprows=titles, ndmin=2)

    rows: list[Floats] = []
    for line, raw in read_rows(path):
        cells = [cell.rstrip(",;") for cell in raw]  # One column, padded with empty ones.
        if not cells[0].startswith(_COMMENT_MARKS) and (rows or _holds_numbers(" ".join(cells))):
            rows.append(_numbers(cells, path, line))
    if not rows:
        raise InputError(f"{path} holds no rows of numbers")
    if margin := min(int(np.isnan(row).argmin()) for row in rows):
        rows = [row[margin:] for row in rows]
    return np.array(rows) if len(set(map(len, rows))) == 1 else rows


def read_columns(path: Path, names: Sequence[str]) -> Floats | None:
    """Return the columns `names`, in that order, if the file's header has them all."""
    (_, header), *rows = read_rows(path)
    keys = list(map(name_key, header))
    if keys == [names[0]]:
        raise InputError(f"{path} needs the columns {' and '.join(names)}")
    places = [keys.index(name) for name in names if name in keys]
    if len(places) < len(names) or not rows:
        return None
    return np.array(
        [
            _numbers([cells[at] if at < len(cells) else "" for at in places], path, line)
            for line, cells in rows
        ]
    )


def _numbers(cells: Sequence[str], path: Path, line: int) -> Floats:
    try:
        return np.array([parse_number(cell) if cell else np.nan for cell in cells])
    except InputError as error:
        raise InputError(f"{path}, line {line}: {str(error)[-200:]}") from None


def padded(rows: Floats | list[Floats]) -> Floats:
    """Fill short rows out with NaN."""
    if isinstance(rows, np.ndarray):
        return rows
    lengths = np.array([len(row) for row in rows])
    grid = np.full((len(rows), lengths.max()), np.nan)
    grid[np.arange(grid.shape[1]) < lengths[:, None]] = np.concatenate(rows)
    return grid


def _holds_numbers(line: str) -> bool:
    """Tell data, perhaps with a slip in it, from a title."""
    words = re.findall(r"[^\s,;|\"]+", line[:1000])
    numbers = sum(bool(_NUMBER.fullmatch(word)) for word in words)
    return 2 * numbers > len(words) and not words[0].startswith(_COMMENT_MARKS)
