"""Tables as CSV, the same bytes for the same values."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ...common.outputs import Outputs
from ..contract import Table

_DIGITS, _SINGLE_DIGITS = 10, 6
# A spreadsheet would run text that starts like this. Plain numbers and lone signs are safe.
_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?![\d.]*([eE][-+]?\d+)?$)")


def stacked(treatments: Mapping[str, Table]) -> Table:
    """Concatenate the treatments' tables, and add a first column with their names."""
    names: list[str] = []
    parts: dict[str, list[Any]] = {}
    for treatment, table in treatments.items():
        names += [treatment] * len(next(iter(table.values())))
        for name, column in table.items():
            parts.setdefault(name, []).append(column)
    whole: dict[str, Any] = {"treatment": names}
    for name, columns in parts.items():
        alike = {getattr(column, "dtype", None) for column in columns}
        is_array = len(alike) == 1 and None not in alike
        whole[name] = np.concatenate(columns) if is_array else list(chain(*columns))
    return whole


def save_csv(path: Path, table: Table, outputs: Outputs) -> None:
    """Write `table` to `path`, whole or not at all."""
    with outputs.written(path) as aside, aside.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, table)


def write_csv(file: TextIO, table: Table) -> None:
    """Write `table` to a file opened with ``newline=""``."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_text, table))
    writer.writerows(zip(*map(_cells, table.values()), strict=True))


@lru_cache(1024)  # A column of names repeats a few.
def as_text(text: str) -> str:
    """Keep a spreadsheet from taking `text` for a formula."""
    text = text.replace("\r", " ")  # The csv module leaves it unquoted, where it would end the row.
    return f"'{text}" if _FORMULA.match(text) else text


def rounded(value: Any, digits: int) -> str:
    """Return a cell's text, with floats to `digits` significant digits."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        digits = min(digits, _SINGLE_DIGITS) if isinstance(value, np.float32) else digits
        return "" if math.isnan(value) else f"{value + 0.0:.{digits}g}"
    return "" if value is None else str(value)


def _cells(column: Sequence[Any] | np.ndarray[Any, Any]) -> Iterable[object]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        return list(column.tolist())
    if isinstance(column, np.ndarray) and column.dtype == np.float64:
        form = f".{_DIGITS}g"
        return ["" if value != value else format(value, form) for value in (column + 0.0).tolist()]
    return (as_text(v) if isinstance(v, str) else rounded(v, _DIGITS) for v in column)
