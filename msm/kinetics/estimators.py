"""Three ways to a model of the macrostates: summed flows, Hummer and Szabo's, and with memory."""

import numpy as np
from scipy.sparse import csr_array

from ..estimation.counts import components, tidy
from ..estimation.linear import laplacian_of, linked_groups, solve_laplacian
from ..estimation.reversible import reversible_flows
from ..evaluation.evidence import lumped
from ..trajectories import Floats, Ints
from .projection import Projection, nearest_orthonormal

# A direction with less correlation than this left shows too much noise to be fitted.
_LEAST_CORRELATION = 0.15
_USUAL_SLOWING = 10
# Only among macrostates that last several lags can a wrong label be told from a quick visit.
_LEAST_LASTING, _LEAST_ALIGNED = 0.85, 0.9


def summed_flows(flows: csr_array, labels: Ints, lag: int) -> Projection:
    """Add up the microstates' equilibrium flows by macrostate."""
    macro = lumped(flows, labels)
    populations = macro.sum(axis=1)
    axes = _axes(populations)
    values, vectors = np.linalg.eigh(_reduced(macro, populations, axes))
    return Projection(populations, values[::-1], axes @ vectors[:, ::-1], lag)


def excess_visits(flows: csr_array, labels: Ints) -> Floats:
    """Return a basis of the time that a walk from each microstate spends in each macrostate."""
    sources, _, _ = _sources(flows, labels)
    visits = solve_laplacian(flows, sources, 1e-8, linked_groups(flows))
    visits -= flows.sum(axis=1) @ visits
    return visits


def hummer_szabo(flows: csr_array, labels: Ints, lag: int, basis: Floats) -> Projection:
    """Match the time integral of the microstate model's correlations between macrostates.

    Hummer and Szabo, J. Phys. Chem. B 119, 9029 (2015). The result is exact if `basis` is the
    `excess_visits` of these flows. With that of similar flows the error is of second order, so
    bootstrap replicates need no sparse solves of their own.
    """
    sources, populations, axes = _sources(flows, labels)
    overlaps = basis.T @ sources
    integrals = overlaps.T @ np.linalg.solve(basis.T @ (laplacian_of(flows) @ basis), overlaps)
    lifetimes, vectors = np.linalg.eigh(integrals)
    # No reversible chain has an eigenvalue under -1.
    values = 1 - 1 / lifetimes[::-1].clip(min=0.5)
    return Projection(populations, values, axes @ vectors[:, ::-1], lag)


def with_memory(counts: Floats, steps: Ints, lag: int) -> Projection | None:
    """Fit ``T(n) = A T^n`` to the macrostates' `counts` after the last two of `steps` lags.

    This is the integrative generalised master equation (IGME) of Cao, Qiu, Kalin and Huang,
    J. Chem. Phys. 159, 134106 (2023), solved as a symmetric eigenproblem so that it is reversible.
    A process that has died away by then is fitted at the last two steps that still show it, or at
    the first step alone. Returns None if the counts do not connect the macrostates.
    """
    last = tidy(counts[-2:].sum(axis=0))
    if components(last)[0] > 1 or not counts.sum(axis=2).all():
        return None
    populations = reversible_flows(last).sum(axis=1)
    axes = _axes(populations)
    correlations = [_reduced(balanced(x, populations), populations, axes) for x in counts]
    frames = counts[0].sum(axis=1) / lag  # In lags.
    rest, values, amplitudes = np.eye(axes.shape[1]), [], []
    for k in range(len(steps) - 1, 0, -1):
        left, directions = np.linalg.eigh(rest.T @ correlations[k] @ rest)
        alive = left > _LEAST_CORRELATION
        # Whitening by the later lag keeps the problem definite, however noisy the earlier one is.
        whitened = rest @ directions[:, alive] / np.sqrt(left[alive])
        falls, rotation = np.linalg.eigh(whitened.T @ correlations[k - 1] @ whitened)
        shown = correlations[k] @ whitened @ rotation
        fitted = falls.clip(min=1) ** (-1 / (steps[k] - steps[k - 1]))
        # Memory only slows a decay, so the decay without memory is a floor. Noise in a rare process
        # can stop the decay altogether. So the timescale may not exceed both that of one event in
        # all the frames that show it, and ten times the floor.
        strength = (shown**2).sum(axis=0)
        least = strength ** (1 / steps[k])
        one_event = np.exp(-(1 / frames) @ (axes @ shown) ** 4 / strength**2)
        most = np.maximum(one_event, least ** (1 / _USUAL_SLOWING))
        values.append(np.maximum(np.minimum(fitted, most), least))
        amplitudes.append(shown / values[-1] ** (steps[k] / 2))
        rest = rest @ directions[:, ~alive]
    left, directions = np.linalg.eigh(rest.T @ correlations[0] @ rest)
    eigenvalues, vectors = (
        np.concatenate([*values, left]),
        np.hstack([*amplitudes, rest @ directions]),
    )
    order = np.argsort(-eigenvalues, kind="stable")
    return Projection(populations, eigenvalues[order], axes @ vectors[:, order], lag)


def unmixing(triples: Floats) -> Floats | None:
    """Return the `Projection.rotation` that undoes wrong labels, if the data can show it.

    Wrong labels make a rare macrostate look commoner, and so quicker to reach. Pairs of frames
    cannot reveal that, but `triples` can: the counts of three labels in a row, one lag apart.
    Around each middle label, the processes before and after correlate along one main direction,
    which is that of the state behind the label. One step of power iteration finds it.
    """
    quick = with_memory(np.array([triples.sum(axis=2), triples.sum(axis=1)]), np.array([1, 2]), 1)
    if quick is None or quick.eigenvalues.min() < _LEAST_LASTING:
        return None
    root = np.sqrt(quick.shares)[:, None]
    readers = np.linalg.inv(np.hstack([root, quick.amplitudes])).T / root
    readers /= np.r_[1, quick.eigenvalues]
    labelled = np.hstack([root, quick.modes()])
    behind = np.einsum("ajc,cj->ja", triples + triples.T, readers @ labelled.T) @ readers
    rotation = nearest_orthonormal(behind / np.linalg.norm(behind, axis=1)[:, None]) @ labelled.T
    sound = rotation.diagonal().min() > _LEAST_ALIGNED and (rotation @ root).min() > 0
    return rotation if sound else None


def balanced(counts: Floats, populations: Floats) -> Floats:
    """Return the symmetric flows of `counts` that fit these equilibrium populations."""
    exposure = counts.sum(axis=1) / populations
    flows: Floats = (counts + counts.T) / (exposure + exposure[:, None])
    flows[np.diag_indices_from(flows)] += populations - flows.sum(axis=1)
    return flows


def _axes(populations: Floats) -> Floats:
    """Return orthonormal columns that span all but the stationary mode."""
    return np.linalg.qr(np.sqrt(populations)[:, None], mode="complete").Q[:, 1:]


def _reduced(flows: Floats, populations: Floats, axes: Floats) -> Floats:
    """Return the symmetrised transition matrix along `axes`."""
    scaled = axes / np.sqrt(populations)[:, None]
    return scaled.T @ flows @ scaled


def _sources(flows: csr_array, labels: Ints) -> tuple[Floats, Floats, Floats]:
    """Return each of `_axes` spread over the microstates; the populations; and the axes."""
    weights = flows.sum(axis=1)
    populations = np.bincount(labels, weights).astype(float)
    axes = _axes(populations)
    return weights[:, None] * (axes / np.sqrt(populations)[:, None])[labels], populations, axes
