"""Putting lumpings in order of merit."""

import numpy as np

from ..trajectories import Floats
from .intervals import differences, interval


def rank(scores: Floats, evidence: Floats, shortfalls: Floats | None = None) -> list[int]:
    """Order lumpings from best to worst.

    Those that keep the slow processes come first, and among them the one that predicts the omitted
    blocks best. Its merit is its mean paired lead over the others, so that a failure in a replicate
    costs or earns nothing. If none keeps every process, the slower processes count first.

    Parameters
    ----------
    scores : ndarray of shape (replicates, lumpings)
        Omitted-block scores in nats, with NaN for a failure.
    evidence : ndarray of shape (lumpings,)
        The log evidence on the full data, which decides if there are no scores.
    shortfalls : ndarray of shape (lumpings, processes), optional
        Each lumping's `SlowTest.shortfalls`. Without them, the slow processes play no part.

    Returns
    -------
    list of int
        Positions along the axis of lumpings.
    """
    merit = evidence
    if np.isfinite(scores).any():
        merit = np.nan_to_num(interval(interval(differences(scores)).mean.T).mean, nan=-np.inf)
    losses = [] if shortfalls is None else list(shortfalls.T[::-1] > 0)
    order: list[int] = np.lexsort([-merit.round(6), *losses]).tolist()
    return order
