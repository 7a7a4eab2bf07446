"""Means of replicates, and differences between treatments, with Student's t intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .trials import standard_error

CONFIDENCE = 0.95
_ROUNDING = 1e-12  # Replicates that differ by less, relative to their mean, count as equal.


class MeanEstimate(NamedTuple):
    """A mean, its interval, and the two-sided p-value of a mean of 0. What is unknown is NaN."""

    mean: float
    low: float
    high: float
    p_value: float


def estimate(replicates: NDArray[np.float64]) -> MeanEstimate:
    """Estimate the mean of independent `replicates`.

    If they are all equal, the t-test is undefined. The p-value is then that of the sign test.
    """
    from scipy.special import stdtr, stdtrit

    with np.errstate(invalid="ignore"):
        mean, error = float(replicates.mean()), standard_error(replicates)
    if math.isnan(error):
        return MeanEstimate(mean, math.nan, math.nan, math.nan)
    freedom = len(replicates) - 1
    half_width = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * error
    if error > _ROUNDING * abs(mean):
        p_value = 2 * float(stdtr(freedom, -abs(mean) / error))
    else:
        p_value = 0.5**freedom if mean else 1.0
    return MeanEstimate(mean, mean - half_width, mean + half_width, p_value)


def paired_difference(first: NDArray[np.float64], second: NDArray[np.float64]) -> MeanEstimate:
    """Estimate `first` minus `second`. Replicates are paired, because they share their seeds."""
    with np.errstate(invalid="ignore"):
        return estimate(first - second)


def holm_adjusted(p_values: Sequence[float]) -> NDArray[np.float64]:
    """Adjust for the number of tests, by the method of Holm (1979). NaN is not a test."""
    adjusted = np.array(p_values, float)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    steps = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted
