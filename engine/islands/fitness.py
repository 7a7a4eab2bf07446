"""The fitness functions. Each class is scored against the rest, and the scores are combined.

paper
    The square root of the sum over classes of (accuracy + 1 if the class is ever predicted)
    squared. For two classes it is at most the square root of 8.
fmax
    The mean over classes of F1 / 2.
matthews
    The mean Matthews correlation.
balanced_accuracy
    The mean of (recall + true negative rate) / 2.
"""

import math
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel
from .settings import Evolution

FITNESS_NAMES = get_args(Evolution.model_fields["fitness"].annotation)
_PAPER, _FMAX, _MATTHEWS = map(FITNESS_NAMES.index, ("paper", "fmax", "matthews"))


@inner_kernel(forceinline=True)
def fitness_of(kind: int, counts: NDArray[np.int64], sizes: NDArray[np.int64]) -> float:
    """Return the fitness. `counts[class]` holds its true positives and its predicted positives."""
    examples, score = 0.0, 0.0
    for size in sizes:
        examples += size
    for label in range(len(sizes)):
        true_positives, predicted, members = (
            float(counts[label, 0]),
            float(counts[label, 1]),
            float(sizes[label]),
        )
        others = examples - members
        true_negatives = others - (predicted - true_positives)
        if kind == _PAPER:
            reward = (true_positives + true_negatives) / examples + (predicted > 0)
            score += reward * reward
        elif kind == _FMAX:
            score += true_positives / max(predicted + members, 1.0)
        elif kind == _MATTHEWS:
            spread = math.sqrt(predicted * members * others * (examples - predicted))
            score += (true_positives * examples - predicted * members) / max(spread, 1.0)
        else:
            score += (true_positives / max(members, 1.0) + true_negatives / max(others, 1.0)) / 2
    return math.sqrt(score) if kind == _PAPER else score / len(sizes)
