"""Which cells of a table are microstate labels, and where each trajectory starts and ends."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables.columns import find_columns
from ...common.tables.grids import Grid
from ...common.tables.squares import is_numbering
from ..trajectories import Ints, direction_of_time

Layout = Literal["auto", "rows", "columns"]
Cells = NDArray[Any]

_CLOCK_NAME = re.compile(r"(?i)|unnamed: 0|index|t|#?(frame|time|step)s?([\W_].*)?")
_RUN_NAME = re.compile(r"(?i)(run|replica|rep|traj|trajectory|walker|sim|simulation)([\W_]?id)?")
_SHORTEST_CLOCK, _SURE_CLOCK = 6, 30
_SAMPLE_ROWS = 200


class Undecided(InputError):
    """A file with two plausible readings. The message names the setting that decides."""


@dataclass(frozen=True)
class Reading:
    """How to read a table that could be read in two ways, as `read_trajectories` describes."""

    layout: Layout = "auto"
    columns: list[int | str] = field(default_factory=list)
    header: bool | None = None
    index: bool | None = None
    blank_lines: Literal["split", "skip"] | None = None


@dataclass(frozen=True)
class _Table:
    """Even rows, whose columns may be trajectories."""

    path: Path
    cells: Cells
    names: list[str] = field(default_factory=list)
    breaks: Ints = field(default_factory=lambda: np.zeros(0, int))  # rows below a blank line
    runs: Cells | None = None  # [rows]: the run that each belongs to


def runs_in_array(array: Cells, reading: Reading, path: Path, usually_rows: bool) -> list[Cells]:
    """Return the trajectories in an array. `usually_rows` if its format has one in each row."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.ndim != 2 or array.dtype.kind not in "iuf" or min(array.shape) < 2:
        return [np.atleast_1d(array.squeeze())]
    table = _Table(path, array)
    if _along_rows(array, table, reading, path, usually_rows):
        return _by_rows(list(array), replace(reading, index=bool(reading.index)), path)
    return _by_columns(table, replace(reading, header=bool(reading.header)))


def runs_in_grid(grid: Grid, reading: Reading) -> list[Cells]:
    """Return the trajectories in the rows of a text file."""
    width, count = grid.width, len(grid.widths)
    if count == 1:
        return [grid.values]
    if grid.header:
        indexed = _CLOCK_NAME.fullmatch(grid.header[0]) or _RUN_NAME.fullmatch(grid.header[0])
        reading = replace(reading, header=False, index=True if indexed else reading.index)
    rows = grid.table() if grid.even else grid.rows()
    if _has_corner(rows) and reading.header is not False:
        reading = replace(reading, header=True, index=True)
    elif grid.row_names:
        header = reading.header if grid.row_names[0] else True
        reading = replace(reading, header=header, index=False)
    table = None
    if count * width <= 4 * len(grid.values) + 10_000:  # Padding must not outgrow the file.
        table = _Table(grid.path, _padded(grid, width), grid.header, grid.breaks())
        if len(set(grid.row_names)) < len(grid.row_names):
            table = replace(table, runs=np.array(grid.row_names))
    if width > 1 and _along_rows(rows, table, reading, grid.path, usually=False):
        return _by_rows(list(rows), reading, grid.path)
    if table is None or (
        not grid.even and grid.separator == " " and _label_count(table, reading) > 1
    ):
        grid.table()  # Refuses: spaces do not show which column has ended.
    assert table is not None
    return _by_columns(table, reading)


def _has_corner(rows: Any) -> bool:
    """Tell whether an empty cell has labels beside it and below it, as pandas writes them."""
    if not np.isnan(rows[0][0]) or len(rows[0]) < 2:
        return False
    below = np.array([row[0] for row in rows[1:_SAMPLE_ROWS]])
    labelled = len(np.unique(below)) == len(below) or _is_clock(below)
    return labelled and not np.isnan(below).any() and bool((np.diff(rows[0][1:]) > 0).all())


def _padded(grid: Grid, width: int) -> Cells:
    if grid.even:
        return grid.table()
    cells = np.full((len(grid.widths), width), np.nan)
    cells[np.arange(width) < grid.widths[:, None]] = grid.values
    return cells


def _is_clock(values: Cells) -> bool:
    """Tell times or frame numbers, which may start again or jump, from labels."""
    if len(values) < _SHORTEST_CLOCK:
        return False
    steps = np.diff(values[:100_000].astype(float))
    rises = np.count_nonzero(steps > 0)
    # Labels rise no more often than they fall.
    return bool(
        rises == len(steps) or rises > max(0.7 * len(steps), len(steps) / 2 + len(steps) ** 0.5)
    )


def counts_frames(values: Cells) -> bool:
    """Tell whether `values` are beyond doubt times or frame numbers, even with nothing beside."""
    if values.ndim != 1 or values.dtype.kind not in "iuf":
        return False
    return len(np.unique(values[:1000])) >= _SURE_CLOCK and _is_clock(values)


def _clocks(table: _Table, reading: Reading) -> list[int]:
    """Return the columns that count the frames."""
    cells = table.cells[int(bool(reading.header)) :]
    if cells.shape[1] == 1:
        return []
    found = {i for i, name in enumerate(table.names) if _CLOCK_NAME.fullmatch(name)}
    rising = (cells[1:64] > cells[:-1][:63]).mean(axis=0) > 0.5 if len(cells) > 1 else []
    found |= {int(i) for i in np.flatnonzero(rising) if _is_clock(cells[:, i])}
    if reading.index is not None and table.runs is None and not table.names:
        found = found | {0} if reading.index else found - {0}
    return sorted(found - set(_named_runs(table)))


def _named_runs(table: _Table) -> list[int]:
    return [i for i, name in enumerate(table.names) if _RUN_NAME.fullmatch(name)]


def _label_count(table: _Table, reading: Reading) -> int:
    others = {*_clocks(table, reading), *_named_runs(table)}
    return int(table.cells.shape[1]) - len(others)


def _along_rows(
    rows: Any, table: _Table | None, reading: Reading, path: Path, usually: bool
) -> bool:
    """Tell whether the trajectories are the rows, or ask."""
    if reading.columns or reading.layout == "columns":
        return False
    count, width = len(rows), table.cells.shape[1] if table else max(map(len, rows))
    if table and _label_count(table, reading) == 1 and not usually:
        return False
    if reading.layout == "rows":
        return True
    direction = direction_of_time(rows[int(bool(reading.header)) :], int(bool(reading.index)))
    if count < width or usually:
        if direction != "columns":
            return True
    elif direction == "rows" and width >= 4 and count != width:
        return True
    raise Undecided(
        f"{path} has {count:,} rows of up to {width:,} numbers. If each row is a trajectory of "
        "microstate labels, set data.layout: rows; if each column is, data.layout: columns. If "
        "only some columns hold labels, give their names or numbers in data.columns"
    )


def _by_rows(rows: list[Cells], reading: Reading, path: Path) -> list[Cells]:
    left = int(bool(reading.index))
    header, top = reading.header, rows[0][left:]
    if header is None and (_is_clock(top) or (len(top) > 2 and is_numbering(top))):
        if not counts_frames(top):
            raise _header_or_frames(path, "row", "header")
        header = True
    rows = rows[int(bool(header)) :]
    if reading.index is None and len(rows) > 1:
        firsts = np.array([row[0] for row in rows])
        counting = is_numbering(firsts) and (len(rows) > 2 or firsts[0] == 0)
        # Runs that were started from one microstate after another tend to stay there a while.
        seeded = all(len(row) > 1 and row[0] == row[1] for row in rows)
        if (counting or _is_clock(firsts)) and not seeded:
            raise _header_or_frames(path, "column", "index")
    if header and _is_clock(top):
        cuts = np.flatnonzero(_jumps(top, np.zeros(len(top) - 1, bool), path, "row 1")) + 1
        return [run for row in rows for run in np.split(row[left:], cuts)]
    return [row[left:] for row in rows]


def _header_or_frames(path: Path, side: str, key: str) -> Undecided:
    return Undecided(
        f"{path}: the first {side} counts up, as the {key} that pandas writes does. If it only "
        f"numbers the other cells, set data.{key}: true; if it holds labels, data.{key}: false"
    )


def _by_columns(table: _Table, reading: Reading) -> list[Cells]:
    path, width = table.path, table.cells.shape[1]
    clocks = _clocks(table, reading)
    if reading.header is None and width > 1 and np.array_equal(table.cells[0], np.arange(width)):
        # Frame 0 in state 1 is data, if the clock goes on from there.
        if not clocks:
            raise _header_or_frames(path, "row", "header")
        if table.cells[1, clocks[0]] <= table.cells[0, clocks[0]]:
            reading = replace(reading, header=True)
    if reading.header:
        runs = None if table.runs is None else table.runs[1:]
        table = _Table(path, table.cells[1:], table.names, table.breaks[table.breaks > 1] - 1, runs)
    cells, ids = table.cells, _named_runs(table) if width > 1 else []
    labels = _chosen(table, reading) or [i for i in range(width) if i not in {*clocks, *ids}]
    if not labels:
        raise Undecided(
            f"{path}: every column looks like a frame number or a time. Give the name or number "
            "of the column of microstate labels in data.columns"
        )
    clocks, ids = ([i for i in one if i not in labels] for one in (clocks, ids))
    for column in [] if ids or width == 1 else sorted(set(range(width)) - set(clocks)):
        if column not in labels and _numbers_runs(cells[:, column]):
            ids = [column]
        elif not reading.columns and len(labels) == 2 and _numbers_runs(cells[:, column]):
            raise Undecided(
                f"{path}: column {column + 1} never returns to a value, so it may number the runs. "
                "Give the names or numbers of the columns of microstate labels in data.columns"
            )

    starts = np.zeros(len(cells), bool)
    if (runs := cells[:, ids[0]] if ids else table.runs) is not None:
        _, first, which = np.unique(runs, return_index=True, return_inverse=True)
        order = np.argsort(first[which], kind="stable")  # Runs may take turns, frame by frame.
        cells, starts[1:] = cells[order], np.diff(which[order]) != 0
    for column in clocks:
        starts[1:] |= _jumps(cells[:, column], starts[1:], path, f"column {column + 1}")
    if len(table.breaks) and (reading.blank_lines == "split" or not clocks) and runs is None:
        starts[table.breaks] |= _blank_lines_split(table, reading)
    cuts = np.flatnonzero(starts)
    return [run for column in labels for run in np.split(cells[:, column], cuts)]


def _chosen(table: _Table, reading: Reading) -> list[int]:
    """Return the columns that the user names. A file of one column needs no choice."""
    width = table.cells.shape[1]
    chosen = []
    for one in reading.columns if width > 1 else []:
        if isinstance(one, str) and table.names:
            chosen += find_columns(table.names, [one], table.path)
        elif isinstance(one, int) and 1 <= one <= width:
            chosen.append(one - 1)
        else:
            raise InputError(f"{table.path} has no column {one!r}: give a number from 1 to {width}")
    return list(dict.fromkeys(chosen))


def _numbers_runs(values: Cells) -> bool:
    """Tell whether a column rises in long blocks, as the numbers of runs do."""
    steps = np.diff(values.astype(float))
    return bool((steps >= 0).all() and 0 < 3 * np.count_nonzero(steps) < len(values))


def _jumps(times: Cells, known: NDArray[np.bool_], path: Path, place: str) -> NDArray[np.bool_]:
    """Mark the steps at which a clock starts again or skips frames, beside those `known`."""
    steps = np.diff(times.astype(float))
    rises = steps[(steps > 0) & ~known]
    sample = np.sort(rises[:: 1 + len(rises) // 1000])
    usual = sample[(len(sample) - 1) // 2] if len(sample) else np.nan
    jumps = ~((steps > 0.6 * usual) & (steps < 1.5 * usual)) & ~known
    if np.count_nonzero(jumps[1:] & jumps[:-1]) > 2 + len(times) / 10:
        raise InputError(
            f"{path}: the times or frame numbers in {place} are not evenly spaced, so "
            "a lag would have no one length. Give each run's frames in order and at one spacing; "
            "if only these numbers are wrong, remove them"
        )
    return jumps


def _blank_lines_split(table: _Table, reading: Reading) -> bool:
    if reading.blank_lines is None and len(table.breaks) < 0.9 * (len(table.cells) - 1):
        raise Undecided(
            f"{table.path} has blank lines or comments between its labels, the first after "
            f"{table.breaks[0]:,} frames. If they separate runs or stand for missing frames, set "
            "data.blank_lines: split; if the labels run on, data.blank_lines: skip"
        )
    return reading.blank_lines == "split" and len(table.breaks) < len(table.cells) - 1
