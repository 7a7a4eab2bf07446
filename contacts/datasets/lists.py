"""Reading lists of chains, and tables of their classes."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ...common.errors import InputError
from ...common.tables import Row, TextTable, name_key, read_rows, read_table
from ..files.text import split_name
from ..structures import STRUCTURE_SUFFIXES

MAX_CHAINS = 20_000
_ID_COLUMNS = ("id", "ids", "protein", "proteins", "pdb", "pdb_id", "pdb id", "target", "name")
_TITLE = re.compile(r"(?!\d\w{3} )\S+ .")  # Several words, of which the first is no PDB code.


def read_ids(path: Path, is_id: Callable[[str], bool] = lambda _: False) -> list[tuple[int, str]]:
    """Return the lines and ids of a plain list, or of a table with an id (and a chain) column.

    A line whose first word `is_id` is never taken for a title.
    """
    rows = [row for row in read_rows(path) if not row.cells[0].startswith("#")]
    if heads := {name_key(cell) for row in rows[:5] for cell in row.cells}.intersection(
        _ID_COLUMNS
    ):
        column = min(heads, key=_ID_COLUMNS.index)
        ids = _in_table(read_table(path, [column]), column)
    else:
        ids = _in_list(rows, path, is_id)
    if not 0 < len(ids) <= MAX_CHAINS:
        raise InputError(f"{path} lists {len(ids):,} chains; it must list 1 to {MAX_CHAINS:,}")
    return ids


def read_classes(path: Path | None, names: Sequence[str]) -> list[str]:
    """Return each chain's class: ``unknown`` if the table lacks it, and empty with no table."""
    if path is None:
        return [""] * len(names)
    table = read_table(path, ["id", "class"])
    kinds = table.column("class")
    classes = dict(zip(map(name_key, table.column("id")), kinds, strict=True))
    of_chains: dict[str, str] = {}
    wanted = set(map(name_key, names))
    for row, kind in zip(table.rows, kinds, strict=True):
        name = _id_in(row, table, "id")
        if of_chains.setdefault(name_key(name), kind) != kind and name_key(name) in wanted:
            raise InputError(f"{path}, line {row.line}: {name} already has another class")
    return [of_chains.get(key) or classes.get(key) or "unknown" for key in map(name_key, names)]


def _in_table(table: TextTable, column: str) -> list[tuple[int, str]]:
    rows = [row for row in table.rows if not row.cells[0].startswith("#")]
    return [(row.line, _id_in(row, table, column)) for row in rows]


def _id_in(row: Row, table: TextTable, column: str) -> str:
    cells = dict(zip(map(name_key, table.header), row.cells, strict=True))
    return "_".join([_without_suffix(cells[column]), *filter(None, [cells.get("chain")])])


def _in_list(rows: list[Row], path: Path, is_id: Callable[[str], bool]) -> list[tuple[int, str]]:
    def is_title(row: Row) -> bool:
        text = " ".join(row.cells)
        return bool(_TITLE.match(text)) and not is_id(text.split()[0])

    while len(rows) > 1 and is_title(rows[0]) and len(rows[-1].cells) == 1:
        rows = rows[1:]
    if wide := [row for row in rows if len(row.cells) > 1 or " " in row.cells[0]]:
        raise InputError(
            f"{path}, line {wide[0].line}: give one id a line, or name the columns (id, chain)"
        )
    return [(line, _without_suffix(cells[0])) for line, cells in rows]


def _without_suffix(entry: str) -> str:
    stem, suffix = split_name(Path(entry)) if entry else ("", "")
    return stem if suffix in STRUCTURE_SUFFIXES else entry
