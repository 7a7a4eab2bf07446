"""Laying an alignment's rows out along the query."""

import re
import string
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ..files.checks import Accept, advice
from ..residues import GAP, Codes, encode
from .formats import Record

MAX_ROWS = 3000  # Deeper alignments are thinned, which bounds the couplings' time and memory.
NO_INSERTIONS = str.maketrans("", "", string.ascii_lowercase + ".")

_CHANCE_IDENTITY, _STRANGER_AFTER_NUL = 0.1, 0.2
_FEWEST_COLUMNS_TO_JUDGE = 30


def describe(record: Record, row: int) -> str:
    """Name a row for a message."""
    return f"row {row + 1}" + (f" ({record.name[:40]})" if record.name else "")


def query_columns(records: list[Record], sequence: str, path: Path, accept: Accept) -> Codes:
    """Return the distinct rows at the positions of `sequence`, which is the first record's."""
    query = records[0].letters
    if _padded(records):
        rows, template = [record.letters.upper() for record in records], query.upper()
    else:
        rows, template = [record.letters.translate(NO_INSERTIONS) for record in records], query
    for number, (row, record) in enumerate(zip(rows, records, strict=True)):
        if len(row) != len(rows[0]) or not row:
            raise InputError(
                f"{path}, {describe(record, number)}, has {len(row) or len(record.letters)} "
                f"columns and the query {len(rows[0]) or len(query)}: the file must hold one "
                "protein's alignment"
            )
    if "unrelated-rows" not in accept and (second := _second_query(records, rows)):
        raise InputError(
            f"{path} holds a second alignment from row {second + 1} on: those rows are unrelated "
            f"to the query. Remove them, or, if they do belong, {advice('unrelated-rows')}"
        )
    rows = list(dict.fromkeys(rows))
    if len(rows) > MAX_ROWS:
        rows = [rows[row * len(rows) // MAX_ROWS] for row in range(MAX_ROWS)]
    columns = encode("".join(rows)).reshape(len(rows), -1)
    # The query's own insertions are positions too, at which the other rows have nothing.
    codes = np.full((len(rows), len(sequence)), GAP, np.uint8)
    matched = [letter.isupper() for letter in template if letter.isalpha()]
    codes[:, matched] = columns[:, [letter.isalpha() for letter in rows[0]]]
    codes[0] = encode(sequence)
    return codes


def _padded(records: list[Record]) -> bool:
    """Tell padded rows (aligned FASTA, dotted A2M) from A3M rows that happen to be equally long."""
    rows = [record.letters for record in records]
    if len(set(map(len, rows))) > 1:
        return False
    if rows[0].isupper() or rows[0].islower() or any("." in row for row in rows):
        return True
    if len({len(row.translate(NO_INSERTIONS)) for row in rows}) > 1:
        return True
    return len({re.sub("[a-z]", ".", re.sub("[A-Z]", "-", row)) for row in rows}) == 1


def _second_query(records: list[Record], rows: list[str]) -> int:
    """Return the row at which another alignment of the same width starts, or 0.

    Such a row is gapless, and with those below it is no more like the query than chance. After the
    NUL with which MMseqs2 ends an alignment, the row itself is evidence enough.
    """
    query = encode(rows[0])
    if np.count_nonzero(query != GAP) < _FEWEST_COLUMNS_TO_JUDGE:
        return 0
    codes = encode("".join(rows)).reshape(len(rows), -1)
    compared = (codes != GAP) & (query != GAP)
    columns, alike = compared.sum(axis=1), (compared & (codes == query)).sum(axis=1)
    strangers = alike[::-1].cumsum()[::-1] < _CHANCE_IDENTITY * columns[::-1].cumsum()[::-1]
    for row in np.flatnonzero(alike < _STRANGER_AFTER_NUL * columns).tolist():
        _, letters, follows_nul = records[row]
        if (follows_nul or strangers[row]) and letters.isalpha() and letters.isupper():
            return int(row)
    return 0
