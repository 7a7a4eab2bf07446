"""Reading further rows in a trained committee's terms, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables.formats import open_table
from ...common.tables.source import NotANumber, RowBatch, TableSource, check_cells
from ...engine.categories import OTHER, encode_levels
from ...engine.circuits.examples import Schema
from .features import read_numbers
from .training_table import Conventions, complete


@dataclass(frozen=True)
class NewRows:
    """Labelled rows, with their values in the order of the schema's features."""

    values: NDArray[np.float32]
    labels: NDArray[np.int64]


class RowReader:
    """Reads the `needed` features of a schema from an open table. The others become 0."""

    def __init__(
        self, source: TableSource, schema: Schema, conventions: Conventions, needed: Sequence[int]
    ) -> None:
        self._source, self._schema = source, schema
        if conventions.columns and source.unit == "line":
            _check_positions(source, conventions)
        features = [schema.features[feature] for feature in needed]
        names = [conventions.logarithms.get(name, name) for name in features]
        self._columns = dict(zip(needed, source.find(names), strict=True))
        self._numeric = [one for one in needed if schema.features[one] not in schema.categories]
        self._categorical = sorted(set(needed) - set(self._numeric))
        named = dict(zip(features, self._columns.values(), strict=True))
        self._logarithms = {named[name] for name in conventions.logarithms if name in named}
        source.percentages = {i: name in conventions.percentages for name, i in named.items()}

    def values(self, batch: RowBatch) -> NDArray[np.float32]:
        """Return shape (rows, features)."""
        schema, columns = self._schema, [self._columns[one] for one in self._numeric]
        try:
            numbers = read_numbers(self._source, batch, columns, self._logarithms)
        except NotANumber as error:
            advice = "Correct it, or leave the cell empty if the value is missing"
            raise InputError(f"{error}. {advice}") from None
        with np.errstate(over="ignore"):
            if len(columns) == len(schema.features):
                return numbers.astype(np.float32, copy=False)
            values = np.zeros_like(numbers, np.float32, shape=(len(numbers), len(schema.features)))
            values[:, self._numeric] = numbers
        for feature in self._categorical:
            levels = schema.categories[schema.features[feature]]
            values[:, feature] = encode_levels(batch.text(self._columns[feature]), levels)
        return values


def _check_positions(source: TableSource, conventions: Conventions) -> None:
    """Without a header, a column more or less would shift the others."""
    trained = conventions.columns or []
    unlabelled = trained[:-1] if conventions.label == trained[-1] else trained
    if (names := list(filter(None, source.names()))) not in (trained, unlabelled):
        raise InputError(
            f"{source.path} has {len(names)} columns, but the training table had {len(trained)}, "
            "and no header to match them by. Give the same columns in the same order; that of "
            "the classes may be empty"
        )


def read_test_table(path: Path, schema: Schema, label: str, conventions: Conventions) -> NewRows:
    """Read the whole of a labelled table."""
    expected = [*schema.features, *conventions.logarithms.values(), label]
    values, labels, cells = [], [], 0
    with open_table(path, expected, conventions.columns is None) as source:
        reader = RowReader(source, schema, conventions, range(len(schema.features)))
        column = source.find_label(label)
        check_cells(source.rows_ahead() * len(schema.features), path)
        for batch in source.batches():
            values.append(np.ascontiguousarray(reader.values(batch)))
            check_cells(cells := cells + values[-1].size, path)
            text = batch.text(column)
            labels.append(complete(encode_levels(text, schema.classes), source, batch, label))
            if labels[-1][row := int(labels[-1].argmin())] == OTHER:
                raise InputError(
                    f"{source.place(batch, row)}: the training table has no class "
                    f"{text.spellings[text.indices[row]]!r}"
                )
    if not values:
        raise InputError(f"{path} has no data rows")
    return NewRows(np.concatenate(values), np.concatenate(labels).astype(np.int64))


@dataclass(frozen=True)
class Unlabelled:
    """Rows to predict: their values, their lines in the file, and their ids if asked for."""

    values: NDArray[np.float32]
    lines: NDArray[np.int64]
    ids: list[str]


def read_new_rows(
    path: Path,
    schema: Schema,
    conventions: Conventions,
    needed: Sequence[int],
    id_column: str | None = None,
) -> Iterator[Unlabelled]:
    """Yield the rows of `path`. Only the `needed` features must be there."""
    id_names = [] if id_column is None else [id_column]
    expected = [*schema.features, *conventions.logarithms.values(), *id_names]
    batch = None
    with open_table(path, expected, conventions.columns is None) as source:
        reader = RowReader(source, schema, conventions, needed)
        id_columns = source.find(id_names, every=id_column == "")[:1]
        for batch in source.batches():
            ids = batch.verbatim(id_columns[0]) if id_columns else []
            yield Unlabelled(reader.values(batch), batch.lines, ids)
    if batch is None:
        raise InputError(f"{path} has no data rows")


def unknown_levels(schema: Schema, counts: NDArray[np.integer], rows: str) -> list[str]:
    """Say how many of the `rows` had no known level, given that count for each feature."""
    return [
        f"{name}: {count:,} {rows} have a category that was rare or absent in training."
        for name, count in zip(schema.features, counts, strict=True)
        if count
    ]


def count_unknown_levels(schema: Schema, values: NDArray[np.float32]) -> NDArray[np.int64]:
    """Return, for each feature, how many rows have a category that is no known level."""
    counts = np.zeros(len(schema.features), np.int64)
    categorical = [i for i, name in enumerate(schema.features) if name in schema.categories]
    counts[categorical] = (values[:, categorical] == OTHER).sum(axis=0)
    return counts
