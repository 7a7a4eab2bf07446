"""Statistics, descent and knockouts, against the plain loop and brute force."""

import itertools

import numpy as np
import pytest
from support.slow_evolution import SlowIsland, gene_starts, mutant
from support.toy_islands import small_evolution, toy_training

from skerry.engine.islands.island import Island


class Remembering(SlowIsland):
    """Keeps every member's ancestor at every update, as (generation, fitness, length)."""

    def run(self, goal):
        self.enter_stage()
        generations = [0] * len(self.genomes)
        self.pasts, self.populations = [{} for _ in self.genomes], {}
        while True:
            for member, genome in enumerate(self.genomes):
                now = generations[member], self.fitness[member], len(genome)
                self.pasts[member] = self.pasts[member] | {self.update: now}
            self.populations[self.update] = [*self.genomes], [*self.fitness]
            if self.update == goal:
                return
            self.enter_stage()
            for _ in range(self.evolution.births):
                winner = max(self.entrants(), key=self.fitness.__getitem__)
                loser = min(self.entrants(), key=self.fitness.__getitem__)
                child = mutant(self.genomes[winner], self.evolution, self.random)
                self.genomes[loser], self.fitness[loser] = child, self.score(child)
                self.pasts[loser], generations[loser] = self.pasts[winner], generations[winner] + 1
            self.update += 1

    def genes(self, genome):
        """Yield each gene's start, its input states and its output states."""
        states = len(self.flags) + 4 + self.evolution.hidden
        for start in gene_starts(genome, self.evolution):
            addresses = [site % states for site in genome[start + 4 : start + 12]]
            yield start, tuple(addresses[:4]), addresses[4:]

    def columns(self, genome):
        return {
            (inputs, target, tuple(site >> j & 1 for site in genome[start + 12 : start + 28]))
            for start, inputs, outputs in self.genes(genome)
            for j, target in enumerate(outputs)
            if target >= len(self.flags)
        }


@pytest.fixture(scope="module", params=[{}, {"hidden": 8, "steps": 3, "fitness": "fmax"}])
def both(request):
    evolution, training = small_evolution(gates=8, **request.param), toy_training()
    island = Island(evolution, training, 2, 1)
    for goal in (33, 85):
        list(island.advance(goal))
        island = Island(evolution, training, 2, 1, island.snapshot())
    slow = Remembering(evolution, training, 2, 1)
    slow.run(85)
    return island.result(), slow


def test_statistics(both):
    result, slow = both
    found = result.statistics
    assert found.updates.tolist() == [*range(10), *range(10, 90, 10), 85]
    for update, best, mean, length, diversity in zip(*vars(found).values(), strict=True):
        genomes, fitness = slow.populations[update]
        pairs = list(itertools.permutations(map(slow.columns, genomes), 2))
        lacking = sum(len(a - b) for a, b in pairs) / sum(len(a) for a, _ in pairs)
        expected = max(fitness), np.mean(fitness), np.mean(list(map(len, genomes))), lacking
        assert (best, mean, length, diversity) == pytest.approx(expected)


def test_line_of_descent(both):
    result, slow = both
    line, past = result.line, slow.pasts[np.argmax(slow.fitness)]
    assert line.updates.tolist() == result.statistics.updates.tolist()
    assert line.generations[-1] > 10
    rows = zip(line.generations, line.fitness, line.lengths, strict=True)
    assert list(rows) == [past[update] for update in line.updates]


def test_knockouts_equal_edits_of_the_genome(both):
    result, slow = both
    (genome,), found, bits = slow.fittest(1), result.knockouts, len(slow.flags)
    genes = list(slow.genes(genome))

    def without(sites):
        return slow.score([0 if place in sites else site for place, site in enumerate(genome)])

    assert found.fitness + found.loss == pytest.approx(max(slow.fitness))
    assert (found.loss > 0).any()
    gates = [
        without({start for start, inputs, _ in genes if inputs == wiring})
        for wiring in {inputs for _, inputs, _ in genes}
    ]
    changed = sorted(fitness for fitness in gates if fitness != max(slow.fitness))
    assert sorted(found.fitness[(found.gate >= 0) & (found.loss != 0)]) == pytest.approx(changed)
    hidden = found.state >= 0
    assert hidden.any() == bool(slow.evolution.hidden)
    for state, fitness in zip(found.state[hidden], found.fitness[hidden], strict=True):
        writes = {  # Address 0 is an input, which cannot be written to.
            start + 8 + j
            for start, _, outputs in genes
            for j, target in enumerate(outputs)
            if target == bits + state
        }
        assert fitness == pytest.approx(without(writes))
