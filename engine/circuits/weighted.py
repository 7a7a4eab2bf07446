"""Adding up weighted columns, as the default learner's committees do."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from ...common.compiled import kernel
from ...common.intrinsics import broadcast, operation, pointer
from .bits import LANE_WORDS, Bits, read_only
from .networks import Networks
from .simd import load, lookup, splat, store

_BATCH = 16  # Columns added while a row's total stays in its register.
_TILE_WORDS = 32  # A batch's answers and the totals of this many words fit the first-level cache.
_WIDTH = 16


def add_scores(
    networks: Networks, weights: NDArray[np.float32], bits: Bits, totals: NDArray[np.float32]
) -> None:
    """Add each column's weight to its class's row of `totals`, shape (classes, 64 * words)."""
    add_columns(
        np.array(networks.inputs, np.int32, order="C"),
        np.array(networks.tables, np.uint64),
        np.array(networks.targets, np.int32),
        np.array(weights, np.float32),
        read_only(bits),
        totals,
    )


@operation(types.void)
def _add_batch(builder: Any, totals: Any, row: Any, fired: Any, word: Any, weights: Any) -> None:
    """Add each of a batch's weights to those of 64 totals for which its column fired."""
    real, index, mask = ir.FloatType(), ir.IntType(64), ir.IntType(_WIDTH)
    vector = ir.VectorType(real, _WIDTH)
    parts = range(64 // _WIDTH)
    places = [
        pointer(builder, totals, builder.add(row, index(part * _WIDTH)), real, vector)
        for part in parts
    ]
    sums = [builder.load(place, align=4) for place in places]
    for column in range(_BATCH):
        weight = builder.load(pointer(builder, weights, index(column), real, real))
        masks = pointer(builder, fired, builder.add(word, index(column * _TILE_WORDS)), index, mask)
        for part in parts:
            chosen = builder.load(builder.gep(masks, [index(part)]))
            sums[part] = builder.select(
                builder.bitcast(chosen, ir.VectorType(ir.IntType(1), _WIDTH)),
                builder.fadd(sums[part], broadcast(builder, weight, _WIDTH)),
                sums[part],
            )
    for place, value in zip(places, sums, strict=True):
        builder.store(value, place, align=4)


@kernel
def add_columns(
    inputs: NDArray[np.int32],
    tables: NDArray[np.uint64],
    targets: NDArray[np.int32],
    weights: NDArray[np.float32],
    bits: Bits,
    totals: NDArray[np.float32],
) -> None:
    """Do the work of `add_scores`, for a caller that is a kernel itself."""
    fired, batch = np.empty((_BATCH, _TILE_WORDS), np.uint64), np.empty(_BATCH, np.float32)
    for column in range(_BATCH):
        for w in range(0, _TILE_WORDS, LANE_WORDS):
            store(fired, column * _TILE_WORDS + w, splat(0))
    words = bits.shape[1]
    stop = 0
    while stop < len(weights):
        start, target = stop, targets[stop]
        for slot in range(_BATCH):
            batch[slot] = 0
            if stop < len(weights) and targets[stop] == target:
                batch[slot] = weights[stop]
                stop += 1
        for tile in range(0, words, _TILE_WORDS):
            width = min(_TILE_WORDS, words - tile)
            for column in range(start, stop):
                a = inputs[column, 0] * words + tile
                b = inputs[column, 1] * words + tile
                c = inputs[column, 2] * words + tile
                d = inputs[column, 3] * words + tile
                table = tables[column]
                for w in range(0, width, LANE_WORDS):
                    answer = lookup(
                        table,
                        load(bits, a + w),
                        load(bits, b + w),
                        load(bits, c + w),
                        load(bits, d + w),
                    )
                    store(fired, (column - start) * _TILE_WORDS + w, answer)
            for w in range(width):
                _add_batch(totals, 64 * (target // 2 * words + tile + w), fired, w, batch)
