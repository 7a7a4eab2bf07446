"""Fitting the weights of a rule set: logistic regression on bit rows.

A rule is three *literals*. Literal 2b asks that bit b is set, 2b + 1 that it is not, and -1 asks
nothing. The first rule of a set asks nothing at all, so its weight is the intercept.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from ...common.compiled import inner_kernel, kernel
from ...common.intrinsics import broadcast, operation, pointer
from ..circuits.bits import Bits

MOST_CONDITIONS = 3
L2_PENALTY = 0.03
_TOLERANCE = 0.001  # In nats.

# The rows of `Regression.rows`.
TARGET, WEIGHT, OFFSET, SCORE, RESIDUAL, CURVATURE, SPARE = range(7)


class Regression(NamedTuple):
    """Rows to fit, and room for the last fit to them."""

    bits: Bits  # [bits, words]
    rows: NDArray[np.float32]  # [7, 64 * words]; padding has no weight
    fired: Bits  # [rules, words]: the rows that each rule covers
    inverse: NDArray[np.float64]  # [rules, rules + 1]: the inverse Hessian, then Newton's step


def _where_set(builder: Any, word: Any, values: Any) -> Any:
    """Emit those of 64 `values` whose bit is set in `word`, and zeros for the others."""
    chosen = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
    return builder.select(chosen, values, values.type([-0.0] * 64))


@operation(types.float32)
def sum_where(builder: Any, values: Any, first: Any, second: Any, words: Any) -> Any:
    """Add up the `values` of the rows that are set in both of two bit rows."""
    real, whole = ir.FloatType(), ir.IntType(64)
    vector = ir.VectorType(real, 64)
    sums = cgutils.alloca_once_value(builder, vector(None))
    with cgutils.for_range(builder, words) as loop:
        a, b = (
            builder.load(pointer(builder, row, loop.index, whole, whole)) for row in (first, second)
        )
        part = builder.load(pointer(builder, values, loop.index, vector, vector), align=4)
        added = builder.fadd(builder.load(sums), _where_set(builder, builder.and_(a, b), part))
        builder.store(added, sums)
    signature = ir.FunctionType(real, [real, vector])
    name = "llvm.vector.reduce.fadd.v64f32"
    reduce = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(reduce, [real(0), builder.load(sums)], fastmath=("reassoc",))


@operation(types.void)
def _add_where(builder: Any, values: Any, row: Any, words: Any, amount: Any) -> None:
    """Add the float32 `amount` to the `values` of the rows that are set in a bit row."""
    whole, vector = ir.IntType(64), ir.VectorType(ir.FloatType(), 64)
    with cgutils.for_range(builder, words) as loop:
        word = builder.load(pointer(builder, row, loop.index, whole, whole))
        place = pointer(builder, values, loop.index, vector, vector)
        added = _where_set(builder, word, broadcast(builder, amount, 64))
        builder.store(builder.fadd(builder.load(place, align=4), added), place, align=4)


@kernel(_nrt=False)
def cover(bits: Bits, rule: NDArray[np.int64], fired: Bits) -> None:
    """Set `fired` to the rows that a rule covers."""
    for word in range(len(fired)):
        rows = ~np.uint64(0)
        for literal in rule:
            if literal >= 0:
                rows &= bits[literal >> 1, word] ^ np.uint64(-(literal & 1))
        fired[word] = rows


@inner_kernel(fastmath=True)
def _log_loss(rows: NDArray[np.float32]) -> float:
    """Return the log loss of the scores, and set the rows' residuals and curvatures.

    Series stand in for exp and log, to about six digits, since they can be vectorised.
    """
    real, loss = np.float32, 0.0
    targets, weights, scores = rows[TARGET], rows[WEIGHT], rows[SCORE]
    residuals, curvatures = rows[RESIDUAL], rows[CURVATURE]
    for row in range(len(scores)):
        score = scores[row]
        x = min(abs(score), real(20)) * real(-1 / 16)
        odds = real(1) + x * (real(1) + x * (real(1 / 2) + x * (real(1 / 6) + x * (
            real(1 / 24) + x * (real(1 / 120) + x * real(1 / 720))))))  # fmt: skip
        for _ in range(4):
            odds *= odds
        u = odds / (real(2) + odds)
        v = u * u
        log = u * (real(2) + v * (real(2 / 3) + v * (real(2 / 5) + v * (
            real(2 / 7) + v * real(0.2445)))))  # fmt: skip
        likelier = real(1) / (real(1) + odds)
        chance = likelier if score > 0 else odds * likelier
        loss += weights[row] * (log + max(score, real(0)) - targets[row] * score)
        residuals[row] = weights[row] * (targets[row] - chance)
        curvatures[row] = weights[row] * odds * likelier * likelier
    return loss


@kernel(_nrt=False)
def fit_weights(
    bits: Bits,
    rows: NDArray[np.float32],
    fired: Bits,
    inverse: NDArray[np.float64],
    rules: NDArray[np.int64],
    weights: NDArray[np.float64],
) -> float:
    """Improve `weights` by Newton's method, and return the penalised log loss.

    The first four arguments are a `Regression`, which is left describing this fit.
    """
    count, words, scores = len(rules), bits.shape[1], rows[SCORE]
    for rule in range(count):
        cover(bits, rules[rule], fired[rule])
    least, gain, stride = np.inf, 0.0, 1.0
    for _ in range(60):
        for row in range(len(scores)):
            scores[row] = rows[OFFSET, row]
        loss = 0.0
        for rule in range(count):
            _add_where(scores, fired[rule], words, np.float32(weights[rule]))
            loss += (rule > 0) * L2_PENALTY / 2 * weights[rule] ** 2
        loss += _log_loss(rows)
        if loss > least + 0.01:  # The last step went too far.
            stride /= 2
            for rule in range(count):
                weights[rule] -= stride * inverse[rule, count]
            continue
        least = loss
        for a in range(count):
            penalty = L2_PENALTY if a else 1e-6
            for b in range(a + 1):
                inverse[a, b] = inverse[b, a] = sum_where(
                    rows[CURVATURE], fired[a], fired[b], words
                )
            inverse[a, a] += penalty
            inverse[a, count] = sum_where(rows[RESIDUAL], fired[a], fired[a], words)
            inverse[a, count] -= penalty * weights[a]
        gain = 0.0
        for a in range(count):  # Gauss-Jordan elimination, in place.
            pivot, inverse[a, a] = 1 / inverse[a, a], 1
            gain += inverse[a, count] ** 2 * pivot / 2
            for c in range(count + 1):
                inverse[a, c] *= pivot
            for b in range(count):
                if b != a:
                    factor, inverse[b, a] = inverse[b, a], 0
                    for c in range(count + 1):
                        inverse[b, c] -= factor * inverse[a, c]
        if gain < _TOLERANCE:
            break
        stride = 1.0
        for rule in range(count):
            weights[rule] += inverse[rule, count]
    return least - gain
