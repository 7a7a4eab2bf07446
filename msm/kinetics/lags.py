"""Models at other lags: which lags to try, and which to choose."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..trajectories import Trajectories
from .processes import SLOW_LAGS

_FACTORS = (0.1, 0.2, 0.5, 1, 2, 3, 5, 7, 10)
_LEVEL_WITHIN, _LEVEL_RANGE, _LEVEL_PROCESSES = 1.1, 4, 3


def level_lag(lags: ArrayLike, timescales: ArrayLike) -> int | None:
    """Return the shortest lag from which the slow timescales are level, if there is one.

    Level means that those of the three slowest processes that are slow at that lag change by under
    10% up to four times the lag.

    Parameters
    ----------
    lags : array_like of shape (lags,)
        In frames, rising.
    timescales : array_like of shape (lags, processes)
        In frames, as `implied_timescales` returns them.

    Returns
    -------
    int or None
        One of `lags`.
    """
    lags, scales = np.asarray(lags), np.asarray(timescales)[:, :_LEVEL_PROCESSES]
    for i, lag in enumerate(lags[_LEVEL_RANGE * lags <= lags[-1]]):
        slow = scales[i] > SLOW_LAGS * lag
        later = scales[i : np.searchsorted(lags, _LEVEL_RANGE * lag) + 1, slow]
        if slow.any() and (later.max(axis=0) <= _LEVEL_WITHIN * later.min(axis=0)).all():
            return int(lag)
    return None


def lags_around(trajectories: Trajectories, lag: int, given: Sequence[int] = ()) -> list[int]:
    """Return `lag`, and the `given` lags or those around it, as far as the data allow."""
    starts, stops = trajectories.stretches()
    longest = int((stops - starts).max())
    around = {max(1, round(lag * factor)) for factor in _FACTORS if lag * factor <= longest / 2}
    return sorted({lag, *(x for x in given or around if x < longest)})
