"""Reading a training table: which columns are features, of what kind, and the classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables.formats import open_table
from ...common.tables.source import RowBatch, TableSource, check_cells
from ...engine.categories import Vocabulary, class_name, level_name
from ...engine.circuits.examples import Schema
from ...engine.table_checks import are_measurements
from ...engine.weights import row_weights
from .features import FeatureReader, check_spellings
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


def read_training_table(data: TableData) -> TrainingTable:
    """Read the whole of ``data.train``."""
    path = data.train
    group_names = [data.group] if data.group else []
    weight_names = [data.weight] if data.weight else []
    named = [data.label, *group_names, *weight_names, *data.ignore, *data.categorical]
    named += [*data.numeric, *data.log10]
    with open_table(path, named, data.header is not False) as source:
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
            if len(classes.codes) > MOST_CLASSES:
                raise InputError(
                    f"{path}: {data.label!r} has over {MOST_CLASSES} different values, the limit "
                    "for classes. If it is a measurement, cut it into a few classes first"
                )
            features.read(batch)
    if not rows:
        raise InputError(f"{path} has no data rows")

    class_names, codes = classes.settle(np.concatenate(labels), 1, MOST_CLASSES)
    sizes = np.bincount(codes.astype(int))
    _check_classes(class_names, sizes, path, data.label, literal)
    if group and len(groups.codes) < 2:
        raise InputError(f"{path}: column {data.group!r} holds only one group")
    found = features.finish()
    if not found.names:
        raise InputError(" ".join([f"{path} has no feature columns.", *_left_out(found.left_out)]))
    schema = Schema(found.names, class_names, found.categories)
    conventions = Conventions(percentages=found.percentages, logarithms=found.logarithms)
    if data.header is False:
        conventions = replace(conventions, columns=list(filter(None, names)), label=names[label])
    by_class = data.class_weights
    if isinstance(by_class, dict):
        spelled = level_name if literal else class_name
        by_class = {spelled(name): factor for name, factor in by_class.items()}
    numbers = codes.astype(np.int64)
    weights = row_weights(numbers, class_names, np.concatenate(own) if own else None, by_class)
    notes = _notes(source, schema, sizes) + _left_out(found.left_out)
    kept: slice | NDArray[np.bool_] = slice(None)
    if not weights.all():
        kept = weights > 0
        notes.append(f"Rows left out, since their weight is 0: {rows - kept.sum():,}.")
    numbered = None
    if group:
        settled = groups.settle(np.concatenate(members), 1, rows)[1][kept]
        numbered = np.unique(settled, return_inverse=True)[1].astype(np.int64)
    return TrainingTable(
        found.values[kept], numbers[kept], weights[kept], numbered, schema, notes, conventions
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


def _notes(source: TableSource, schema: Schema, sizes: NDArray[np.intp]) -> list[str]:
    classes = [f"{name} ({size:,})" for name, size in zip(schema.classes, sizes, strict=True)]
    notes = [
        f"{source.path.name} has {sizes.sum():,} rows, {len(schema.features):,} features and the "
        f"classes {_listed(classes)}."
    ]
    if source.titles:
        notes.append(f"Lines above the header, which were skipped as titles: {source.titles:,}.")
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
