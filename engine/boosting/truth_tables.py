"""Solving a wired gate's output columns and their weights."""

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from .wiring import ARITY

PATTERNS = 1 << ARITY
OUTPUTS = 4


@kernel(_nrt=False)
def solve_columns(
    residuals: NDArray[np.float64],
    l2_penalty: float,
    least_gain: float,
    groups: NDArray[np.float64],
    tables: NDArray[np.uint64],
    steps: NDArray[np.float32],
) -> None:
    """Fill a gate's `tables` and `steps` (0 if unused) from the summed `residuals` of its cells.

    Each input pattern asks for its own Newton step. Patterns that ask for about the same share a
    column, and those that ask for about nothing set none: Ward's clustering, with a group held at
    zero. `groups` is room for each group's step, mass and patterns.
    """
    step, mass, members = groups[0], groups[1], groups[2]
    step[0], mass[0], members[0] = 0, 1e30, 0
    count = 1
    for pattern in range(PATTERNS):
        downs, ups = residuals[2 * pattern], residuals[2 * pattern + 1]
        if ups + downs > 0:
            # The expected size of an error is twice the curvature of the log loss.
            step[count] = 2 * (ups - downs) / (ups + downs + l2_penalty)
            mass[count], members[count] = ups + downs, 1 << pattern
            count += 1
    while count > 1:
        least, kept, gone = np.inf, 0, 0
        for b in range(count):
            for a in range(b):
                loss = (step[a] - step[b]) ** 2 * mass[a] * mass[b]
                if loss < least * (mass[a] + mass[b]):
                    least, kept, gone = loss / (mass[a] + mass[b]), a, b
        if count <= OUTPUTS + 1 and least / 4 > least_gain:
            break
        mass[kept] += mass[gone]
        step[kept] += (step[gone] - step[kept]) * mass[gone] / mass[kept]
        members[kept] += members[gone]
        count -= 1
        step[gone], mass[gone], members[gone] = step[count], mass[count], members[count]
    for output in range(OUTPUTS):
        used = output + 1 < count
        tables[output] = members[output + 1] if used else 0
        steps[output] = step[output + 1] if used else 0
