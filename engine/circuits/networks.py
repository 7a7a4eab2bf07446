"""Markov networks as flat arrays of gate output columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_ARITY = 6  # A truth table is one 64-bit word.


@dataclass(frozen=True)
class Networks:
    """Some networks. A column is one output of one gate: its inputs, its table and its target.

    An input is a bit of the encoding, or ``~s`` for state s. State 2c fires class c, state 2c + 1
    vetoes it, and hidden states follow. States start at zero for each example. In each step the
    columns read the old states and OR into the new ones. Input j is bit j of the table's row
    number; a gate with fewer inputs than its neighbours repeats one.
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
        """Count the output and hidden states."""
        return max(
            2 * classes, int(self.targets.max(initial=0)) + 1, -int(self.inputs.min(initial=0))
        )

    def gates(self) -> NDArray[np.int64]:
        """Number the columns' gates in order. Columns with the same inputs are one gate."""
        numbers: dict[tuple[int, ...], int] = {}
        wirings = map(tuple, self.inputs.tolist())
        return np.array([numbers.setdefault(one, len(numbers)) for one in wirings], np.int64)

    def columns_of(self, networks: ArrayLike) -> NDArray[np.int64]:
        """Return the columns of these networks, in order."""
        chosen = np.asarray(networks, np.intp)
        sizes = np.diff(self.starts)[chosen]
        shifts: NDArray[np.int64] = np.repeat(self.starts[chosen + 1] - sizes.cumsum(), sizes)
        return np.arange(len(shifts)) + shifts

    def take(self, networks: ArrayLike) -> Self:
        """Return just these networks."""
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
        """Return the same networks without the other columns."""
        starts = np.append(0, keep.cumsum())[self.starts]
        return type(self)(
            self.inputs[keep], self.tables[keep], self.targets[keep], starts, self.steps
        )

    def renumber(self, bits: ArrayLike) -> Self:
        """Return the networks reading ``bits[b]`` wherever they read bit b."""
        inputs = self.inputs.copy()
        inputs[inputs >= 0] = np.asarray(bits)[inputs[inputs >= 0]]
        return replace(self, inputs=inputs)

    def widen(self, arity: int) -> Self:
        """Return the same networks with at least `arity` inputs to a column."""
        inputs, tables = self.inputs, self.tables
        while (rows := 2 ** inputs.shape[1]) < 2**arity:
            inputs = np.column_stack([inputs, inputs[:, 0]])
            tables = (tables & np.uint64(2**rows - 1)) * np.uint64(2**rows + 1)
        return replace(self, inputs=inputs, tables=tables)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put networks that read the same encoding one after another."""
        arity = max(part.inputs.shape[1] for part in parts)
        wide = [part.widen(arity) for part in parts]
        return cls(
            np.concatenate([part.inputs for part in wide]),
            np.concatenate([part.tables for part in wide]),
            np.concatenate([part.targets for part in wide]),
            np.append(0, np.concatenate([np.diff(part.starts) for part in wide]).cumsum()),
            np.concatenate([part.steps for part in wide]),
        )
