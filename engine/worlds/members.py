"""A population of Markov networks in a world."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from ...common.seeds import stream
from ..driver.history import COMPARED_MEMBERS, Census
from ..driver.stages import Saved
from ..islands.genomes import Genomes
from ..islands.mutation import Rates
from ..islands.population import FLAG_BITS, FREE_FRAMES, GENE, extract, make_room, populate
from ..problems.island import (
    BORN,
    IS_NOISY,
    KEY,
    SCORED,
    IslandOutcome,
    Members,
    OpenIslands,
    OpenIslandState,
    next_batch_size,
)
from ..problems.trials import Trials
from .arena import Arena, BreedingState, breed, checked, checked_layout, make_arena, score
from .knockouts import knockout_trials
from .settings import WorldEvolution
from .world import World, load_world

_FREE_FRAMES = 1 << 14


@dataclass(frozen=True)
class WorldIslands(OpenIslands):
    """Makes the islands of a world."""

    evolution: WorldEvolution

    def members(self, state: OpenIslandState, marks: NDArray[np.int64]) -> Members:
        return _WorldMembers(load_world(self.file), self.evolution, state, marks)

    def trials(self, outcome: IslandOutcome, index: int, saved: Saved) -> Trials:
        genes, rng = outcome.champion.descent.genome(-1), self.rng("trials", index)
        return knockout_trials(genes, load_world(self.file), self.evolution, rng)


class _WorldMembers(Members):
    def __init__(
        self,
        world: World,
        evolution: WorldEvolution,
        state: OpenIslandState,
        marks: NDArray[np.int64],
    ) -> None:
        super().__init__(state, marks)
        self._world, self._evolution = world, evolution
        self._layout, self._rates = checked_layout(world, evolution), Rates.of(evolution)
        self.counters[IS_NOISY] = world.is_random or evolution.is_probabilistic
        self._key = int(self.counters[KEY])
        if self.counters[BORN]:
            frames = state.genomes.values.reshape(-1, evolution.gene_sites)
            lengths = np.diff(state.genomes.ends, prepend=0) // evolution.gene_sites
            genomes = Genomes(frames, np.arange(len(frames), dtype=np.int32), lengths)
        else:
            genomes = Genomes.random(evolution, evolution.gates, stream(self._key, "founders"))
        self._population = populate(genomes, self._layout, self._rates.most_frames)
        stale = np.zeros(self._layout.addresses - world.sensors, bool)
        self._standings = BreedingState(
            self.fitness, marks, self.counters, evolution.tournament, np.zeros(1, np.uint64), stale
        )
        self._arenas: dict[int, Arena] = {}
        self._batch_size = 1  # The births that fit in a slice.

    def score(self, member: int) -> None:
        population, arena = self._population, self._arena()
        row = population.rows[member]
        handles = population.handles[row, : population.lengths[row]]
        key = (self._key + int(self.counters[SCORED]) * 0x9E3779B97F4A7C15) % (1 << 63)
        fitness = score(population.frames, handles, arena, 0, key)
        self.fitness[member] = checked(fitness, self._world, arena)

    def breed(self, until: int) -> None:
        arena, rates, born = self._arena(), self._rates, int(self.counters[BORN])
        if self._population.counters[FREE_FRAMES] < rates.most_frames:
            wanted = max(_FREE_FRAMES, int(self._population.lengths.sum()) // 8)
            self._population = make_room(self._population, wanted + 4 * rates.most_frames)
        start, until = time.perf_counter(), min(until, born + self._batch_size)
        checked(breed(self._population, rates, arena, self._standings, until), self._world, arena)
        done = int(self.counters[BORN]) - born
        self._batch_size = next_batch_size(self._batch_size, done, time.perf_counter() - start)

    def genomes(self, members: Sequence[int]) -> list[NDArray[Any]]:
        return self._extract(members).sites() if members else []

    def replace(self, members: Sequence[int], genomes: list[NDArray[Any]]) -> None:
        mixed = self._extract(range(len(self.fitness))).replaced(np.array(members), genomes)
        self._population = populate(mixed, self._layout, self._rates.most_frames)
        if self._world.is_random:  # They were scored on other episodes.
            for member in members:
                self.score(member)

    def census(self, update: int) -> Census:
        """Only the genes go into the line of descent."""
        population, sites = self._population, self._layout.frame_sites
        lengths = population.lengths[population.rows]
        frames, ends = np.empty(lengths.sum(), np.int64), np.empty(len(lengths), np.int64)
        _list_genes(population.handles, population.rows, lengths, frames, ends)
        genes = population.frames[frames[: ends[-1]], :sites]
        owned = [genes[start:end] for start, end in zip([0, *ends], ends.tolist(), strict=False)]
        diversity = _diversity(genes, ends[:COMPARED_MEMBERS])
        return Census(update, self.fitness, lengths * sites, diversity, owned)

    def _extract(self, members: Sequence[int]) -> Genomes:
        return extract(self._population, self._layout, np.array(members))

    def _arena(self) -> Arena:
        """Return the episodes of the stage that the next birth belongs to."""
        births = self._evolution.births * self._evolution.stage_updates
        stage = int(self.counters[BORN]) // births * self._world.is_random
        if stage not in self._arenas:
            rng = stream(self._key, "episodes", stage)
            self._arenas = {stage: make_arena(self._world, self._evolution, rng, births)}
        return self._arenas[stage]


@kernel(_nrt=False)
def _list_genes(
    handles: NDArray[np.int32],
    rows: NDArray[np.int64],
    lengths: NDArray[np.int64],
    frames: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> None:
    count = 0
    for member in range(len(rows)):
        for handle in handles[rows[member], : lengths[member]]:
            frames[count] = handle >> FLAG_BITS
            count += handle & GENE
        ends[member] = count


@kernel(_nrt=False)
def _diversity(genes: NDArray[np.uint16], ends: NDArray[np.int64]) -> float:
    """Compare each gene with the previous member's most similar one: the fraction that differs."""
    differing, sites = 0, genes.shape[1]
    for member in range(1, len(ends)):
        for gene in range(ends[member - 1], ends[member]):
            fewest = sites
            for other in range(ends[member - 2] if member > 1 else 0, ends[member - 1]):
                count = 0
                for site in range(sites):
                    count += genes[np.uint64(gene), site] != genes[np.uint64(other), site]
                fewest = min(fewest, count)
            differing += fewest
    return differing / max(1, (ends[-1] - ends[0]) * sites)
