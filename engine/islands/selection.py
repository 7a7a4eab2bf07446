"""Steady-state tournament selection: the loop that an island spends its time in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from .fitness import fitness_of
from .genomes import GenomeLayout
from .mutation import Rates, make_child
from .population import FREE_FRAMES, SPARE_ROW, Population
from .scoring import Evaluator, recount
from .tournament import tournament


class Standings(NamedTuple):
    """The selection settings, and each member's fitness and counts."""

    kind: int  # an index into `FITNESS_NAMES`
    tournament: int
    fitness: NDArray[np.float64]  # [members]
    counts: NDArray[np.int64]  # [members + 1, classes, 2], by row of the population
    random: NDArray[np.uint64]
    marks: NDArray[np.int64]  # [members]: their places in the family tree, for a `Recorder`


@kernel(_nrt=False)
def score_all(
    population: Population, layout: GenomeLayout, evaluator: Evaluator, standings: Standings
) -> None:
    """Score every member afresh."""
    for member, row in enumerate(population.rows):
        for state in range(len(evaluator.stale)):
            evaluator.stale[state] = True
        recount(population, layout, evaluator, row, standings.counts[row])
        standings.fitness[member] = fitness_of(
            standings.kind, standings.counts[row], evaluator.sample.sizes
        )


@kernel(_nrt=False)
def breed(
    population: Population,
    layout: GenomeLayout,
    rates: Rates,
    evaluator: Evaluator,
    standings: Standings,
    births: int,
) -> int:
    """Replace losers by winners' children. Return the births still to do if frames run out."""
    counts = standings.counts
    while births and population.counters[FREE_FRAMES] >= rates.most_frames:
        births -= 1
        winner = tournament(standings.fitness, standings.tournament, standings.random, 1.0)
        loser = tournament(standings.fitness, standings.tournament, standings.random, -1.0)
        parent, child = population.rows[winner], population.counters[SPARE_ROW]
        make_child(population, layout, rates, standings.random, parent, child, evaluator.stale)
        for label in range(layout.classes):
            counts[child, label, 0] = counts[parent, label, 0]
            counts[child, label, 1] = counts[parent, label, 1]
        fitness, changed = standings.fitness[winner], False
        for stale in evaluator.stale:
            changed |= stale
        if changed:
            recount(population, layout, evaluator, child, counts[child])
            fitness = fitness_of(standings.kind, counts[child], evaluator.sample.sizes)
        population.counters[SPARE_ROW] = population.rows[loser]
        population.rows[loser], standings.fitness[loser] = child, fitness
        standings.marks[loser] = standings.marks[winner] + 1
    return births
