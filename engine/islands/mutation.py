"""Making a child, with a possible duplication, a possible deletion, and point mutations.

A state is "stale" if a column that writes to it has changed, so that it must be computed again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel
from ..circuits.bits import LANE_WORDS
from ..circuits.simd import load, store
from .genomes import FIRST_INPUT, SITE_VALUES, GenomeLayout
from .population import (
    FLAG_BITS,
    FREE_FRAMES,
    GENE,
    TARGET_MASK,
    WRITER,
    Population,
    read_frame,
)
from .random_numbers import below, draw, happens
from .settings import GenomeSettings


class Rates(NamedTuple):
    """The mutation settings, with lengths in frames."""

    duplication: float
    deletion: float
    gap_scale: float  # times the log of a uniform number: the sites before the next mutation
    stretch: int  # 0 for single genes
    fewest_frames: int
    most_frames: int

    @classmethod
    def of(cls, evolution: GenomeSettings) -> "Rates":
        sites = evolution.gene_sites
        return cls(
            evolution.duplication_rate,
            evolution.deletion_rate,
            1 / math.log1p(-evolution.site_rate) if evolution.site_rate else -math.inf,
            -(-evolution.stretch // sites),
            -(-evolution.min_sites // sites),
            evolution.max_sites // sites,
        )


@inner_kernel(forceinline=True)
def make_child(
    population: Population,
    layout: GenomeLayout,
    rates: Rates,
    random: NDArray[np.uint64],
    parent: int,
    child: int,
    stale: NDArray[np.bool_],
) -> None:
    """Write a mutant of row `parent` to row `child`. Mark the states whose columns differ."""
    original, genome = population.handles[parent], population.handles[child]
    length = population.lengths[parent]
    for word in range(0, (length + 1) // 2, LANE_WORDS):
        store(genome, word, load(original, word))

    # A duplicate gene changes no output, so nothing is stale.
    if happens(random, rates.duplication):
        start, size = _pick_stretch(genome, length, rates, random)
        if size and length + size <= rates.most_frames:
            place = below(random, length + 1)
            _move(original[start:], genome[place:], size)
            _move(original[place:], genome[place + size :], length - place)
            length += size

    if happens(random, rates.deletion):
        start, size = _pick_stretch(genome, length, rates, random)
        if length - size >= rates.fewest_frames:
            for place in range(start, start + size):
                _mark_stale(population, genome[place], (1 << layout.gate_outputs) - 1, stale)
            length -= size
            _move(genome[start + size :], genome[start:], length - start)
    population.lengths[child] = length

    site, copied = -1, -1
    while True:  # Jump from one redrawn site to the next: the gaps are geometric.
        bits = draw(random)
        gap = math.log((np.int64(bits >> np.uint64(15)) + 1) * 2.0**-49) * rates.gap_scale
        if not gap < length * layout.frame_sites - site - 1:
            break
        site += int(gap) + 1
        place = int(np.int64(np.uint32(site) // np.uint32(layout.frame_sites)))
        handle = int(np.int64(genome[place]))
        if place != copied:
            handle, copied = _copy_frame(population, handle), place
        value = int(np.int64(bits) & (SITE_VALUES - 1))
        offset = site - place * layout.frame_sites
        genome[place] = _set_site(population, layout, handle, offset, value, stale)


@inner_kernel(forceinline=True)
def _move(source: NDArray[np.int32], target: NDArray[np.int32], count: int) -> None:
    for place in range(count):
        target[place] = source[place]


@inner_kernel(forceinline=True)
def _pick_stretch(
    genome: NDArray[np.int32], length: int, rates: Rates, random: NDArray[np.uint64]
) -> tuple[int, int]:
    """Return the start and size of a random gene, or of a random stretch of frames."""
    if rates.stretch:
        size = 1 + below(random, min(rates.stretch, length))
        return below(random, length - size + 1), size
    genes = 0
    for place in range(length):
        genes += genome[place] & GENE
    ahead = below(random, genes)
    for place in range(length):
        ahead -= genome[place] & GENE
        if ahead < 0:
            return place, 1
    return 0, 0


@inner_kernel(forceinline=True)
def _copy_frame(population: Population, handle: int) -> int:
    population.counters[FREE_FRAMES] -= 1
    old, new = np.uint64(handle >> FLAG_BITS), population.free[population.counters[FREE_FRAMES]]
    for word in range(0, population.frames.shape[1] // 4, LANE_WORDS):
        store(population.frames[new], word, load(population.frames[old], word))
    if handle & GENE:
        for output in range(population.tags.shape[1]):
            population.tags[new, output] = population.tags[old, output]
    return int(new << FLAG_BITS | handle & (GENE | WRITER))


@inner_kernel(forceinline=True)
def _set_site(
    population: Population,
    layout: GenomeLayout,
    handle: int,
    offset: int,
    value: int,
    stale: NDArray[np.bool_],
) -> int:
    """Change one site of a frame that the child owns, and return the frame's new handle."""
    sites = population.frames[handle >> FLAG_BITS]
    first_output = FIRST_INPUT + layout.gate_inputs
    changed = (1 << layout.gate_outputs) - 1
    if offset < 2:
        pass  # The codon: a gene is lost or, very rarely, made.
    elif not handle & GENE or offset < FIRST_INPUT:
        changed = 0
    elif offset >= first_output + layout.gate_outputs:
        changed &= sites[offset] ^ value
    elif offset >= first_output:
        changed = 1 << (offset - first_output)
    sites[offset] = value
    if changed:
        _mark_stale(population, handle, changed, stale)
        handle = read_frame(population, layout, handle >> FLAG_BITS, changed)
        _mark_stale(population, handle, changed, stale)
    return handle


@inner_kernel(forceinline=True)
def _mark_stale(
    population: Population, handle: int, outputs: int, stale: NDArray[np.bool_]
) -> None:
    if handle & WRITER:
        for output, tag in enumerate(population.tags[handle >> FLAG_BITS]):
            if tag and outputs >> output & 1:
                stale[tag & TARGET_MASK] = True
