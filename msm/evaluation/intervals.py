"""Summaries over bootstrap replicates. NaN, a failure, is left out of each."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..trajectories import Floats


class Interval(NamedTuple):
    """The mean, the median, and the ends of the central 68%."""

    mean: Floats
    median: Floats
    low: Floats
    high: Floats


class Estimate(NamedTuple):
    """A quantity on the full data, and the ends of its 68% bootstrap interval.

    Attributes
    ----------
    value, low, high : ndarray
        Of equal shape. NaN stands for what the data cannot answer.
    """

    value: Floats
    low: Floats
    high: Floats

    def where(self, known: ArrayLike) -> "Estimate":
        """Blank out what is not known.

        Parameters
        ----------
        known : array_like of bool
            Where it is false, the value and both ends become NaN.

        Returns
        -------
        Estimate
        """
        return Estimate(*(np.where(known, part, np.nan) for part in self))

    def scaled(self, factor: float) -> "Estimate":
        """Convert to another unit.

        Parameters
        ----------
        factor : float
            Multiplies the value and both ends.

        Returns
        -------
        Estimate
        """
        return Estimate(*(factor * part for part in self))


def interval(replicates: Floats) -> Interval:
    """Summarise along the first axis."""
    if not len(replicates):
        replicates = np.full((1, *replicates.shape[1:]), np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All NaN is fine.
        mean = np.nanmean(replicates, axis=0)
    # np.nanpercentile takes one column at a time, which is a hundred times slower than one sort.
    rising = np.sort(replicates, axis=0)
    last = (np.count_nonzero(~np.isnan(rising), axis=0) - 1).clip(min=0)
    places = np.multiply.outer([0.5, 0.16, 0.84], last)
    below, above = (
        np.take_along_axis(rising, side(places).astype(int), 0) for side in (np.floor, np.ceil)
    )
    return Interval(mean, *(below + (above - below) * (places % 1)))


def estimate_of(value: Floats, replicates: Floats) -> Estimate:
    """Join a full-data value to the interval of its replicates, which lie along the first axis.

    With scant data the replicates can lean to one side, so the interval stretches to the value.
    """
    _, _, low, high = interval(replicates)
    return Estimate(value, np.minimum(low, value), np.maximum(high, value))


def differences(values: Floats) -> Floats:
    """Return each method's value less each other's, on two last axes."""
    return values[..., :, None] - values[..., None, :]


def share_ahead(replicates: Floats) -> Floats:
    """Return the share of paired replicates in which each method is ahead of each other one."""
    gaps = differences(replicates)
    return interval(np.where(np.isnan(gaps), np.nan, gaps > 1e-9)).mean
