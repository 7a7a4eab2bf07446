"""CSV, TSV and the like, of any length: from lines to batches of cells."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ..errors import InputError
from .cells import TextBatch, TextSource
from .columns import name_key
from .layout import (
    OPENING_ROWS,
    Row,
    find_header,
    find_separator,
    is_number,
    is_word,
    records,
    split,
    trimmed,
)
from .rows import has_row_names
from .source import check_width
from .stream import LineStream

_BATCH_CHARACTERS = 1 << 22


class Delimited(TextSource):
    """A table of UTF-8 text, with any line ends and with or without a byte-order mark.

    The separator is whichever of tab, semicolon, comma, bar and space splits the opening rows. The
    header is the row that holds most of the `expected` names. It may be a comment, as NumPy and
    PLUMED write it, and any titles above it are skipped. If it has one name fewer than the rows
    have cells, the first column holds row names, as R writes them. Empty rows, comments and repeats
    of the header are skipped. A row with the wrong number of cells is refused.
    """

    def __init__(self, stream: LineStream, expected: Sequence[str], header: bool) -> None:
        super().__init__(stream.path, find_separator(stream.opening))
        self._stream = stream
        rows, open_quote = self._opening_rows()
        top = find_header(stream.opening, rows, self.separator, expected) if header else Row(0, [])
        self._rows = [row for row in rows if row.line > top.line]
        if open_quote and not self._rows:
            raise open_quote
        widths = Counter(len(row.cells) for row in self._rows)
        width = max(widths, key=widths.__getitem__, default=0)
        names = trimmed(top.cells)
        if not header:
            filled = max(len(trimmed(row.cells)) for row in self._rows)
            names = [f"V{column + 1}" for column in range(min(width, filled))]
        elif any(any(cells[len(top.cells) :]) for _, cells in self._rows if len(cells) == width):
            if not has_row_names(top.cells, [r for r in self._rows if len(r.cells) == width]):
                raise InputError(
                    f"{self.path}, line {top.line}: {len(top.cells)} column names above rows of "
                    f"{width} cells"
                )
            names = ["", *names]
        check_width(width, self.path)
        self._names = names + [""] * (width - len(names))
        self.titles = sum(row.line < top.line for row in rows)
        # Files that were joined with cat repeat their header.
        self._header = stream.opening[top.line - 1] if header and is_word(self._names[-1]) else None
        self._first_line = self._rows[0].line if self._rows else None

    def _opening_rows(self) -> tuple[list[Row], InputError | None]:
        """Return the first rows, and the fault at which they end, if any."""
        lines = self._stream.opening
        rows: list[Row] = []
        try:
            for line, record in islice(
                records(enumerate(lines, 1), self.separator, self.path), OPENING_ROWS
            ):
                rows.append(Row(line, split(record, self.separator)))
        except InputError as error:
            if not rows:
                raise
            return rows, error  # The opening may end inside a quoted cell: `batches` will tell.
        if not rows:
            raise InputError(f"{self.path} is empty")
        return rows, None

    def names(self) -> list[str]:
        return self._names

    def lacks_header(self, label: str) -> bool:
        rows = [row.cells for row in self._rows if len(row.cells) == len(self._names)]
        if all(map(is_word, filter(None, self._names))):
            rows = [cells for cells in rows if cells != self._names]
        columns = [(name, cells) for name, *cells in zip(self._names, *rows, strict=True) if name]
        names = [name for name, _ in columns]
        if len(names) > 2 and names == list(map(str, range(len(names)))):  # As pandas has them.
            return False
        for name, cells in columns:
            if is_word(name) and any(map(is_number, cells)) and not any(map(is_word, cells)):
                return False
        like_data = {name_key(name): is_number(name) or name in cells for name, cells in columns}
        return like_data.pop(name_key(label), True) and any(like_data.values())

    def batches(self) -> Iterator[TextBatch]:
        stream = self._stream
        if self._first_line is None:
            return
        while stream.line < self._first_line - 1:
            stream.read(0)
        # Each column of a batch has a fixed cost, so wide tables take larger batches.
        size = _BATCH_CHARACTERS * min(1 + len(self._names) // 2000, 6)
        while (first := stream.line + 1) and (text := stream.read(size)):
            table, lines = self._plain(text, first) or self._line_by_line(text, first)
            if len(lines):
                yield TextBatch(self, table, lines)

    def _plain(self, text: str, first: int) -> tuple[Any, NDArray[np.int64]] | None:
        """Return the cells and their lines, if every line is plainly one row."""
        lines = np.arange(first, self._stream.line + 1)
        last = text[text.rfind("\n", 0, -1) + 1 :]
        if ("#" in text and re.search(r"(?m)^\s*#", text)) or self._has_spaced_quotes(text):
            return None
        with suppress(pa.ArrowInvalid):
            # A quote that the last line leaves open would swallow its copy.
            table = self._parse(text + last if '"' in last else text)
            if len(table) == len(lines) + ('"' in last) and not self._has_other_lines(table):
                return table[: len(lines)], lines
        return None

    def _has_spaced_quotes(self, text: str) -> bool:
        """Tell whether spaces come before an opening quote, which Arrow would keep as text."""
        if self.separator == " " or '"' not in text or not re.search(' "', text):
            return False
        return re.search(rf'[{self.separator}\n] +"', "\n" + text) is not None

    def _has_other_lines(self, table: Any) -> bool:
        """Tell whether some row may be empty, or the header again."""
        last = table.column(len(self._names) - 1)
        if self._header and pc.any(pc.ends_with(last, self._names[-1])).as_py():
            return True
        empty = None
        for column in table.itercolumns():
            blank = pc.or_kleene(column.is_null(), pc.ascii_is_space(column))
            empty = blank if empty is None else pc.and_(empty, blank)
            if not pc.any(empty).as_py():
                return False
        return True

    def _line_by_line(self, text: str, first: int) -> tuple[Any, NDArray[np.int64]]:
        """Return the cells and their lines, reading on if the text ends inside a quoted cell."""
        stream = self._stream
        lines = chain(enumerate(io.StringIO(text), first), stream.numbered())
        found = records(lines, self.separator, self.path, stream.line)
        rows = {line: row for line, row in found if row.lstrip("\ufeff") != self._header}
        numbers = np.fromiter(rows, np.int64, len(rows))
        text = "".join(rows.values()) or "\n"
        with suppress(pa.ArrowInvalid):
            if not self._has_spaced_quotes(text) and len(table := self._parse(text)) == len(rows):
                return table, numbers
        # Arrow also refuses rows that differ only in their padding cells.
        return self._parse("".join(map(self._respelled, rows, rows.values()))), numbers

    def _respelled(self, line: int, record: str) -> str:
        cells, width = split(record, self.separator), len(self._names)
        if len(trimmed(cells)) > width or len(cells) < len(trimmed(self._names)):
            raise InputError(
                f"{self.path}, line {line}: {len(cells)} cells, where the other rows have {width}"
            )
        quoted = ('"{}"'.format(cell.replace('"', '""')) for cell in [*cells, *[""] * width])
        return self.separator.join(islice(quoted, width)) + "\n"

    def _parse(self, text: str) -> Any:
        """Return the cells as Arrow strings."""
        if self.separator == " ":  # Drop the spaces that only line a table up.
            text = text.replace("\t", " ")
            while "  " in text:
                text = text.replace("  ", " ")
            text = text.replace("\n ", "\n").replace(" \n", "\n").removeprefix(" ")
        keys = list(map(str, range(len(self._names))))
        content = text.encode()
        return pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                column_names=keys, use_threads=False, block_size=len(content) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
