"""Scoring and breeding networks in a world. An island spends nearly all of its time here."""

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
from .gates import CompiledGates, assemble, blank_gates, trace
from .genes import layout_of
from .play import EpisodeScratch, play
from .settings import WorldEvolution
from .world import MOST_STATES, World


class Arena(NamedTuple):
    """The episodes and scratch arrays that are needed to score a genome."""

    layout: GenomeLayout
    gates: CompiledGates
    scratch: EpisodeScratch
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
    """Draw episodes. `plays` is roughly how many networks will be scored on them."""
    layout, most = checked_layout(world, evolution), evolution.max_sites // evolution.gene_sites
    gates = blank_gates(layout, most, probabilistic=evolution.is_probabilistic)
    episodes = draw_episodes(world, rng, plays) if world.is_random else _fixed_episodes(world)
    return Arena(layout, gates, EpisodeScratch.of(world, gates), episodes)


@functools.lru_cache(maxsize=4)
def _fixed_episodes(world: World) -> Episodes:
    return draw_episodes(world, np.random.default_rng(0), math.inf)


def checked(fitness: float, world: World, arena: Arena) -> float:
    """Return `fitness` if it is finite. Otherwise find the error in the user's world, and raise."""
    if not math.isfinite(fitness):
        states = arena.episodes.first_states.view(world.blank.dtype)
        world.explain(states.reshape(-1, *world.blank.shape), arena.scratch.actions, 0)
    return fitness


def score(
    frames: NDArray[np.uint16], handles: NDArray[np.int32], arena: Arena, silent: int, key: int
) -> float:
    """Return the fitness of one genome, with the states `silent` held at 0."""
    return _rescore(frames, handles, arena, silent, key, -1, 0.0)


@kernel(_nrt=False)
def _rescore(
    frames: NDArray[np.uint16],
    handles: NDArray[np.int32],
    arena: Arena,
    silent: int,
    key: int,
    changed: int,
    inherited: float,
) -> float:
    """Score a child. If no state in the mask `changed` affects an action, return `inherited`."""
    layout, gates, scratch, episodes = arena
    genes, needed = trace(frames, handles, layout, gates)
    if not np.uint64(changed) & needed:
        return inherited
    count = assemble(frames, layout, gates, genes, needed, np.uint64(silent))
    return play(gates, count, layout, episodes, scratch, np.uint64(key))


class BreedingState(NamedTuple):
    """The arrays of `Members`, and what a birth needs beside them."""

    fitness: NDArray[np.float64]
    marks: NDArray[np.int64]
    counters: NDArray[np.int64]
    tournament: int
    random: NDArray[np.uint64]  # [1]
    stale: NDArray[np.bool_]  # [actions + hidden]: the states whose columns a child has changed


@kernel(_nrt=False)
def breed(
    population: Population, rates: Rates, arena: Arena, standings: BreedingState, until: int
) -> float:
    """Breed up to `until` births, or until free frames run out. Return 0, or a bad fitness."""
    layout = arena.layout
    fitness, marks, counters, size, random, stale = standings
    while counters[BORN] < until and population.counters[FREE_FRAMES] >= rates.most_frames:
        restart(random, counters[KEY], 2 * counters[BORN])
        winner = tournament(fitness, size, random, 1.0)
        loser = tournament(fitness, size, random, -1.0)
        parent, child = population.rows[winner], population.counters[SPARE_ROW]
        make_child(population, layout, rates, random, parent, child, stale)
        # Probabilistic networks are always rescored.
        changed = -int(arena.gates.tables.shape[1] > 1)
        for state in range(len(stale)):
            changed |= int(stale[state]) << (layout.bits + state)
            stale[state] = False
        child_fitness = fitness[winner]
        if changed:
            handles = population.handles[child, : population.lengths[child]]
            silent, key = int(np.int64(0)), int(np.int64(draw(random)))
            child_fitness = _rescore(
                population.frames, handles, arena, silent, key, changed, child_fitness
            )
            if not math.isfinite(child_fitness):
                return child_fitness
        population.counters[SPARE_ROW] = population.rows[loser]
        population.rows[loser], fitness[loser], marks[loser] = (
            child,
            child_fitness,
            marks[winner] + 1,
        )
        counters[BORN] += 1
    return 0.0
