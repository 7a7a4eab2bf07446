"""Counting a genome's predictions on a sample, recomputing only what differs from its parent.

- A child whose live columns are the same as its parent's inherits the parent's fitness.
- Otherwise, only the classes whose columns changed are counted again.
- The output rows of columns that many members share are cached.

Networks of several steps cannot use the last two shortcuts, and are slower.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel
from ..circuits.bits import LANE_WORDS, Bits, bit_rows
from ..circuits.evaluate import (
    Columns,
    Workspace,
    clear_row,
    count_answers,
    or_column,
    point_at_inputs,
    run_network,
)
from ..circuits.simd import address, flagged, load, store, trailing_zeros
from .genomes import GenomeLayout
from .population import (
    FLAG_BITS,
    TARGET_BITS,
    TARGET_MASK,
    WRITER,
    Population,
    blank_columns,
    list_columns,
    read_column,
)
from .samples import StageExamples

_CACHED_ROWS = 256
_HINTS = 1 << 12
_NOW, _HAND = range(2)  # `RowCache.clock`


class RowCache(NamedTuple):
    """The output rows of the columns that many members have."""

    rows: Bits
    tags: NDArray[np.int64]  # whose row each is
    used: NDArray[np.int64]  # when it was last read
    hints: NDArray[np.int32]  # by a column's serial: where its row was put
    missed: NDArray[np.int64]  # by a column's serial: the tag of the last cache miss
    clock: NDArray[np.int64]


class Evaluator(NamedTuple):
    """A sample, and the scratch space for scoring genomes on it."""

    sample: StageExamples
    cache: RowCache
    work: Workspace
    columns: Columns
    places: NDArray[np.int64]  # one genome's columns: their tags, their frames, a selection
    found: NDArray[np.int64]  # the addresses of one state's cached rows
    stale: NDArray[np.bool_]  # [states]: has one of its columns changed?

    @classmethod
    def on(cls, sample: StageExamples, layout: GenomeLayout, most_frames: int) -> "Evaluator":
        words = len(sample.real)
        states = layout.addresses - layout.bits - layout.outputs + 2 * layout.classes
        cache = RowCache(
            bit_rows(_CACHED_ROWS, words),
            np.zeros(_CACHED_ROWS, np.int64),
            np.zeros(_CACHED_ROWS, np.int64),
            np.zeros(_HINTS, np.int32),
            np.zeros(_HINTS, np.int64),
            np.zeros(2, np.int64),
        )
        return cls(
            sample,
            cache,
            Workspace.sized(states, layout.steps, words),
            blank_columns(layout, most_frames),
            np.zeros((3, most_frames * layout.gate_outputs + 1), np.int64),
            np.zeros(_CACHED_ROWS + 4, np.int64),
            np.zeros(states, np.bool_),
        )


@inner_kernel()
def recount(
    population: Population,
    layout: GenomeLayout,
    evaluator: Evaluator,
    row: int,
    counts: NDArray[np.int64],
) -> None:
    """Bring `counts[class]` up to date for the stale states of a genome, and clear them."""
    sample, work, stale = evaluator.sample, evaluator.work, evaluator.stale
    genome = population.handles[row][: population.lengths[row]]
    if layout.steps > 1:  # States feed one another, so any of them may change any answer.
        columns = list_columns(population, layout, genome, evaluator.columns)
        first = int(np.int64(0))  # Not a literal, which would compile the kernel again.
        run_network(
            evaluator.columns, first, columns, layout.steps, layout.classes, sample.bits, work
        )
    else:
        columns = _find_columns(population, genome, evaluator.places)
    for label in range(layout.classes):
        fire, veto = 2 * label, 2 * label + 1
        if layout.steps == 1:
            if not (stale[fire] or stale[veto]):
                continue
            for state in range(fire, veto + 1):
                _compute_state(population, layout, evaluator, columns, state)
        counts[label, 0], counts[label, 1] = count_answers(
            work.new[fire], work.new[veto], sample.members[label], sample.real
        )
    for state in range(len(stale)):
        stale[state] = False


@inner_kernel(forceinline=True)
def _find_columns(
    population: Population, genome: NDArray[np.int32], places: NDArray[np.int64]
) -> int:
    """Put the tags of a genome's columns in `places[0]`, their frames in `places[1]`.

    This loop and the next avoid branching on the data, because mispredictions would dominate.
    """
    count = np.uint64(0)
    for first in range(0, len(genome), 64):
        writers = flagged(genome, first, WRITER)
        writers &= ~np.uint64(0) >> np.uint64(max(0, first + 64 - len(genome)))
        while writers:
            frame = np.uint64(genome[np.uint64(first + trailing_zeros(writers))] >> FLAG_BITS)
            writers &= writers - np.uint64(1)
            for output in range(population.tags.shape[1]):
                tag = population.tags[frame, output]
                places[0, count], places[1, count] = tag, frame
                count += np.uint64(tag != 0)
    return int(np.int64(count))


@inner_kernel(forceinline=True)
def _compute_state(
    population: Population, layout: GenomeLayout, evaluator: Evaluator, columns: int, state: int
) -> None:
    """OR together the columns that write to `state`, taking their rows from the cache if it can."""
    cache, words, result = (
        evaluator.cache,
        len(evaluator.sample.real),
        address(evaluator.work.new[state]),
    )
    tags, frames, chosen = evaluator.places[0], evaluator.places[1], evaluator.places[2]
    count = np.uint64(0)
    for column in range(columns):
        chosen[count] = column
        count += np.uint64(tags[column] & TARGET_MASK == state)

    cache.clock[_NOW] += 1
    now, found = cache.clock[_NOW], 0
    clear_row(result, words)
    for column in chosen[:count]:
        tag = tags[np.uint64(column)]
        slot = np.uint64(cache.hints[np.uint64(tag >> TARGET_BITS & (_HINTS - 1))])
        if cache.tags[slot] != tag:
            if not _run_column(population, layout, evaluator, tag, frames[column], found):
                continue
            slot = np.uint64(cache.hints[tag >> TARGET_BITS & (_HINTS - 1)])
        evaluator.found[np.uint64(found)] = address(cache.rows[slot])
        found += cache.used[slot] != now  # Duplicated genes are read once.
        cache.used[slot] = now
    for first in range(0, found, 4):
        a, b = evaluator.found[first], evaluator.found[min(first + 1, found - 1)]
        c, d = (
            evaluator.found[min(first + 2, found - 1)],
            evaluator.found[min(first + 3, found - 1)],
        )
        for word in range(0, words, LANE_WORDS):
            rows = load(a, word) | load(b, word) | load(c, word) | load(d, word)
            store(result, word, load(result, word) | rows)


@inner_kernel(forceinline=True)
def _run_column(
    population: Population,
    layout: GenomeLayout,
    evaluator: Evaluator,
    tag: int,
    frame: int,
    busy: int,
) -> bool:
    """Compute a column into the cache and return True, or else straight into its state.

    Most new columns die with their first owner, so a column is cached only on its second miss.
    """
    cache, work, words = evaluator.cache, evaluator.work, len(evaluator.sample.real)
    hint, target = tag >> TARGET_BITS & (_HINTS - 1), address(work.new[tag & TARGET_MASK])
    keep = cache.missed[hint] == tag and busy < _CACHED_ROWS // 2
    cache.missed[hint] = tag
    if keep:
        slot = cache.hints[hint] = _evict(cache)
        cache.tags[slot], target = tag, address(cache.rows[slot])
        clear_row(target, words)
    output = 0
    while population.tags[frame, output] != tag:
        output += 1
    inputs = evaluator.columns.inputs[0]
    table = read_column(layout, population.frames[frame], output, inputs)
    point_at_inputs(inputs, evaluator.sample.bits, work)
    or_column(target, work.sources, len(inputs), table, words)
    return bool(keep)


@inner_kernel(forceinline=True)
def _evict(cache: RowCache) -> int:
    """Return the least recently used of the next few slots, but none that is in use now."""
    best, tried = 0, 0
    while tried < 8 or cache.used[best] == cache.clock[_NOW]:
        slot = cache.clock[_HAND] = (cache.clock[_HAND] + 1) & (_CACHED_ROWS - 1)
        if not tried or cache.used[slot] < cache.used[best]:
            best = slot
        tried += 1
    return best
