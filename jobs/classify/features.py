"""The feature columns of a training table: numbers, categories, or left out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables.source import ColumnKind, NotANumber, RowBatch, TableSource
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


@dataclass
class Features:
    """The columns that are kept. `left_out` has the others, by a sentence that says why."""

    values: NDArray[np.float32]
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

    def finish(self) -> Features:
        """Judge each column, now that all its rows are known."""
        found = Features(np.concatenate(self._values))
        self._values.clear()
        names = [self._names[column] for column in self.columns]
        counting = set(table_checks.row_numbers(found.values, names))
        blurred = set(table_checks.lost_in_float32(np.concatenate(self._samples)))
        kept = []
        for place, (column, name) in enumerate(zip(self.columns, names, strict=True)):
            reason = None
            if vocabulary := self._vocabularies.get(column):
                levels, found.values[:, place] = vocabulary.settle(found.values[:, place])
                if not (reason := self._judge_text(column, vocabulary.codes, levels)):
                    found.categories[name] = levels
            elif column not in self._declared:
                if place in counting or (
                    place in blurred and table_checks.named_as_identifier(name)
                ):
                    reason = _ROW_NUMBERS
                elif place in blurred:
                    raise self._too_fine(name)
            if reason:
                found.left_out.setdefault(reason, []).append(name)
                continue
            kept.append(place)
            if column in self._logarithms:
                found.logarithms[name := f"log10({name})"] = names[place]
            if self._source.percentages.get(column):
                found.percentages.append(name)
            found.names.append(name)
        if nameless := [f"column {i + 1}" for i, filled in self._nameless.items() if filled]:
            found.left_out[_NAMELESS] = nameless
        if len(kept) < len(names):
            found.values = found.values.take(kept, axis=1)
        return found

    def _judge_text(self, column: int, spellings: Collection[str], levels: list[str]) -> str | None:
        """Return why a column of text is no feature, if it is none."""
        path, name = self._source.path, self._names[column]
        doubted = column not in self._declared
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

    def _too_fine(self, name: str) -> InputError:
        return InputError(
            f"{self._source.path}: many different values of {name!r} would become equal, since "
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
