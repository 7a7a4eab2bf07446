"""What each line of delimited text is: a comment, a title, the header or a row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .columns import name_key

# In order of precedence: beside tabs or semicolons, commas are decimal marks.
SEPARATORS = "\t;,| "
OPENING_ROWS = 200
NUMBER = r"[-+\u2212]?((\d+[.,]?\d*|[.,]\d+)([eE][-+\u2212]?\d+)?|(?i:inf|infinity))"
MISSING = ("", "?", ".", "na", "n/a", "nan", "null", "#n/a", "<na>")  # In any letter case.
NUMBER_ADVICE = "Save the numbers with one decimal mark and no thousands separator"

_MOST_TITLE_LINES = 8
_LONGEST_CELL = 1 << 26
_COMMENT = re.compile(r"\s*(sep=.?$|```|#( |#|!|$))")
_COMMENT_MARK = re.compile(r"\s*#+(! FIELDS| Fields:)?\s*")  # NumPy's, PLUMED's and BLAST's.
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = re.compile(NUMBER)


class Row(NamedTuple):
    """The 1-based line on which a row starts, and its cells without surrounding spaces."""

    line: int
    cells: list[str]


def is_number(cell: str) -> bool:
    """Tell whether a cell is written as a number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Tell whether a cell is neither a number nor missing."""
    return cell.lower() not in MISSING and not is_number(cell)


def parse_cell(cell: str, path: Path, line: int) -> float:
    """Read a number with a decimal point or comma, or NaN. ``1,234`` could be either of two."""
    if cell.lower() in MISSING:
        return float("nan")
    fault = "is not a number"
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
        fault = f"is ambiguous. {NUMBER_ADVICE}"
    elif is_number(cell) or cell.lower() == "-nan":
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    raise InputError(f"{path}, line {line}: {cell!r:.80} {fault}")


def thousands_with_points(text: str) -> str | None:
    """Return a number such as 1.208, if all points in `text` may part thousands, beside 22 or so.

    Spreadsheets write them so where they separate cells with semicolons.
    """
    pointed = re.findall(r"[\d.]*\.[\d.]*", text) if "." in text else []
    if all(re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", number) for number in pointed):
        return pointed[0] if pointed and re.search(r"(?<![\d.])\d\d+(?![\d.])", text) else None
    return None


def holds_data(line: str) -> bool:
    """Tell a row from an empty line, a comment or a line of bare separators."""
    return bool(line.strip(SEPARATORS + '"\n')) and not _COMMENT.match(line)


def find_separator(lines: Iterable[str]) -> str:
    """Return the separator that splits the most of the opening `lines`."""
    rows = [_QUOTED.sub("x", line) for line in islice(filter(holds_data, lines), OPENING_ROWS)]
    split = {
        mark: sum(mark in row.strip(" \n").rstrip(mark) for row in rows) for mark in SEPARATORS
    }
    # In a single column, the separator may still pad the rows.
    padded = {mark: sum(row.rstrip("\n").endswith(mark) for row in rows) for mark in SEPARATORS}
    best = max(SEPARATORS[:-1], key=lambda mark: (split[mark], padded[mark]))
    return " " if 2 * split[best] < len(rows) <= 2 * split[" "] else best


def split(record: str, separator: str) -> list[str]:
    """Return a record's cells, without quotes or surrounding spaces."""
    if '"' in record:
        cells = next(_reader([record.strip(" \n")], separator))
    else:
        cells = record.split(None if separator == " " else separator)
    return [cell.strip() for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    """Return `cells` without the empty ones at the end, with which spreadsheets pad rows."""
    return cells[: next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)]


def records(
    lines: Iterator[tuple[int, str]], separator: str, path: Path, last: int | None = None
) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each row that starts no later than line `last`.

    A row takes several of the numbered `lines` if a quoted cell has line breaks in it.
    """
    for first, line in lines:
        taken = [line]
        if holds_data(line):
            if '"' in line:
                taken = _quoted_record(first, line, lines, separator, path)
            yield first, "".join(taken)
        if last is not None and first + len(taken) > last:
            return


def _quoted_record(
    first: int, line: str, lines: Iterator[tuple[int, str]], separator: str, path: Path
) -> list[str]:
    taken = [line]

    def on_demand() -> Iterator[str]:
        yield line
        for _, further in lines:
            taken.append(further)
            yield further
        raise csv.Error("the file ends in a quoted cell")

    try:
        gaps = len(next(_reader(on_demand(), separator))) - 1
        if len(taken) == 1:
            return taken
        # Two stray quotes make one valid cell of all the rows between them.
        whole_rows = sum(len(split(_bare(one), separator)) - 1 == gaps for one in taken)
        if whole_rows <= max(1, len(taken) // 2):
            return taken
    except csv.Error:
        pass
    raise InputError(
        f'{path}, line {first}: a cell opens with a quote (") that the line does not close, so it '
        "would swallow the rows below. Remove the quote, or close it on the same line"
    )


def _bare(line: str) -> str:
    """Return a line without its quoted cells, or any quote that is left over."""
    return re.sub(r'"[^"]*"(?![^\s,;|])', "x", line).replace('"', "")


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(_LONGEST_CELL, csv.field_size_limit()))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_header(
    lines: Sequence[str], rows: Sequence[Row], separator: str, names: Iterable[str]
) -> Row:
    """Return the header among the opening `rows` of `lines`. What stands above it is a title.

    It is the line that holds most of the `names` that the caller wants. That may be a comment,
    as NumPy and PLUMED write it. If no line has any, it is the first row as wide as the table.
    """
    widths = Counter(sum(map(bool, row.cells)) for row in rows)
    width = max(widths, key=lambda filled: (widths[filled], filled))
    first = next(
        at
        for at, row in enumerate(rows)
        if 2 * sum(map(bool, row.cells)) > width or any(map(is_number, row.cells[:2]))
    )
    keys = set(map(name_key, names))

    def named(row: Row) -> int:
        return len(keys.intersection(map(name_key, row.cells)))

    candidates = [*rows[first::-1]]
    for above, row in pairwise(rows[first : first + 1 + _MOST_TITLE_LINES]):
        ends_titles = _could_be_data(row, rows[-1]) and all(above.cells[1:])
        if _could_be_data(above, rows[-1]) or (ends_titles and len(above.cells) == len(row.cells)):
            break
        # A name such as y may also be a value, but then it recurs.
        if (count := named(row)) > 1 or (count == 1 and sum(map(named, rows[first:])) == 1):
            candidates.append(row)
    ((usual, _),) = Counter(len(row.cells) for row in rows[first:]).most_common(1)
    candidates += commented_headers(lines[: rows[first].line - 1], separator, usual)
    return max(candidates, key=named)


def commented_headers(lines: Sequence[str], separator: str, width: int) -> list[Row]:
    """Return the comments among `lines` that have a word for each of `width` columns."""
    found = []
    for number, line in enumerate(lines, 1):
        if mark := _COMMENT_MARK.match(line):
            splits = (split(line[mark.end() :], one) for one in (separator, ",", " "))
            found += [Row(number, cells) for cells in splits if len(cells) == width][:1]
    return found[::-1]


def _could_be_data(row: Row, below: Row) -> bool:
    """Tell whether `row` has numbers, and has them where a row of data has."""
    pairs = list(zip(row.cells, below.cells, strict=False))
    return (
        len(row.cells) == len(below.cells)
        and any(is_number(cell) for cell, _ in pairs)
        and not any(is_word(cell) and is_number(other) for cell, other in pairs)
    )
