"""Microstates: k-means among the slow components, or k-centers on RMSD."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..trajectories import Floats, Ints
from .features import Piece
from .files import Singles, mdtraj
from .tica import TicaProjection

_DEFAULT_COUNT = (10, 500)
_ITERATIONS = 15
_DISTANCES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Centres:
    """A point among the `projection`'s components or, without one, a structure, a microstate."""

    points: Floats | Singles  # [microstates, components] or [microstates, atoms, 3]
    projection: TicaProjection | None

    def assign(self, piece: Piece) -> Ints:
        """Return each frame's nearest centre."""
        labels = np.empty(len(piece.values), np.min_scalar_type(-len(self.points)))
        size = max(256, _DISTANCES_AT_ONCE // len(self.points))
        for start in range(0, len(labels), size):
            rows = slice(start, start + size)
            if self.projection:
                points = self.projection.apply(piece.values[rows])
                distances = np.square(self.points).sum(axis=1) - 2 * points @ self.points.T
            else:
                assert piece.xyz is not None
                frames, centres = _centred(piece.xyz[rows]), _centred(self.points)
                distances = np.array([_rmsd(frames, centres, at) for at in range(len(centres))]).T
            labels[rows] = distances.argmin(axis=1)
        return labels


def default_count(frames: int) -> int:
    """Return the square root of the number of frames, within sensible bounds."""
    return int(np.clip(round(frames**0.5), *_DEFAULT_COUNT))


def k_means(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """Return at most `count` centres for points of shape (frames, components).

    This is scipy's k-means from a k-means++ start. scipy's own start takes time in proportion to
    the square of `count`, and scikit-learn takes longer to import than all this takes to run.
    """
    from scipy.cluster.vq import kmeans2

    singles = points.astype(np.float32)
    columns = np.ascontiguousarray(singles.T)

    def squares_from(at: int) -> Singles:
        return np.asarray(np.square(columns - columns[:, at, None]).sum(axis=0))

    def draw(squares: Singles) -> int:
        running = squares.cumsum(dtype=float)
        return int(running.searchsorted(random.random() * running[-1], "right"))

    start = singles[_spread(squares_from, draw, count)]
    with warnings.catch_warnings(action="ignore"):  # An empty cluster only goes unused.
        return np.asarray(kmeans2(singles, start, _ITERATIONS, minit="matrix")[0], float)


def k_centers(xyz: Singles, count: int) -> Singles:
    """Return `count` structures: the first, and then each time the farthest from all so far."""
    frames = _centred(xyz)
    return xyz[_spread(partial(_rmsd, frames, frames), lambda far: int(far.argmax()), count)]


def _spread(
    distances_from: Callable[[int], Singles], choose: Callable[[Singles], int], count: int
) -> list[int]:
    """Choose frames one by one, by their distances from the nearest that is chosen already."""
    chosen, nearest = [0], distances_from(0)
    while len(chosen) < count:
        nearest[chosen[-1]] = 0
        if not nearest.any():
            break
        chosen.append(choose(nearest))
        nearest = np.minimum(nearest, distances_from(chosen[-1]))
    return chosen


def _centred(xyz: Floats | Singles) -> Any:
    frames = mdtraj().Trajectory(np.array(xyz, np.float32), None)
    frames.center_coordinates()
    return frames


def _rmsd(frames: Any, references: Any, at: int) -> Singles:
    return np.asarray(mdtraj().rmsd(frames, references, at, precentered=True, parallel=False))
