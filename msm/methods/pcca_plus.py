"""PCCA+ (Deuflhard and Weber 2005), refined by gradients instead of Nelder-Mead."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ...common.compiled import kernel
from ...common.errors import InputError
from ..estimation.model import MarkovModel
from ..evaluation.evidence import lumped
from ..lumping import Lumping
from ..trajectories import Floats, Ints

_SOFTNESSES = (1e-2, 1e-3, 1e-4)
_ITERATIONS = 100
_CHUNK = 256


@dataclass(frozen=True)
class PccaPlus:
    """Memberships that are linear in the slowest eigenvectors, refined for `objective`.

    Parameters
    ----------
    objective : {"crispness", "metastability", "none"}
        What the memberships are refined for.

    Notes
    -----
    If the refinement leaves a macrostate with no microstate, that macrostate gets back those that
    it had before, or else its strongest member, whichever makes the lumping more metastable.
    """

    objective: Literal["crispness", "metastability", "none"] = "crispness"

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        """Lump `model` into so many macrostates, as `Method.partition` describes."""
        if self.objective not in ("crispness", "metastability", "none"):
            raise InputError(f"PCCA+ has no objective {self.objective!r}")
        values, vectors = model.lumping_spectrum(macrostates)
        if macrostates == 1:
            return model.lumping(np.zeros(len(vectors), np.int32), memberships=vectors)
        modes = vectors[:, 1:].copy()
        mixing = np.linalg.inv(vectors[_simplex_corners(modes)]).astype(float)
        simplex = vectors @ mixing
        if self.objective == "none":
            memberships = simplex.clip(min=0)
            memberships /= memberships.sum(axis=1, keepdims=True)
        else:
            weights = values[1:] if self.objective == "metastability" else np.ones(macrostates - 1)
            memberships = _refined_memberships(model, modes, mixing[1:], weights)
        labels, unrefined = memberships.argmax(axis=1), simplex.argmax(axis=1)
        note = f"crispness {crispness(memberships, model.chain.populations):.3f}"
        if len(empty := np.setdiff1d(np.arange(macrostates), labels)):
            restored = np.where(np.isin(unrefined, empty), unrefined, labels)
            repairs = {
                "the microstate that fits it best": _filled(labels, memberships),
                "its microstates from before": _filled(restored, memberships),
            }
            repair = max(repairs, key=lambda key: _metastability(model, repairs[key]))
            labels = repairs[repair]
            note += f"; refinement emptied {len(empty)} of the macrostates, and each got {repair}"
        return model.lumping(labels, note, len(empty) > 0, memberships)


def crispness(memberships: Floats, populations: Floats) -> float:
    """Return the mean self-overlap of the memberships: 1 if each is 0 or 1, at worst 1 / M.

    Parameters
    ----------
    memberships : ndarray of shape (microstates, macrostates)
        Each row sums to 1.
    populations : ndarray of shape (microstates,)
        The equilibrium populations.

    Returns
    -------
    float
    """
    return float(np.mean(populations @ memberships**2 / (populations @ memberships)))


def _simplex_corners(modes: Floats) -> list[int]:
    """Pick the state farthest out, then each time the one farthest from the span so far."""
    corners = [int(np.einsum("ij,ij->i", modes, modes).argmax())]
    shifted = modes - modes[corners[0]]
    distances = np.einsum("ij,ij->i", shifted, shifted)
    axes = np.zeros((modes.shape[1], modes.shape[1]))
    for axis in axes:
        distances[corners] = -np.inf
        corners.append(int(distances.argmax()))
        direction = shifted[corners[-1]]
        for _ in range(2):
            direction = direction - axes.T @ (axes @ direction)
        axis[:] = direction / np.linalg.norm(direction)
        distances -= (shifted @ axis) ** 2
    return corners


def _refined_memberships(
    model: MarkovModel, modes: Floats, mixing: Floats, weights: Floats
) -> Floats:
    """Maximise ``sum_J (weights . B_J**2) / h_J / sum(h)`` over the columns B_J of `mixing`.

    The columns sum to zero, and ``h_J = max(-modes @ B_J)`` is the lift that keeps memberships
    non-negative. Smoothing that maximum, less and less, gives L-BFGS a gradient to follow.
    """
    trials = [mixing.T.copy()]
    for softness in _SOFTNESSES:
        name = f"pcca+ {len(weights)} {weights.sum()} {softness}"
        trials += model.once(name, partial(_improved, trials[-1], modes, weights, softness))

    def score(columns: Floats) -> float:
        lifts = -(columns @ modes.T).min(axis=1)
        return float((columns**2 @ weights / lifts).sum() / lifts.sum())

    memberships = modes @ max(trials, key=score).T
    memberships -= memberships.min(axis=0)
    memberships /= memberships.sum(axis=1, keepdims=True)
    return memberships


def _improved(start: Floats, modes: Floats, weights: Floats, softness: float) -> list[Floats]:
    """Run L-BFGS with each macrostate's steps and smoothing in proportion to its own lift."""
    from scipy.optimize import minimize

    products = start @ modes.T
    scales: Floats = -products.min(axis=1, keepdims=True)
    temperatures = softness * scales[:, 0]
    axis: Floats = scales / np.linalg.norm(scales)
    # A localised mode has large entries: step gently.
    rows: Floats = np.abs(modes).max(axis=0) ** -0.5

    def balanced(steps: Floats) -> Floats:
        """Project out what would keep the columns from summing to zero."""
        return steps - axis * (axis.T @ steps)

    def columns_at(flat: Floats) -> Floats:
        return scales * rows * balanced(flat.reshape(start.shape))

    def loss(flat: Floats) -> tuple[float, Floats]:
        columns = columns_at(flat)
        lifts = -np.matmul(columns, modes.T, out=products).min(axis=1)
        pulls = np.zeros_like(columns)
        _soften(products, modes, temperatures, lifts, pulls)
        norms, total = columns**2 @ weights, lifts.sum()
        score = float((norms / lifts).sum() / total)
        slope = 2 * columns * weights / lifts[:, None] + pulls * (norms / lifts**2 + score)[:, None]
        return -score, -balanced(scales * rows * slope).ravel() / total

    options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS, "ftol": 1e-5}
    found = minimize(
        loss, (start / scales / rows).ravel(), method="L-BFGS-B", jac=True, options=options
    )
    return [columns_at(found.x)]


@kernel
def _soften(
    products: Floats, modes: Floats, temperatures: Floats, lifts: Floats, pulls: Floats
) -> None:
    """Turn the hard maxima `lifts` into log-sum-exps, and put the soft-max rows in `pulls`."""
    totals, near, weights = np.zeros(len(lifts)), np.empty(_CHUNK, np.uint32), np.zeros(_CHUNK + 3)
    for first in range(0, len(modes), _CHUNK):  # A chunk of the modes stays in the cache.
        chunk = modes[first : first + _CHUNK]
        for j in range(len(products)):
            row, pull = products[j, first : first + _CHUNK], pulls[j]
            temperature, lift, total, found = temperatures[j], lifts[j], totals[j], 0
            for i in range(len(chunk)):
                near[np.uint32(found)] = i
                found += row[i] < 20 * temperature - lift
            for place in range(found):
                weights[place] = math.exp((-row[near[place]] - lift) / temperature)
                total += weights[place]
            totals[j] = total
            weights[found] = weights[found + 1] = weights[found + 2] = 0
            for place in range(0, found, 4):  # Four states at a time save three loads and stores.
                a, b = near[place], near[min(place + 1, found - 1)]
                c, d = near[min(place + 2, found - 1)], near[min(place + 3, found - 1)]
                w, x, y, z = (
                    weights[place],
                    weights[place + 1],
                    weights[place + 2],
                    weights[place + 3],
                )
                for k in range(len(pull)):
                    pull[k] = (
                        pull[k]
                        + w * chunk[a, k]
                        + x * chunk[b, k]
                        + y * chunk[c, k]
                        + z * chunk[d, k]
                    )
    for j in range(len(products)):
        for k in range(modes.shape[1]):
            pulls[j, k] /= totals[j]
        lifts[j] += temperatures[j] * math.log(totals[j])


def _metastability(model: MarkovModel, labels: Ints) -> float:
    flows = lumped(model.chain.flows, labels)
    return float(np.sum(np.diag(flows) / flows.sum(axis=1)))


def _filled(labels: Ints, memberships: Floats) -> Ints:
    """Give each empty macrostate its strongest member that another can spare."""
    labels = labels.copy()
    for macrostate in np.setdiff1d(np.arange(memberships.shape[1]), labels):
        spare = np.bincount(labels)[labels] > 1
        labels[np.where(spare, memberships[:, macrostate], -1).argmax()] = macrostate
    return labels
