"""Scoring and breeding networks in a world: the loop that an island spends its time in."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from ...common.errors import InputError
from ..islands.genomes import GenomeLayout
from ..islands.mutation import Rates, make_child
from ..islands.population import FREE_FRAMES, SPARE_ROW, Population
from ..islands.random_numbers import draw
from ..islands.tournament import tournament
from ..problems.births import restart
from ..problems.island import BORN, KEY
from .episodes import Episodes, draw_episodes
from .gates import Gates, assemble, blank_gates, trace
from .genes import layout_of
from .play import Scratch, play
from .settings import WorldEvolution
from .world import MOST_STATES, World


class Arena(NamedTuple):
    """All that scoring a genome needs."""

    layout: GenomeLayout
    gates: Gates
    scratch: Scratch
    episodes: Episodes


def checked_layout(world: World, evolution: WorldEvolution) -> GenomeLayout:
    layout = layout_of(evolution, world.sensors, world.actions)
    if layout.addresses > MOST_STATES:
        raise InputError(
            f"{world.file.path} has {world.sensors} sensors and {world.actions} actions, and "
            f"evolution.hidden is {evolution.hidden}: together they are limited to {MOST_STATES}"
        )
    return layout


def make_arena(
    world: World, evolution: WorldEvolution, rng: np.random.Generator, plays: int
) -> Arena:
    """Draw episodes that will be played about so many times."""
    layout, most = checked_layout(world, evolution), evolution.max_sites // evolution.gene_sites
    gates = blank_gates(layout, most, probabilistic=evolution.is_probabilistic)
    episodes = draw_episodes(world, rng, plays) if world.is_random else _only_episodes(world)
    return Arena(layout, gates, Scratch.of(world, gates), episodes)


@functools.lru_cache(maxsize=4)
def _only_episodes(world: World) -> Episodes:
    return draw_episodes(world, np.random.default_rng(0), math.inf)


def checked(fitness: float, world: World, arena: Arena) -> float:
    """Return what `score` returned, or explain why the world failed."""
    if not math.isfinite(fitness):
        states = arena.episodes.first_states.view(world.blank.dtype)
        world.explain(states.reshape(-1, *world.blank.shape), arena.scratch.actions, 0)
    return fitness


@kernel(_nrt=False)
def score(
    frames: NDArray[np.uint16], handles: NDArray[np.int32], arena: Arena, silent: int, key: int
) -> float:
    """Return the fitness of one genome, with the states `silent` held at 0."""
    layout, gates, scratch, episodes = arena
    genes, needed = trace(frames, handles, layout, gates)
    count = assemble(frames, layout, gates, genes, needed, np.uint64(silent))
    return play(gates, count, layout, episodes, scratch, np.uint64(key))


class Standings(NamedTuple):
    """The arrays of `Members`, and what a birth needs beside them."""

    fitness: NDArray[np.float64]
    marks: NDArray[np.int64]
    counters: NDArray[np.int64]
    tournament: int
    random: NDArray[np.uint64]  # [1]
    stale: NDArray[np.bool_]  # [actions + hidden]: the states whose columns a child has changed


@kernel(_nrt=False)
def breed(
    population: Population, rates: Rates, arena: Arena, standings: Standings, until: int
) -> float:
    """Give birth until free frames run short. Return 0, or the fitness that was not finite."""
    layout, gates, scratch, episodes = arena
    fitness, marks, counters, size, random, stale = standings
    while counters[BORN] < until and population.counters[FREE_FRAMES] >= rates.most_frames:
        restart(random, counters[KEY], 2 * counters[BORN])
        winner = tournament(fitness, size, random, 1.0)
        loser = tournament(fitness, size, random, -1.0)
        parent, child = population.rows[winner], population.counters[SPARE_ROW]
        make_child(population, layout, rates, random, parent, child, stale)
        changed = np.uint64(0)
        for state in range(len(stale)):
            changed |= np.uint64(stale[state]) << np.uint64(layout.bits + state)
            stale[state] = False
        earned, is_probabilistic = fitness[winner], gates.tables.shape[1] > 1
        if changed or is_probabilistic:
            handles = population.handles[child, : population.lengths[child]]
            genes, needed = trace(population.frames, handles, layout, gates)
            if changed & needed or is_probabilistic:  # Else it acts just as its parent does.
                count = assemble(population.frames, layout, gates, genes, needed, np.uint64(0))
                earned = play(gates, count, layout, episodes, scratch, draw(random))
                if not math.isfinite(earned):
                    return earned
        population.counters[SPARE_ROW] = population.rows[loser]
        population.rows[loser], fitness[loser], marks[loser] = child, earned, marks[winner] + 1
        counters[BORN] += 1
    return 0.0
