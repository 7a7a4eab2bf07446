"""The bit-sliced kernel: networks run on 512 examples at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel, kernel
from .bits import LANE_WORDS, Bits, bit_rows, read_only
from .networks import MAX_ARITY, Networks
from .simd import address, load, lookup, popcounts, splat, store, total

KERNEL_ARITY = 4  # Narrower gates are widened to it; wider ones are split into tables of this size.


class Columns(NamedTuple):
    """`Networks`' columns as the kernels take them: at least `KERNEL_ARITY` inputs wide."""

    inputs: NDArray[np.int32]
    tables: NDArray[np.uint64]
    targets: NDArray[np.int32]

    @classmethod
    def of(cls, networks: Networks) -> "Columns":
        wide = networks.widen(KERNEL_ARITY)
        return cls(
            np.array(wide.inputs, np.int32, order="C"),
            np.array(wide.tables, np.uint64),
            np.array(wide.targets, np.int32),
        )


class Workspace(NamedTuple):
    """Scratch space for running one network at a time."""

    old: Bits  # [states, words]; all zero between networks
    new: Bits
    needed: NDArray[np.bool_]  # [steps, states]: can this step's value reach an answer?
    sources: NDArray[np.int64]  # the addresses of one column's input rows

    @classmethod
    def sized(cls, states: int, steps: int, words: int) -> "Workspace":
        needed, sources = np.zeros((steps, states), np.bool_), np.zeros(MAX_ARITY, np.int64)
        return cls(bit_rows(states, words), bit_rows(states, words), needed, sources)


def answers(networks: Networks, bits: Bits, classes: int) -> Bits:
    """Return where each network answers each class, as bits of shape (networks, classes, words)."""
    words = bits.shape[1]
    if words % LANE_WORDS or networks.inputs.max(initial=-1) >= len(bits):
        raise ValueError("these bit rows do not fit the networks")
    steps = np.array(networks.steps, np.int64)
    result = bit_rows(len(networks) * classes, words).reshape(len(networks), classes, words)
    work = Workspace.sized(networks.states(classes), steps.max(initial=1), words)
    starts = np.array(networks.starts, np.int64)
    rows = read_only(np.ascontiguousarray(bits, np.uint64))
    _answer_all(Columns.of(networks), starts, steps, rows, work, result)
    return result


def needed_columns(networks: Networks, classes: int) -> NDArray[np.bool_]:
    """Say which columns have a path to an output that is short enough for their network's steps."""
    keep = networks.targets < 2 * classes
    deep = np.flatnonzero(networks.steps > 1)
    columns = Columns.of(networks)
    for network in deep.tolist():
        (first, last), steps = networks.starts[network : network + 2], int(networks.steps[network])
        needed = np.zeros((steps, networks.states(classes)), np.bool_)
        mark_needed(columns, first, last, steps, classes, needed)
        keep[first:last] = needed[:, networks.targets[first:last]].any(axis=0)
    return keep


@kernel(_nrt=False)
def _answer_all(
    columns: Columns,
    starts: NDArray[np.int64],
    steps: NDArray[np.int64],
    bits: Bits,
    work: Workspace,
    result: Bits,
) -> None:
    for n in range(len(steps)):
        run_network(columns, starts[n], starts[n + 1], steps[n], result.shape[1], bits, work)
        for label in range(result.shape[1]):
            fire, veto, answer = work.new[2 * label], work.new[2 * label + 1], result[n, label]
            for word in range(0, bits.shape[1], LANE_WORDS):
                store(answer, word, load(fire, word) & ~load(veto, word))


@kernel(_nrt=False)
def run_network(
    columns: Columns, first: int, last: int, steps: int, classes: int, bits: Bits, work: Workspace
) -> None:
    """Run the network of columns `first` to `last`, and leave its final states in `work.new`."""
    mark_needed(columns, first, last, steps, classes, work.needed)
    words = bits.shape[1]
    for step in range(steps):
        for state in range(len(work.new)):
            old, new = work.old[state], work.new[state]
            for word in range(0, words if step else 0, LANE_WORDS):
                store(old, word, load(new, word))
            clear_row(address(new), words)
        for column in range(first, last):
            if work.needed[step, columns.targets[column]]:
                point_at_inputs(columns.inputs[column], bits, work)
                target = address(work.new[columns.targets[column]])
                arity = columns.inputs.shape[1]
                or_column(target, work.sources, arity, columns.tables[column], words)
    for state in range(len(work.old) if steps > 1 else 0):
        clear_row(address(work.old[state]), words)


@inner_kernel()
def clear_row(row: int, words: int) -> None:
    """Zero the row at this address."""
    for word in range(0, words, LANE_WORDS):
        store(row, word, splat(0))


@kernel(_nrt=False)
def mark_needed(
    columns: Columns, first: int, last: int, steps: int, classes: int, needed: NDArray[np.bool_]
) -> None:
    """Work back from the last step's outputs to the states that each step must compute."""
    for step in range(steps):
        for state in range(needed.shape[1]):
            needed[step, state] = step == steps - 1 and state < 2 * classes
    for step in range(steps - 1, 0, -1):
        for column in range(first, last):
            if needed[step, columns.targets[column]]:
                for source in columns.inputs[column]:
                    if source < 0:
                        needed[step - 1, ~source] = True


@inner_kernel()
def point_at_inputs(inputs: NDArray[np.int32], bits: Bits, work: Workspace) -> None:
    """Put the addresses of a column's input rows in `work.sources`."""
    for j, source in enumerate(inputs):
        work.sources[j] = address(bits[source]) if source >= 0 else address(work.old[~source])


@inner_kernel()
def or_column(
    target: int, sources: NDArray[np.int64], arity: int, table: np.uint64, words: int
) -> None:
    """OR one column's output into the row at address `target`. This is the inner loop."""
    a, b, c, d = sources[0], sources[1], sources[2], sources[3]
    if arity == KERNEL_ARITY:
        for word in range(0, words, LANE_WORDS):
            value = lookup(table, load(a, word), load(b, word), load(c, word), load(d, word))
            store(target, word, load(target, word) | value)
        return
    # Each setting of the fifth and sixth inputs selects 16 rows of the table.
    e, f = sources[4], sources[arity - 1]
    for high in range(1 << (arity - KERNEL_ARITY)):
        part = table >> np.uint64(16 * high)
        flip_e, flip_f = splat((high & 1) - 1), splat((high >> (arity - 5)) - 1)
        for word in range(0, words, LANE_WORDS):
            value = lookup(part, load(a, word), load(b, word), load(c, word), load(d, word))
            value &= (load(e, word) ^ flip_e) & (load(f, word) ^ flip_f)
            store(target, word, load(target, word) | value)


@kernel(_nrt=False)
def count_answers(fire: Bits, veto: Bits, members: Bits, real: Bits) -> tuple[int, int]:
    """Count a class's answers: those among its `members`, and those among all `real` examples."""
    hits = fired = splat(0)
    for word in range(0, len(real), LANE_WORDS):
        answer = load(fire, word) & ~load(veto, word)
        hits += popcounts(answer & load(members, word))
        fired += popcounts(answer & load(real, word))
    return total(hits), total(fired)
