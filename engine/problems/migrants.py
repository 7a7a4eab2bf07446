"""Members that leave an island, with their ancestors."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..driver.history import LineOfDescent


@dataclass(frozen=True)
class Fittest:
    """A member with its ancestors: a migrant, or a champion."""

    genome: NDArray[Any]
    descent: LineOfDescent

    @property
    def fitness(self) -> float:
        return float(self.descent.fitness[-1])

    @property
    def ancestral_values(self) -> NDArray[Any]:
        """Its ancestors' genomes, end to end."""
        return self.descent.genomes.values

    def with_ancestral_values(self, values: NDArray[Any]) -> Self:
        genomes = replace(self.descent.genomes, values=values)
        return replace(self, descent=replace(self.descent, genomes=genomes))


@dataclass(frozen=True)
class Emigrants:
    """The members that leave in one migration, best first.

    Relatives share most of their ancestors. To save disk space, those that a member shares with the
    first member are stored only once.
    """

    members: list[Fittest]
    shared: list[int]  # How many of the first member's ancestral values each one leaves out.

    @classmethod
    def of(cls, members: list[Fittest]) -> Self:
        first, kept, shared = members[0].ancestral_values, members[:1], [0]
        for member in members[1:]:
            values = member.ancestral_values
            size = min(len(values), len(first))
            differing = np.argwhere(values[:size] != first[:size])
            shared.append(int(differing[0, 0]) if len(differing) else size)
            kept.append(member.with_ancestral_values(values[shared[-1] :]))
        return cls(kept, shared)

    def __getitem__(self, rank: int) -> Fittest:
        member, common = self.members[rank], self.members[0].ancestral_values[: self.shared[rank]]
        return member.with_ancestral_values(np.concatenate([common, member.ancestral_values]))
