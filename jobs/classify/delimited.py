"""CSV, TSV and the like, of any length.

Values cross between Arrow and Python as buffers: Arrow's own conversions would import pandas
wherever it is installed, which takes a fifth of a small job's time.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables import find_columns, find_layout, holds_data
from ...common.text import reading
from ...engine.categories import Text
from .source import Kind, check_width

_MISSING = ("", "?", ".", "na", "n/a", "nan", "null", "#n/a", "<na>")  # In any letter case.
_NUMBER = r"(?i)^[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)$"
_NUMBER_LIKE = _NUMBER + r"|^[-+]?\d[\d.,\s\x{a0}\x{202f}]*$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_BATCH_CHARACTERS = 1 << 22


class Delimited:
    """A text table. Its header is the row that holds most of the `expected` names."""

    def __init__(self, path: Path, opening: list[str], expected: Sequence[str]) -> None:
        self.path = path
        self.separator, (self._skip, header) = find_layout("".join(opening), path, expected)
        headings = len(self._cells(opening[: self._skip])[-1])
        rows = self._cells([line for line in opening[self._skip :] if holds_data(line)])
        widths = Counter(map(len, rows))
        width = max(len(header), max(widths, key=widths.__getitem__, default=0))
        check_width(width, path)
        if any(cell for row in rows if len(row) == width for cell in row[headings:]):
            # R's write.table leaves the row names without a heading, not even an empty one.
            row_names = {row[0] for row in rows if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
            if headings < width - 1 or len(row_names) < len(rows):
                raise InputError(f"{path} has {headings} column names above rows of {width} cells")
            header = ["", *header]
        self._names = header + [""] * (width - len(header))
        self.plain_numbers = True  # Until a batch shows otherwise, numbers need no cleaning.
        self.decimal_commas = False

    def _squeezed(self, text: str) -> str:
        """Drop the spaces that only line a table up."""
        return re.sub(r"(?m)^ +| +$|(?<= ) +", "", text) if self.separator == " " else text

    def _cells(self, lines: list[str]) -> list[list[str]]:
        return list(csv.reader(map(self._squeezed, lines), delimiter=self.separator))

    def names(self) -> list[str]:
        return self._names

    def find(self, names: Sequence[str]) -> list[int]:
        return find_columns(self._names, names, self.path)

    def find_label(self, name: str) -> int:
        return self.find([name])[0]

    def batches(self) -> Iterator["TextBatch"]:
        line, row = self._skip, 0
        # Each column of a batch has a fixed cost, so wide tables take larger batches.
        size = _BATCH_CHARACTERS * min(1 + len(self._names) // 2000, 6)
        with reading(self.path) as file:
            for _ in islice(file, self._skip):
                pass
            while text := file.read(size) + file.readline():
                quotes = text.count('"')
                for more in islice(file, 1000 * (quotes % 2)):  # The cut is inside a quoted cell.
                    text, quotes = text + more, quotes + more.count('"')
                    if quotes % 2 == 0:
                        break
                batch = TextBatch(self, self._parse(self._squeezed(text), line), row)
                line, row = line + text.count("\n"), row + len(batch)
                if len(batch):
                    yield batch

    def _parse(self, text: str, lines_before: int) -> Any:
        """Return the cells as Arrow strings, without the empty rows."""
        misfits = []

        def judge(row: Any) -> str:
            if not holds_data(row.text):
                return "skip"
            misfits.append(row)
            return "error"

        keys = list(map(str, range(len(self._names))))
        content = text.encode() or b"\n"
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    column_names=keys, use_threads=False, block_size=len(content) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, invalid_row_handler=judge
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(keys, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            if not misfits:
                raise InputError(f"cannot read {self.path}: {error}") from None
            place = f"\n{text}\n".find(f"\n{misfits[0].text}\n")
            line = lines_before + text.count("\n", 0, max(place, 0)) + 1
            raise InputError(
                f"{self.path}, line {line}: {misfits[0].actual_columns} cells, where the other "
                f"rows have {len(keys)}"
            ) from None
        empty = None
        for column in table.itercolumns():
            empty = column.is_null() if empty is None else pc.and_(empty, column.is_null())
            if not pc.any(empty).as_py():
                return table
        return table.filter(pc.invert(empty))


class TextBatch:
    """Rows of a `Delimited` table, whose cells are still text."""

    def __init__(self, source: Delimited, table: Any, rows_before: int) -> None:
        self._source, self._table, self._rows_before = source, table, rows_before

    def __len__(self) -> int:
        return int(self._table.num_rows)

    def kind(self, column: int) -> Kind:
        cells = self._table.column(column)
        if cells.null_count < len(cells) and re.match(r"-?\d+\.?\d*$", cells[0].as_py() or ""):
            try:
                cells.cast(pa.float64())
                return "numbers"
            except pa.ArrowInvalid:
                pass
        known = _cleaned(cells).drop_null()
        if not len(known):
            return "nothing"
        numbers = pc.sum(pc.match_substring_regex(known, _NUMBER_LIKE)).as_py()
        return "numbers" if 2 * numbers > len(known) else "text"

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float32]:
        chunks = [chunk for column in columns for chunk in self._table.column(column).chunks]
        cells = pa.concat_arrays(chunks or [pa.nulls(0, pa.string())])
        source = self._source
        if source.plain_numbers:
            try:
                values = cells.cast(pa.float64())
            except pa.ArrowInvalid:
                source.plain_numbers = False
        if not source.plain_numbers:
            cells = self._with_points(_cleaned(cells), columns)
            try:
                values = cells.cast(pa.float64())
            except pa.ArrowInvalid:
                raise self._fault(
                    pc.invert(pc.match_substring_regex(cells, _NUMBER)),
                    columns,
                    "is not a number. Correct it, leave the cell empty if the value is missing, or "
                    "name the column in data.categorical or data.ignore",
                ) from None
        with np.errstate(over="ignore"):
            flat: NDArray[np.float32] = _filled(values, np.float64(np.nan)).astype(np.float32)
        return flat.reshape(len(columns), len(self)).T

    def _with_points(self, cells: Any, columns: Sequence[int]) -> Any:
        """Turn decimal commas into points, unless they might separate thousands."""
        source = self._source
        if not source.decimal_commas and b"," not in bytes(cells.buffers()[2] or b""):
            return cells
        commas, points = (pc.match_substring(cells, mark) for mark in ",.")
        advice = "Save the numbers with one decimal mark and no thousands separator"
        if pc.any(points).as_py():
            odd = points if source.decimal_commas else commas
            raise self._fault(odd, columns, f"is among numbers with both . and , in them. {advice}")
        if not source.decimal_commas and source.separator != ";":
            doubtful = pc.match_substring_regex(cells, _THOUSANDS)
            if pc.sum(doubtful) == pc.sum(commas):
                raise self._fault(doubtful, columns, f"is ambiguous. {advice}")
        source.decimal_commas = True
        return pc.replace_substring(cells, ",", ".")

    def _fault(self, faulty: Any, columns: Sequence[int], cause: str) -> InputError:
        column, row = divmod(max(pc.index(faulty, True).as_py(), 0), len(self))
        value = self._table.column(columns[column])[row].as_py()
        return InputError(
            f"{self._source.path}, data row {self._rows_before + row + 1}, column "
            f"{self._source.names()[columns[column]]!r}: {value!r:.80} {cause}"
        )

    def text(self, column: int) -> Text:
        coded = self._table.column(column).combine_chunks().dictionary_encode()
        known = _cleaned(coded.dictionary).dictionary_encode()
        indices = _filled(known.indices.take(coded.indices), np.int32(-1))
        return Text(indices, known.dictionary.to_pylist())


def _cleaned(cells: Any) -> Any:
    """Trim the cells, and make the missing ones null."""
    cells = pc.utf8_trim_whitespace(cells)
    ends = np.cumsum([0, *map(len, _MISSING)], dtype=np.int32)
    words = pa.py_buffer(ends), pa.py_buffer("".join(_MISSING).encode())
    missing = pc.is_in(pc.ascii_lower(cells), pa.StringArray.from_buffers(len(_MISSING), *words))
    return pc.if_else(missing, pa.nulls(len(cells), cells.type), cells)


def _filled(array: Any, missing: np.generic) -> NDArray[Any]:
    """Convert to numpy, with `missing` for null."""
    if array.null_count:
        filler = pa.py_buffer(np.full(len(array), missing))
        array = pc.coalesce(array, pa.Array.from_buffers(array.type, len(array), [None, filler]))
    return np.from_dlpack(array)
