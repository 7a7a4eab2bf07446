"""Evolving one network, gate by gate, each on the residuals that the earlier ones leave."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel, kernel
from ..circuits.bits import Bits
from ..circuits.weighted import add_columns
from .counting import CHUNK, add_to_bytes
from .truth_tables import OUTPUTS, PATTERNS, solve_columns
from .wiring import ARITY, CELLS, LARGEST_SAMPLE, MUTATIONS, DrawnRows, draw, evolve_wiring

GATES = 8
_GATE_UNIFORMS = 2 + MUTATIONS
UNIFORMS = 2 * CHUNK + GATES * _GATE_UNIFORMS
_SMALLEST_SAMPLE = 256
_DRAWS_PER_ERROR = 2
_LEAST_GAIN = 0.25  # In nats: a column that gains less is not worth reading.


class Residuals(NamedTuple):
    """How wrong one island still is about one class, on each row of a block."""

    labels: NDArray[np.uint8]
    weights: NDArray[np.float32]  # 0 for held-out rows
    odds: NDArray[np.float32]  # of the wrong answer
    sizes: NDArray[np.float32]  # room for weight x probability of the wrong answer
    cells: NDArray[np.uint8]  # room for each row's cell


class Gates(NamedTuple):
    """A network's gates or, with one more axis, several's. An output of weight 0 is unused."""

    inputs: NDArray[np.int32]  # [gates, 4]
    tables: NDArray[np.uint64]  # [gates, outputs]
    weights: NDArray[np.float32]  # [gates, outputs]


@kernel
def evolve_network(
    bits: Bits,
    chunks: Bits,
    residuals: Residuals,
    sample: DrawnRows,
    population: int,
    rate: float,
    uniforms: NDArray[np.float64],
    founders: NDArray[np.int32],
    promise: NDArray[np.float32],
    gates: Gates,
) -> None:
    """Fill `gates`, and keep the residuals up to date. `uniforms` are all its random numbers.

    Every other gate may descend from one of the `founders`, if its `promise` (the fitness of its
    last descendant) beats the fitness of the last gate that had no parent.
    """
    sums = np.empty((4, CELLS))
    groups = np.empty((3, PATTERNS + 1))
    factors = np.empty(CELLS, np.float32)
    # The more offspring compete, the more rows it takes to tell the fittest.
    largest = min(max(128 * population, LARGEST_SAMPLE // 4), LARGEST_SAMPLE)
    unrelated = 0.0
    for gate in range(len(gates.inputs)):
        inputs, tables, weights = gates.inputs[gate], gates.tables[gate], gates.weights[gate]
        own_uniforms = uniforms[2 * CHUNK + gate * _GATE_UNIFORMS :]
        total = _measure(residuals)
        # Added to each pattern's residuals, to shrink its step.
        l2_penalty = max(2.0, np.sqrt(total) / 5)
        step = total / min(max(total * _DRAWS_PER_ERROR, _SMALLEST_SAMPLE), largest)
        size = draw(residuals.sizes, residuals.labels, total, step, own_uniforms[0], sample)

        parent, inherited = -1, int(np.int64(0))  # A bare 0 would compile its callee twice.
        for founder in range(len(founders) if gate % 2 else 0):
            if promise[founder] > (unrelated if parent < 0 else promise[parent]):
                parent, inherited = founder, 2
                inputs[0], inputs[1] = founders[founder, 0], founders[founder, 1]
        fitness = step * evolve_wiring(
            bits,
            chunks,
            sample,
            size,
            population,
            l2_penalty / step,
            own_uniforms[1:],
            uniforms,
            inherited,
            inputs,
        )
        if parent < 0:
            unrelated = fitness
        else:
            promise[parent] = fitness

        _sum_by_cell(bits, inputs, residuals, sums)
        solve_columns(sums[0], l2_penalty, _LEAST_GAIN, groups, tables, weights)
        for cell in range(CELLS):
            factors[cell] = 1
        for output in range(OUTPUTS):
            weights[output] *= rate
            factor = np.exp(weights[output])
            for pattern in range(PATTERNS):
                if tables[output] >> np.uint64(pattern) & np.uint64(1):
                    factors[2 * pattern], factors[2 * pattern + 1] = factor, 1 / factor
        odds, cells = residuals.odds, residuals.cells
        for row in range(len(cells)):
            odds[row] *= factors[cells[row]]


@kernel
def add_network(gates: Gates, bits: Bits, scores: NDArray[np.float32]) -> None:
    """Add one network's log-odds to `scores`, of shape (1, rows)."""
    most, count = GATES * OUTPUTS, 0
    inputs, targets = np.empty((most, ARITY), np.int32), np.empty(most, np.int32)
    tables, weights = np.empty(most, np.uint64), np.empty(most, np.float32)
    for gate in range(GATES):
        for output in range(OUTPUTS):
            if gates.weights[gate, output] != 0:
                for slot in range(ARITY):
                    inputs[count, slot] = gates.inputs[gate, slot]
                tables[count], targets[count] = gates.tables[gate, output], 0
                weights[count] = gates.weights[gate, output]
                count += 1
    add_columns(inputs[:count], tables[:count], targets[:count], weights[:count], bits, scores)


@inner_kernel(fastmath=True)
def _measure(residuals: Residuals) -> float:
    """Set the residuals' sizes from their odds, and return their sum."""
    weights, odds, sizes = residuals.weights, residuals.odds, residuals.sizes
    total = 1e-20
    for row in range(len(odds)):
        size = weights[row] * odds[row] / (np.float32(1) + odds[row])
        sizes[row] = size
        total += size
    return total


@inner_kernel()
def _sum_by_cell(
    bits: Bits, inputs: NDArray[np.int32], residuals: Residuals, sums: NDArray[np.float64]
) -> None:
    """Set every row's cell, and leave each cell's summed error in the first row of `sums`."""
    labels, cells, sizes = residuals.labels, residuals.cells, residuals.sizes
    for row in range(len(cells)):
        cells[row] = labels[row]
    for slot in range(ARITY):
        for word in range(bits.shape[1]):
            add_to_bytes(cells, 64 * word, bits[inputs[slot], word], 2 << slot)
    for cell in range(CELLS):
        sums[0, cell] = sums[1, cell] = sums[2, cell] = sums[3, cell] = 0
    for quad in range(len(cells) // 4):  # Four sums, so that one need not wait for the last.
        for lane in range(4):
            place = np.uint64(4 * quad + lane)
            sums[lane, cells[place]] += sizes[place]
    for cell in range(CELLS):
        sums[0, cell] += sums[1, cell] + sums[2, cell] + sums[3, cell]
