"""Scoring a protein that is longer than the language model takes, in overlapping windows."""

from collections.abc import Callable

import numpy as np

from ..residues import Floats32


def windows(length: int, width: int) -> list[slice]:
    """Return the fewest evenly spread windows that cover a chain and overlap by half or more."""
    steps = max(0, -(-(length - width) // (width // 2)))
    starts = [step * (length - width) // max(steps, 1) for step in range(steps + 1)]
    return [slice(start, min(start + width, length)) for start in starts]


def score_in_windows(score: Callable[[slice], Floats32], length: int, width: int) -> Floats32:
    """Average each pair's scores over the windows that hold it. A pair that none holds is NaN.

    A residue near a window's edge has lost part of its domain, so there the window counts little.
    """
    if length <= width:
        return score(slice(0, length))
    totals, weights = np.zeros((2, length, length), np.float32)
    for window in windows(length, width):
        places = np.arange(window.start, window.stop)
        before = places - window.start + 1 if window.start else np.full(width, width)
        after = window.stop - places if window.stop < length else np.full(width, width)
        depth = np.minimum(before, after).astype(np.float32)
        weight = np.minimum.outer(depth, depth)
        totals[window, window] += weight * score(window)
        weights[window, window] += weight
    return np.asarray(totals / np.where(weights > 0, weights, np.float32(np.nan)))
