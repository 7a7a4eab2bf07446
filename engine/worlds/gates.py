"""Decoding genes into the arrays that `play` runs. The module `genes` describes the sites."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel
from ..islands.genomes import FIRST_INPUT, GenomeLayout
from ..islands.population import FLAG_BITS, GENE
from .genes import CERTAIN, CHANCE_BITS, NEVER, SITES_PER_LEVEL
from .vectors import bit_plane


class CompiledGates(NamedTuple):
    """A network in the form that `play` runs.

    All of a network's states are the bits of one word. A gate reads a state by rotating that word
    and masking one bit. A column is one output of a gate. A deterministic column's truth table is
    one word, or plane. A probabilistic column has a plane for each bit of its probabilities.
    """

    rotations: NDArray[Any]  # [gates, inputs]: the rotation that brings input j to bit j
    reads: NDArray[Any]  # [gates, inputs]: bit j, or 0 if the input is always 0
    tables: NDArray[Any]  # [columns, planes], each rotated left to the bit that it gives
    targets: NDArray[Any]  # [columns]: one bit
    numbers: NDArray[np.int64]  # [columns]: eight times the gate's place, plus the output's
    ends: NDArray[np.int64]  # [gates]: where each gate's columns end
    frames: NDArray[np.int64]  # [gates]
    sources: NDArray[np.uint64]  # [gates]: the states that a gate reads
    sinks: NDArray[np.uint64]  # [gates]: the states that it writes
    states: NDArray[np.uint8]  # [gates, inputs + outputs]


def blank_gates(layout: GenomeLayout, most: int, *, probabilistic: bool) -> CompiledGates:
    """Allocate arrays for up to `most` gates, with 32-bit words if those are wide enough."""
    word = np.uint32 if layout.addresses <= 32 and layout.gate_inputs <= 5 else np.uint64
    inputs, columns = (most, layout.gate_inputs), most * layout.gate_outputs
    return CompiledGates(
        np.zeros(inputs, word),
        np.zeros(inputs, word),
        np.zeros((columns, CHANCE_BITS + 1 if probabilistic else 1), word),
        np.zeros(columns, word),
        np.zeros(columns, np.int64),
        np.zeros(most, np.int64),
        np.zeros(most, np.int64),
        np.zeros(most, np.uint64),
        np.zeros(most, np.uint64),
        np.zeros((most, layout.gate_inputs + layout.gate_outputs), np.uint8),
    )


@inner_kernel(forceinline=True)
def _bit(place: int | np.uint32) -> np.uint64:
    return np.uint64(1) << np.uint64(place)


@inner_kernel(forceinline=True)
def _bits(count: int) -> np.uint64:
    return ~np.uint64(0) >> np.uint64(64 - count) if count else np.uint64(0)


@inner_kernel(forceinline=True)
def trace(
    frames: NDArray[np.uint16],
    handles: NDArray[np.int32],
    layout: GenomeLayout,
    gates: CompiledGates,
) -> tuple[int, np.uint64]:
    """Read the addresses. Return the number of genes, and the states that reach an action."""
    count = 0
    for handle in handles:
        if handle & GENE:
            gates.frames[count] = handle >> FLAG_BITS
            count += 1
    for gate in range(count):
        sites, sources, sinks = frames[gates.frames[gate]], np.uint64(0), np.uint64(0)
        for j in range(layout.gate_inputs + layout.gate_outputs):
            state = np.uint32(sites[FIRST_INPUT + j]) % np.uint32(layout.addresses)
            gates.states[gate, j] = state
            if j < layout.gate_inputs:
                sources |= _bit(state)
            else:
                sinks |= _bit(state)
        gates.sources[gate], gates.sinks[gate] = sources, sinks
    hidden = ~_bits(layout.bits + layout.outputs)
    needed, before = ~hidden & ~_bits(layout.bits), np.uint64(0)
    while needed != before:
        before = needed
        for gate in range(count):
            needed |= gates.sources[gate] & hidden if gates.sinks[gate] & needed else np.uint64(0)
    return count, needed


@inner_kernel(forceinline=True)
def assemble(
    frames: NDArray[np.uint16],
    layout: GenomeLayout,
    gates: CompiledGates,
    genes: int,
    needed: np.uint64,
    silent: np.uint64,
) -> int:
    """After `trace`, read the tables of the gates that matter, and return how many they are.

    The states `silent` read as 0.
    """
    width, planes = 8 * gates.rotations.itemsize, gates.tables.shape[1]
    silent |= _bits(layout.bits + layout.outputs) & ~_bits(layout.bits)
    count = column = 0
    for gene in range(genes):
        sites, first = frames[gates.frames[gene]], column
        for output in range(layout.gate_outputs):
            target = int(np.int64(gates.states[gene, layout.gate_inputs + output]))
            if needed & _bit(target):
                for plane in range(planes):
                    if planes == 1:
                        table, rotation = _truth_table(sites, layout, output), target
                    else:
                        table, rotation = _chance_plane(sites, layout, output, plane), plane
                    back = np.uint64(-rotation & (width - 1))
                    gates.tables[column, plane] = table << np.uint64(rotation) | table >> back
                gates.targets[column], gates.numbers[column] = _bit(target), 8 * gene + output
                column += 1
        if column > first:
            for j in range(layout.gate_inputs):
                state = int(np.int64(gates.states[gene, j]))
                gates.rotations[count, j] = (state - j) & (width - 1)
                gates.reads[count, j] = np.uint64(0) if silent & _bit(state) else _bit(j)
            gates.ends[count] = column
            count += 1
    return count


@inner_kernel(forceinline=True)
def _truth_table(sites: NDArray[np.uint16], layout: GenomeLayout, output: int) -> np.uint64:
    """Pack one output's table into a word. Reading 16 sites at a time relies on padded frames."""
    first, rows = FIRST_INPUT + layout.gate_inputs + layout.gate_outputs, 1 << layout.gate_inputs
    table = np.uint64(0)
    for row in range(0, rows, 16):
        table |= bit_plane(sites, first + row, output) << np.uint64(row)
    return table & _bits(rows)


@inner_kernel(forceinline=True)
def _chance_plane(
    sites: NDArray[np.uint16], layout: GenomeLayout, output: int, plane: int
) -> np.uint64:
    first, table = FIRST_INPUT + layout.gate_inputs + layout.gate_outputs + output, np.uint64(0)
    for row in range(1 << layout.gate_inputs):
        site = sites[np.uint64(first + row * layout.gate_outputs)]
        level = min(max(site // SITES_PER_LEVEL - NEVER, 0), CERTAIN)
        table |= np.uint64(level >> plane & 1) << np.uint64(row)
    return table
