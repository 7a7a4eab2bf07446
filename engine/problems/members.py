"""A population of a user's own genomes, bred in Python or in a compiled loop."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..driver.history import COMPARED_MEMBERS, Census
from ..driver.stages import Saved
from .births import choice_settings, seedable_generator, unchecked_choose
from .compiled_loop import compiled_loop
from .genomes import restored, stored
from .island import (
    BORN,
    IS_NOISY,
    KEY,
    SCORED,
    SLICE_SECONDS,
    IslandOutcome,
    Members,
    OpenIslands,
    OpenIslandState,
    next_batch_size,
)
from .problem import Problem, load_problem
from .settings import ProblemEvolution
from .trials import Trials

# A line of descent holds hundreds of genomes, and each migration leaves a line on the disk.
_MOST_ANCESTOR_BYTES, _MOST_MIGRATING_ANCESTOR_BYTES = 1 << 14, 1 << 11


@dataclass(frozen=True)
class ProblemIslands(OpenIslands):
    """Makes the islands of a problem."""

    evolution: ProblemEvolution

    def members(self, state: OpenIslandState, marks: NDArray[np.int64]) -> Members:
        return _ProblemMembers(load_problem(self.file), self.evolution, state, marks)

    def trials(self, outcome: IslandOutcome, index: int, saved: Saved) -> Trials:
        """Stop after one trial if it repeats the champion's score and fitness is not noisy."""
        problem, retests = load_problem(self.file), self.evolution.retests
        genome = restored(outcome.champion.genome, problem.dtype)
        scores: list[float] = saved.restore(list[float]) or []
        while len(scores) < retests and (outcome.is_noisy or scores != [outcome.champion.fitness]):
            scores.append(problem.evaluate(genome, self.rng("trials", index, len(scores))))
            saved.pause(scores.copy, len(scores) / retests)
        return Trials(np.array(scores))


class _ProblemMembers(Members):
    def __init__(
        self,
        problem: Problem,
        evolution: ProblemEvolution,
        state: OpenIslandState,
        marks: NDArray[np.int64],
    ) -> None:
        super().__init__(state, marks)
        self._problem = problem
        most = _MOST_MIGRATING_ANCESTOR_BYTES if evolution.migration else _MOST_ANCESTOR_BYTES
        self._keeps_ancestors = problem.founder_bytes <= most
        self._genomes = [restored(genome, problem.dtype) for genome in state.genomes.unpacked()]
        self._rng, self._seed = seedable_generator()
        crossover_rate = evolution.crossover_rate * problem.crosses
        self._words = choice_settings(self.counters[KEY], evolution.tournament, crossover_rate)
        self._batch_size = 1  # The births that the compiled loop fits in a slice.
        self._choose = unchecked_choose(self.fitness, self._words, self._seed, 0)

    def score(self, member: int) -> None:
        problem, rng = self._problem, self._rng
        self._choose(self.fitness, self._words, self._seed, 2 * int(self.counters[SCORED]) + 1)
        if self.counters[SCORED] >= len(self.fitness):
            self.fitness[member] = problem.evaluate(self._genomes[member], rng)
            return
        founder = problem.genome("create", problem.call("create", rng))
        before = self._seed.tobytes()
        self.fitness[member] = problem.evaluate(founder, rng)
        self.counters[IS_NOISY] |= self._seed.tobytes() != before
        self._genomes.append(founder)

    def breed(self, until: int) -> None:
        if self._problem.is_compiled and (loop := compiled_loop(self._problem)):
            self._breed_compiled(loop, until)
        else:
            self._breed_plain(until)

    def genomes(self, members: Sequence[int]) -> list[NDArray[Any]]:
        return [stored(self._genomes[member]).copy() for member in members]

    def replace(self, members: Sequence[int], genomes: list[NDArray[Any]]) -> None:
        for member, genome in zip(members, genomes, strict=True):
            self._genomes[member] = restored(genome, self._problem.dtype).copy()

    def census(self, update: int) -> Census:
        genomes, lengths = self._genomes, np.array(list(map(len, self._genomes)))
        diversity = _diversity(genomes[:COMPARED_MEMBERS])
        kept = list(map(stored, genomes)) if self._keeps_ancestors else None
        return Census(update, self.fitness, lengths, diversity, kept)

    def _breed_plain(self, until: int) -> None:
        """Breed in Python. The loop uses only local names, to keep its overhead low."""
        problem, genomes, rng = self._problem, self._genomes, self._rng
        choose = self._choose
        mutate, fitness, cross = map(problem.direct, ("mutate", "fitness", "cross"))
        scores, words, seed, marks = self.fitness, self._words, self._seed, self.marks.data
        dtype, array, infinity = problem.dtype, np.ndarray, math.inf
        axes = -1 if problem.item_shape else 1  # -1 sends every child to the full check.
        clock, born = time.perf_counter, int(self.counters[BORN])
        deadline = clock() + SLICE_SECONDS
        try:
            with problem.file.reporting_errors():
                while born < until:
                    parent, mate, loser = choose(scores, words, seed, 2 * born)
                    child = genomes[parent].copy()
                    if mate >= 0:
                        child = problem.genome("cross", cross(child, genomes[mate].copy(), rng))
                    child = mutate(child, rng)
                    if type(child) is not array or child.dtype is not dtype or child.ndim != axes:
                        child = problem.genome("mutate", child)
                    kept = child.copy()  # In case fitness writes to the genome.
                    score = fitness(child, rng)
                    if not (isinstance(score, float) and score < infinity):
                        score = problem.score(score)
                    genomes[loser], scores[loser], marks[loser] = kept, score, marks[parent] + 1
                    born += 1
                    if clock() > deadline:
                        problem.isolated.note(clock() - deadline)
                        break
        finally:
            self.counters[BORN] = born

    def _breed_compiled(self, loop: Callable[..., None], until: int) -> None:
        table, lengths = _padded(self._genomes, 2)
        arrays = table, lengths, self.fitness, self.marks, self.counters, self._words, self._seed
        born, start = int(self.counters[BORN]), time.perf_counter()
        until = min(until, born + self._batch_size)
        with suppress(Exception):  # The birth is repeated in Python below, for the message.
            loop(*arrays, self._rng, until)
        self._genomes = [row[:length] for row, length in zip(table, lengths.tolist(), strict=True)]
        done = int(self.counters[BORN]) - born
        self._batch_size = next_batch_size(self._batch_size, done, time.perf_counter() - start)
        if born + done < until:  # The loop met an error, or a child too long for its row.
            self._breed_plain(born + done + 1)


def _padded(genomes: list[NDArray[Any]], room: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the genomes as rows `room` times as long as the longest, and their lengths."""
    lengths, values = np.array(list(map(len, genomes))), np.concatenate(genomes)
    table = np.zeros((len(lengths), room * lengths.max(), *values.shape[1:]), values.dtype)
    table[np.arange(table.shape[1]) < lengths[:, None]] = values
    return table, lengths


def _diversity(genomes: list[NDArray[Any]]) -> float:
    """Return the fraction of positions at which each genome differs from the next."""
    table, lengths = _padded(genomes, 1)
    shorter, longer = (pick(lengths[1:], lengths[:-1]) for pick in (np.minimum, np.maximum))
    equal = (table[1:] == table[:-1])[np.arange(table.shape[1]) < shorter[:, None]]
    places = int(longer.sum()) * math.prod(table.shape[2:])
    return 1 - int(np.count_nonzero(equal)) / places if places else 0.0
