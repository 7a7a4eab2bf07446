"""Rating every rule set that differs from a fitted one by one more condition in a new rule.

Rows are drawn in proportion to their residuals, so that bit-sliced counters can screen 512 bits
in one pass. The best few are then rated on all rows, allowing for the refitting of the other rules.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import aligned_zeros
from ...common.compiled import inner_kernel, kernel
from ..boosting.counting import CHUNK, GROUP, PLANES, count_inputs
from ..circuits.bits import LANE_WORDS, Bits, bit_rows
from ..circuits.simd import trailing_zeros
from .logistic import CURVATURE, L2_PENALTY, RESIDUAL, SPARE, cover, sum_where

DRAWS = 1024
SHORTLIST = 6


class Counters(NamedTuple):
    """Room for screening. Counts are of rows drawn for pulling up, pulling down, and curvature."""

    offsets: NDArray[np.uint32]  # [3, draws]: the drawn rows, as word offsets into a chunk
    planes: Bits
    counts: NDArray[np.uint16]  # [3, chunks, 512]
    best: NDArray[np.float64]  # [3, features]: each one's best gain and literal, and spare room

    @classmethod
    def empty(cls, chunks: int, length: int) -> "Counters":
        return cls(
            np.empty((3, DRAWS + 2 * GROUP), np.uint32),
            bit_rows(PLANES, LANE_WORDS),
            aligned_zeros((3, chunks, CHUNK), np.uint16),
            np.empty((3, length)),
        )


@inner_kernel(fastmath=True)
def screen(
    rows: NDArray[np.float32],
    covered: Bits,
    chunks: Bits,
    starts: NDArray[np.int64],
    phase: float,
    offsets: NDArray[np.uint32],
    planes: Bits,
    counts: NDArray[np.uint16],
    best: NDArray[np.float64],
) -> None:
    """Find each feature's best literal to narrow the `covered` rows. `starts` has its first bit."""
    words, residuals, curvatures = len(covered), rows[RESIDUAL], rows[CURVATURE]
    whole_mass, sizes = np.float32(1e-9), rows[SPARE]
    for row in range(len(sizes)):
        whole_mass += curvatures[row]
    steps = best[2]
    for kind in range(3):
        for row in range(len(sizes)):
            pull = residuals[row] if kind == 0 else -residuals[row]
            sizes[row] = curvatures[row] if kind == 2 else max(pull, np.float32(0))
        total = sum_where(sizes, covered, covered, words) + 1e-9
        steps[kind], scale, position, drawn = total / DRAWS, DRAWS / total, phase, 0
        own = offsets[kind]
        for word in range(words):
            left = covered[word]
            while left:
                row = 64 * word + trailing_zeros(left)
                left &= left - np.uint64(1)
                position += sizes[row] * scale
                own[drawn] = own[drawn + 1] = own[drawn + 2] = own[drawn + 3] = row * LANE_WORDS
                reached = min(int(position), DRAWS)
                for more in range(drawn + 4, reached):
                    own[more] = row * LANE_WORDS
                drawn = reached
        for more in range(drawn, DRAWS):
            own[more] = len(sizes) * LANE_WORDS  # The row that has no bit set.
        for chunk in range(len(chunks)):
            count_inputs(chunks[chunk], own[:DRAWS], planes, counts[kind, chunk])
    all_pull, all_mass = DRAWS * (steps[0] - steps[1]), DRAWS * steps[2]
    chunk = place = 0
    for feature in range(len(starts) - 1):
        most, chosen = -1.0, 0
        for bit in range(starts[feature], starts[feature + 1]):
            pull = counts[0, chunk, place] * steps[0] - counts[1, chunk, place] * steps[1]
            mass = counts[2, chunk, place] * steps[2]
            for negated in range(2):
                gain = pull * pull / (mass * max(1 - mass / whole_mass, 0) + L2_PENALTY)
                if gain > most:
                    most, chosen = gain, 2 * bit + negated
                pull, mass = all_pull - pull, all_mass - mass
            chunk += 1
            if chunk == len(chunks):
                chunk, place = 0, place + 1
        best[0, feature], best[1, feature] = most, chosen


@inner_kernel(fastmath=True)
def gain_of(
    bits: Bits,
    rows: NDArray[np.float32],
    fired: Bits,
    inverse: NDArray[np.float64],
    count: int,
    rule: NDArray[np.int64],
) -> float:
    """Return the fall in log loss that Newton's method expects if `rule` joins `count` others."""
    words, covered, overlaps = bits.shape[1], fired[count], inverse[count]
    cover(bits, rule, covered)
    explained = 0.0
    for a in range(count):
        overlaps[a] = sum_where(rows[CURVATURE], covered, fired[a], words)
        for b in range(a + 1):
            explained += (1 + (a != b)) * overlaps[a] * inverse[a, b] * overlaps[b]
    pull = sum_where(rows[RESIDUAL], covered, covered, words)
    return float(pull * pull / 2 / (max(overlaps[0] - explained, 0) + L2_PENALTY))


@kernel(_nrt=False)
def grow_rule(
    bits: Bits,
    rows: NDArray[np.float32],
    fired: Bits,
    inverse: NDArray[np.float64],
    offsets: NDArray[np.uint32],
    planes: Bits,
    counts: NDArray[np.uint16],
    best: NDArray[np.float64],
    chunks: Bits,
    starts: NDArray[np.int64],
    count: int,
    rule: NDArray[np.int64],
    room: int,
    cost: float,
    phase: float,
) -> float:
    """Add literals to `rule`, up to `room` in all, while each gains more than its `cost`.

    The first eight arguments are a `Regression`, just fitted to `count` rules, and `Counters`.
    Returns the rule's gain.
    """
    reached = gain_of(bits, rows, fired, inverse, count, rule) if rule[0] >= 0 else -np.inf
    for slot in range(room):
        if rule[slot] >= 0:
            continue
        cover(bits, rule, fired[count])
        screen(rows, fired[count], chunks, starts, phase, offsets, planes, counts, best)
        most, chosen, owner = -1.0, -1, 0
        for turn in range(SHORTLIST + 2):
            if turn < SHORTLIST:
                feature = 0
                for other in range(len(starts) - 1):
                    feature = other if best[0, other] > best[0, feature] else feature
                literal, best[0, feature], stride = int(best[1, feature]), -1, 0
            else:  # The winner's threshold slides up, and then down, while that helps.
                feature, stride = owner, 2 if turn == SHORTLIST else -2
                literal = chosen + stride
            while starts[feature] <= literal >> 1 < starts[feature + 1]:
                rule[slot] = literal
                gain = gain_of(bits, rows, fired, inverse, count, rule)
                if not gain > most:
                    break
                most, chosen, owner = gain, literal, feature
                literal = literal + stride if stride else -1
        if most - cost <= reached:
            rule[slot] = -1
            break
        rule[slot], reached = chosen, most
    return reached
