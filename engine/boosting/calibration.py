"""Turning summed log-odds into probabilities that hold on rows that training never saw."""

import numpy as np
from numpy.typing import NDArray

# Priors pull the slope towards 1 and the biases towards their start, as strongly as so many rows.
_SLOPE_PRIOR = 4.0
_BIAS_PRIOR = 0.25
_LEAST_SLOPE = 0.05  # If the labels are noise, a negative slope would reverse every rule.


def calibrate(
    scores: NDArray[np.float32],
    labels: NDArray[np.integer],
    weights: NDArray[np.float64],
    bias: NDArray[np.float64],
) -> tuple[float, NDArray[np.float64]]:
    """Fit ``softmax(slope * scores + bias)`` to weighted rows, starting from 1 and `bias`.

    `scores` has shape (classes, rows). Returns the slope and the classes' biases.
    """
    prior = np.append(_SLOPE_PRIOR, np.full(len(bias), _BIAS_PRIOR))
    point = _fit(scores, labels, weights, np.append(1.0, bias), prior)
    if point[0] < _LEAST_SLOPE:
        prior[0] = 1e12  # Holds the slope while the biases are fitted again.
        point = _fit(scores, labels, weights, np.append(_LEAST_SLOPE, bias), prior)
    return float(point[0]), point[1:]


def _fit(
    scores: NDArray[np.float32],
    labels: NDArray[np.integer],
    weights: NDArray[np.float64],
    start: NDArray[np.float64],
    prior: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return the slope and biases of least log loss, each pulled towards `start` by its `prior`."""
    weights = weights / weights.mean()
    truth = labels, np.arange(len(labels))

    def assess(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = point[0] * scores + point[1:, None]
        logits -= logits.max(axis=0)
        mass = np.exp(logits)
        totals = mass.sum(axis=0)
        loss = weights @ (np.log(totals) - logits[truth]) + prior @ (point - start) ** 2 / 2
        return float(loss), mass / totals

    point = start
    loss, chances = assess(point)
    for _ in range(50):  # Newton's method, halving any step that does not help.
        centred = scores - (chances * scores).sum(axis=0)
        weighted = chances * weights
        gradient = prior * (point - start) + np.append(
            -weights @ centred[truth],
            weighted.sum(axis=1) - np.bincount(labels, weights, len(scores)),
        )
        curvature = np.diag(prior + np.append((weighted * centred**2).sum(), weighted.sum(axis=1)))
        curvature[0, 1:] = curvature[1:, 0] = (weighted * centred).sum(axis=1)
        curvature[1:, 1:] -= weighted @ chances.T
        step = np.linalg.solve(curvature, gradient)
        while np.abs(step).max() > 1e-4 and (trial := assess(point - step))[0] >= loss:
            step /= 2
        if np.abs(step).max() <= 1e-4:
            break
        point, (loss, chances) = point - step, trial
    return point
