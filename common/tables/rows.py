"""Small tables of text, such as lists of names, read whole."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..text import read_text
from .columns import find_columns
from .layout import OPENING_ROWS, Row, find_header, find_separator, records, split, trimmed


@dataclass(frozen=True)
class TextTable:
    """A small table of text. Every row has as many cells as the header."""

    path: Path
    header: list[str]
    rows: list[Row]

    def column(self, name: str) -> list[str]:
        """Return the cells below `name`, in whatever letter case the file has it."""
        (index,) = find_columns(self.header, [name], self.path)
        return [row.cells[index] for row in self.rows]


def read_rows(path: Path) -> list[Row]:
    """Return every row of a small file, without comments, empty rows and padding cells."""
    return _parse(read_text(path), path)[2]


def read_table(path: Path, names: Sequence[str] = ()) -> TextTable:
    """Return a small file with a header. The `names` that it should hold help to find that."""
    return parse_table(read_text(path), path, names)


def parse_table(text: str, path: Path, names: Sequence[str] = ()) -> TextTable:
    """Do as `read_table` does, given the file's `text`."""
    lines, separator, rows = _parse(text, path)
    first, header = find_header(lines, rows[:OPENING_ROWS], separator, names)
    rows = [row for row in rows if row.line > first]
    if has_row_names(header, rows):
        header = ["", *header]
    for line, cells in rows:
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells below {len(header)} column names"
            )
        cells.extend([""] * (len(header) - len(cells)))
    return TextTable(path, header, rows)


def has_row_names(header: Sequence[str], rows: Sequence[Row]) -> bool:
    """Tell whether each row starts with a name that has no heading, as R's write.table has it."""
    names = {cells[0] for _, cells in rows if len(cells) == len(header) + 1}
    measured = any(re.fullmatch(r"-?\d*[.,]\d+", name) for name in names)
    return len(names) == len(rows) and any(cells[-1] for _, cells in rows) and not measured


def _parse(text: str, path: Path) -> tuple[list[str], str, list[Row]]:
    lines = io.StringIO(text).readlines()
    separator = find_separator(lines)
    found = records(enumerate(lines, 1), separator, path)
    rows = [Row(line, trimmed(split(record, separator))) for line, record in found]
    if not (rows := [row for row in rows if row.cells]):
        raise InputError(f"{path} is empty")
    return lines, separator, rows
