"""The feature columns of a training table: numbers, categories, or left out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables.source import ColumnKind, NotANumber, RowBatch, TableSource, Text
from ...engine import table_checks
from ...engine.categories import Vocabulary, likeness
from .settings import TableData

_MOST_SPELLINGS = 200_000  # A column with more is taken for identifiers.
_IDENTIFIERS = "Left out, since their text looks like identifiers: {}."
_ROW_NUMBERS = (
    "Left out, since they look like row numbers or identifiers: {}. To keep one as a feature, "
    "name it in data.numeric."
)
_DATES = (
    "Left out, since they hold dates: {}. To keep one as a feature, turn it into a number of days, "
    "or name it in data.categorical."
)
_NAMELESS = "Left out, since they have no name: {}."


@dataclass(frozen=True)
class FeatureColumn:
    """What some rows have shown about a column."""

    name: str
    kind: str  # a `ColumnKind`
    declared: bool  # whether the job file gave its kind
    logarithm: bool
    percentage: bool | None  # None if it has had no numbers
    spellings: list[str]  # of its text, by provisional code


@dataclass(frozen=True)
class FeatureCells:
    """The feature columns of some rows, with provisional codes in place of text."""

    columns: list[FeatureColumn]
    nameless: list[int]  # columns that have cells but no name
    values: NDArray[np.float32]  # [rows, columns]
    sample: NDArray[np.floating]  # a few of the rows, as precise as the file


@dataclass(frozen=True)
class Recoding:
    """Turns the values of `FeatureCells` into those of the features."""

    kept: list[int]
    categorical: list[int]
    codes: NDArray[np.float32]  # [categorical columns, all rows]

    def apply(
        self, values: NDArray[np.float32], rows: NDArray[np.intp] | slice
    ) -> NDArray[np.float32]:
        """Return the features of these `rows` of the table. Their `values` are overwritten."""
        values[:, self.categorical] = self.codes[:, rows].T
        return values.take(self.kept, axis=1) if len(self.kept) < values.shape[1] else values


@dataclass
class Features:
    """The columns that are kept. `left_out` has the others, by a sentence that says why."""

    names: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)
    percentages: list[str] = field(default_factory=list)
    logarithms: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)


class FeatureReader:
    """Turns batches into numbers. A column's kind is fixed by the first batch that fills it."""

    def __init__(self, source: TableSource, data: TableData, others: Collection[int]) -> None:
        self._source, self._names = source, source.names()
        unused = {*others, *source.find(data.ignore, every=True)}
        self.columns = [i for i, name in enumerate(self._names) if name and i not in unused]
        source.find([self._names[i] for i in self.columns])  # Refuses a name that is used twice.
        self._logarithms = set(source.find(data.log10))
        self._declared: dict[int, ColumnKind] = dict.fromkeys(source.find(data.categorical), "text")
        for column in (*source.find(data.numeric), *self._logarithms):
            if self._declared.setdefault(column, "numbers") == "text":
                raise InputError(f"{self._names[column]!r} cannot be both categorical and numeric")
        self._kinds = [self._declared.get(column, "nothing") for column in self.columns]
        # The first column of pandas and R has no name, and needs no mention.
        nameless = (i for i, name in enumerate(self._names) if i > 1 and not name)
        self._nameless = dict.fromkeys(nameless, False)
        self._vocabularies: dict[int, Vocabulary] = {}
        self._values: list[NDArray[np.float32]] = []
        self._samples: list[NDArray[np.floating]] = []
        self._rows = 0

    def read(self, batch: RowBatch) -> None:
        """Take in the next rows."""
        columns, kinds = self.columns, self._kinds
        for place, column in enumerate(columns):
            if kinds[place] == "nothing":
                kinds[place] = batch.kind(column)
        for column, filled in self._nameless.items():
            self._nameless[column] = filled or batch.kind(column) != "nothing"
        numeric = [place for place, kind in enumerate(kinds) if kind == "numbers"]
        try:
            numbers = read_numbers(
                self._source, batch, [columns[place] for place in numeric], self._logarithms
            )
        except NotANumber as error:
            raise InputError(
                f"{error}. Correct it, leave the cell empty if the value is missing, or name the "
                "column in data.categorical or data.ignore"
            ) from None
        self._rows += len(numbers)
        sample = numbers[:: 1 + self._rows * (1 + len(columns) // 64) // table_checks.SAMPLE_ROWS]
        self._samples.append(widened(sample.copy(), numeric, len(columns), numbers.dtype))
        values = widened(numbers, numeric, len(columns), np.dtype(np.float32))
        for place, column in enumerate(columns):
            if kinds[place] == "text":
                vocabulary = self._vocabularies.setdefault(column, Vocabulary())
                if len(vocabulary.codes) <= _MOST_SPELLINGS:
                    values[:, place] = vocabulary.add(batch.text(column))
        self._values.append(values)

    def finish(self) -> FeatureCells:
        """Return all that was read."""
        columns = [
            FeatureColumn(
                self._names[column],
                kind,
                column in self._declared,
                column in self._logarithms,
                self._source.percentages.get(column),
                list(self._vocabularies[column].codes) if column in self._vocabularies else [],
            )
            for column, kind in zip(self.columns, self._kinds, strict=True)
        ]
        nameless = [column for column, filled in self._nameless.items() if filled]
        values, sample = np.concatenate(self._values), np.concatenate(self._samples)
        self._values.clear()
        return FeatureCells(columns, nameless, values, sample)


def read_alike(parts: Sequence[FeatureCells]) -> bool:
    """Tell whether the parts of a table took each column for the same kind of thing."""
    return all(
        len({one.kind for one in views} - {"nothing"}) < 2
        and len({one.percentage for one in views} - {None}) < 2
        for views in zip(*(part.columns for part in parts), strict=True)
    )


def judge_features(parts: Sequence[FeatureCells], path: Path) -> tuple[Features, Recoding]:
    """Decide what to do with each column, now that all its rows are known."""
    found, names = Features(), [column.name for column in parts[0].columns]
    counting = set(table_checks.row_numbers([part.values for part in parts], names))
    sample = np.concatenate([part.sample for part in parts])[:: len(parts)]
    blurred = set(table_checks.lost_in_float32(sample))
    kept, categorical, codes = [], [], []
    for place, views in enumerate(zip(*(part.columns for part in parts), strict=True)):
        column, name, reason = views[0], names[place], None
        if any(one.kind == "text" for one in views):
            vocabulary = Vocabulary()
            provisional = [
                vocabulary.add(Text.coded_as(part.values[:, place], one.spellings))
                for part, one in zip(parts, views, strict=True)
                if len(vocabulary.codes) <= _MOST_SPELLINGS
            ]
            levels, settled = vocabulary.settle(np.concatenate(provisional))
            if not (reason := _judge_text(column, vocabulary.codes, levels, path)):
                found.categories[name] = levels
                categorical.append(place)
                codes.append(settled.astype(np.float32))
        elif not column.declared:
            if place in counting or (place in blurred and table_checks.named_as_identifier(name)):
                reason = _ROW_NUMBERS
            elif place in blurred:
                raise _too_fine(name, path)
        if reason:
            found.left_out.setdefault(reason, []).append(name)
            continue
        kept.append(place)
        if column.logarithm:
            found.logarithms[name := f"log10({name})"] = column.name
        if any(one.percentage for one in views):
            found.percentages.append(name)
        found.names.append(name)
    if nameless := sorted({column for part in parts for column in part.nameless}):
        found.left_out[_NAMELESS] = [f"column {column + 1}" for column in nameless]
    shape = len(codes), sum(len(part.values) for part in parts)
    return found, Recoding(kept, categorical, np.array(codes, np.float32).reshape(shape))


def _judge_text(
    column: FeatureColumn, spellings: Collection[str], levels: list[str], path: Path
) -> str | None:
    """Return why a column of text is not a feature, or None if it is one."""
    name, doubted = column.name, not column.declared
    if doubted and table_checks.are_dates(spellings):
        return _DATES
    identifies = not levels or len(spellings) > _MOST_SPELLINGS
    judged = doubted and not (identifies and table_checks.named_as_identifier(name))
    if judged and (cell := table_checks.measurement_among(spellings)):
        raise InputError(
            f"{path}: column {name!r} looks like numbers, but has text such as {cell!r:.80}. "
            "Write the numbers alone, and leave the cells of missing ones empty. If they are "
            "categories, name the column in data.categorical; to leave it out, in data.ignore"
        )
    if identifies:
        return _IDENTIFIERS
    if doubted:
        check_spellings(spellings, path, name)
    return None


def _too_fine(name: str, path: Path) -> InputError:
    return InputError(
        f"{path}: many different values of {name!r} would become equal, since "
        "features keep 7 digits, between 1e-38 and 1e38. If they span many powers of ten, as "
        "E-values do, name the column in data.log10. If they are times, subtract the first. "
        "Only if such small differences mean nothing, name it in data.numeric"
    )


def read_numbers(
    source: TableSource, batch: RowBatch, columns: Sequence[int], logarithms: Collection[int]
) -> NDArray[np.floating]:
    """Return the `columns` of `batch`, with those among `logarithms` as their log10."""
    numbers = batch.numbers(columns)
    if places := [place for place, column in enumerate(columns) if column in logarithms]:
        numbers = numbers.astype(np.float64)
        for row, at in np.argwhere(numbers[:, places] < 0)[:1]:
            raise InputError(
                f"{source.place(batch, row)}: {numbers[row, places[at]]:g} is negative, so it has "
                "no logarithm, which data.log10 asks for"
            )
        with np.errstate(divide="ignore"):
            numbers[:, places] = np.log10(numbers[:, places])
    return numbers


def widened(
    numbers: NDArray[np.floating], places: Sequence[int], width: int, dtype: np.dtype[np.floating]
) -> NDArray[np.floating]:
    """Return a table of `width` columns that has `numbers` at the ascending `places`, else NaN."""
    with np.errstate(over="ignore"):
        if len(places) == width:
            return np.ascontiguousarray(numbers, dtype)
        values = np.full((len(numbers), width), np.nan, dtype)
        values[:, places] = numbers
    return values


def check_spellings(levels: Collection[str], path: Path, column: str) -> None:
    """Refuse levels such as Aa and AA, which may be a slip or two genotypes."""
    seen: dict[str, str] = {}
    for level in levels:
        if (other := seen.setdefault(likeness(level), level)) != level:
            raise InputError(
                f"{path}: column {column!r} has both {other!r} and {level!r}. If they are the "
                "same, spell them alike; if not, name the column in data.categorical"
            )
