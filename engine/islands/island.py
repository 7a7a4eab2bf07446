"""One island: a population evolving through stages of fresh examples."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..circuits import Networks
from ..driver.history import (
    Census,
    LineOfDescent,
    PopulationStatistics,
    Recorder,
    Records,
    next_census,
)
from .diversity import diversity
from .fitness import FITNESS_NAMES
from .genomes import GenomeLayout, Genomes
from .knockouts import Knockouts, knock_out
from .mutation import Rates
from .population import FREE_FRAMES, decode, extract, make_room, populate
from .samples import StageExamples, TrainingSet
from .scoring import Evaluator
from .selection import Standings, breed, score_all
from .settings import Evolution

_FREE_FRAMES = 1 << 14  # Freed at a time. More overflow the CPU cache; fewer cost more scans.
_SLICE_WORDS = 1 << 24  # Births times words of examples between pauses.
_SPARSE_UNTIL = 1000  # Censuses are rarer up to this update, or they would slow short runs.


@dataclass(frozen=True)
class Chronicle:
    """An island's champion at the end of each stage, and its best fitness along the way."""

    champions: list[Networks]
    updates: list[int]
    best: list[float]

    def copy(self, notes: int | None = None) -> "Chronicle":
        """Return a copy that may be modified, with only the first `notes` fitness records."""
        return Chronicle([*self.champions], self.updates[:notes], self.best[:notes])


@dataclass(frozen=True)
class IslandState:
    """The saved state of an island."""

    update: int
    genomes: Genomes
    fitness: NDArray[np.float64]
    random: NDArray[np.uint64]
    chronicle: Chronicle
    records: Records | None = None  # Skerry 0.1.0 kept none.


@dataclass(frozen=True)
class IslandResult:
    """An island's results. `line` (of descent) and `knockouts` are those of its last champion."""

    chronicle: Chronicle
    statistics: PopulationStatistics
    line: LineOfDescent
    knockouts: Knockouts

    @property
    def champion(self) -> Networks:
        """The fittest network at the end."""
        return self.chronicle.champions[-1]


class NetworkMigrant(NamedTuple):
    """A genome on its way to another island, and its ancestors if they are known."""

    sites: NDArray[np.uint16]
    line: LineOfDescent | None


@dataclass(frozen=True)
class NetworkEmigrants(Genomes):
    """The genomes that leave an island, best first."""

    lines: list[LineOfDescent] = field(default_factory=list)  # Skerry 0.1.0 kept none.

    def __getitem__(self, rank: int) -> NetworkMigrant:
        return NetworkMigrant(self.sites()[rank], self.lines[rank] if self.lines else None)


class Island:
    """One population of networks. Its evolution depends only on these arguments.

    Parameters
    ----------
    evolution : Evolution
        The population's size, and how it breeds.
    training : TrainingSet
        The encoded rows, from which each stage draws its examples.
    seed, index : int
        The run's seed and the island's number, from 0. Together they fix every random choice.
    state : IslandState, optional
        A `snapshot` to continue from. By default, the island starts from random genomes.

    Attributes
    ----------
    update : int
        How many updates it has had.
    """

    def __init__(
        self,
        evolution: Evolution,
        training: TrainingSet,
        seed: int,
        index: int,
        state: IslandState | None = None,
    ) -> None:
        self._evolution, self._training, self._seed, self._index = evolution, training, seed, index
        self._layout = GenomeLayout.of(evolution, len(training.offered), training.classes)
        self._rates = Rates.of(evolution)
        if state is None:
            rng = stream(seed, "island", index)
            genomes = Genomes.random(
                evolution, evolution.starting_gates(self._layout.addresses), rng
            )
            random = rng.integers(1 << 64, size=1, dtype=np.uint64)
            state = IslandState(0, genomes, np.zeros(len(genomes)), random, Chronicle([], [], []))
        self.update = state.update
        self._chronicle = state.chronicle.copy()
        self._recorder = Recorder(index, evolution.population, state.records)
        self._standings = Standings(
            FITNESS_NAMES.index(evolution.fitness),
            evolution.tournament,
            state.fitness.copy(),
            np.zeros((evolution.population + 1, training.classes, 2), np.int64),
            state.random.copy(),
            self._recorder.marks,
        )
        self._population = populate(state.genomes, self._layout, self._rates.most_frames)
        self._evaluator: Evaluator | None = None
        self._examples: StageExamples | None = None  # those on which the members were last scored

    def advance(self, goal: int) -> Iterator[None]:
        """Evolve the population.

        Parameters
        ----------
        goal : int
            The update to stop at.

        Yields
        ------
        None
            Several times a second, whenever a `snapshot` may be taken.
        """
        stage, births = self._evolution.stage_updates, self._evolution.births
        while self.update < goal:
            evaluator = self._scored()
            if self.update == 0:
                self._recorder.record(self._census())
            next_record = next_census(self.update)
            stride = _SLICE_WORDS // (births * max(512, len(evaluator.sample.real))) + 1
            stride = stride // self._evolution.steps**2 + 1
            stop = min(goal, self.update + stride, next_record, (self.update // stage + 1) * stage)
            self._breed(evaluator, (stop - self.update) * births)
            self.update = stop
            if stop == next_record or stop % stage == 0:
                self._record_best(self._chronicle, champion=stop % stage == 0)
            if stop == next_record and (stop > _SPARSE_UNTIL or len(str(stop).rstrip("0")) == 1):
                self._recorder.record(self._census())
            if stop % stage == 0:
                self._evaluator = None
            yield

    def snapshot(self) -> IslandState:
        """Copy the island's state.

        Returns
        -------
        IslandState
            The `state` from which a new `Island` continues exactly as this one would.
        """
        fitness, random = self._standings.fitness.copy(), self._standings.random.copy()
        past = self._chronicle.copy(), self._recorder.snapshot()
        return IslandState(self.update, self.genomes(), fitness, random, *past)

    def result(self) -> IslandResult:
        """Summarise the run so far.

        Censuses are taken at updates 0 to 10, 20 to 100 and 200 to 1,000, then at every update with
        two significant digits, and at the end. A run begun with Skerry 0.1.0 has them only from the
        point where it was resumed.

        Returns
        -------
        IslandResult
            Its ``champion``, population ``statistics``, ``line`` of descent and ``knockouts``.
        """
        chronicle, now = self.chronicle(), self._census()
        best = int(self._standings.fitness.argmax())
        examples = self._examples or self._draw((self.update - 1) // self._evolution.stage_updates)
        knockouts = knock_out(self._network(best), examples, self._standings.kind)
        history = self._recorder.statistics(now), self._recorder.line(best, now)
        return IslandResult(chronicle, *history, knockouts)

    def chronicle(self) -> Chronicle:
        """Collect the champions and the best fitness over time.

        Returns
        -------
        Chronicle
            The ``champions`` of the stages, and the ``best`` fitness at each of the ``updates``.
        """
        past = self._chronicle
        final = past.copy(len(past.updates) - (past.updates[-1] == self.update))
        self._record_best(final, champion=self.update % self._evolution.stage_updates > 0)
        return final

    def genomes(self, members: NDArray[np.int64] | None = None) -> Genomes:
        """Copy some members' genomes.

        Parameters
        ----------
        members : ndarray of int, optional
            Their indices. By default, all members.

        Returns
        -------
        Genomes
            Its method ``sites()`` gives one array for each genome.
        """
        chosen = np.arange(self._evolution.population) if members is None else members
        return extract(self._population, self._layout, chosen)

    def emigrants(self, count: int) -> NetworkEmigrants:
        """Copy the fittest members, for migration.

        Parameters
        ----------
        count : int
            How many to copy.

        Returns
        -------
        NetworkEmigrants
            Their genomes and lines of descent, best first.
        """
        best, now = np.argsort(-self._standings.fitness, kind="stable")[:count], self._census()
        lines = [self._recorder.line(member, now) for member in best.tolist()]
        return NetworkEmigrants(**vars(self.genomes(best)), lines=lines)

    def receive(self, migrants: list[NetworkMigrant]) -> None:
        """Replace the least fit members by immigrants.

        Parameters
        ----------
        migrants : list of NetworkMigrant
            Items of other islands' `emigrants`.
        """
        evaluator = self._scored()
        worst = np.argsort(self._standings.fitness, kind="stable")[: len(migrants)]
        for member, migrant in zip(worst.tolist(), migrants, strict=True):
            self._recorder.adopt(member, migrant.line)
        genomes = self.genomes().replaced(worst, [migrant.sites for migrant in migrants])
        self._population = populate(genomes, self._layout, self._rates.most_frames)
        evaluator.cache.tags[:] = 0  # Columns have new tags.
        score_all(self._population, self._layout, evaluator, self._standings)

    def _scored(self) -> Evaluator:
        """Return the evaluator of the stage ahead, with every member scored on it."""
        if self._evaluator is None:
            self._examples = self._draw(self.update // self._evolution.stage_updates)
            self._evaluator = Evaluator.on(self._examples, self._layout, self._rates.most_frames)
            score_all(self._population, self._layout, self._evaluator, self._standings)
        return self._evaluator

    def _draw(self, stage: int) -> StageExamples:
        return self._training.sample(self._evolution.examples, self._seed, self._index, stage)

    def _breed(self, evaluator: Evaluator, births: int) -> None:
        layout, rates = self._layout, self._rates
        while births:
            if self._population.counters[FREE_FRAMES] < rates.most_frames:
                held = int(self._population.lengths.sum())
                wanted = min(held, max(_FREE_FRAMES, held // 32)) + 4 * rates.most_frames
                self._population = make_room(self._population, wanted)
            births = breed(self._population, layout, rates, evaluator, self._standings, births)

    def _record_best(self, chronicle: Chronicle, champion: bool) -> None:
        chronicle.updates.append(self.update)
        chronicle.best.append(float(self._standings.fitness.max()))
        if champion:
            network = self._network(int(self._standings.fitness.argmax()))
            chronicle.champions.append(network.renumber(self._training.offered))

    def _network(self, member: int) -> Networks:
        population = self._population
        row = population.rows[member]
        columns = decode(
            population, self._layout, population.handles[row, : population.lengths[row]]
        )
        steps = np.array([self._layout.steps], np.int32)
        return Networks(*columns, np.array([0, len(columns.tables)]), steps)

    def _census(self) -> Census:
        population, layout = self._population, self._layout
        sites = population.lengths[population.rows] * layout.frame_sites
        return Census(self.update, self._standings.fitness, sites, diversity(population, layout))
