"""Cross-validation: dealing rows into folds, and an interval for the mean of their scores."""

import numpy as np
from numpy.typing import NDArray

from ..common.seeds import stream


def assign_folds(
    labels: NDArray[np.int64], groups: NDArray[np.int64], folds: int, seed: int
) -> NDArray[np.int64]:
    """Return each row's fold. A group stays whole, and each fold gets its share of each class.

    `groups` are numbered from 0 without gaps. They are dealt out by the rarest class that they
    hold, and within that from the largest to the smallest.
    """
    sizes = np.bincount(groups)
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, groups, rarity[labels])
    order = stream(seed, "folds").permutation(len(sizes))
    keys = rarest * sizes.max() + sizes.max() - sizes
    keys = keys.astype(np.min_scalar_type(keys.max()))  # Small integers are sorted far faster.
    order = order[np.argsort(keys[order], kind="stable")]
    fold_of = np.empty(len(sizes), np.int64)
    fold_of[order] = np.arange(len(sizes)) % folds
    return fold_of[groups]


def mean_and_interval(scores: NDArray[np.float64], overlap: float) -> tuple[float, float, float]:
    """Return the mean of the folds' scores, and its 95% interval. NaN scores are left out.

    Folds share most of their training rows, so their scores vary less than independent ones would.
    As Nadeau and Bengio propose, the variance of the mean is widened by `overlap`: the number of
    held-out rows for each training row.
    """
    from scipy.special import stdtrit

    known = scores[~np.isnan(scores)]
    if len(known) < 2:
        return float(known[0]) if len(known) else np.nan, np.nan, np.nan
    error = known.std(ddof=1) * np.sqrt(1 / len(known) + overlap)
    mean, reach = float(known.mean()), float(stdtrit(len(known) - 1, 0.975) * error)
    return mean, mean - reach, mean + reach
