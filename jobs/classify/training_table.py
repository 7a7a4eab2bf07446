"""Reading a training table: which columns are features, of what kind, and the classes."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables import name_key
from ...engine.categories import Vocabulary
from ...engine.circuits.examples import Schema
from .formats import open_table
from .settings import Data
from .source import Batch, Kind

MOST_CELLS = 2_000_000_000
MOST_CLASSES = 256
_MOST_SPELLINGS = 200_000  # A column with more is taken for identifiers.


@dataclass(frozen=True)
class TrainingTable:
    """A table as the learners need it. `notes` tell the user what was made of it."""

    values: NDArray[np.float32]
    labels: NDArray[np.int64]
    groups: NDArray[np.int64] | None
    schema: Schema
    notes: list[str]


def read_training_table(data: Data) -> TrainingTable:
    """Read the whole of ``data.train``."""
    path = data.train
    group_names = [data.group] if data.group else []
    with open_table(path, [data.label, *group_names, *data.ignore, *data.categorical]) as source:
        names = source.names()
        label, group = source.find_label(data.label), source.find(group_names)
        literal = set(source.find(data.categorical))
        unused = {label, *group, *source.find(data.ignore)}
        columns = [i for i, name in enumerate(names) if name and i not in unused]
        source.find([names[i] for i in columns])  # Refuses a name that is used twice.
        features = _Features(columns, literal)
        classes, groups = Vocabulary(), Vocabulary()
        values, labels, members = [], [], []
        rows = 0
        for batch in source.batches():
            labels.append(complete(classes.add(batch.text(label)), rows, path, data.label))
            members += [complete(groups.add(batch.text(i)), rows, path, names[i]) for i in group]
            rows += len(batch)
            check_cells(path, rows * len(columns))
            if len(classes.codes) > MOST_CLASSES:
                raise InputError(
                    f"{path}: {data.label!r} has over {MOST_CLASSES} different values, the limit "
                    "for classes"
                )
            values.append(features.read(batch))
    if not rows:
        raise InputError(f"{path} has no data rows")

    class_names, codes = classes.settle(np.concatenate(labels), 1, MOST_CLASSES)
    _check_classes(class_names, rows, path, data.label)
    if label not in literal:
        _check_spellings(class_names, path, data.label)
    if group and len(groups.codes) < 2:
        raise InputError(f"{path}: column {data.group!r} holds only one group")
    table = np.concatenate(values)
    del values
    categories, kept, dropped = {}, [], []
    for place, column in enumerate(columns):
        if vocabulary := features.vocabularies.get(column):
            levels, table[:, place] = vocabulary.settle(table[:, place])
            if not levels or len(vocabulary.codes) > _MOST_SPELLINGS:
                dropped.append(names[column])
                continue
            if column not in literal:
                _check_spellings(vocabulary.codes, path, names[column])
            categories[names[column]] = levels
        kept.append(place)
    if not kept:
        raise InputError(f"{path} has no feature columns")
    schema = Schema([names[columns[place]] for place in kept], class_names, categories)
    return TrainingTable(
        table.take(kept, axis=1) if dropped else table,
        codes.astype(np.int64),
        groups.settle(np.concatenate(members), 1, rows)[1].astype(np.int64) if group else None,
        schema,
        _notes(path, schema, np.bincount(codes.astype(int)), dropped),
    )


def _notes(path: Path, schema: Schema, sizes: NDArray[np.intp], dropped: list[str]) -> list[str]:
    def listed(names: list[str]) -> str:
        return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if names[12:] else "")

    classes = [f"{name} ({size:,})" for name, size in zip(schema.classes, sizes, strict=True)]
    notes = [
        f"{path.name} has {sizes.sum():,} rows, {len(schema.features):,} features and the classes "
        f"{listed(classes)}."
    ]
    if schema.categories:
        notes.append(f"Taken as categories: {listed(list(schema.categories))}.")
    if dropped:
        notes.append(f"Left out, since their text looks like identifiers: {listed(dropped)}.")
    return notes


class _Features:
    """Turns batches into numbers. A column's kind is fixed by the first batch that fills it."""

    def __init__(self, columns: list[int], literal: Collection[int]) -> None:
        self._columns = columns
        self._kinds: list[Kind] = ["text" if i in literal else "nothing" for i in columns]
        self.vocabularies: dict[int, Vocabulary] = {}

    def read(self, batch: Batch) -> NDArray[np.float32]:
        columns, kinds = self._columns, self._kinds
        for place, column in enumerate(columns):
            if kinds[place] == "nothing":
                kinds[place] = batch.kind(column)
        numeric = [place for place, kind in enumerate(kinds) if kind == "numbers"]
        numbers = batch.numbers([columns[place] for place in numeric])
        if len(numeric) == len(columns):
            return np.ascontiguousarray(numbers)
        values = np.full((len(batch), len(columns)), np.nan, np.float32)
        values[:, numeric] = numbers
        for place, column in enumerate(columns):
            if kinds[place] == "text":
                vocabulary = self.vocabularies.setdefault(column, Vocabulary())
                if len(vocabulary.codes) <= _MOST_SPELLINGS:
                    values[:, place] = vocabulary.add(batch.text(column))
        return values


def complete(codes: NDArray[np.float64], before: int, path: Path, name: str) -> NDArray[np.float64]:
    if np.isnan(codes).any():
        row = before + int(np.isnan(codes).argmax()) + 1
        raise InputError(
            f"{path}, data row {row}: {name!r} is missing. Fill it in or remove the row"
        )
    return codes


def check_cells(path: Path, cells: int) -> None:
    """Refuse a table that is too large to hold."""
    if cells > MOST_CELLS:
        raise InputError(
            f"{path} has over {MOST_CELLS:,} cells, the limit for training and testing"
        )


def _check_classes(classes: list[str], rows: int, path: Path, label: str) -> None:
    if len(classes) == 1:
        raise InputError(
            f"{path}: {label!r} is {classes[0]!r} in every row; two classes are needed"
        )
    if len(classes) > max(2, rows // 2):
        raise InputError(
            f"{path}: {label!r} has {len(classes)} different values in {rows} rows, so it does not "
            "look like a column of classes"
        )


def _check_spellings(levels: Collection[str], path: Path, column: str) -> None:
    """Refuse levels such as Aa and AA, which may be a slip or two genotypes."""
    seen: dict[str, str] = {}
    for level in levels:
        if (other := seen.setdefault(name_key(level).rstrip("."), level)) != level:
            raise InputError(
                f"{path}: column {column!r} has both {other!r} and {level!r}. If they are the "
                "same, spell them alike; if not, name the column in data.categorical"
            )
