"""Finding pairs of inputs that matter only together, as in an exclusive or.

No mutation of one input leads to such a pair, so an island tries all pairs once, at its start.
"""

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from ..circuits.bits import LANE_WORDS, Bits, pack, read_only, unpack
from ..circuits.simd import load, popcounts, splat, total

FOUNDERS = 4
MOST_ROWS = 4096
MOST_FEATURES = 1 << 14  # Time grows with its square, so wider tables are sampled.


def find_founders(
    bits: Bits,
    features: NDArray[np.int32],
    labels: NDArray[np.bool_],
    usable: NDArray[np.bool_],
    rng: np.random.Generator,
) -> NDArray[np.int32]:
    """Return the few pairs of bits whose parity says most about the `usable` rows' `labels`."""
    sides = [rng.permutation(np.flatnonzero(usable & (labels == side))) for side in (False, True)]
    each = min(MOST_ROWS // 2, *map(len, sides))
    if not each:
        return np.empty((0, 2), np.int32)
    rows = np.sort(np.concatenate([side[:each] for side in sides]))
    # Each feature takes part through the bit that splits the rows most evenly.
    opening = np.bitwise_count(bits[:, : MOST_ROWS // 64] & pack(usable[None, :MOST_ROWS]))
    lopsided = np.abs(opening.sum(axis=1) - usable[:MOST_ROWS].sum() / 2)
    order = np.lexsort((lopsided, features))
    middles = order[np.flatnonzero(np.diff(features[order], prepend=-1))]
    middles = rng.permutation(middles)[:MOST_FEATURES]
    batches = np.array_split(middles, -(-len(middles) // 256))
    sampled = np.concatenate(
        [pack(unpack(bits[batch], len(labels)).take(rows, axis=1)) for batch in batches]
    )
    answers = pack(labels[None, rows])

    def lean(flags: Bits) -> NDArray[np.float64]:
        return np.asarray(1 - 2 * np.bitwise_count(flags).sum(axis=1) / len(rows))

    partners, strengths = np.zeros(len(middles), np.int64), np.zeros(len(middles))
    _best_partners(
        read_only(sampled), answers, len(rows), lean(sampled), lean(sampled ^ answers),
        partners, strengths,
    )  # fmt: skip
    best = np.argsort(-strengths, kind="stable")[:FOUNDERS]
    return np.column_stack([middles[best], middles[partners[best]]]).astype(np.int32)


@kernel(_nrt=False)
def _best_partners(
    bits: Bits,
    answers: Bits,
    rows: int,
    means: NDArray[np.float64],
    effects: NDArray[np.float64],
    partners: NDArray[np.int64],
    strengths: NDArray[np.float64],
) -> None:
    words, unit = bits.shape[1], 2 / rows
    for start in range(0, len(bits), 64):  # These stay in the cache while the others pass by.
        for b in range(start + 1, len(bits)):
            for a in range(start, min(start + 64, b)):
                odd = splat(0)
                for w in range(0, words, LANE_WORDS):
                    pair = load(bits, a * words + w) ^ load(bits, b * words + w)
                    odd += popcounts(pair ^ load(answers, w))
                alone = means[a] * effects[b] + means[b] * effects[a]
                strength = abs(1 - unit * total(odd) - alone)
                if strength > strengths[a]:
                    strengths[a], partners[a] = strength, b
