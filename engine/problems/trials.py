"""Retesting a champion. With noisy fitness, the score that made it champion is biased upwards."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Trials:
    """A champion's scores in new trials. There is one trial if fitness is not noisy.

    Attributes
    ----------
    scores : ndarray of float, shape (trials,)
        Its fitness in each trial.
    knockouts : list of str
        In a world, the parts that were knocked out in turn, such as ``"gate 3"``.
    knockout_scores : ndarray of float, shape (knockouts, trials)
        Its fitness without each of those parts, in the same trials.
    """

    scores: NDArray[np.float64]
    knockouts: list[str] = field(default_factory=list)
    knockout_scores: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 0)))


def standard_error(scores: NDArray[np.float64]) -> float:
    """Return the standard error of the mean of `scores`, or NaN where there is none."""
    if len(scores) < 2 or not np.isfinite(scores).all():
        return math.nan
    return float(scores.std(ddof=1)) / math.sqrt(len(scores))
