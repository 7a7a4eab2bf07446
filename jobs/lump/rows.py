"""What the lump job's tables and sentences share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...msm.evaluation.intervals import interval
from ...msm.trajectories import Floats
from ..contract import Table

SUMMARY = "full_data mean low high"


def summary_of(full: Floats, replicates: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the columns that `SUMMARY` names."""
    summary = interval(replicates)
    return full, summary.mean, summary.low, summary.high


def table_of(header: str, rows: Iterable[Sequence[Any]]) -> Table:
    """Return a table from its rows, and its column names with spaces between them."""
    cells = list(rows)
    return {name: [row[k] for row in cells] for k, name in enumerate(header.split())}


def number(value: float) -> str:
    """Write three significant digits, without an exponent where that reads well."""
    return f"{float(f'{value:.3g}'):,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def with_interval(value: float, low: float, high: float, missing: str = "not resolved") -> str:
    """Write an estimate for the report."""
    if np.isnan(value):
        return missing
    return number(value) + (f" ({number(low)} to {number(high)})" if low < high else "")


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items as a sentence does."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """Write "process 1", "processes 1 and 3" or "processes 1 to 5", from rising numbers."""
    items = list(numbers)
    ending = "" if len(items) == 1 else "es" if noun.endswith("s") else "s"
    if len(items) > 3 and items[-1] - items[0] == len(items) - 1:
        return f"{noun}{ending} {items[0]} to {items[-1]}"
    return f"{noun}{ending} {listed(items, 12)}"
