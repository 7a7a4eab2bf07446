"""A lumping, and a tree of lumpings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..common.errors import InputError
from .trajectories import Floats, Ints, checked_labels, translate


@dataclass(frozen=True)
class Lumping:
    """An assignment of microstates to M macrostates.

    Parameters
    ----------
    microstates : array_like of shape (microstates,)
        Your labels of the microstates.
    labels : array_like of shape (microstates,)
        The macrostate of each, from 0 to M - 1.
    note : str
        What the method has to say, such as the parameters that it chose.
    adjusted : bool
        Whether the method missed M by itself. Then `note` says what was done about it.
    memberships : ndarray of shape (microstates, M), optional
        The fuzzy memberships of PCCA+.

    Examples
    --------
    >>> from skerry import msm
    >>> msm.Lumping([3, 4, 7], [0, 0, 1]).assign([3, 7, 9]).tolist()
    [0, 1, -1]
    """

    microstates: Ints
    labels: Ints
    note: str = ""
    adjusted: bool = False
    memberships: Floats | None = None

    def __post_init__(self) -> None:
        for name in ("microstates", "labels"):  # Lists and floats from a user's own files.
            values = checked_labels(f"the lumping's {name}", getattr(self, name), "entry")
            object.__setattr__(self, name, values)
        if len(self.microstates) != len(self.labels):
            raise InputError("a lumping needs one label for each of its microstates")

    @property
    def macrostates(self) -> int:
        """The number of macrostates."""
        return int(self.labels.max()) + 1

    def assign(self, trajectory: ArrayLike) -> Ints:
        """Turn a trajectory of microstates into one of macrostates.

        Parameters
        ----------
        trajectory : array_like of int
            Microstate labels, in any shape.

        Returns
        -------
        ndarray
            Of the same shape, with -1 for gaps and for microstates that the lumping lacks.
        """
        frames = np.asarray(trajectory)
        checked = checked_labels("the trajectory", frames.ravel())
        return translate(checked, self.microstates, self.labels).reshape(frames.shape)


class MergeTree(NamedTuple):
    """The merges of BACE or MPP, first to last. States are positions in `MarkovModel.chain`.

    Attributes
    ----------
    absorbed, kept : ndarray of shape (microstates - 1,)
        Merge `k` puts the group of ``absorbed[k]`` into that of ``kept[k]``. An absorbed state
        never appears again.
    heights : ndarray of shape (microstates - 1,)
        The log Bayes factor, or the Q_min, of each merge.
    """

    absorbed: Ints
    kept: Ints
    heights: Floats

    def cut(self, macrostates: int) -> Ints:
        """Stop the merges when so many groups are left.

        Parameters
        ----------
        macrostates : int
            The number of groups.

        Returns
        -------
        ndarray of shape (microstates,)
            For each state, the state that names its group.
        """
        parent = np.arange(len(self.kept) + 1)
        merges = len(parent) - macrostates
        parent[self.absorbed[:merges]] = self.kept[:merges]
        while not np.array_equal(grandparent := parent[parent], parent):
            parent = grandparent
        return parent


def compact(labels: Ints) -> Ints:
    """Renumber non-negative labels from 0, with none left out."""
    numbers: Ints = np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1
    return numbers[labels]
