"""One island: a population evolving through stages of fresh examples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..circuits import Networks
from .fitness import FITNESS_NAMES
from .genomes import GenomeLayout, Genomes
from .mutation import Rates
from .population import FREE_FRAMES, decode, extract, make_room, populate
from .samples import TrainingSet
from .scoring import Evaluator
from .selection import Standings, breed, score_all
from .settings import Evolution

_FREE_FRAMES = 1 << 14  # Made at a time: more would leave the cache, fewer need more sweeps.
_SLICE_WORDS = 1 << 24  # Births times words of examples between pauses.


@dataclass(frozen=True)
class Chronicle:
    """An island's champion at the end of each stage, and its best fitness along the way."""

    champions: list[Networks]
    updates: list[int]
    best: list[float]

    def copy(self, notes: int | None = None) -> "Chronicle":
        """Return a copy to write on, with all the notes of fitness or only so many."""
        return Chronicle([*self.champions], self.updates[:notes], self.best[:notes])


@dataclass(frozen=True)
class IslandState:
    """All that an island needs to carry on."""

    update: int
    genomes: Genomes
    fitness: NDArray[np.float64]
    random: NDArray[np.uint64]
    chronicle: Chronicle


class Island:
    """Island number `index`, new or from a `snapshot`. Its course depends on nothing else."""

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
        self._standings = Standings(
            FITNESS_NAMES.index(evolution.fitness),
            evolution.tournament,
            state.fitness.copy(),
            np.zeros((evolution.population + 1, training.classes, 2), np.int64),
            state.random.copy(),
        )
        self._population = populate(state.genomes, self._layout, self._rates.most_frames)
        self._evaluator: Evaluator | None = None

    def advance(self, goal: int) -> Iterator[None]:
        """Evolve until update `goal`. Yields often, whenever a `snapshot` may be taken."""
        stage, births = self._evolution.stage_updates, self._evolution.births
        while self.update < goal:
            evaluator = self._scored()
            grain = 10 ** max(0, len(str(self.update)) - 2)  # Note fitness at two-digit updates.
            stride = _SLICE_WORDS // (births * max(512, len(evaluator.sample.real))) + 1
            stride = stride // self._evolution.steps**2 + 1
            marks = (self.update // every * every + every for every in (grain, stage))
            stop = min(goal, self.update + stride, *marks)
            self._breed(evaluator, (stop - self.update) * births)
            self.update = stop
            if stop % grain == 0 or stop % stage == 0:
                self._note(self._chronicle, champion=stop % stage == 0)
            if stop % stage == 0:
                self._evaluator = None
            yield

    def snapshot(self) -> IslandState:
        fitness, random = self._standings.fitness.copy(), self._standings.random.copy()
        return IslandState(self.update, self.genomes(), fitness, random, self._chronicle.copy())

    def chronicle(self) -> Chronicle:
        """Return the record of a run that ends now."""
        past = self._chronicle
        final = past.copy(len(past.updates) - (past.updates[-1] == self.update))
        self._note(final, champion=self.update % self._evolution.stage_updates > 0)
        return final

    def genomes(self, members: NDArray[np.int64] | None = None) -> Genomes:
        """Return the genomes of these members, or of all."""
        chosen = np.arange(self._evolution.population) if members is None else members
        return extract(self._population, self._layout, chosen)

    def emigrants(self) -> Genomes:
        """Return the genomes that a migration copies: the fittest, best first."""
        count = self._evolution.migration.count if self._evolution.migration else 1
        return self.genomes(np.argsort(-self._standings.fitness, kind="stable")[:count])

    def receive(self, immigrants: list[NDArray[np.uint16]]) -> None:
        """Let these genomes replace the least fit members."""
        evaluator = self._scored()
        worst = np.argsort(self._standings.fitness, kind="stable")[: len(immigrants)]
        genomes = self.genomes().replaced(worst, immigrants)
        self._population = populate(genomes, self._layout, self._rates.most_frames)
        evaluator.cache.tags[:] = 0  # Columns have new tags.
        score_all(self._population, self._layout, evaluator, self._standings)

    def _scored(self) -> Evaluator:
        """Return the evaluator of the stage ahead, with every member scored on it."""
        if self._evaluator is None:
            stage = self.update // self._evolution.stage_updates
            sample = self._training.sample(self._evolution.examples, self._seed, self._index, stage)
            self._evaluator = Evaluator.on(sample, self._layout, self._rates.most_frames)
            score_all(self._population, self._layout, self._evaluator, self._standings)
        return self._evaluator

    def _breed(self, evaluator: Evaluator, births: int) -> None:
        layout, rates = self._layout, self._rates
        while births:
            if self._population.counters[FREE_FRAMES] < rates.most_frames:
                held = int(self._population.lengths.sum())
                wanted = min(held, max(_FREE_FRAMES, held // 32)) + 4 * rates.most_frames
                self._population = make_room(self._population, wanted)
            births = breed(self._population, layout, rates, evaluator, self._standings, births)

    def _note(self, chronicle: Chronicle, champion: bool) -> None:
        chronicle.updates.append(self.update)
        chronicle.best.append(float(self._standings.fitness.max()))
        if champion:
            population = self._population
            row = population.rows[self._standings.fitness.argmax()]
            genome = population.handles[row, : population.lengths[row]]
            columns = decode(population, self._layout, genome)
            steps = np.array([self._layout.steps], np.int32)
            network = Networks(*columns, np.array([0, len(columns.tables)]), steps)
            chronicle.champions.append(network.renumber(self._training.offered))
