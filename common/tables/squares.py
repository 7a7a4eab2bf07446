"""Square matrices in text, with or without labels above and beside them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .grids import read_grid

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Square:
    """A matrix, and the numbers that are known to label its columns and its rows."""

    values: Floats
    above: Floats | None = None
    beside: Floats | None = None

    def without_labels(self, header: bool, index: bool) -> "Square":
        """Take the first row, the first column or both for labels."""
        top, left = int(header), int(index)
        return Square(
            self.values[top:, left:],
            self.values[0, left:] if header else self.above,
            self.values[top:, 0] if index else self.beside,
        )

    def seems_labelled(self) -> bool:
        """Tell whether the first row and column hold the same rising labels, after their corner."""
        corner, above, beside = self.values[0, 0], self.values[0, 1:], self.values[1:, 0]
        if len(above) < 2 or not np.array_equal(above, beside) or (above % 1).any():
            return False
        rising = bool((np.diff(above) > 0).all()) and not corner > above[0]
        return rising or (len(above) > 3 and is_numbering(above))


def is_numbering(values: Floats, *, anywhere: bool = False) -> bool:
    """Tell whether `values` count up in ones, from 0 or 1 unless they may start `anywhere`."""
    starts = values[0] % 1 == 0 if anywhere else values[0] in (0, 1)
    return bool(starts and (np.diff(values) == 1).all())


def read_square(path: Path) -> Square:
    """Read a matrix. Labels are taken off only where words or a missing cell show them."""
    grid = read_grid(path)
    widths = grid.widths
    if len(widths) > 2 and (widths[1:] == widths[0] + 1).all() and len(widths) == widths[1]:
        # Labels above the columns, but none above the labels of the rows.
        grid = replace(
            grid, values=np.r_[np.nan, grid.values], widths=np.full_like(widths, len(widths))
        )
    square = Square(grid.table())
    if grid.row_names != grid.header and set(grid.row_names) & set(grid.header):
        raise InputError(f"{path}: the row labels differ from the top, or are in another order")
    rows, columns = square.values.shape
    if grid.header and not grid.row_names and columns == rows + 1:
        square = square.without_labels(header=False, index=True)
    return square
