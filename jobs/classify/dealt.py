"""The training table as it is stored for the tasks."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...engine.circuits.examples import Examples, Schema
from ...engine.runtime import Stored
from .training_table import Conventions


@dataclass(frozen=True)
class Dealt:
    """The training table, and the rows of each of its shards."""

    examples: Examples
    shards: list[NDArray[np.intp]]
    schema: Schema
    notes: list[str]
    conventions: Conventions = field(default_factory=Conventions)


@dataclass(frozen=True)
class TableShard:
    """One shard of a stored table."""

    table: Stored[Dealt]
    number: int

    def load(self) -> Examples:
        dealt = self.table.load()
        return dealt.examples.take(dealt.shards[self.number])
