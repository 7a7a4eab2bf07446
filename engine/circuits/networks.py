"""Markov networks as flat arrays of gate output columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_ARITY = 6  # A truth table is one 64-bit word.


@dataclass(frozen=True)
class Networks:
    """Markov networks, stored as columns. A column is one output of one gate.

    State 2c is the output for class c, state 2c + 1 vetoes that output, and hidden states follow.
    All states start at zero for each example. In each step, the columns read the old states, and
    their results are combined into the new states by OR.

    Attributes
    ----------
    inputs : ndarray of int32, shape (columns, arity)
        What each column reads: a bit of the encoding, or ``~s`` for state s. A gate with fewer
        inputs than the arity repeats one.
    tables : ndarray of uint64, shape (columns,)
        Truth tables. Bit r is the output in row r, and input j is bit j of r.
    targets : ndarray of int32, shape (columns,)
        The state that each column writes to.
    starts : ndarray of int64, shape (networks + 1,)
        Network n has the columns from ``starts[n]`` up to ``starts[n + 1]``.
    steps : ndarray of int32, shape (networks,)
        How many steps each network runs for.
    """

    inputs: NDArray[np.int32]  # [columns, arity]
    tables: NDArray[np.uint64]  # [columns]
    targets: NDArray[np.int32]  # [columns]
    starts: NDArray[np.int64]  # [networks + 1]: network n has columns starts[n] to starts[n + 1]
    steps: NDArray[np.int32]  # [networks]

    def __post_init__(self) -> None:
        # Kernels check no bounds, and networks may come from someone else's file.
        columns = len(self.inputs)
        if not (
            1 <= self.inputs.shape[1] <= MAX_ARITY
            and len(self.tables) == len(self.targets) == columns == self.starts[-1]
            and len(self.starts) == len(self.steps) + 1
            and self.starts[0] == 0
            and (np.diff(self.starts) >= 0).all()
            and (self.targets >= 0).all()
            and (self.steps >= 1).all()
        ):
            raise ValueError("the networks' arrays do not fit together")

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def owners(self) -> NDArray[np.int64]:
        """The network of each column."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def states(self, classes: int) -> int:
        """Count the states.

        Parameters
        ----------
        classes : int
            The number of classes.

        Returns
        -------
        int
            The number of output, veto and hidden states.
        """
        return max(
            2 * classes, int(self.targets.max(initial=0)) + 1, -int(self.inputs.min(initial=0))
        )

    def gates(self) -> NDArray[np.int64]:
        """Group the columns into gates. Columns with the same inputs count as one gate.

        Returns
        -------
        ndarray of int, shape (columns,)
            Each column's gate, numbered from 0 in order of first appearance.
        """
        numbers: dict[tuple[int, ...], int] = {}
        wirings = map(tuple, self.inputs.tolist())
        return np.array([numbers.setdefault(one, len(numbers)) for one in wirings], np.int64)

    def columns_of(self, networks: ArrayLike) -> NDArray[np.int64]:
        """Find the columns of some networks.

        Parameters
        ----------
        networks : array_like of int
            The networks' indices.

        Returns
        -------
        ndarray of int
            The indices of their columns, in that order.
        """
        chosen = np.asarray(networks, np.intp)
        sizes = np.diff(self.starts)[chosen]
        shifts: NDArray[np.int64] = np.repeat(self.starts[chosen + 1] - sizes.cumsum(), sizes)
        return np.arange(len(shifts)) + shifts

    def take(self, networks: ArrayLike) -> Self:
        """Select some networks.

        Parameters
        ----------
        networks : array_like of int
            Their indices, which may repeat.

        Returns
        -------
        Networks
            Those networks, in that order.
        """
        chosen = np.asarray(networks, np.intp)
        columns = self.columns_of(chosen)
        return type(self)(
            self.inputs[columns],
            self.tables[columns],
            self.targets[columns],
            np.append(0, np.diff(self.starts)[chosen].cumsum()),
            self.steps[chosen],
        )

    def keep_columns(self, keep: NDArray[np.bool_]) -> Self:
        """Remove some columns.

        Parameters
        ----------
        keep : ndarray of bool, shape (columns,)
            True for the columns to keep.

        Returns
        -------
        Networks
            The same number of networks, with only those columns.
        """
        starts = np.append(0, keep.cumsum())[self.starts]
        return type(self)(
            self.inputs[keep], self.tables[keep], self.targets[keep], starts, self.steps
        )

    def renumber(self, bits: ArrayLike) -> Self:
        """Adapt the networks to another encoding.

        Parameters
        ----------
        bits : array_like of int
            The new index of each old bit.

        Returns
        -------
        Networks
            Networks that read ``bits[b]`` wherever these read bit b.
        """
        inputs = self.inputs.copy()
        inputs[inputs >= 0] = np.asarray(bits)[inputs[inputs >= 0]]
        return replace(self, inputs=inputs)

    def widen(self, arity: int) -> Self:
        """Add inputs that the truth tables ignore.

        Parameters
        ----------
        arity : int
            The least number of inputs that a column should have, up to 6.

        Returns
        -------
        Networks
            Networks that give the same answers.
        """
        inputs, tables = self.inputs, self.tables
        while (rows := 2 ** inputs.shape[1]) < 2**arity:
            inputs = np.column_stack([inputs, inputs[:, 0]])
            tables = (tables & np.uint64(2**rows - 1)) * np.uint64(2**rows + 1)
        return replace(self, inputs=inputs, tables=tables)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate sets of networks.

        Parameters
        ----------
        parts : sequence of Networks
            They must read the same encoding.

        Returns
        -------
        Networks
            All of the networks, in order.
        """
        arity = max(part.inputs.shape[1] for part in parts)
        wide = [part.widen(arity) for part in parts]
        return cls(
            np.concatenate([part.inputs for part in wide]),
            np.concatenate([part.tables for part in wide]),
            np.concatenate([part.targets for part in wide]),
            np.append(0, np.concatenate([np.diff(part.starts) for part in wide]).cumsum()),
            np.concatenate([part.steps for part in wide]),
        )
