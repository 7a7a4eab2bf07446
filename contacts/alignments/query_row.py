"""Finding the query among an alignment's rows."""

import re
from pathlib import Path

from ...common.errors import InputError
from ..files.checks import Accept, advice
from ..files.text import split_name
from .formats import AlignmentRecords, Record

_NOT_THE_PROTEIN = re.compile(r"(aa|ss|sa)_.*|(.*_)?consensus", re.IGNORECASE)


def query_first(records: AlignmentRecords, path: Path, accept: Accept) -> list[Record]:
    """Return the rows, with the query first and without what HH-suite puts above it."""
    rows = records.rows
    if records.joined_chains and "one-chain" not in accept:
        raise InputError(
            f"{path} seems to be a ColabFold complex, since its first row is named 101 102: give "
            f"one chain's alignment. If it is one chain, {advice('one-chain')}"
        )
    if "first-row" in accept:
        return rows
    while len(rows) > 1 and _NOT_THE_PROTEIN.fullmatch(rows[0].name):
        if not _by_hhsuite(rows[0], rows[1], records.title) and "named-row" not in accept:
            raise InputError(
                f"the first row of {path}, {rows[0].name}, is named like a row that HH-suite puts "
                f"above the query. If the query is the next row, {rows[1].name}, "
                f"{advice('named-row')}. If it is the first, add --accept first-row"
            )
        rows = rows[1:]
    stem, suffix = split_name(path)
    # The search behind an A3M puts its query first, and may find it again.
    # Aligners sort rows by likeness.
    if suffix == ".a3m" and "named-row" not in accept:
        return rows
    names = stem.casefold(), "query"
    named = next((at for at, row in enumerate(rows) if row.name.casefold() in names), 0)
    if _residues(rows[named]) == _residues(rows[0]):
        return rows
    if "named-row" not in accept:
        raise InputError(
            f"the first row of {path} is {rows[0].name}, but row {named + 1} is named "
            f"{rows[named].name}, and aligners often reorder rows. If that is the query, "
            f"{advice('named-row')}. If the first row is, add --accept first-row"
        )
    return [rows[named], *rows[:named], *rows[named + 1 :]]


def _by_hhsuite(row: Record, below: Record, title: str) -> bool:
    """Tell whether more than its name shows that a row was made from the others."""
    if row.name.lower().endswith("consensus"):
        source = row.name.rpartition("_")[0]
        return "x" in row.letters or bool(source and source in (title, below.name))
    return len(row.letters) == len(below.letters) and all(
        ours in (theirs, "-") for ours, theirs in zip(row.letters, below.letters, strict=True)
    )


def _residues(row: Record) -> str:
    return re.sub("[^A-Z]", "", row.letters.upper())
