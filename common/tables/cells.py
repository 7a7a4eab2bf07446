"""From cells of text to numbers and categories.

Values cross between Arrow and Python as buffers: Arrow's own conversions would import pandas
wherever it is installed, which takes a fifth of a small job's time.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError
from .layout import MISSING, NUMBER, NUMBER_ADVICE, thousands_with_points
from .source import ColumnKind, NotANumber, TableSource, Text

_MINUS = "\u2212"
# Missing among numbers, but a level among categories, such as the strand of a gene.
_DASHES = ("-", "--", "---", "\u2013", "\u2014", _MINUS)
_NUMBER = "^{}$".format(NUMBER.replace(r"\u2212", _MINUS))
_NUMBER_LIKE = _NUMBER + rf"|^[-+{_MINUS}]?\d[\d.,\s\x{{a0}}\x{{202f}}]*%?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_DECIMAL_POINT = r"\.(\d{0,2}|\d{4,})$|^\D*0?\."
_PLAIN = re.compile(r"-?\d+\.?\d*$")
_TO_FLOATS = pc.CastOptions.safe(pa.float64())
_JUDGED_CELLS = 2000


class TextSource(TableSource):
    """A table of text, and what its batches have shown about how it writes numbers."""

    def __init__(self, path: Path, separator: str) -> None:
        super().__init__(path)
        self.separator = separator
        self.plain_numbers = True  # Until a batch shows otherwise, numbers need no cleaning.


class TextBatch:
    """Rows of a `TextSource`, whose cells are still text.

    ``1,234`` is read as 1.234 beside semicolons or other decimal commas, and is otherwise refused.
    ``1.234`` among whole numbers is refused beside semicolons, unless other numbers show that the
    point is decimal. Thousands separators, and a table with both decimal marks, are refused.
    """

    def __init__(self, source: TextSource, table: Any, lines: NDArray[np.int64]) -> None:
        self._source, self._table, self.lines = source, table, lines

    def kind(self, column: int) -> ColumnKind:
        cells = self._table.column(column)
        if _PLAIN.match(cells[0].as_py() or "") and _plain_numbers(cells) is not None:
            return "numbers"
        if not len(known := _cleaned(cells, MISSING).drop_null()):
            return "nothing"
        if len(known) > _JUDGED_CELLS:
            known = known.take(_integers(np.linspace(0, len(known) - 1, _JUDGED_CELLS)))
        numbers = pc.sum(pc.match_substring_regex(known, _NUMBER_LIKE)).as_py()
        dashes = pc.sum(pc.is_in(known, strings(_DASHES))).as_py()
        return "numbers" if 2 * numbers > len(known) - dashes else "text"

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        chunks = [chunk for column in columns for chunk in self._table.column(column).chunks]
        cells = pa.concat_arrays(chunks or [pa.nulls(0, pa.string())])
        source, values, mark = self._source, None, self._source.decimal_mark
        if source.plain_numbers and not any(source.percentages.values()):
            values = _plain_numbers(cells)
        if values is None:
            source.plain_numbers = False
            values = self._with_points(self._without_signs(cells, columns), columns)
            try:
                values = values.cast(pa.float64())
            except pa.ArrowInvalid:
                faulty = pc.invert(pc.match_substring_regex(values, _NUMBER))
                raise NotANumber(self._fault(faulty, columns, "is not a number")) from None
        else:
            source.percentages.update(dict.fromkeys(columns, False))
            if not source.decimal_mark and _has(cells, "."):
                source.decimal_mark = "."
        if source.separator == ";" and mark != source.decimal_mark == ".":
            self._check_points(cells, columns)
        return _filled(values, np.float64(np.nan)).reshape(len(columns), len(self.lines)).T

    def _without_signs(self, cells: Any, columns: Sequence[int]) -> Any:
        """Make the missing cells null, and take out per cent signs and typographers' minus."""
        cells = _cleaned(cells, MISSING + _DASHES)
        if _has(cells, _MINUS):
            cells = pc.replace_substring(cells, _MINUS, "-")
        known = self._source.percentages
        if not _has(cells, "%") and not any(known.values()):
            known.update(dict.fromkeys(columns, False))
            return cells
        signs = _filled(pc.ends_with(cells, "%").cast(pa.int8()), np.int8(-1))
        signs = signs.reshape(len(columns), -1)
        for column, own in zip(columns, signs, strict=True):
            if own.max() >= 0:
                known.setdefault(column, bool(own[(own >= 0).argmax()]))
        odd = signs == np.array([not known.get(column) for column in columns])[:, None]
        if odd.any():
            cause = (
                "is in a column that is written both with and without %, here or in training. "
                "50% could stand for 50 or 0.5, so write them all in one way"
            )
            raise InputError(self._fault(int(odd.argmax()), columns, cause))
        return pc.utf8_rtrim_whitespace(pc.utf8_rtrim(cells, "%"))

    def _with_points(self, cells: Any, columns: Sequence[int]) -> Any:
        """Turn decimal commas into points, unless they might separate thousands."""
        source = self._source
        marks = [mark for mark in ".," if mark == source.decimal_mark or _has(cells, mark)]
        if len(marks) == 2:
            odd = pc.match_substring(cells, "." if source.decimal_mark == "," else ",")
            cause = f"is among numbers with both . and , in them. {NUMBER_ADVICE}"
            raise InputError(self._fault(odd, columns, cause))
        if marks == [","] and not source.decimal_mark and source.separator != ";":
            doubtful = pc.match_substring_regex(cells, _THOUSANDS)
            if pc.sum(doubtful) == pc.sum(pc.match_substring(cells, ",")):
                raise InputError(self._fault(doubtful, columns, f"is ambiguous. {NUMBER_ADVICE}"))
        source.decimal_mark = "".join(marks)
        if marks != [","]:
            return cells
        *places, text = cells.buffers()
        text = pa.py_buffer(bytes(text or b"").replace(b",", b"."))
        return pa.Array.from_buffers(cells.type, len(cells), [*places, text], offset=cells.offset)

    def _check_points(self, cells: Any, columns: Sequence[int]) -> None:
        """Refuse the first points of a table if they all might separate thousands."""
        if pc.any(pc.match_substring_regex(cells, _DECIMAL_POINT)).as_py():
            return
        for column in columns:
            if number := thousands_with_points(";".join(self.verbatim(column))):
                odd = pc.match_substring(self._table.column(column), number)
                raise InputError(self._fault(odd, [column], f"is ambiguous. {NUMBER_ADVICE}"))

    def _fault(self, faulty: Any, columns: Sequence[int], cause: str) -> str:
        """Name a cell, given by its position or as the first in a mask."""
        first = faulty if isinstance(faulty, int) else max(pc.index(faulty, True).as_py(), 0)
        column, row = divmod(first, len(self.lines))
        name = self._source.names()[columns[column]]
        value = self._table.column(columns[column])[row].as_py()
        return f"{self._source.place(self, row)}, column {name!r}: {value!r:.80} {cause}"

    def text(self, column: int) -> Text:
        coded = self._table.column(column).combine_chunks().dictionary_encode()
        known = _cleaned(coded.dictionary, MISSING).dictionary_encode()
        indices = _filled(known.indices.take(coded.indices), np.int32(-1))
        return Text(indices, known.dictionary.to_pylist())

    def verbatim(self, column: int) -> list[str]:
        return [(cell or "").strip() for cell in self._table.column(column).to_pylist()]


def strings(words: Sequence[str]) -> Any:
    """Return `words` as an Arrow array."""
    encoded = [word.encode() for word in words]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(words), *map(pa.py_buffer, (ends, b"".join(encoded))))


def _plain_numbers(cells: Any) -> Any:
    """Return the cells as floats, or None if they need cleaning first."""
    with suppress(pa.ArrowInvalid):
        if len(cells) > _JUDGED_CELLS:  # Failing is slow, since Arrow tries every cell.
            cells[:100].cast(pa.float64())
        return pc.call_function("cast", [cells], _TO_FLOATS)
    return None


def _integers(values: NDArray[Any]) -> Any:
    buffer = pa.py_buffer(values.astype(np.int64))
    return pa.Array.from_buffers(pa.int64(), len(values), [None, buffer])


def _has(cells: Any, mark: str) -> bool:
    # The text of a null cell may still be in the buffer, so that is only a quick first look.
    text = bytes(cells.buffers()[2] or b"")
    quick = mark.encode()[0] in text and mark.encode() in text  # One byte is found far faster.
    if not quick or not cells.null_count:
        return quick
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _cleaned(cells: Any, missing: Sequence[str]) -> Any:
    """Trim the cells, and make the `missing` ones null."""
    cells = pc.utf8_trim_whitespace(cells)
    absent = pc.is_in(pc.ascii_lower(cells), strings(missing))
    if not pc.any(absent).as_py():
        return cells
    return pc.if_else(absent, pa.nulls(len(cells), cells.type), cells)


def _filled(array: Any, missing: np.generic) -> NDArray[Any]:
    """Convert to numpy, with `missing` for null."""
    if array.null_count:
        filler = pa.py_buffer(np.full(len(array), missing))
        array = pc.coalesce(array, pa.Array.from_buffers(array.type, len(array), [None, filler]))
    return np.from_dlpack(array)
