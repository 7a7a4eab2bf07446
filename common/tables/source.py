"""What every format of labelled table offers: named columns, read in batches of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .columns import find_columns

BATCH_CELLS = 1 << 21
MOST_COLUMNS = 200_000
MOST_CELLS = 2_000_000_000

#: What a column holds. "nothing" is for missing values alone.
ColumnKind = Literal["numbers", "text", "nothing"]


class NotANumber(InputError):
    """A cell of text among numbers. What to do about it depends on what the table is for."""


class Text(NamedTuple):
    """A column of text: for each row, an index into `spellings`, or -1 if it is missing."""

    indices: NDArray[np.integer]
    spellings: list[str]

    @staticmethod
    def of(cells: NDArray[Any]) -> "Text":
        """Spell out an array's cells. None, NaN and empty text are missing."""
        if cells.dtype.kind == "O":
            cells = np.array(["" if cell is None else spelled(cell) for cell in cells])
        levels, indices = np.unique(cells, return_inverse=True)
        spellings = list(map(spelled, levels))
        known = np.array([spelling not in ("", "nan") for spelling in spellings], bool)
        return Text(
            np.where(known, known.cumsum() - 1, -1)[indices], list(compress(spellings, known))
        )

    @staticmethod
    def coded_as(codes: NDArray[np.floating], spellings: list[str]) -> "Text":
        """Return the text whose rows have these `codes`, with NaN for missing."""
        return Text(np.where(np.isnan(codes), -1, codes).astype(np.intp), spellings)

    def coded(self, codes: Iterable[float]) -> NDArray[np.float64]:
        """Return each row's code, given one for each spelling. Missing rows get NaN."""
        return np.array([*codes, np.nan]).take(self.indices)


def spelled(value: object) -> str:
    """Return a cell of an array as text. A whole number has no decimals, whatever its type."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).removesuffix(".0" if isinstance(value, float | np.floating) else "")


class RowBatch(Protocol):
    """Some consecutive rows of a table."""

    @property
    def lines(self) -> NDArray[np.int64]:
        """The line on which each row starts or, in arrays, its number. Both count from 1."""

    def kind(self, column: int) -> ColumnKind: ...

    def numbers(self, columns: Sequence[int]) -> NDArray[np.floating]:
        """Return shape (rows, columns), as precise as the file, with NaN for missing values."""

    def text(self, column: int) -> Text: ...

    def verbatim(self, column: int) -> list[str]:
        """Return the cells as they are written, even those that say ``NA``."""


class TableSource(ABC):
    """An open table."""

    #: What `RowBatch.lines` counts.
    unit = "line"
    #: How many lines above the header were skipped as titles.
    titles = 0
    #: The decimal mark that a table of text has used so far, if any.
    decimal_mark = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        #: Whether each column's numbers end in %, as far as is known. All its rows must agree.
        self.percentages: dict[int, bool] = {}

    @abstractmethod
    def names(self) -> list[str]:
        """Return the columns' names. A column without one is never a feature."""

    @abstractmethod
    def batches(self) -> Iterator[RowBatch]:
        """Yield all rows. Call it once, after finding the columns."""

    def find(self, names: Sequence[str], *, every: bool = False) -> list[int]:
        """Return the columns called `names`, as `find_columns` does."""
        return find_columns(self.names(), names, self.path, every=every) if names else []

    def find_label(self, name: str) -> int:
        """Return the column of classes."""
        return self.find([name])[0]

    def lacks_header(self, label: str) -> bool:
        """Tell whether what was taken for the header may be a row of data."""
        return False

    def rows_ahead(self) -> int:
        """Return the number of rows if the file may be far smaller than its cells, else 0."""
        return 0

    def place(self, batch: RowBatch, row: int) -> str:
        """Name a row of `batch`, for a message."""
        return f"{self.path}, {self.unit} {batch.lines[row]}"


def check_width(columns: int, path: Path) -> None:
    """Refuse a table with too many columns."""
    if columns > MOST_COLUMNS:
        raise InputError(f"{path} has {columns:,} columns; the limit is {MOST_COLUMNS:,}")


def check_cells(cells: int, path: Path) -> None:
    """Refuse a table that is too large to hold."""
    if cells > MOST_CELLS:
        raise InputError(
            f"{path} has over {MOST_CELLS:,} cells, the limit for training and testing"
        )
