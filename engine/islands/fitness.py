"""Fitness from counts. Each class's answer is scored against the rest, and the scores combined."""

import math
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from .random_numbers import INNER
from .settings import Evolution

FITNESS_NAMES = get_args(Evolution.model_fields["fitness"].annotation)
_PAPER, _FMAX, _MATTHEWS = map(FITNESS_NAMES.index, ("paper", "fmax", "matthews"))


@kernel(**INNER)
def fitness_of(kind: int, counts: NDArray[np.int64], sizes: NDArray[np.int64]) -> float:
    """Score `counts[class]`, its right and all its answers, on classes of these `sizes`."""
    examples, score = 0.0, 0.0
    for size in sizes:
        examples += size
    for label in range(len(sizes)):
        hits, fired, members = float(counts[label, 0]), float(counts[label, 1]), float(sizes[label])
        others = examples - members
        rejections = others - (fired - hits)
        if kind == _PAPER:
            reward = (hits + rejections) / examples + (fired > 0)
            score += reward * reward
        elif kind == _FMAX:
            score += hits / max(fired + members, 1.0)
        elif kind == _MATTHEWS:
            spread = math.sqrt(fired * members * others * (examples - fired))
            score += (hits * examples - fired * members) / max(spread, 1.0)
        else:
            score += (hits / max(members, 1.0) + rejections / max(others, 1.0)) / 2
    return math.sqrt(score) if kind == _PAPER else score / len(sizes)
