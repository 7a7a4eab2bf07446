"""The slowest modes of a reversible chain, by Chebyshev-filtered subspace iteration.

A block of vectors finds repeated and nearly repeated eigenvalues, which defeat one-vector Lanczos
solvers, and its products with the matrix run at the full width of the processor.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal
from scipy.linalg.blas import dger
from scipy.sparse import csr_array, eye_array

from ..trajectories import Floats
from .banded import band_solver, is_narrow
from .chebyshev import PANEL, PanelMatrix
from .counts import row_of_entries
from .failures import NumericalError

DENSE_STATES = 150
_CACHED_ROWS = 256
_MAX_PASSES = 100
_MAX_DEGREE = 400
_LANCZOS_STEPS = 20
_MARGIN = 0.03
_LEAST_GAP = 2e-5
_CLUSTER_TOLERANCE = 1e-5
_NOISE, _GUESS_GAIN = 1e-2, 1e3


class Spectrum(NamedTuple):
    """Eigenvalues, falling from 1, and right eigenvectors as the columns of `vectors`.

    Each has ``sum(pi * psi**2) == 1`` and its largest entry positive; the first is constant.
    """

    values: Floats
    vectors: Floats


def slowest_modes(flows: csr_array, count: int, tolerance: float = 1e-8) -> Spectrum:
    """Return the `count` largest eigenpairs of row-normalised `flows`.

    `flows` is symmetric and connected. Residuals are under `tolerance`, or 1e-5 within a vast
    cluster of nearly equal eigenvalues.
    """
    (values, vectors), wanted = modes_and_spares(flows, count, -math.inf, tolerance)
    return Spectrum(values[:wanted], np.ascontiguousarray(vectors[:, :wanted]))


def modes_and_spares(
    flows: csr_array, count: int, above: float, tolerance: float, guess: Spectrum | None = None
) -> tuple[Spectrum, int]:
    """Return up to `count` modes `above` an eigenvalue, then rougher ones; and how many are good.

    All of them together make a `guess` for a similar chain, which is then solved in a third of the
    time.
    """
    n = flows.shape[0]
    count = min(count, n)
    if count == 1:
        return Spectrum(np.ones(1), np.ones((n, 1))), 1
    matrix, stationary = symmetric_form(flows)
    start = np.empty(0), np.empty((n, 0))
    if guess is not None:
        columns = slice(1, 1 + (len(guess.values) - 1) // PANEL * PANEL)
        start = guess.values[columns], guess.vectors[:, columns] * stationary[:, None]
    values, vectors = _iterate(matrix, stationary, count - 1, above, tolerance, *start)
    return as_spectrum(values, vectors, stationary), 1 + _count_above(values, above, count - 1)


def symmetric_form(flows: csr_array) -> tuple[csr_array, Floats]:
    """Return the symmetric matrix with the chain's eigenvalues, and its eigenvector for 1."""
    weights = flows.sum(axis=1)
    root = np.sqrt(weights)
    data = flows.data / (root[row_of_entries(flows)] * root[flows.indices])
    matrix = csr_array((data, flows.indices, flows.indptr), shape=flows.shape)
    return matrix, root / math.sqrt(weights.sum())


def as_spectrum(values: Floats, vectors: Floats, stationary: Floats) -> Spectrum:
    """Turn the other eigenpairs of the `symmetric_form` into the chain's own."""
    vectors = vectors / stationary[:, None]
    vectors *= np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1, -1)
    return Spectrum(np.r_[1, values.clip(-1, 1)], np.column_stack([np.ones(len(vectors)), vectors]))


def _count_above(values: Floats, above: float, most: int) -> int:
    return min(most, int(np.count_nonzero(values > above)))


def _iterate(
    matrix: csr_array,
    stationary: Floats,
    count: int,
    above: float,
    tolerance: float,
    values: Floats,
    vectors: Floats,
) -> tuple[Floats, Floats]:
    """Improve any `vectors` into a symmetric matrix's leading ones, but for `stationary`."""
    n, width = len(stationary), len(values) or _width_for(count if above == -math.inf else 1)
    if n <= max(DENSE_STATES, 3 * width):
        return _solve_densely(matrix, stationary, count, above)
    random = np.random.default_rng(0)
    panels = PanelMatrix(matrix)
    sharpen = _InverseFilter(matrix, stationary) if is_narrow(matrix) else _ChebyshevFilter(panels)
    if len(values):
        # The noise holds whatever mode the guess lacks.
        vectors += (random.random(vectors.shape) - 0.5) * (_NOISE / math.sqrt(n))
        sharpen.aim(values[max(_count_above(values, above, count) - 1, 0)], values[-1], _GUESS_GAIN)
    done, error = 0, math.inf
    for _ in range(_MAX_PASSES):
        if n <= 3 * width:
            return _solve_densely(matrix, stationary, count, above)
        if grown := width - vectors.shape[1]:
            vectors = np.hstack([vectors, random.random((n, grown)) - 0.5])
        sharpen.apply(vectors, done - done % PANEL, fresh=grown > 0)
        watched = count if width >= _width_for(count) else width
        values, vectors, residuals = _ritz_pairs(panels, vectors, stationary, watched)

        wanted = _count_above(values, above, count)
        # The first estimate below the threshold may still rise by about its residual.
        unsure = wanted < min(count, width) and values[wanted] + 3 * residuals[wanted] > above
        needed = wanted + int(unsure)
        done = int(np.argmax(np.r_[residuals > tolerance, True]))
        before, error = error, float(residuals[:needed].max(initial=0))
        # A cluster of nearly equal eigenvalues that is wider than the block stalls the filter.
        stalled = sharpen.strained and not grown and error > before / 3
        widest = width >= 4 * _width_for(count)
        if _width_for(wanted) > width:
            width = min(_width_for(count), 2 * width)
        elif error <= tolerance or (stalled and widest and error < _CLUSTER_TOLERANCE):
            return values, vectors
        elif stalled and not widest:
            width *= 2
        sharpen.aim(values[max(needed - 1, 0)], values[-1], max(error / tolerance, 2))
    raise NumericalError("the eigenvectors did not converge")


class _ChebyshevFilter:
    """Damps the eigenvalues from `floor` to `cut`, just hard enough for the accuracy wanted."""

    def __init__(self, panels: PanelMatrix) -> None:
        matrix = panels.matrix
        self.panels, self.floor = panels, _spectrum_floor(matrix)
        self.cut = max(matrix.trace() / matrix.shape[0], self.floor + _MARGIN)
        self.degree, self.decades, self.strained = _MAX_DEGREE, 6, False

    def aim(self, target: float, lowest: float, gain: float) -> None:
        """Prepare to raise the eigenvalue `target` by `gain` over those below the block's."""
        if lowest < self.floor:
            self.floor = -1.0
        self.cut = max(min(lowest, target - _LEAST_GAP), self.floor + _MARGIN)
        self.degree = 1 + int(math.log(2 * gain) / (self._growth(target) + 1e-9))
        self.strained = self.degree >= _MAX_DEGREE or self.cut < lowest

    def apply(self, vectors: Floats, first: int, fresh: bool) -> None:
        # The slowest modes grow most. Each pass clears them from the other vectors, so that the
        # next can go further without drowning those.
        self.decades = 6 if fresh else min(self.decades + 6, 18)
        safe = min(_MAX_DEGREE, int(self.decades * math.log(10) / (self._growth(1) + 1e-9)))
        degree = max(2, safe if fresh else min(safe, self.degree))
        centre, radius = (self.cut + self.floor) / 2, (self.cut - self.floor) / 2
        self.panels.apply_chebyshev(vectors[:, first:], vectors[:, first:], degree, centre, radius)

    def _growth(self, value: float) -> float:
        """Return an eigenvalue's logarithmic gain per degree."""
        return math.acosh(1 + 2 * max(value - self.cut, 0) / (self.cut - self.floor))


class _InverseFilter:
    """Inverse iteration at eigenvalue 1, for thin chains, whose gaps no polynomial resolves."""

    strained = True

    def __init__(self, matrix: csr_array, stationary: Floats) -> None:
        self.stationary = stationary
        self.solve = inverse_at_one(matrix)

    def aim(self, target: float, lowest: float, gain: float) -> None:
        """There is nothing to tune."""

    def apply(self, vectors: Floats, first: int, fresh: bool) -> None:
        for _ in range(1 if fresh else 2):
            _deflate(vectors, self.stationary)
            vectors[:, first:] = self.solve(vectors[:, first:])


def inverse_at_one(matrix: csr_array) -> Callable[[Floats], Floats]:
    """Return the function that applies the inverse of ``1 - matrix``, for a narrow matrix."""
    return band_solver(csr_array(eye_array(matrix.shape[0]) * (1 + 1e-12) - matrix))


def _width_for(count: int) -> int:
    """Spare vectors open a gap between the last wanted eigenvalue and those that are damped."""
    return PANEL * math.ceil((1.25 * count + 5) / PANEL)


def _ritz_pairs(
    panels: PanelMatrix, vectors: Floats, stationary: Floats, count: int
) -> tuple[Floats, Floats, Floats]:
    """Return the best eigenpairs in the span of `vectors`, and the first `count` residual norms."""
    for _ in range(_MAX_PASSES):  # Nearly dependent vectors take a second or third round.
        _deflate(vectors, stationary)
        gram = vectors.T @ vectors
        scale = 1 / np.sqrt(np.diag(gram))
        sizes, axes = np.linalg.eigh(gram * scale * scale[:, None])
        whiten = scale[:, None] * axes / np.sqrt(sizes.clip(min=1e-15 * sizes[-1]))
        if sizes[0] > 1e-4 * sizes[-1]:
            break
        vectors = vectors @ whiten
    else:
        raise NumericalError("the eigenvectors are not independent")
    images = np.empty(vectors.shape)
    panels.apply_chebyshev(vectors, images, 1)
    values, rotation = np.linalg.eigh(whiten.T @ (vectors.T @ images) @ whiten)
    values, rotation = values[::-1], whiten @ rotation[:, ::-1].copy()
    rotated, squares = vectors @ rotation, np.zeros(min(count, len(values)))
    leading = rotation[:, :count].copy()
    for first in range(0, len(vectors), _CACHED_ROWS):
        rows = slice(first, first + _CACHED_ROWS)
        misses = images[rows] @ leading
        misses -= rotated[rows, :count] * values[:count]
        squares += np.einsum("ij,ij->j", misses, misses)
    return values, rotated, np.sqrt(squares)


def _deflate(vectors: Floats, stationary: Floats) -> None:
    """Take the stationary vector out of each column, in place."""
    dger(-1, stationary @ vectors, stationary, a=vectors.T, overwrite_a=True)


def _spectrum_floor(matrix: csr_array) -> float:
    """Estimate, with a margin, the lowest eigenvalue: a few Lanczos steps find it."""
    start = np.random.default_rng(1).random(matrix.shape[0]) - 0.5
    previous, current = np.zeros_like(start), start / np.linalg.norm(start)
    diagonal, beside = [], [0.0]
    for _ in range(_LANCZOS_STEPS):
        following = matrix @ current - beside[-1] * previous
        diagonal.append(current @ following)
        following -= diagonal[-1] * current
        beside.append(float(np.linalg.norm(following)) + 1e-300)
        previous, current = current, following / beside[-1]
    return max(-1.0, float(eigvalsh_tridiagonal(diagonal, beside[1:-1])[0]) - _MARGIN)


def _solve_densely(
    matrix: csr_array, stationary: Floats, count: int, above: float
) -> tuple[Floats, Floats]:
    """For chains so small that the matrix is little larger than the block would be."""
    values, vectors = np.linalg.eigh(matrix.toarray() - 3 * np.outer(stationary, stationary))
    wanted = _count_above(values, above, count)
    return values[::-1][:wanted], vectors[:, ::-1][:, :wanted]
