"""An island of lumpings, as the island driver runs it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...common.seeds import stream
from ...engine.driver import Handle, IslandFactory
from ..trajectories import Ints
from .landscape import Landscape
from .sweep import Sums
from .variation import graft, merge, split

_MEMBERS = 5
_TOURNAMENT = 3
_CROSSOVER_SHARE = 0.25
_SWEEPS_BEFORE_MERGING, _SWEEPS_AFTER = 3, 8
_MOST_BIRTHS = 12
# An island rests if so many births have not beaten the best founder, until a better migrant comes.
_PATIENCE = 24


class Partition(NamedTuple):
    """A member: how many of the slowest processes it keeps without a gap, and its objective.

    A member that misses a floor has its penalty taken off `value`.
    """

    kept: int
    value: float
    labels: Ints

    @classmethod
    def of(cls, landscape: Landscape, labels: Ints, sums: Sums | None = None) -> "Partition":
        """Score a lumping of the landscape's nodes."""
        sums = sums or landscape.sums(labels)
        missed = landscape.missed(sums.flows)
        if not len(missed):
            return cls(len(landscape.floors), landscape.objective(sums), labels)
        value = landscape.objective(sums) - landscape.penalty(sums.flows)
        return cls(int(missed[0]), value, labels)


def fittest(members: Iterable[Partition]) -> list[Partition]:
    """Sort members, best first, and drop those that are another under other names."""
    ranked: list[Partition] = []
    for member in sorted(members, key=lambda x: (-x.kept, -x.value)):
        if not ranked or abs(member.value - ranked[-1].value) > 1e-12 * abs(member.value):
            ranked.append(member)
    return ranked


@dataclass(frozen=True)
class Founders:
    """What every island starts from: a landscape of `groups` of microstates, and its members."""

    landscape: Landscape
    groups: Ints
    members: list[Partition]


@dataclass(frozen=True)
class SavedPartitions:
    """An island between two generations."""

    generation: int
    members: list[Partition]


@dataclass(frozen=True)
class LumpingIslands(IslandFactory[Partition]):
    """Islands that start from the same founders, and differ in their random numbers."""

    founders: Handle[Founders]
    seed: int

    state_type: ClassVar[Any] = SavedPartitions
    result_type: ClassVar[Any] = Partition
    migrants_type: ClassVar[Any] = list[Partition]
    extendable: ClassVar[bool] = False

    def island(self, index: int, state: SavedPartitions | None) -> "LumpingIsland":
        founders = self.founders.load()
        state = state or SavedPartitions(0, founders.members[:_MEMBERS])
        return LumpingIsland(founders, (self.seed, index), state.generation, state.members)


@dataclass
class LumpingIsland:
    """A few lumpings, best first. A child takes the place of the worst if it is better."""

    founders: Founders
    name: tuple[int, int]
    update: int
    members: list[Partition]

    def advance(self, goal: int) -> Iterator[None]:
        size = int(self.members[0].labels.max()) + 1
        # About one split for each macrostate, but fewer where each birth is costly.
        births = min(size, _MOST_BIRTHS, max(1, 100 * _MOST_BIRTHS // size))
        while self.update < goal:
            random = stream(self.name[0], "evolved", self.name[1], self.update)
            best, founder = self.members[0], self.founders.members[0]
            unbeaten = math.isclose(best.value, founder.value, rel_tol=1e-12)
            resting = unbeaten and self.update * births >= _PATIENCE
            for _ in range(births if 1 < size < len(best.labels) and not resting else 0):
                self.receive([self._child(size, random)])
            self.update += 1
            yield

    def snapshot(self) -> SavedPartitions:
        return SavedPartitions(self.update, self.members)

    def result(self) -> Partition:
        return self.members[0]

    def emigrants(self, count: int) -> list[Partition]:
        return self.members[:count]

    def receive(self, migrants: list[Partition]) -> None:
        self.members = fittest(self.members + migrants)[:_MEMBERS]

    def _child(self, size: int, random: np.random.Generator) -> Partition:
        landscape = self.founders.landscape
        labels = parent = self.members[min(random.integers(len(self.members), size=_TOURNAMENT))][2]
        halved = None
        if random.random() < _CROSSOVER_SHARE:
            # The founders stay donors: a poor one may hold a slow state that the others lack.
            donors = self.members + self.founders.members
            labels = graft(landscape, parent, donors[random.integers(len(donors))].labels, random)
        if labels.max() + 1 < size or np.array_equal(labels, parent):
            labels, halved = split(landscape, parent, random)
        while labels.max() + 1 > size:
            labels, sums = landscape.climb(labels, _SWEEPS_BEFORE_MERGING)
            labels = merge(landscape, labels, sums, halved)
        return Partition.of(landscape, *landscape.climb(labels, _SWEEPS_AFTER))
