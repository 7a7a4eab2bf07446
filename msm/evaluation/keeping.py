"""The test of whether a lumping keeps the slow processes.

What a lumping keeps is measured on its summed flows at the model's lag, because better projections
can show a process that no macrostate holds. Summing makes every process too fast, by a factor that
depends on the data, so a lumping is measured against the best of its rivals of the same size.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..estimation.model import MarkovModel
from ..kinetics.macro_model import MacroModel, macro_model
from ..kinetics.processes import SLOW_LAGS
from ..lumping import Lumping
from ..trajectories import Floats

#: The share of the best rival's timescale to keep: of the two slowest processes, and of the rest.
LEADING_SHARE, FURTHER_SHARE = 0.9, 0.5
_LEADING = 2


@dataclass(frozen=True)
class SlowTest:
    """The least timescales that a lumping must keep. Make one with `slow_test`.

    Attributes
    ----------
    floors : ndarray of shape (processes,)
        In lags, slowest first. It is empty if no rival keeps any process.
    """

    floors: Floats

    @classmethod
    def against(cls, rivals: Iterable[Floats]) -> "SlowTest":
        """Set the floors from rival lumpings.

        Parameters
        ----------
        rivals : iterable of ndarray
            The summed flows of each, of shape (macrostates, macrostates).

        Returns
        -------
        SlowTest
        """
        flows = list(rivals)
        count = max(map(len, flows), default=1) - 1
        best = np.max([np.zeros(count), *(kept_timescales(x, count) for x in flows)], axis=0)
        leading = np.arange(count) < _LEADING
        floors = best * np.where(leading, LEADING_SHARE, FURTHER_SHARE)
        # Far down the list, barely slow processes would use up every macrostate on rare states.
        slow = np.where(np.arange(count) < 2 * _LEADING, best, floors) >= SLOW_LAGS
        return cls(floors[np.where(leading, best > 0, slow)])

    def shortfalls(self, flows: Floats) -> Floats:
        """Say by how much a lumping misses each floor.

        Parameters
        ----------
        flows : ndarray of shape (macrostates, macrostates)
            The lumping's symmetric summed flows, on any scale.

        Returns
        -------
        ndarray of shape (processes,)
            The share of the floor that is missing: 0 where the process is kept.
        """
        return (1 - kept_timescales(flows, len(self.floors)) / self.floors).clip(min=0)

    def passes(self, flows: Floats) -> bool:
        """Say whether a lumping keeps every process.

        Parameters
        ----------
        flows : ndarray of shape (macrostates, macrostates)
            The lumping's symmetric summed flows, on any scale.

        Returns
        -------
        bool
        """
        return not self.shortfalls(flows).any()


def slow_test(model: MarkovModel, rivals: Iterable[Lumping]) -> SlowTest:
    """Return the test that a lumping of the same size as `rivals` must pass.

    A lumping passes if it keeps 90% of the longest timescale that any rival keeps, for each of the
    two slowest processes, and half of it for every further process that is slow in some rival.
    From the fifth process on, that half must itself be slow.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    rivals : iterable of Lumping
        The classic methods' lumpings of `model`.

    Returns
    -------
    SlowTest
        Call ``passes(macro_model(model, lumping).flows)`` on it.
    """
    return SlowTest.against(macro_model(model, lumping).flows for lumping in rivals)


def kept_timescales(flows: Floats, count: int) -> Floats:
    """Return the `count` slowest timescales of summed flows, in lags; 0 where there is none."""
    return np.nan_to_num(MacroModel(flows, 1).processes(count)[0])
