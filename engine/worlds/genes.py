"""How the genome of `engine.islands.genomes` encodes a network that senses and acts.

A probabilistic gene has a site for each output in each row of its table. The site gives a
probability in 128ths. Three eighths of its values mean 0, three eighths mean 1, and the rest are
spread evenly in between, so that a gate can easily evolve to be deterministic.
"""

import numpy as np
from numpy.typing import NDArray

from ..islands.genomes import FIRST_INPUT, GenomeLayout
from .network import MarkovNetwork
from .settings import WorldEvolution

CHANCE_BITS = 7
CERTAIN = 1 << CHANCE_BITS  # A probability is a whole number of 128ths.
SITES_PER_LEVEL, NEVER = 64, 192


def layout_of(evolution: WorldEvolution, sensors: int, actions: int) -> GenomeLayout:
    """Return how sites are read. Without classes there are no vetoes."""
    gate = evolution.gate_inputs, evolution.gate_outputs, evolution.gene_sites
    return GenomeLayout(sensors, 0, actions, sensors + actions + evolution.hidden, 1, *gate)


def network_of(
    genes: NDArray[np.uint16], evolution: WorldEvolution, sensors: int, actions: int
) -> MarkovNetwork:
    """Return the network of `genes`, whose shape is (gates, sites in a gene)."""
    ends = np.cumsum([FIRST_INPUT, evolution.gate_inputs, evolution.gate_outputs])
    _, inputs, outputs, sites = np.split(genes.astype(np.int64), ends, axis=1)
    if evolution.is_probabilistic:
        levels = np.clip(sites // SITES_PER_LEVEL - NEVER, 0, CERTAIN)
        tables = levels.reshape(-1, 1 << evolution.gate_inputs, evolution.gate_outputs) / CERTAIN
    else:
        tables = (sites[..., None] >> np.arange(evolution.gate_outputs) & 1).astype(float)
    states = sensors + actions + evolution.hidden
    return MarkovNetwork(
        sensors, actions, evolution.hidden, inputs % states, outputs % states, tables
    )
