"""A network on fresh episodes: whole, and without each of its gates, sensors and hidden states."""

import numpy as np
from numpy.typing import NDArray

from ..islands.genomes import FIRST_INPUT
from ..islands.population import FLAG_BITS, GENE
from ..problems.trials import Trials
from .arena import checked, make_arena, score
from .genes import network_of
from .settings import WorldEvolution
from .world import World

_PADDING = 16  # Tables are read 16 sites at a time.


def knockout_trials(
    genes: NDArray[np.uint16], world: World, evolution: WorldEvolution, rng: np.random.Generator
) -> Trials:
    """Score `genes`, of shape (gates, sites in a gene), and each knockout, on the same episodes.

    A gate that is knocked out writes nothing. A state that is knocked out always reads as 0.
    """
    names = network_of(genes, evolution, world.sensors, world.actions).state_names()
    states = [state for state, name in enumerate(names) if not name.startswith("action")]
    frames = np.pad(np.vstack([genes, genes]), ((0, 0), (0, _PADDING)))
    frames[len(genes) :, FIRST_INPUT + evolution.gate_inputs + evolution.gate_outputs :] = 0
    whole = np.arange(len(genes), dtype=np.int32) << FLAG_BITS | GENE
    variants = [(whole, 0)]
    for gate in range(len(genes)):
        variants.append((whole.copy(), 0))
        variants[-1][0][gate] += len(genes) << FLAG_BITS
    variants += [(whole, int(np.int64(1) << state)) for state in states]

    is_noisy = world.is_random or evolution.is_probabilistic
    scores = np.zeros((len(variants), evolution.retests if is_noisy else 1))
    for trial in scores.T:
        arena, key = make_arena(world, evolution, rng, len(variants)), int(rng.integers(1 << 63))
        for number, (handles, silent) in enumerate(variants):
            trial[number] = checked(score(frames, handles, arena, silent, key), world, arena)
    parts = [f"gate {gate}" for gate in range(len(genes))] + [names[state] for state in states]
    return Trials(scores[0], parts, scores[1:])
