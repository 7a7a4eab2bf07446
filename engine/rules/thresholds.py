"""Thresholds that a person would write: the roundest number near each quantile."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from ..circuits import Encoding

MOST_THRESHOLDS = 31
_MULTIPLES = 10, 5, 2, 1, 0.5, 0.2, 0.1  # Of a power of ten, the roundest first.


def round_thresholds(column: NDArray[np.floating], most: int) -> NDArray[np.float32]:
    """Return up to `most` ascending thresholds, each of which splits the values differently."""
    ascending = np.sort(column[np.isfinite(column)].astype(np.float32))
    # The values are cut into windows, narrower in the tails, and each gets one threshold.
    bounds = ascending[np.flatnonzero(np.diff(ascending, prepend=-np.inf))]
    if len(bounds) > most + 1:
        even = np.linspace(0, 1, most + 1)
        places = (even + np.sin(np.pi / 2 * even) ** 2) / 2 * (len(ascending) - 1)
        bounds = np.unique(ascending[places.round().astype(int)])
    return roundest(bounds[:-1], bounds[1:])


def roundest(low: NDArray[np.float32], high: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the roundest number that is above each `low` and no more than its `high`."""
    width = high.astype(float) - low
    steps = np.outer(_MULTIPLES, 10 ** np.ceil(np.log10(width)))
    result = high
    with np.errstate(over="ignore"):
        for step in steps[::-1]:
            # A little is added since the float32 nearest to 0.7, say, is below 0.7.
            number = (np.floor(high / step + 1e-4) * step).astype(np.float32)
            result = np.where((low < number) & (number <= high), number, result)
    return result + np.float32(0)  # There is no -0.


def round_encoding(
    values: NDArray[np.float32], categorical: Collection[int], bits: int
) -> Encoding:
    """Give bits to as many of the columns, in their order, as fit in about so many `bits`.

    A feature's bits are neighbours, and its thresholds ascend.
    """
    parts: list[NDArray[np.floating]] = []
    for feature, column in enumerate(values.T):
        if feature in categorical:
            edges = np.unique(column[column >= 0])[:, None] + [-0.5, 0.5]
        else:
            edges = round_thresholds(column, MOST_THRESHOLDS)[:, None] + [0, np.nan]
        if np.isnan(column).any():  # A bit with no edges is set by missing values alone.
            edges = np.vstack([edges, [np.nan, np.nan]])
        parts.append(edges)
        if (bits := bits - len(edges)) < MOST_THRESHOLDS:
            break
    owners = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    joined = np.concatenate(parts).astype(np.float32)
    return Encoding(owners, joined, np.isnan(joined[:, 0]))
