"""Rows of numbers in a text file, with whatever names stand above and beside them."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..text import read_text
from .layout import (
    NUMBER_ADVICE,
    commented_headers,
    find_separator,
    is_word,
    parse_cell,
    split,
    thousands_with_points,
    trimmed,
)

_ERROR = r"#(N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)"
# The comments of the shell, MATLAB and Grace. A spreadsheet's errors only look like one.
_COMMENT = rf"(?!{_ERROR})([#%@]|sep=.?$|```)"
_NO_ROW = re.compile(rf"[\s,;|&]*$|\s*\ufeff?{_COMMENT}")  # Grace ends a data set with &.
_LINE = re.compile(r".*\n|.+")
_PIECE_CHARACTERS = 1 << 16
_OPENING_ROWS = 20


@dataclass(frozen=True)
class Grid:
    """Rows of numbers, laid end to end so that uneven rows cost no more than even ones."""

    path: Path
    values: NDArray[Any]  # integers or floats; NaN for an empty or missing cell
    widths: NDArray[np.intp]  # [rows]
    lines: NDArray[np.intp]  # [rows], from 1
    separator: str
    header: list[str]  # the words above the rows, if there is one for each column
    row_names: list[str] = field(default_factory=list)  # the words that start the rows, if any

    @cached_property
    def width(self) -> int:
        """The length of the longest row."""
        return int(self.widths.max())

    @property
    def even(self) -> bool:
        """Whether all rows are as long."""
        return len(self.values) == len(self.widths) * self.width

    def breaks(self) -> NDArray[np.intp]:
        """Return the rows that have a blank line, a comment or a repeated header above them."""
        if self.lines[-1] - self.lines[0] < len(self.lines):
            return np.zeros(0, np.intp)
        return np.flatnonzero(np.diff(self.lines) > 1) + 1

    def rows(self) -> list[NDArray[Any]]:
        """Return an array for each row."""
        return np.split(self.values, self.widths.cumsum()[:-1])

    def table(self) -> NDArray[Any]:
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
    above = []
    for line in _LINE.finditer(text):
        if _holds_numbers(line[0]):
            break
        above.append(line[0].removesuffix("\n"))
    else:
        raise InputError(f"{path} {'holds no rows of numbers' if text.strip() else 'is empty'}")
    body, first = text[line.start() :].rstrip("\n"), len(above) + 1
    opening = [line[0][:1000] for line in islice(_LINE.finditer(body), _OPENING_ROWS)]
    separator = find_separator(line for line in opening if not _NO_ROW.match(line))
    if separator == "\t" and re.search(r"\d +[-\d]", opening[0]):
        separator = " "
    if separator == ";" and (cell := thousands_with_points(body)):
        raise InputError(f"{path}: {cell!r} is ambiguous. {NUMBER_ADVICE}")
    table = _plain_table(body, separator)
    if table is not None:
        numbers = np.arange(first, first + len(table))
    else:
        lines, titles = body.split("\n"), set(above)  # Files that were joined repeat their titles.
        kept = [at for at, x in enumerate(lines) if not (_NO_ROW.match(x) or x in titles)]
        lines, numbers = [lines[at].partition(" #")[0] for at in kept], np.array(kept) + first
        if (table := _plain_table("\n".join(lines), separator)) is None:
            return _cell_by_cell(path, above, lines, numbers, separator)
    header = _header(above, separator, table.shape[1])
    widths = np.broadcast_to(table.shape[1], len(table))
    return Grid(path, table.ravel(), widths, numbers, separator, header)


def _holds_numbers(line: str) -> bool:
    """Tell data, perhaps with a slip or a name in it, from a title or a header."""
    if _NO_ROW.match(line):
        return False
    opening = re.sub(_ERROR, "0", unicodedata.normalize("NFKC", line[:1000]))
    cells = re.findall(r'[^\s,;|"]+', opening)
    return 2 * sum(not is_word(cell) for cell in cells) > len(cells)


def _plain_table(body: str, separator: str) -> NDArray[Any] | None:
    """Read at the speed of C, if each line is an even row of plain numbers."""
    delimiter = separator if separator != " " and separator in body else None
    tables, start = [], 0
    try:
        while start < len(body):  # In pieces, the lines stay in the processor's cache.
            end = body.find("\n", start + _PIECE_CHARACTERS) % (len(body) + 1)
            tables.append(_plain_piece(body[start:end], delimiter))
            start = end + 1
        return np.concatenate(tables)
    except ValueError:
        return None


def _plain_piece(text: str, delimiter: str | None) -> NDArray[Any]:
    marks = b"." if "." in text else text.encode().translate(None, b"0123456789")
    if not text.strip():
        raise ValueError("only blank lines")
    if marks.strip(b"\n"):
        kind = float if marks.translate(None, b"\n\t ,;|-") else np.int64
        lines = text.split("\n")
        rows, table = len(lines), np.loadtxt(lines, kind, None, delimiter, ndmin=2)
    else:  # The usual trajectory, four times as fast.
        rows, table = len(marks) + 1, np.fromstring(text, np.int64, sep="\n")[:, None]
    if len(table) < rows:
        raise ValueError("a blank line")
    return table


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
    header = _header(above, separator, int(widths.max()) + margin + bool(row_names))
    return Grid(
        path, flat, widths, numbers, separator, header[margin + bool(row_names) :], row_names
    )


def _is_quoted(line: str, cells: list[str]) -> bool:
    return line.count('"') == 2 * len(cells)


def _are_labels(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) > 1 and all(map(str.isdecimal, cells))


def _header(above: list[str], separator: str, width: int) -> list[str]:
    """Return the last line of words if it fits the columns, or else a comment that does."""
    for line in [line for line in above if not _NO_ROW.match(line)][-1:]:
        names = trimmed(split(line, separator))
        if len(names) == width:
            return names
        if len(names) == width - 1 and _is_quoted(line, names):
            return ["", *names]
    return next((row.cells for row in commented_headers(above, separator, width)), [])
