"""Rows of numbers in a text file, with whatever names stand above and beside them."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..text import read_text
from .layout import (
    OPENING_ROWS,
    commented_headers,
    find_separator,
    is_word,
    parse_cell,
    split,
    trimmed,
)

# The comments of the shell, MATLAB and Grace. A spreadsheet's errors only look like one.
_COMMENT = r"(?!#(N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!))([#%@]|sep=.?$|```)"
_NO_ROW = re.compile(rf"[\s,;|&]*$|\s*\ufeff?{_COMMENT}")  # Grace ends a data set with &.


@dataclass(frozen=True)
class Grid:
    """Rows of numbers, laid end to end so that uneven rows cost no more than even ones."""

    path: Path
    values: NDArray[np.float64]  # NaN for an empty or missing cell
    widths: NDArray[np.intp]  # [rows]
    lines: NDArray[np.intp]  # [rows], from 1
    separator: str
    header: list[str]  # the words above the rows, if there is one for each column
    row_names: list[str] = field(default_factory=list)  # the words that start the rows, if any

    @cached_property
    def even(self) -> bool:
        """Whether all rows are as long."""
        return bool(self.widths.min() == self.widths.max())

    def breaks(self) -> NDArray[np.intp]:
        """Return the rows that have a blank line, a comment or a repeated header above them."""
        if self.lines[-1] - self.lines[0] < len(self.lines):
            return np.zeros(0, np.intp)
        return np.flatnonzero(np.diff(self.lines) > 1) + 1

    def rows(self) -> list[NDArray[np.float64]]:
        """Return an array for each row."""
        return np.split(self.values, self.widths.cumsum()[:-1])

    def table(self) -> NDArray[np.float64]:
        """Return shape (rows, columns), or refuse rows of different lengths."""
        if not self.even:
            row = int((self.widths != self.widths[0]).argmax())
            raise InputError(
                f"{self.path}, line {self.lines[row]}: {self.widths[row]} values, after rows of "
                f"{self.widths[0]}"
            )
        return self.values.reshape(len(self.widths), -1)


def read_grid(path: Path) -> Grid:
    """Read a file of numbers. Above them it may have titles, comments and a header.

    A header of numbers is left for the caller to judge, as a row. If row names lie below its first
    cell, that cell is NaN, whether it was empty, absent or a word.
    """
    return parse_grid(read_text(path), path)


def parse_grid(text: str, path: Path) -> Grid:
    """Do as `read_grid` does, given the file's `text`."""
    lines = text.rstrip("\n").split("\n")
    first = next((at for at, line in enumerate(lines) if _holds_numbers(line)), None)
    if first is None:
        raise InputError(f"{path} {'holds no rows of numbers' if text.strip() else 'is empty'}")
    above = lines[:first]
    del lines[:first]
    separator = find_separator(x[:1000] for x in lines[:OPENING_ROWS] if not _NO_ROW.match(x))
    if separator == "\t" and re.search(r"\d +[-\d]", lines[0]):
        separator = " "
    numbers = np.arange(first + 1, first + 1 + len(lines))
    if (table := _plain_table(lines, separator)) is None:
        titles = set(above)  # Files that were joined with cat repeat them.
        kept = [at for at, x in enumerate(lines) if not (_NO_ROW.match(x) or x in titles)]
        lines, numbers = [lines[at].partition(" #")[0] for at in kept], numbers[kept]
        if (table := _plain_table(lines, separator)) is None:
            return _cell_by_cell(path, above, lines, numbers, separator)
    widths = np.broadcast_to(table.shape[1], len(table))
    return Grid(path, table.ravel(), widths, numbers, separator, _header(above, separator, widths))


def _holds_numbers(line: str) -> bool:
    """Tell data, perhaps with a slip or a name in it, from a title or a header."""
    cells = re.findall(r'[^\s,;|"]+', line[:1000])
    numbers = sum(not is_word(cell) for cell in cells)
    return 2 * numbers > len(cells) and not _NO_ROW.match(line)


def _plain_table(lines: list[str], separator: str) -> NDArray[np.float64] | None:
    """Read at the speed of C, if each line is an even row of plain numbers."""
    delimiter = separator if separator != " " and separator in lines[0] else None
    with suppress(ValueError):
        table = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
        if len(table) == len(lines):
            return table
    return None


def _cell_by_cell(
    path: Path, above: list[str], lines: list[str], numbers: NDArray[np.intp], separator: str
) -> Grid:
    rows = [split(line, separator) for line in lines]
    if len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1 and _is_quoted(lines[0], rows[0]):
        rows[0].insert(0, "")  # R's write.table has no heading for the row names.
    even = len(set(map(len, rows))) == 1
    width = max(len(trimmed(row)) for row in rows)
    margin = min(next((at for at, cell in enumerate(row) if cell), width) for row in rows)
    rows = [row[margin:width] if even else trimmed(row)[margin:] or [""] for row in rows]
    row_names = []
    if len(rows) > 1 and all(is_word(row[0]) for row in rows[1:]) and width > margin + 1:
        row_names = [row.pop(0) for row in rows]
    elif len(rows) > 1 and is_word(rows[0][0]) and _are_labels(rows[0][1:]):
        rows[0][0] = ""
    values: dict[str, float] = {}
    for number, row in zip(numbers, rows, strict=True):
        for cell in row:
            if cell not in values:  # A single column may be padded with empty ones.
                values[cell] = parse_cell(cell.rstrip(",;"), path, number)
    widths = np.array(list(map(len, rows)))
    flat = np.fromiter(map(values.__getitem__, chain.from_iterable(rows)), float, widths.sum())
    header = _header(above, separator, widths + margin + bool(row_names))
    return Grid(
        path, flat, widths, numbers, separator, header[margin + bool(row_names) :], row_names
    )


def _is_quoted(line: str, cells: list[str]) -> bool:
    return line.count('"') == 2 * len(cells)


def _are_labels(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) > 1 and all(map(str.isdecimal, cells))


def _header(above: list[str], separator: str, widths: NDArray[np.intp]) -> list[str]:
    """Return the last line of words if it fits the columns, or else a comment that does."""
    width = int(widths.max())
    for line in [line for line in above if not _NO_ROW.match(line)][-1:]:
        names = trimmed(split(line, separator))
        if len(names) == width:
            return names
        if len(names) == width - 1 and _is_quoted(line, names):
            return ["", *names]
    return next((row.cells for row in commented_headers(above, separator, width)), [])
