"""The island that problems and worlds share. It schedules births, rescoring and censuses.

The names with "Open" are for these open-ended kinds of evolution, as opposed to the classifiers.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..driver import IslandFactory
from ..driver.history import (
    Census,
    PackedGenomes,
    PopulationStatistics,
    Recorder,
    Records,
    next_census,
)
from ..driver.stages import Saved
from .migrants import Emigrants, Fittest
from .settings import Selection
from .source import UserFile
from .trials import Trials

SLICE_SECONDS = 0.05
#: Indices into `Members.counters`: the island's random key, its births, its scorings outside
#: births, and whether fitness is noisy. All random numbers are derived from these.
KEY, BORN, SCORED, IS_NOISY = range(4)


def next_batch_size(last: int, births: int, seconds: float) -> int:
    """Return how many births fit in a slice at this speed, but at most 8 times the `last` size."""
    return max(1, min(int(births * SLICE_SECONDS / seconds), 8 * last))


class Members(ABC):
    """A population of one kind of genome. A method that raises must leave it in a valid state."""

    def __init__(self, state: "OpenIslandState", marks: NDArray[np.int64]) -> None:
        self.fitness, self.counters, self.marks = state.fitness.copy(), state.counters.copy(), marks

    @abstractmethod
    def score(self, member: int) -> None:
        """Score one member. For the initial population, create the member first."""

    @abstractmethod
    def breed(self, until: int) -> None:
        """Breed for about `SLICE_SECONDS`, or until the island has had `until` births in all."""

    @abstractmethod
    def genomes(self, members: Sequence[int]) -> list[NDArray[Any]]:
        """Return the genomes of these members, as arrays of numbers."""

    @abstractmethod
    def replace(self, members: Sequence[int], genomes: list[NDArray[Any]]) -> None:
        """Give these members other genomes."""

    @abstractmethod
    def census(self, update: int) -> Census: ...


@dataclass(frozen=True)
class OpenIslandState:
    """The saved state of an island."""

    counters: NDArray[np.int64]
    fitness: NDArray[np.float64]
    genomes: PackedGenomes
    records: Records | None


@dataclass(frozen=True)
class IslandOutcome:
    """What an island ends with."""

    champion: Fittest
    statistics: PopulationStatistics
    is_noisy: bool


@dataclass(frozen=True)
class OpenIslands(IslandFactory[IslandOutcome]):
    """Makes the islands of a problem or a world. Treatments with equal `seeds` start alike."""

    file: UserFile
    evolution: Any  # A `Selection` of the subclass's own kind.
    seeds: tuple[int, ...]

    state_type: ClassVar[Any] = OpenIslandState
    result_type: ClassVar[Any] = IslandOutcome
    migrants_type: ClassVar[Any] = Emigrants

    @abstractmethod
    def members(self, state: OpenIslandState, marks: NDArray[np.int64]) -> Members:
        """Return the population that `state` describes. A new one has no genomes yet."""

    @abstractmethod
    def trials(self, outcome: IslandOutcome, index: int, saved: Saved) -> Trials:
        """Score the champion of island number `index` in new, independent trials."""

    def rng(self, *names: str | int) -> np.random.Generator:
        return stream(self.seeds[0], *self.seeds[1:], *names)

    def island(self, index: int, state: OpenIslandState | None) -> "OpenIsland":
        size = self.evolution.population
        if state is None:
            counters = np.array([self.rng("island", index).integers(1 << 62), 0, 0, 0])
            state = OpenIslandState(counters, np.zeros(size), PackedGenomes(), None)
        recorder = Recorder(index, size, state.records)
        return OpenIsland(self.evolution, self.members(state, recorder.marks), recorder)


class OpenIsland:
    """One population and its history, as the driver sees it."""

    def __init__(self, selection: Selection, members: Members, recorder: Recorder) -> None:
        self._members, self._recorder = members, recorder
        self._size, self._births = selection.population, selection.births
        self._stage_births = selection.stage_updates * selection.births

    @property
    def fitness(self) -> NDArray[np.float64]:
        """Each member's present score."""
        return self._members.fitness

    @property
    def update(self) -> float:
        """The updates done. Rescoring counts as half a birth, so that it shows as progress."""
        _, born, scored, _ = self._members.counters.tolist()
        stage = self._stage()
        opening = (scored - stage * self._size) * (born == stage * self._stage_births)
        return float(born + opening / (2 * self._size)) / self._births

    def advance(self, goal: int) -> Iterator[None]:
        members, counters = self._members, self._members.counters
        while (born := int(counters[BORN])) < goal * self._births:
            if counters[SCORED] < (self._stage() + 1) * self._size:
                members.score(int(counters[SCORED]) % self._size)
                counters[SCORED] += 1
                if counters[SCORED] == self._size:
                    self._recorder.record(members.census(0))
            else:
                census = next_census(born // self._births)
                until = min(goal, census) * self._births
                if counters[IS_NOISY]:
                    until = min(until, (self._stage() + 1) * self._stage_births)
                members.breed(until)
                if counters[BORN] == census * self._births:
                    self._recorder.record(members.census(census))
            yield

    def snapshot(self) -> OpenIslandState:
        members = self._members
        founded = range(min(self._size, members.counters[SCORED]))
        genomes, records = PackedGenomes.of(members.genomes(founded)), self._recorder.snapshot()
        return OpenIslandState(members.counters.copy(), members.fitness.copy(), genomes, records)

    def result(self) -> IslandOutcome:
        statistics = self._recorder.statistics(self._members.census(int(self.update)))
        return IslandOutcome(
            self.emigrants(1)[0], statistics, bool(self._members.counters[IS_NOISY])
        )

    def emigrants(self, count: int) -> Emigrants:
        now = self._members.census(int(self.update))
        best = np.argsort(-self._members.fitness, kind="stable")[:count].tolist()
        lines = (self._recorder.line(member, now) for member in best)
        return Emigrants.of(list(map(Fittest, self._members.genomes(best), lines)))

    def receive(self, migrants: list[Fittest]) -> None:
        worst = np.argsort(self._members.fitness, kind="stable")[: len(migrants)].tolist()
        for member, migrant in zip(worst, migrants, strict=True):
            self._members.fitness[member] = migrant.fitness
            self._recorder.adopt(member, migrant.descent)
        self._members.replace(worst, [migrant.genome for migrant in migrants])

    def _stage(self) -> int:
        """Return the stage, at whose start all members are scored. Noise-free fitness has one."""
        counters = self._members.counters
        return int(counters[BORN]) // self._stage_births if counters[IS_NOISY] else 0
