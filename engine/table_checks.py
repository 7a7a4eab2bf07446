"""Checks for row numbers, lost digits and repeated rows, shared by files and data frames."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from ..common.tables.layout import NUMBER, is_number
from .circuits.examples import ValueRows

SAMPLE_ROWS = 512

_INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index)|row([\W_]?(id|no|num|number|names?))?|level_0|no\.?|nr\.?|#)"
    r"|.*[a-z](ID|Id)|\.\.\.1"
)
_QUANTITY = re.compile(rf"(?P<before>[<>=~\u2264\u2265$\u20ac\u00a3(\s]*){NUMBER}(?P<after>\D*2?)")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T].*)?")
_FEWEST_MEASURED = 10  # Fewer values than this serve as well as categories.
_MOST_NUMBERED_CLASSES = 20
_UNLIKELY_REPEATS = 9  # If this many repeats are expected, none has a chance of 1 in 8,000.
_HASHED_CELLS = 1 << 20


def named_as_identifier(name: str) -> bool:
    """Tell whether a column's name is that of a row number or an identifier."""
    return bool(_INDEX_NAME.fullmatch(name) or _ID_NAME.fullmatch(name))


def row_numbers(parts: Sequence[NDArray[np.float32]], names: Sequence[str]) -> list[int]:
    """Return the columns that number the rows, and would give the class of sorted rows away.

    They have the name of pandas' index, or hold whole numbers that count up or never repeat.
    `parts` are the table's rows, in one array or several.
    """
    if names[:1] == ["X"] and "Y" not in names:  # R's name for the row names that it reads back.
        names = ["index", *names[1:]]
    opening = parts[0][:64]
    whole = np.flatnonzero((opening == np.floor(opening)).all(axis=0))
    distinct = (np.diff(np.sort(opening[:, whole], axis=0), axis=0) > 0).sum(axis=0) + 1
    suspects = whole[4 * distinct > len(opening)].tolist()
    found = {
        column
        for column in suspects
        if _numbers_rows(np.concatenate([part[:, column] for part in parts]), names[column])
    }
    return sorted(found | {i for i, name in enumerate(names) if _INDEX_NAME.fullmatch(name)})


def _numbers_rows(column: NDArray[np.float32], name: str) -> bool:
    rows, levels = len(column), np.unique(column).astype(float)
    if not np.isfinite(levels).all() or (levels != np.floor(levels)).any():
        return False
    if named_as_identifier(name) and len(levels) >= 0.95 * rows:
        return True
    # Numbers that start again, where tables were joined.
    if rows >= 40 and 4 * len(levels) > rows and np.mean(np.diff(column) == 1) > 0.9:
        return True
    # Measurements that lie as densely would repeat by chance.
    span = levels[-1] - levels[0] + 1
    return len(levels) == rows and rows * (rows - 1) / 2 >= _UNLIKELY_REPEATS * span


def lost_in_float32(sample: NDArray[np.floating]) -> list[int]:
    """Return the columns in which float32 would merge many values that differ.

    Many is a tenth of the rows, or a hundredth if they are beyond float32's range altogether.
    """
    if sample.dtype.itemsize <= 4:
        return []
    ascending = np.sort(sample, axis=0)
    with np.errstate(all="ignore"):
        # Differences in the last digits of a float64 are only rounding.
        apart = np.diff(ascending, axis=0) > 1e-13 * np.abs(ascending[1:])
        single = ascending.astype(np.float32)
    merged = apart & (single[1:] == single[:-1])
    beyond = merged & ((single[1:] == 0) | np.isinf(single[1:]))
    known = (~np.isnan(sample)).sum(axis=0)
    lost = (merged.sum(axis=0) > np.maximum(2, known / 10)) | (
        beyond.sum(axis=0) > np.maximum(2, known / 100)
    )
    return [int(column) for column in np.flatnonzero(lost)]


def measurement_among(levels: Collection[str]) -> str | None:
    """Return one of a text column's `levels`, if most are numbers with the same unit or none."""
    shapes = {
        level: (parts["before"], parts["after"].strip())
        for level in levels
        if (parts := _QUANTITY.fullmatch(level))
    }
    for shape, count in Counter(shapes.values()).most_common(1):
        if count >= _FEWEST_MEASURED and 2 * count > len(levels):
            odd = (level for level in levels if not is_number(level))
            return next(odd if shape == ("", "") else iter(shapes), next(iter(shapes)))
    return None


def are_dates(levels: Collection[str]) -> bool:
    """Tell whether a text column's `levels` are more dates than would be batches or visits."""
    return len(levels) > _MOST_NUMBERED_CLASSES and all(map(_DATE.fullmatch, levels))


def are_measurements(classes: Sequence[str], sizes: NDArray[np.integer]) -> bool:
    """Tell whether `classes`, which have `sizes` rows, look like the values of a measurement."""
    if not all(map(is_number, classes)):
        return False
    values = np.sort([float(one.replace(",", ".").replace("\u2212", "-")) for one in classes])
    if (values != np.floor(values)).any():
        return len(values) >= _FEWEST_MEASURED
    numbered = values[0] in (0, 1) and (np.diff(values) == 1).all() and sizes.min() > 1
    return len(values) > _MOST_NUMBERED_CLASSES and not numbered


def leaked_rows(
    digests: NDArray[np.uint64], is_test: NDArray[np.bool_], values: ValueRows
) -> NDArray[np.bool_]:
    """Mark the test rows that repeat a training row, if they are far more than chance explains.

    In a table of few distinct values, a fresh row repeats a training row about as often as a
    training row repeats another. `digests` are the `row_digests` of both kinds of row, and `values`
    must hold at least the training rows, at the same positions.
    """
    ascending = np.sort(digests)
    if (ascending[1:] != ascending[:-1]).all():
        return np.zeros(is_test.sum(), bool)
    training, test = np.flatnonzero(~is_test), digests[is_test]
    seen, first, times = np.unique(digests[training], return_index=True, return_counts=True)
    repeats: NDArray[np.bool_] = seen.take(seen.searchsorted(test), mode="clip") == test
    chance = times[times > 1].sum() / len(training)
    sample = training[first[:SAMPLE_ROWS]]
    if repeats.any() and chance and _too_fine_to_repeat(values[sample], len(seen)):
        chance = 0  # The training rows' own repeats are copies too, as from oversampling.
    error = np.sqrt(chance * (1 - chance) * (1 / len(test) + 2 / len(training)))
    leaked = repeats.sum() > 2 and repeats.mean() > chance + max(4 * error, 0.01)
    return repeats if leaked else np.zeros_like(repeats)


def _too_fine_to_repeat(sample: NDArray[np.float32], rows: int) -> bool:
    counts = [np.unique(column, return_counts=True)[1] for column in sample.T[:1000]]
    coincidence = np.prod([np.sum((one / len(sample)) ** 2) for one in counts])
    return bool(max(map(len, counts)) > 50 and rows * coincidence < 1e-3)


def row_digests(values: NDArray[np.float32], labels: NDArray[np.integer]) -> NDArray[np.uint64]:
    """Return a number for each row, which its copies share."""
    factors = np.random.default_rng(0).integers(1 << 63, size=values.shape[1], dtype=np.uint64)
    parts = np.array_split(values, 1 + values.size // _HASHED_CELLS)
    sums = [(part + np.float32(0)).view(np.uint32) @ (2 * factors + 1) for part in parts]
    return np.asarray(np.concatenate(sums) + labels.astype(np.uint64), np.uint64)
