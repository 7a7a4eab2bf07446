"""A linear trend in each feature: ridge logistic regression, written as sums of threshold bits.

Gates learn a smooth effect as a few noisy steps. On a small table, a straight line often does
better, and a mixture of the two does better than either.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..circuits import Encoding, Networks
from ..circuits.bits import Bits
from ..circuits.weighted import add_scores
from .blocks import FOLDS, RowBlock, TrainingPlan
from .island import modelled_classes
from .wiring import ARITY

MOST_ROWS = 5_000
MOST_WORK = 2e8  # rows x terms x terms x modelled classes
_PENALTIES = 100, 30, 10, 3, 1, 0.3
_LEVEL_SCALE = 1.5  # A category's level counts as so many standard deviations.
_FIRST_INPUT = 0xAAAA  # The truth table that copies it.
_SHARES = np.arange(10) / 10
_SHARE_PRIOR = 40  # In nats for each squared step away from an even mixture.


@dataclass(frozen=True)
class Trends:
    """One network for each modelled class, and how it scores rows that it has not seen."""

    networks: Networks
    weights: NDArray[np.float32]  # [columns]
    bias: NDArray[np.float64]  # [classes]
    held_out: NDArray[np.float32]  # [classes, the block's rows]


def fit_trends(block: RowBlock, plan: TrainingPlan) -> Trends | None:
    """Fit each class against the rest, unless the table is too large to be worth the time."""
    rows, classes = np.flatnonzero(block.folds >= 0), len(plan.class_sizes)
    targets = modelled_classes(classes)
    most_terms = np.sqrt(MOST_WORK / len(rows) / len(targets))
    if len(rows) > MOST_ROWS or plan.features > min(most_terms, 256):
        return None
    staircases = _staircases(plan.encoding)
    if not 0 < len(staircases) <= min(most_terms, 256):
        return None
    rows = rows[np.argsort(block.folds[rows], kind="stable")]
    bounds = np.searchsorted(block.folds[rows], np.arange(FOLDS + 1)).tolist()
    bits = np.concatenate([bits for bits, _ in staircases])
    rises = np.zeros((len(staircases), len(bits)), np.float32)  # Each term is a sum of bits.
    owners = np.repeat(np.arange(len(rises)), [len(one) for one, _ in staircases])
    rises[owners, np.arange(len(bits))] = np.concatenate([steps for _, steps in staircases])
    _fill_in_missing(rises, block.bits[bits], len(rows), plan.encoding.take(bits))
    term, place = rises.nonzero()
    sums = np.zeros((len(rises), len(block.folds)), np.float32)
    add_scores(_copying(bits[place], term, 1), rises[term, place], block.bits, sums)
    terms = sums.take(rows, axis=1).astype(float)
    means, spreads = terms.mean(axis=1), terms.std(axis=1) + 1e-9
    spreads[owners[np.isfinite(plan.encoding.edges[bits, 1])]] = 1 / _LEVEL_SCALE
    design = np.vstack([(terms - means[:, None]) / spreads[:, None], np.ones(len(rows))])

    weights, bias = [], np.log(1 / plan.scales)  # The real weights shift the odds.
    held_out = np.zeros((classes, len(block.folds)), np.float32) + bias[:, None].astype(np.float32)
    for target in targets:
        fitted, scores = _ridge(design, block.labels[rows] == target, block.balanced[rows], bounds)
        weights.append(fitted[:-1] / spreads @ rises)
        bias[target] += fitted[-1] - fitted[:-1] / spreads @ means
        held_out[target, rows] += scores
    networks = _copying(np.tile(bits, len(targets)), np.repeat(targets, len(bits)), len(targets))
    return Trends(networks, np.concatenate(weights).astype(np.float32), bias, held_out)


def best_share(
    gates: NDArray[np.floating],
    trends: NDArray[np.floating],
    labels: NDArray[np.integer],
    weights: NDArray[np.floating],
) -> float:
    """Return the trends' share of the mixture, given both log-odds of shape (classes, rows)."""
    mixed = gates + _SHARES[:, None, None] * (trends - gates)
    mixed -= mixed.max(axis=1, keepdims=True)
    losses = np.log(np.exp(mixed).sum(axis=1)) - mixed[:, labels, np.arange(len(labels))]
    prior = _SHARE_PRIOR * (_SHARES - 0.5) ** 2
    return float(_SHARES[np.argmin(losses @ weights / weights.mean() + prior)])


def _staircases(encoding: Encoding) -> list[tuple[NDArray[np.intp], NDArray[np.float64]]]:
    """Return each term's bits, and how much it rises with each."""
    lower, upper = encoding.edges.T.astype(float)
    thresholds = np.isfinite(lower) & np.isnan(upper)
    found = [(np.array([bit]), np.ones(1)) for bit in np.flatnonzero(~thresholds)]
    ends = np.flatnonzero(np.diff(encoding.features[thresholds])) + 1
    for bits in np.split(np.flatnonzero(thresholds), ends):
        if len(bits) > 1 and (span := np.ptp(lower[bits])):
            found.append((bits, np.gradient(lower[bits]) / span))
        elif len(bits):
            found.append((bits[:1], np.ones(1)))
    return found


def _copying(bits: NDArray[np.intp], targets: NDArray[np.intp], count: int) -> Networks:
    """Return `count` networks of equal size, whose columns each pass a bit on to a class."""
    return Networks(
        np.repeat(bits[:, None].astype(np.int32), ARITY, axis=1),
        np.full(len(bits), _FIRST_INPUT, np.uint64),
        2 * targets.astype(np.int32),
        len(bits) // count * np.arange(count + 1),
        np.ones(count, np.int32),
    )


def _fill_in_missing(rises: NDArray[np.float32], bits: Bits, rows: int, encoding: Encoding) -> None:
    """Give missing values the mean of their feature's term, in place of its lowest value."""
    counts = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
    for bit in np.flatnonzero(encoding.missing):
        steps = (encoding.features == encoding.features[bit]) & ~encoding.missing
        rises[:, bit] += rises[:, steps] @ counts[steps] / max(rows - counts[bit], 1)


def _ridge(
    design: NDArray[np.float64],
    members: NDArray[np.bool_],
    weights: NDArray[np.float32],
    bounds: list[int],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the coefficients and held-out scores under the penalty whose scores are best.

    The rows of fold f lie between `bounds` f and f + 1. One Newton step from the fit to all rows
    stands in for the fit without a fold.
    """
    folds = [slice(*ends) for ends in pairwise(bounds)]
    shrunk = np.append(np.ones(len(design) - 1), 1e-4)  # The last term is the intercept.
    fitted, inside = np.zeros(len(design)), float(weights @ members)
    fitted[-1] = np.log((inside + 0.5) / (weights.sum() - inside + 0.5))
    best: tuple[Any, ...] = (np.inf, fitted, fitted @ design)
    for strength in _PENALTIES:
        penalty = strength * shrunk
        for _ in range(20):
            chances = 0.5 + np.tanh(fitted @ design / 2) / 2
            residuals = weights * (members - chances)
            scaled = design * (weights * chances * (1 - chances))
            parts = np.array([scaled[:, fold] @ design[:, fold].T for fold in folds])
            hessian = parts.sum(axis=0) + np.diag(penalty)
            gradient = design @ residuals - penalty * fitted
            step = np.linalg.solve(hessian, gradient)
            if (gain := step @ gradient / 2) < 0.5:
                break
            fitted = fitted + step / max(1, np.sqrt(gain / weights.sum()) * 2)
        pulls = np.array([gradient - design[:, fold] @ residuals[fold] for fold in folds])
        apart = fitted + np.linalg.solve(hessian - parts, pulls[..., None])[..., 0]
        scores = np.concatenate([one @ design[:, f] for one, f in zip(apart, folds, strict=True)])
        loss = weights @ (np.logaddexp(0, scores) - members * scores)
        fitted = fitted + step
        if not loss < best[0]:
            break
        best = loss, fitted, scores
    return best[1], best[2]
