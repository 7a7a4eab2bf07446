"""How much the networks of a population differ."""

import numpy as np

from .genomes import GenomeLayout
from .population import FLAG_BITS, WRITER, Population, decode

COMPARED_MEMBERS = 16  # A child takes a random member's place, so the first are a fair sample.
_HASH_FACTORS = np.cumprod(np.full(8, 0x9E3779B97F4A7C15, np.uint64))


def diversity(population: Population, layout: GenomeLayout) -> float:
    """Return the share of a member's columns that another member lacks: 0 for clones, at most 1.

    Only columns that write to an output or a hidden state count, each distinct one once.
    """
    rows = population.rows[:COMPARED_MEMBERS]
    lengths = population.lengths[rows]
    handles = population.handles[rows, : lengths.max()]
    owners, places = np.divmod(np.flatnonzero((handles & WRITER) > 0), handles.shape[1])
    present = places < lengths[owners]
    owners, writers = owners[present], handles[owners, places][present]
    if not len(writers):
        return 0.0
    columns = decode(population, layout, writers)
    owners = owners[population.tags[writers >> FLAG_BITS].nonzero()[0]]

    # Tags would be quicker, but equal columns share one only after a restart.
    wires = columns.inputs.astype(np.uint64) @ _HASH_FACTORS[2 : 2 + columns.inputs.shape[1]]
    hashes = (
        columns.tables * _HASH_FACTORS[0] + columns.targets.astype(np.uint64) * _HASH_FACTORS[1]
    )
    members = np.uint64(COMPARED_MEMBERS)
    pairs = np.sort((hashes + wires) // members * members + owners.astype(np.uint64))
    held = pairs[np.append(True, pairs[1:] != pairs[:-1])] // members
    others = held.searchsorted(held, "right") - held.searchsorted(held) - 1
    return 1 - float(others.mean()) / (len(rows) - 1)
