"""The paper's encodings: equal bins of each feature's training range."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .encoding import Encoding

#: For each kind of encoding, the bits that stand for each bin, given the number of bins: shape
#: (bits, bins).
CODES: dict[str, Callable[[int], NDArray[np.bool_]]] = {
    "onehot": lambda bins: np.eye(bins, dtype=bool),
    "binary": lambda bins: np.arange(bins) >> np.arange((bins - 1).bit_length())[:, None] & 1 > 0,
}


@dataclass(frozen=True)
class Ranges:
    """The range of each feature in the training rows. Every attribute has the shape (features,).

    Attributes
    ----------
    low, high : ndarray of float32
        The smallest and the largest finite value.
    binary : ndarray of bool
        Whether all known values are 0 or 1.
    missing : ndarray of bool
        Whether any value is NaN.
    """

    low: NDArray[np.float32]  # of the finite values
    high: NDArray[np.float32]
    binary: NDArray[np.bool_]  # only 0 and 1
    missing: NDArray[np.bool_]  # some NaN

    @classmethod
    def of(cls, values: NDArray[np.float32]) -> Self:
        """Measure a table's ranges.

        Parameters
        ----------
        values : ndarray of float32, shape (rows, features)
            NaN is a missing value.

        Returns
        -------
        Ranges
            Those of several tables can be combined with ``|``.
        """
        finite, missing = np.isfinite(values), np.isnan(values)
        known = values if finite.all() else np.where(finite, values, np.nan)
        return cls(
            np.fmin.reduce(known, axis=0, initial=np.nan),
            np.fmax.reduce(known, axis=0, initial=np.nan),
            np.logical_and.reduce((values == 0) | (values == 1) | missing),
            np.logical_or.reduce(missing),
        )

    def __or__(self, other: Self) -> Self:
        return type(self)(
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
            self.binary & other.binary,
            self.missing | other.missing,
        )


def binned_encoding(
    name: str, ranges: Ranges, features: list[str], categories: Mapping[str, list[str]]
) -> Encoding:
    """Return the encoding `name`, such as ``binary-4``.

    Values outside the range fall in its first or last bin, and a 0/1 feature sets all of its bits
    or none. Beyond the paper, a categorical feature has a bit for each of its levels, and a
    feature with missing values has one more bit, the only one that they set.

    Parameters
    ----------
    name : str
        ``onehot-N`` or ``binary-N``, for N equal bins.
    ranges : Ranges
        What the training rows hold, from ``Ranges.of(values)``.
    features : list of str
        The names of the columns.
    categories : mapping of str to list of str
        The levels of each categorical feature.

    Returns
    -------
    Encoding
        Its length is the number of bits.
    """
    kind, bins = name.split("-")[0], int(name.split("-")[1])
    code = CODES[kind](bins)
    flips = np.diff(code, axis=1, prepend=False)  # Where a bit differs from the bin below.
    low, high = ranges.low.astype(float)[:, None], ranges.high.astype(float)[:, None]
    bounds = low + (high - low) * (np.arange(bins) / bins)
    bounds[:, 0] = -np.inf
    width = max(2, flips.sum(axis=1).max())
    order = np.pad(np.argsort(~flips, axis=1, kind="stable"), ((0, 0), (0, 1)))[:, :width]
    used = np.arange(width) < flips.sum(axis=1, keepdims=True)

    parts = []
    for feature in range(len(bounds)):
        edges = np.where(used, bounds[feature, order], np.nan).astype(np.float32)
        if levels := categories.get(features[feature]):
            edges = np.full((len(levels), width), np.nan, np.float32)
            edges[:, :2] = np.arange(len(edges))[:, None] + [-0.5, 0.5]
        elif ranges.binary[feature]:
            edges[:] = np.nan
            edges[:, 0] = 0.5
        if ranges.missing[feature]:
            edges = np.vstack([edges, np.full(width, np.nan, np.float32)])
        parts.append(edges)
    sizes = np.array([len(edges) for edges in parts])
    missing = np.zeros(sizes.sum(), bool)
    missing[sizes.cumsum()[ranges.missing] - 1] = True
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return Encoding(owners, np.concatenate(parts), missing)
