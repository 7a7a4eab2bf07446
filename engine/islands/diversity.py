"""How much the networks of a population differ."""

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from ..circuits.evaluate import Columns
from ..driver.history import COMPARED_MEMBERS
from .genomes import GenomeLayout
from .population import WRITER, Population, blank_columns, list_columns

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASH, _HOLDERS, _LAST_HOLDER = range(3)


def diversity(population: Population, layout: GenomeLayout) -> float:
    """Return the fraction of a member's columns that another lacks: 0 for clones, at most 1.

    This is a mean over the pairs among 16 members. Only columns that write to an output or a hidden
    state count, and identical columns count once.
    """
    rows = population.rows[:COMPARED_MEMBERS]
    genes = max(1, int(np.count_nonzero(population.handles[rows] & WRITER)))  # At least enough.
    table = np.zeros((1 << (2 * genes * layout.gate_outputs).bit_length(), 3), np.int64)
    held, shared = _count_shared(population, layout, rows, blank_columns(layout, genes), table)
    return 1 - 2 * shared / (held * (len(rows) - 1)) if held else 0.0


@kernel(_nrt=False)
def _count_shared(
    population: Population,
    layout: GenomeLayout,
    rows: NDArray[np.int64],
    columns: Columns,
    table: NDArray[np.int64],
) -> tuple[int, int]:
    """Count the members' distinct columns, and those that each pair of members has in common.

    Columns are hashed by content into `table`, because equal ones need not have equal tags.
    """
    held = shared = 0
    for member, row in enumerate(rows):
        genome = population.handles[row][: population.lengths[row]]
        for column in range(list_columns(population, layout, genome, columns)):
            mixed = columns.tables[column] * _MIXER + np.uint64(columns.targets[column])
            for source in columns.inputs[column]:
                mixed = (mixed ^ mixed >> np.uint64(29)) * _MIXER + np.uint64(source)
            key, slot = np.int64(mixed), np.int64(mixed * _MIXER >> np.uint64(32))
            entry = table[slot & (len(table) - 1)]
            while entry[_HOLDERS] and entry[_HASH] != key:
                slot += 1
                entry = table[slot & (len(table) - 1)]
            if not entry[_HOLDERS] or entry[_LAST_HOLDER] != member:
                held, shared = held + 1, shared + entry[_HOLDERS]
                entry[_HASH], entry[_LAST_HOLDER] = key, member
                entry[_HOLDERS] += 1
    return held, shared
