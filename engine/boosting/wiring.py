"""Evolving one gate's inputs on a sample of the rows that an island still gets wrong.

Rows are drawn in proportion to their error, so each one pulls the log-odds up or down by the same
amount, and the fitness of a wiring needs only counts. A row's *cell* holds its label in bit 0 and
the gate's input j in bit j + 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import aligned_zeros
from ...common.compiled import inner_kernel, kernel
from ..circuits.bits import LANE_WORDS, Bits, bit_rows
from ..circuits.evaluate import KERNEL_ARITY
from .counting import CHUNK, GROUP, PLANES, count_inputs

ARITY = KERNEL_ARITY
CELLS = 2 << ARITY
MUTATIONS = ARITY + 2  # Each input is wired in turn; then the first ones are rewired.
LARGEST_SAMPLE = 65000  # Counts have 16 bits.
_SPARE = 64  # Rounding may draw a few rows too many.


class DrawnRows(NamedTuple):
    """Room for the drawn rows, and for sorting and counting them."""

    rows: NDArray[np.uint32]
    cells: NDArray[np.uint8]
    offsets: NDArray[np.uint32]  # the rows by cell, as word offsets into a chunk
    sizes: NDArray[np.int64]
    ends: NDArray[np.int64]
    planes: Bits
    counts: NDArray[np.uint16]  # [label, input]
    fitness: NDArray[np.float32]  # [input]


def empty_sample() -> DrawnRows:
    """Return room for the largest sample."""
    return DrawnRows(
        np.empty(LARGEST_SAMPLE + _SPARE, np.uint32),
        np.empty(LARGEST_SAMPLE, np.uint8),
        np.empty(LARGEST_SAMPLE + CELLS * GROUP, np.uint32),
        np.empty(CELLS, np.int64),
        np.empty(CELLS, np.int64),
        bit_rows(PLANES, LANE_WORDS),
        aligned_zeros((2, CHUNK), np.uint16),
        aligned_zeros((CHUNK,), np.float32),
    )


@kernel(_nrt=False)
def draw(
    residuals: NDArray[np.float32],
    labels: NDArray[np.uint8],
    total: float,
    step: float,
    phase: float,
    sample: DrawnRows,
) -> int:
    """Draw a row at each `step` through the `total` error, from `phase` on. Return how many."""
    rows, cells = sample.rows, sample.cells
    for i in range(int(total / step) + _SPARE):
        rows[i] = 0
    scale, position = np.float32(2.0**32 / step), int(phase * 2.0**32)
    for row in range(len(residuals)):
        rows[np.uint64(position >> 32)] = row
        position += int(residuals[row] * scale)
    size, drawn = min(position >> 32, LARGEST_SAMPLE), np.uint32(0)
    for i in range(size):  # A row that spans several steps has written just the first of them.
        rows[i] = drawn = max(drawn, rows[i])
        cells[i] = labels[drawn]
    return size


@kernel(_nrt=False)
def evolve_wiring(
    bits: Bits,
    chunks: Bits,
    sample: DrawnRows,
    size: int,
    population: int,
    l2_penalty: float,
    uniforms: NDArray[np.float64],
    input_uniforms: NDArray[np.float64],
    inherited: int,
    inputs: NDArray[np.int32],
) -> float:
    """Wire all but the first `inherited` of `inputs`, then rewire some. Return the fitness.

    A mutation has about `population` offspring, which differ in one input. The fittest lives on.
    `uniforms` choose where to search, and `input_uniforms` which inputs there are tried. Both are
    random numbers between 0 and 1.
    """
    searched = min(-(-population // CHUNK), len(chunks))
    share = population * len(chunks) / (searched * len(bits))
    # All mutations search the same chunks, which stay cached.
    first = int(uniforms[0] * len(chunks))
    best = -1.0
    for mutation in range(MUTATIONS):
        slot = mutation % ARITY
        if mutation >= inherited:
            if mutation < ARITY:  # Should no offspring be drawn, the first input is repeated.
                best, inputs[slot] = -1.0, inputs[0] if slot else 0
            _sort_by_cell(sample, size, slot, chunks.shape[1] - 1)
            drawn = input_uniforms[int(uniforms[1 + mutation] * CHUNK) :]
            for turn in range(searched):
                chunk = (first + turn) % len(chunks)
                places = -((chunk - len(bits)) // len(chunks))
                _rate_offspring(sample, chunks[chunk], places, l2_penalty)
                for place in range(places):
                    if sample.fitness[place] > best and drawn[place] < share:
                        best, inputs[slot] = sample.fitness[place], place * len(chunks) + chunk
        _wire(sample, size, slot, bits[inputs[slot]])
    return best


@inner_kernel()
def _wire(sample: DrawnRows, size: int, slot: int, bits: Bits) -> None:
    """Make the bit row `bits` the gate's input `slot` in the sampled rows' cells."""
    rows, cells = sample.rows, sample.cells
    for i in range(size):
        row = np.uint64(rows[i])
        bit = np.uint8(bits[row >> np.uint64(6)] >> (row & np.uint64(63))) & 1
        cells[i] = cells[i] & ~(2 << slot) | bit << (slot + 1)


@inner_kernel()
def _sort_by_cell(sample: DrawnRows, size: int, slot: int, blank_row: int) -> None:
    """Group the rows by cell, leaving out input `slot`. `blank_row` pads the groups."""
    rows, cells, offsets, sizes, ends = sample[:5]
    others = np.uint8(~(2 << slot))
    for cell in range(CELLS):
        sizes[cell] = 0
    for i in range(size):
        sizes[cells[i] & others] += 1
    start = 0
    for cell in range(CELLS):
        ends[cell] = start
        stop = start + -(-sizes[cell] // GROUP) * GROUP
        for i in range(start + sizes[cell], stop):
            offsets[i] = blank_row * LANE_WORDS
        start = stop
    for i in range(size):
        cell = cells[i] & others
        offsets[np.uint64(ends[cell])] = rows[i] * LANE_WORDS
        ends[cell] += 1


@inner_kernel(fastmath=True)
def _rate_offspring(sample: DrawnRows, chunk: Bits, places: int, l2_penalty: float) -> None:
    """Set the fitness of the `places` inputs of `chunk` as the one that `_sort_by_cell` left out.

    Fitness is the fall in log loss under the best table for that wiring, up to a constant factor:
    the sum over its patterns of (ups - downs)^2 / (ups + downs + l2_penalty).
    """
    sizes, counts, fitness = sample.sizes, sample.counts, sample.fitness
    penalty, width = np.float32(l2_penalty), -(-places // 64) * 64
    for place in range(width):
        fitness[place] = 0
    for cell in range(0, CELLS, 2):
        if sizes[cell] + sizes[cell + 1] == 0:
            continue
        for label in range(2):
            start = sample.ends[cell + label] - sizes[cell + label]
            stop = start + -(-sizes[cell + label] // GROUP) * GROUP
            count_inputs(chunk, sample.offsets[start:stop], sample.planes, counts[label, :width])
        all_pull = np.float32(sizes[cell + 1] - sizes[cell])
        all_mass = np.float32(sizes[cell + 1] + sizes[cell])
        for place in range(width):
            downs, ups = np.float32(counts[0, place]), np.float32(counts[1, place])
            pull_on, pull_off = ups - downs, all_pull - (ups - downs)
            mass_on, mass_off = ups + downs + penalty, all_mass - (ups + downs) + penalty
            both = pull_on * pull_on * mass_off + pull_off * pull_off * mass_on
            fitness[place] += both / (mass_on * mass_off)
