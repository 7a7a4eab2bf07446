"""Reading a training table: which columns are features, of what kind, and the classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables.formats import open_table
from ...common.tables.source import RowBatch, TableSource, Text, check_cells
from ...common.tables.stream import Span
from ...engine.categories import Vocabulary, class_name, level_name
from ...engine.circuits.examples import Schema
from ...engine.table_checks import are_measurements
from ...engine.weights import row_weights
from .features import (
    FeatureCells,
    FeatureReader,
    Recoding,
    check_spellings,
    judge_features,
    read_alike,
)
from .settings import TableData

MOST_CLASSES = 256
_NO_HEADER = "set data.header: false, which calls the columns V1, V2 and so on"


@dataclass(frozen=True)
class Conventions:
    """How the training table was read, which later tables must follow."""

    columns: list[str] | None = None  # all of them, if the table had no header
    label: str = ""  # only if the table had no header
    percentages: list[str] = field(default_factory=list)  # the features written with %
    logarithms: dict[str, str] = field(default_factory=dict)  # feature: its column


@dataclass(frozen=True)
class TrainingTable:
    """A table as the learners need it. `notes` tell the user what was made of it."""

    values: NDArray[np.float32]
    labels: NDArray[np.int64]
    weights: NDArray[np.float32]
    groups: NDArray[np.int64] | None
    schema: Schema
    notes: list[str]
    conventions: Conventions


@dataclass(frozen=True)
class TablePart:
    """Some or all rows of a training table, as they were read."""

    features: FeatureCells
    labels: Text
    groups: Text | None
    weights: NDArray[np.floating] | None
    columns: list[str]  # all that have a name
    label: str
    label_is_literal: bool  # whether data.categorical names it
    titles: int
    decimal_mark: str


@dataclass(frozen=True)
class Assembly:
    """How to get the rows of a `TrainingTable` from its parts."""

    recoding: Recoding
    starts: NDArray[np.intp]  # each part's first row, and then the number of rows
    kept: NDArray[np.intp] | None  # the rows whose weight is not 0, unless that is all of them


def read_training_table(data: TableData) -> TrainingTable:
    """Read the whole of ``data.train``."""
    part = read_part(data)
    table, assembly = join_parts([part], data)
    values = assembly.recoding.apply(part.features.values, slice(None))
    return replace(table, values=values if assembly.kept is None else values[assembly.kept])


def read_part(data: TableData, span: Span | None = None) -> TablePart:
    """Read one of the `table_spans` of ``data.train``, or all of it."""
    path = data.train
    group_names = [data.group] if data.group else []
    weight_names = [data.weight] if data.weight else []
    named = [data.label, *group_names, *weight_names, *data.ignore, *data.categorical]
    named += [*data.numeric, *data.log10]
    with open_table(path, named, data.header is not False, span) as source:
        names = source.names()
        label, group = _find_label(source, data), source.find(group_names)
        weight = source.find(weight_names)
        if {*weight} & {label, *group}:
            raise InputError("data.weight needs a column of its own")
        features = FeatureReader(source, data, {label, *group, *weight})
        check_cells(source.rows_ahead() * len(features.columns), path)
        literal = label in source.find(data.categorical)
        classes, groups = Vocabulary(level_name if literal else class_name), Vocabulary(class_name)
        labels, members, own = [], [], []
        rows = 0
        for batch in source.batches():
            labels.append(complete(classes.add(batch.text(label)), source, batch, data.label))
            members += [complete(groups.add(batch.text(i)), source, batch, names[i]) for i in group]
            own += [_weights(source, batch, i) for i in weight]
            rows += len(batch.lines)
            check_cells(rows * len(features.columns), path)
            _check_count(classes, data)
            features.read(batch)
    if not rows:
        raise InputError(f"{path} has no data rows")
    return TablePart(
        features.finish(),
        Text(np.concatenate(labels).astype(np.int16), list(classes.codes)),
        Text(np.concatenate(members).astype(np.int32), list(groups.codes)) if group else None,
        np.concatenate(own) if weight else None,
        list(filter(None, names)),
        names[label],
        literal,
        source.titles,
        source.decimal_mark,
    )


def parts_agree(parts: Sequence[TablePart]) -> bool:
    """Tell whether these parts were read as they would have been in one pass."""
    marks = {part.decimal_mark for part in parts} - {""}
    return len(marks) < 2 and read_alike([part.features for part in parts])


def join_parts(parts: Sequence[TablePart], data: TableData) -> tuple[TrainingTable, Assembly]:
    """Check the table as a whole. Its values stay in the parts, so it is returned without them."""
    path, first = data.train, parts[0]
    starts = np.cumsum([0, *(len(part.features.values) for part in parts)])
    rows = int(starts[-1])
    check_cells(rows * len(first.features.columns), path)
    spelled: Callable[[str], str] = level_name if first.label_is_literal else class_name
    classes = Vocabulary(spelled)
    provisional = np.concatenate([classes.add(part.labels) for part in parts])
    _check_count(classes, data)
    class_names, codes = classes.settle(provisional, 1, MOST_CLASSES)
    labels = codes.astype(np.int64)
    sizes = np.bincount(labels)
    _check_classes(class_names, sizes, path, data.label, first.label_is_literal)
    groups = Vocabulary(class_name)
    members = [groups.add(part.groups) for part in parts if part.groups]
    if members and len(groups.codes) < 2:
        raise InputError(f"{path}: column {data.group!r} holds only one group")
    found, recoding = judge_features([part.features for part in parts], path)
    if not found.names:
        raise InputError(" ".join([f"{path} has no feature columns.", *_left_out(found.left_out)]))
    schema = Schema(found.names, class_names, found.categories)
    conventions = Conventions(percentages=found.percentages, logarithms=found.logarithms)
    if data.header is False:
        conventions = replace(conventions, columns=first.columns, label=first.label)
    by_class = data.class_weights
    if isinstance(by_class, dict):
        by_class = {spelled(name): factor for name, factor in by_class.items()}
    own = [part.weights for part in parts if part.weights is not None]
    weights = row_weights(labels, class_names, np.concatenate(own) if own else None, by_class)
    notes = _notes(path, first.titles, schema, sizes) + _left_out(found.left_out)
    assembly = Assembly(recoding, starts, None if weights.all() else np.flatnonzero(weights))
    kept: slice | NDArray[np.intp] = slice(None)
    if assembly.kept is not None:
        kept = assembly.kept
        notes.append(f"Rows left out, since their weight is 0: {rows - len(assembly.kept):,}.")
    numbered = None
    if members:
        settled = groups.settle(np.concatenate(members), 1, rows)[1][kept]
        numbered = np.unique(settled, return_inverse=True)[1].astype(np.int64)
    values = np.empty((np.count_nonzero(weights), 0), np.float32)
    table = TrainingTable(values, labels[kept], weights[kept], numbered, schema, notes, conventions)
    return table, assembly


def _check_count(classes: Vocabulary, data: TableData) -> None:
    if len(classes.codes) > MOST_CLASSES:
        raise InputError(
            f"{data.train}: {data.label!r} has over {MOST_CLASSES} different values, the limit "
            "for classes. If it is a measurement, cut it into a few classes first"
        )


def _weights(source: TableSource, batch: RowBatch, column: int) -> NDArray[np.floating]:
    weights = batch.numbers([column])[:, 0]
    if (unfit := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"{source.place(batch, int(unfit.argmax()))}: the weight in "
            f"{source.names()[column]!r} must be a number, and not negative"
        )
    return weights


def _find_label(source: TableSource, data: TableData) -> int:
    doubtful = data.header is None and source.lacks_header(data.label)
    try:
        label = source.find_label(data.label)
    except InputError as error:
        if not doubtful:
            raise
        raise InputError(
            f"{source.path} has no column named {data.label!r}, and seems to have no header row. "
            f"Add one, or {_NO_HEADER}, and give one of those as data.label"
        ) from error
    if doubtful:
        raise InputError(
            f"{source.path}: the row with {data.label!r} in it looks like data. If it is the "
            f"header, set data.header: true. If the table has none, {_NO_HEADER}, with "
            f"data.label: V{label + 1}"
        )
    return label


def _notes(path: Path, titles: int, schema: Schema, sizes: NDArray[np.intp]) -> list[str]:
    classes = [f"{name} ({size:,})" for name, size in zip(schema.classes, sizes, strict=True)]
    notes = [
        f"{path.name} has {sizes.sum():,} rows, {len(schema.features):,} features and the "
        f"classes {_listed(classes)}."
    ]
    if titles:
        notes.append(f"Lines above the header, which were skipped as titles: {titles:,}.")
    if schema.categories:
        notes.append(f"Taken as categories: {_listed(list(schema.categories))}.")
    return notes


def _left_out(reasons: dict[str, list[str]]) -> list[str]:
    return [reason.format(_listed(names)) for reason, names in reasons.items()]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if names[12:] else "")


def complete(
    codes: NDArray[np.float64], source: TableSource, batch: RowBatch, name: str
) -> NDArray[np.float64]:
    """Return the `codes` of the column `name`, if no row of `batch` lacks one."""
    if np.isnan(codes).any():
        place = source.place(batch, int(np.isnan(codes).argmax()))
        raise InputError(f"{place}: {name!r} is missing. Fill it in or remove the row")
    return codes


def _check_classes(
    classes: list[str], sizes: NDArray[np.intp], path: Path, label: str, literal: bool
) -> None:
    if len(classes) == 1:
        raise InputError(
            f"{path}: {label!r} is {classes[0]!r} in every row; two classes are needed"
        )
    if literal:
        return
    if len(classes) > max(2, sizes.sum() // 2) or are_measurements(classes, sizes):
        raise InputError(
            f"{path}: {label!r} has {len(classes)} different values in {sizes.sum():,} rows, so it "
            "does not look like a column of classes. If it is a measurement, cut it into a few "
            "classes first. If these are the classes, name the column in data.categorical"
        )
    check_spellings(classes, path, label)
