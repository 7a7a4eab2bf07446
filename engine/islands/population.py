"""A population in memory. Relatives share frames, so a birth copies only the frames it mutates.

A frame is a stretch of sites as long as one gene, and a column is one output of a gate.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import aligned_zeros
from ...common.compiled import inner_kernel, kernel
from ..circuits.evaluate import KERNEL_ARITY, Columns
from .genomes import CODON, FIRST_INPUT, GenomeLayout, Genomes

# A genome lists handles: a frame's number, shifted left past these two flags.
GENE = 1
WRITER = 2  # A gene with a column that writes to an output or a hidden state.
FLAG_BITS = 2
# Each such column has a tag. The low bits are the state that it writes to, and the high bits are a
# serial number, which is renewed whenever the column mutates.
TARGET_BITS = 16
TARGET_MASK = (1 << TARGET_BITS) - 1

SPARE_ROW, FREE_FRAMES, LAST_SERIAL = range(3)  # `Population.counters`


class Population(NamedTuple):
    """Genomes and their frames. Genomes have one spare row, in which the next child is made."""

    frames: NDArray[np.uint16]  # [capacity, whole cache lines]
    tags: NDArray[np.int64]  # [capacity, gate outputs]; 0 for a column that writes to an input
    free: NDArray[np.int64]  # a stack of unused frames
    handles: NDArray[np.int32]  # [members + 1, most frames rounded up to 64]
    lengths: NDArray[np.int64]  # [members + 1]
    rows: NDArray[np.int64]  # [members]: each member's row of `handles`
    counters: NDArray[np.int64]


def populate(genomes: Genomes, layout: GenomeLayout, most_frames: int) -> Population:
    """Lay out `genomes` for evolving. They have no free frames until `make_room`."""
    count, members = len(genomes.frames), len(genomes)
    frames = _frame_rows(count, layout.frame_sites)
    frames[:, : layout.frame_sites] = genomes.frames
    population = Population(
        frames,
        np.zeros((count, layout.gate_outputs), np.int64),
        np.zeros(0, np.int64),
        aligned_zeros((members + 1, -(-most_frames // 64) * 64), np.int32),
        np.append(genomes.lengths, 0),
        np.arange(members),
        np.array([members, 0, 0]),
    )
    handles = np.empty(count, np.int32)
    _read_frames(population, layout, handles)
    population.handles[_filled(population.handles, population.lengths)] = handles[genomes.order]

    # Give equal columns one tag, so that they share one cached row.
    columns = decode(population, layout, handles)
    keys = np.column_stack([columns.inputs, columns.tables.view(np.int64), columns.targets])
    serials = np.unique(keys.view(f"V{8 * keys.shape[1]}").ravel(), return_inverse=True)[1] + 1
    population.tags[population.tags > 0] = serials << TARGET_BITS | columns.targets
    return population


def extract(population: Population, layout: GenomeLayout, members: NDArray[np.int64]) -> Genomes:
    """Return the genomes of these members."""
    rows = population.rows[members]
    lengths = population.lengths[rows]
    handles = population.handles[rows, : lengths.max()]
    numbers = handles[_filled(handles, lengths)] >> FLAG_BITS
    used = np.zeros(len(population.frames), bool)
    used[numbers] = True
    order = (used.cumsum(dtype=np.int32) - 1)[numbers]
    return Genomes(population.frames[used, : layout.frame_sites], order, lengths)


def decode(population: Population, layout: GenomeLayout, handles: NDArray[np.int32]) -> Columns:
    """Return the columns of these frames that write to an output or a hidden state."""
    columns = blank_columns(layout, int(np.count_nonzero(handles & WRITER)))
    count = list_columns(population, layout, handles, columns)
    return Columns(columns.inputs[:count], columns.tables[:count], columns.targets[:count])


def blank_columns(layout: GenomeLayout, genes: int) -> Columns:
    """Allocate the columns of this many genes."""
    count = genes * layout.gate_outputs
    inputs = np.zeros((count, max(KERNEL_ARITY, layout.gate_inputs)), np.int32)
    return Columns(inputs, np.zeros(count, np.uint64), np.zeros(count, np.int32))


def make_room(population: Population, wanted: int) -> Population:
    """Free the frames that no member has any more, and grow until `wanted` are free."""
    unused = np.ones(len(population.frames), bool)
    _clear_used(population, unused)
    free = np.flatnonzero(unused)
    if len(free) < wanted:
        old, size = len(unused), len(unused) + wanted
        frames = _frame_rows(size, population.frames.shape[1])
        frames[:old] = population.frames
        tags = np.pad(population.tags, ((0, wanted), (0, 0)))
        population = population._replace(frames=frames, tags=tags)
        free = np.append(free, np.arange(old, size))
    free = free[:wanted][::-1].copy()  # Reusing the lowest frames keeps them in the cache.
    population.counters[FREE_FRAMES] = len(free)
    return population._replace(free=free)


def _frame_rows(count: int, sites: int) -> NDArray[np.uint16]:
    return aligned_zeros((count, -(-sites // 32) * 32), np.uint16)


def _filled(handles: NDArray[np.int32], lengths: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.arange(handles.shape[1]) < lengths[:, None]


@kernel(_nrt=False)
def _clear_used(population: Population, unused: NDArray[np.bool_]) -> None:
    for row in population.rows:
        for place in range(population.lengths[row]):
            unused[np.uint32(population.handles[row, place] >> FLAG_BITS)] = False


@kernel(_nrt=False)
def _read_frames(population: Population, layout: GenomeLayout, handles: NDArray[np.int32]) -> None:
    for frame in range(len(handles)):
        handles[frame] = read_frame(population, layout, frame, (1 << layout.gate_outputs) - 1)


@inner_kernel(forceinline=True)
def read_frame(population: Population, layout: GenomeLayout, frame: int, changed: int) -> int:
    """Give new tags to the columns in the bit mask `changed`, and return the frame's handle."""
    sites, tags = population.frames[frame], population.tags[frame]
    if sites[0] != CODON[0] or sites[1] != CODON[1]:
        return frame << FLAG_BITS
    flags = GENE
    for output in range(layout.gate_outputs):
        if changed >> output & 1:
            target = ~_source(layout, sites[FIRST_INPUT + layout.gate_inputs + output])
            tags[output] = 0
            if target >= 0:
                population.counters[LAST_SERIAL] += 1
                tags[output] = population.counters[LAST_SERIAL] << TARGET_BITS | target
        if tags[output]:
            flags |= WRITER
    return frame << FLAG_BITS | flags


@inner_kernel(forceinline=True)
def _source(layout: GenomeLayout, site: int) -> int:
    """Turn an address site into an input of `Networks`: a bit, or ~state."""
    place = int(np.int64(np.uint32(site) % np.uint32(layout.addresses)))
    if place < layout.bits:
        return place
    state = place - layout.bits
    if layout.outputs == layout.classes:  # The vetoes keep their numbers, but have no address.
        state += min(state, layout.classes)
    return ~state


@inner_kernel(forceinline=True)
def read_column(
    layout: GenomeLayout, sites: NDArray[np.uint16], output: int, inputs: NDArray[np.int32]
) -> np.uint64:
    """Fill in a column's `inputs` and return its table, both widened for the kernel."""
    for j in range(len(inputs)):
        inputs[j] = _source(layout, sites[FIRST_INPUT + (j if j < layout.gate_inputs else 0)])
    first_row = FIRST_INPUT + layout.gate_inputs + layout.gate_outputs
    table = np.uint64(0)
    for row in range(1 << len(inputs)):
        site = sites[np.uint64(first_row + (row & ((1 << layout.gate_inputs) - 1)))]
        table |= np.uint64(site >> output & 1) << np.uint64(row)
    return table


@kernel(_nrt=False)
def list_columns(
    population: Population, layout: GenomeLayout, handles: NDArray[np.int32], columns: Columns
) -> int:
    """Write the tagged columns of these frames to `columns`, and return their number."""
    count = 0
    for handle in handles:
        if handle & WRITER:
            frame = handle >> FLAG_BITS
            for output in range(layout.gate_outputs):
                if population.tags[frame, output]:
                    sites, inputs = population.frames[frame], columns.inputs[count]
                    columns.tables[count] = read_column(layout, sites, output, inputs)
                    columns.targets[count] = population.tags[frame, output] & TARGET_MASK
                    count += 1
    return count
