"""Choosing the bits that gates may read: quantile thresholds, categories and missing values."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from ..circuits import Encoding

MOST_THRESHOLDS = 63
FEWEST_THRESHOLDS = 3
SHARED_BITS = 4096  # Shared evenly among the features.
STRONG_FEATURES = 32  # These get the most thresholds, however many features there are.


def choose_encoding(
    values: NDArray[np.float32],
    labels: NDArray[np.integer],
    features: Sequence[int],
    categorical: Collection[int],
) -> Encoding:
    """Choose bits for `features` from a sample of training rows, of shape (rows, features)."""
    columns = values.T[list(features)]
    usual = int(np.clip(SHARED_BITS // len(features), FEWEST_THRESHOLDS, MOST_THRESHOLDS))
    budgets = np.full(len(features), usual)
    if usual < MOST_THRESHOLDS:
        strengths = _strengths(values, labels)[list(features)]
        budgets[np.argsort(-strengths)[:STRONG_FEATURES]] = MOST_THRESHOLDS
    columns.sort(axis=1)
    known = len(values) - np.isnan(columns).sum(axis=1)
    parts = []
    for feature, column, count, budget in zip(features, columns, known, budgets, strict=True):
        if feature in categorical:
            codes = _codes(column[:count])
            bounds = np.array([codes - 0.5, codes + 0.5])
        else:
            bounds = _threshold_bounds(column[:count], budget)
        if 0 < count < len(column):  # A bit with no edges is set by missing values alone.
            bounds = np.column_stack([bounds, np.full(2, np.nan, np.float32)])
        parts.append(bounds)
    owners = np.repeat(np.array(features, np.int32), [part.shape[1] for part in parts])
    edges = np.concatenate(parts, axis=1).T.copy()
    numeric = ~np.isin(owners, list(categorical))
    edges[numeric, 0], edges[numeric, 1] = _round_between(*edges[numeric].T), np.nan
    return Encoding(owners, edges, np.isnan(edges[:, 0]))


def _threshold_bounds(ascending: NDArray[np.float32], budget: int) -> NDArray[np.float32]:
    """Return the lower and upper bounds of up to `budget` thresholds, denser in the tails."""
    gaps = np.flatnonzero(ascending[1:] > ascending[:-1]) + 1
    slack = 0  # How many rows a threshold may move for the sake of a rounder number.
    if len(gaps) > budget:
        even = np.arange(1, budget + 1) / (budget + 1)
        wanted = (even + np.sin(np.pi / 2 * even) ** 2) / 2 * len(ascending)
        gaps = gaps[np.unique(np.searchsorted((gaps[1:] + gaps[:-1]) / 2, wanted))]
        slack = len(ascending) // (8 * budget)
    return ascending.take([gaps - 1 - slack, gaps + slack], mode="clip")


def _round_between(below: NDArray[np.float32], above: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return numbers of few digits near the middles, for readable rules; failing that, `above`."""
    with np.errstate(all="ignore"):
        low, high = below.astype(float), above.astype(float)
        unit = 10 ** np.floor(np.log10((high - low) * 0.8))
        rounded = (np.round((low + high) / 2 / unit) * unit).astype(np.float32)
    return np.where((below < rounded) & (rounded <= above), rounded, above)


def _codes(column: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the codes of the levels that tell rows apart. Negative codes are no level."""
    codes = np.unique(column)
    return codes[(codes >= 0) & (len(codes) > 1)]


def _strengths(values: NDArray[np.float32], labels: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return how unevenly the classes lie on the two sides of each column's mean (chi-square)."""
    with np.errstate(all="ignore"):
        means = values.mean(axis=0, dtype=float)
        odd = np.flatnonzero(~np.isfinite(means))
        means[odd] = np.nan_to_num(values[:, odd], posinf=0, neginf=0).mean(axis=0, dtype=float)
    above = values > means.astype(np.float32)
    sizes = np.bincount(labels)
    present = np.flatnonzero(sizes)
    counts = np.array([above[labels == label].sum(axis=0, dtype=np.int32) for label in present])
    share = counts.sum(axis=0) / len(labels)
    spread = sizes[present] @ (counts / sizes[present, None] - share) ** 2
    return np.asarray(spread / (share * (1 - share) + 1e-9))
