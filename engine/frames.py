"""The columns of a data frame or an array: which are categories, and which are unfit."""

import datetime
import warnings
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..common.tables.source import Text, spelled
from . import table_checks


def categorical_columns(table: Any, declared: Sequence[int | str] | None) -> list[int]:
    """Return the `declared` columns, and those of a frame that hold text or categories."""
    names = list(table.columns) if hasattr(table, "iloc") and table.ndim == 2 else []
    found = set() if declared is None else _positions(declared, names, np.shape(table)[1])
    for column, dtype in enumerate(table.dtypes if names else []):
        if column in found or dtype.kind in "biufc":
            continue
        if dtype.name == "category":
            found.add(column)
            continue
        levels = table.iloc[:, column].dropna().unique()
        times = datetime.date | datetime.time | datetime.timedelta
        if dtype.kind in "mM" or any(isinstance(one, times) for one in levels[:1]):
            raise InputError(
                f"column {names[column]!r} holds dates or times: turn it into numbers, such as "
                "days since the first, name it in categorical_features, or drop it"
            )
        if all(isinstance(one, Real | Decimal | np.bool_) for one in levels):
            continue
        cell = table_checks.measurement_among(list(map(spelled, levels)))
        if cell and not table_checks.named_as_identifier(str(names[column])):
            raise InputError(
                f"column {names[column]!r} looks like numbers, but has text such as {cell!r:.80}: "
                "convert it with pandas.to_numeric, name it in categorical_features, or drop it"
            )
        found.add(column)
    return sorted(found)


def _positions(declared: Sequence[int | str], names: list[Any], width: int) -> set[int]:
    columns = [declared] if isinstance(declared, str) else list(declared)
    if any(isinstance(one, bool | np.bool_) for one in columns):
        if len(columns) != width or not all(isinstance(one, bool | np.bool_) for one in columns):
            raise InputError(f"categorical_features: a mask needs {width} values, true or false")
        return set(np.flatnonzero(columns).tolist())
    for column in columns:
        if column not in (names if isinstance(column, str) else range(width)):
            raise InputError(f"categorical_features: there is no column {column!r}")
    return {names.index(one) if isinstance(one, str) else int(one) for one in columns}


def column_text(table: Any, column: int) -> Text:
    """Return a column's cells as text."""
    if hasattr(table, "iloc"):
        indices, levels = table.iloc[:, column].factorize()
        return Text(indices, list(map(spelled, levels)))
    return Text.of(np.asarray(table)[:, column])


def with_columns(table: Any, columns: Mapping[int, NDArray[np.float64]]) -> Any:
    """Return a table of numbers, with these `columns` in place of its own."""
    if not hasattr(table, "iloc") or table.ndim != 2:
        if not columns:
            return table
        own = np.asarray(table).T
        return np.array([columns.get(i, cells) for i, cells in enumerate(own)], np.float64).T
    numbers = table.copy(deep=False)
    for column, dtype in enumerate(table.dtypes):
        if column in columns:
            numbers.isetitem(column, columns[column])
        elif dtype.kind not in "biufc":
            numbers.isetitem(column, _as_numbers(table.iloc[:, column]))
    return numbers


def _as_numbers(column: Any) -> Any:
    try:
        return column.astype(object).to_numpy(object, na_value=np.nan).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"column {column.name!r} must hold numbers: {error}") from None


def counting_columns(
    values: NDArray[np.float32], names: Sequence[str], categorical: Collection[int]
) -> list[int]:
    """Return the columns that number the rows and are named accordingly, and warn of them."""
    named = [
        column
        for column, name in enumerate(names)
        if table_checks.named_as_identifier(name) and column not in categorical
    ]
    found = table_checks.row_numbers([values[:, named]], [names[column] for column in named])
    columns = [named[place] for place in found]
    if columns:
        warnings.warn(
            "Left out, since they look like row numbers or identifiers: "
            f"{', '.join(names[column] for column in columns)}. Rename one to keep it.",
            stacklevel=3,
        )
    return columns


def check_numbers(table: Any, names: Sequence[str], unused: Collection[int]) -> None:
    """Refuse a column of numbers that float32 cannot tell apart."""
    if not hasattr(table, "iloc"):
        table = np.asarray(table)
    rows = slice(None, None, 1 + len(table) // table_checks.SAMPLE_ROWS)
    sample = table.iloc[rows].astype(np.float64) if hasattr(table, "iloc") else table[rows]
    for column in table_checks.lost_in_float32(np.asarray(sample, np.float64)):
        if column not in unused:
            raise InputError(
                f"many different values of {names[column]!r} would become equal, since features "
                "keep 7 digits, between 1e-38 and 1e38. Take the logarithm of E-values, and "
                "subtract the first of times. If such small differences mean nothing, convert the "
                "column to float32"
            )
