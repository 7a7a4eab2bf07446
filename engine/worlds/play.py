"""Playing all of a world's episodes side by side with one network."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import aligned_zeros
from ...common.compiled import inner_kernel
from ..islands.genomes import GenomeLayout
from ..islands.random_numbers import draw
from .episodes import Episodes
from .gates import CompiledGates
from .genes import CHANCE_BITS
from .vectors import VECTOR_BYTES, call_address, fire, load, pick, store, zeros_like
from .world import World


class EpisodeScratch(NamedTuple):
    """What changes during the episodes."""

    words: NDArray[Any]  # [episodes, padded to whole vectors]: each network's states
    totals: NDArray[np.float64]  # [episodes]
    moves: NDArray[np.uint32]  # [episodes]: with a table, as in `Episodes.first_moves`
    states: NDArray[np.uint8]  # the rest serve the world's stepper
    actions: NDArray[np.int64]  # [steps, episodes]: all are kept, to explain a failure
    rewards: NDArray[np.float64]
    sensed: NDArray[np.int64]
    noise: NDArray[np.uint64]  # [1]

    @classmethod
    def of(cls, world: World, gates: CompiledGates) -> "EpisodeScratch":
        count, word = world.episodes, gates.rotations.dtype
        return cls(
            aligned_zeros((count + -count % (VECTOR_BYTES // word.itemsize),), word.type),
            np.zeros(count),
            np.zeros(count, np.uint32),
            np.zeros(count * world.blank.nbytes, np.uint8),
            np.zeros((world.steps, count), np.int64),
            np.zeros(count),
            np.zeros(count, np.int64),
            np.zeros(1, np.uint64),
        )


@inner_kernel(forceinline=True)
def play(
    gates: CompiledGates,
    count: int,
    layout: GenomeLayout,
    episodes: Episodes,
    scratch: EpisodeScratch,
    key: np.uint64,
) -> float:
    """Return the mean total reward with the first `count` gates, or NaN if the world failed.

    `key` fixes the draws of probabilistic gates.
    """
    words, totals, size = scratch.words, scratch.totals, len(scratch.totals)
    sensors, actions = np.uint64(layout.bits), np.uint64((1 << layout.outputs) - 1)
    memory = ~np.uint64(0) << sensors << np.uint64(layout.outputs)
    for episode in range(size):
        words[episode], totals[episode] = episodes.first_sensed[episode], 0.0
    for episode in range(len(episodes.first_moves)):
        scratch.moves[episode] = episodes.first_moves[episode]
    if episodes.stepper:
        for byte in range(len(scratch.states)):
            scratch.states[byte] = episodes.first_states[byte]

    for step in range(episodes.steps):
        _update(gates, count, scratch, key + (np.uint64(step) << np.uint64(32)))
        if episodes.stepper:
            taken, rewards, sensed = scratch.actions[step], scratch.rewards, scratch.sensed
            for episode in range(size):
                taken[episode] = words[episode] >> sensors & actions
            if not call_address(
                episodes.stepper, size, step, scratch.states, taken, rewards, sensed
            ):
                return math.nan
            for episode in range(size):
                words[episode] = words[episode] & memory | np.uint64(sensed[episode])
                totals[episode] += rewards[episode]
            continue
        for episode in range(size):
            scratch.moves[episode] += words[episode] >> sensors & actions
        if episodes.pays[step]:
            for episode in range(size):
                totals[episode] += episodes.rewards[scratch.moves[episode]]
        for episode in range(size):
            move = episodes.moves[scratch.moves[episode]]
            scratch.moves[episode] = move
            words[episode] = words[episode] & memory | move >> np.uint64(32)
    total = 0.0
    for episode in range(size):
        total += totals[episode]
    return total / size


@inner_kernel(forceinline=True)
def _update(gates: CompiledGates, count: int, scratch: EpisodeScratch, key: np.uint64) -> None:
    """Replace each episode's states by what the gates write."""
    words, planes = scratch.words, gates.tables.shape[1]
    for first in range(0, len(words), VECTOR_BYTES // words.itemsize):
        old = load(words, first)
        new, column = zeros_like(old), np.uint64(0)
        for gate in range(count):
            rows = zeros_like(old)
            for j in range(gates.rotations.shape[1]):
                rows = pick(rows, old, gates.rotations[gate, j], gates.reads[gate, j])
            while column < np.uint64(gates.ends[gate]):
                if planes == 1:
                    new = pick(new, gates.tables[column, 0], rows, gates.targets[column])
                else:
                    chances = zeros_like(old)
                    for plane in range(CHANCE_BITS + 1):
                        chances = pick(chances, gates.tables[column, plane], rows, 1 << plane)
                    scratch.noise[0] = key + np.uint64(gates.numbers[column])
                    counter = draw(scratch.noise) + np.uint64(first)
                    new = fire(new, chances, counter, gates.targets[column])
                column += np.uint64(1)
        store(words, first, new)
