"""The paper's correlations between measures, across the methods."""

import numpy as np

from ...msm.trajectories import Floats


def correlation(first: Floats, second: Floats) -> Floats:
    """Return Pearson's r across the methods, on the last axis, where three or more differ."""
    both = np.isfinite(first + second)
    count = both.sum(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        x, y = (
            np.where(both, v - np.where(both, v, 0).sum(axis=-1, keepdims=True) / count, 0)
            for v in (first, second)
        )
        spreads = np.array([np.linalg.norm(v, axis=-1) for v in (x, y)])
        usable = (count[..., 0] > 2) & (spreads > 1e-9).all(axis=0)
        return np.where(usable, (x * y).sum(axis=-1) / spreads.prod(axis=0), np.nan)
