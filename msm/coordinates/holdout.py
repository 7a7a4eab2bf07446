"""Setting frames aside, so that a macrostate's rule is tested on some that it has not seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..trajectories import Ints

_HELD_SHARE = 1 / 3
_FAIR_SHARES = (0.1, 0.7)
_BLOCKS_OF_MEMBERS = 6
_LEAST_BLOCKS = 12
_LONGEST_RUN = 1 << 32


@dataclass(frozen=True)
class Holdout:
    """The `units` that are set aside: blocks of so many frames or, if `block` is 0, whole runs."""

    block: int
    units: Ints

    def holds(self, families: Ints, positions: Ints) -> NDArray[np.bool_]:
        """Tell which frames are set aside, given each one's family of runs and place in its run."""
        return np.isin(_units(families, positions, self.block), self.units)


def hold_out(members: NDArray[np.bool_], families: Ints, positions: Ints) -> Holdout:
    """Set aside about a third of a macrostate's `members`, and a third of the other frames.

    Neighbouring frames are nearly copies, so whole runs are set aside if the macrostate is spread
    over enough of them. Otherwise blocks are. Features have no say in the choice.
    """
    block = np.clip(members.sum() // _BLOCKS_OF_MEMBERS, 1, max(1, len(members) // _LEAST_BLOCKS))
    for size in (0, int(block)):
        units, which = np.unique(_units(families, positions, size), return_inverse=True)
        inside, outside = (np.bincount(which, side) for side in (members, ~members))
        held = np.zeros(len(units), bool)
        for among, counts in ((inside > 0, inside), (inside == 0, outside)):
            held[among] = _a_third(counts[among])
        shares = [counts[held].sum() / (counts.sum() or 1) for counts in (inside, outside)]
        if all(_FAIR_SHARES[0] <= share <= _FAIR_SHARES[1] for share in shares):
            break
    return Holdout(size, units[held])


def _units(families: Ints, positions: Ints, block: int) -> Ints:
    return families.astype(np.int64) * _LONGEST_RUN + (positions // block if block else 0)


def _a_third(counts: Ints) -> NDArray[np.bool_]:
    """Deal units out from the largest down, each to the side that is short of its share."""
    held, aside, dealt = np.zeros(len(counts), bool), 0.0, 0.0
    for unit in np.argsort(-counts, kind="stable").tolist():
        held[unit] = aside < _HELD_SHARE * dealt
        aside += counts[unit] * held[unit]
        dealt += counts[unit]
    return held
