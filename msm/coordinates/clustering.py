"""Microstates: k-means among the slow components, or k-centers on RMSD."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..trajectories import Floats, Ints
from .features import Piece
from .files import Singles, mdtraj
from .tica import TicaProjection

_DEFAULT_COUNT = (10, 500)
_FRAMES_AT_ONCE = 4096


@dataclass(frozen=True)
class Centres:
    """A point among the `projection`'s components or, without one, a structure, a microstate."""

    points: Floats | Singles  # [microstates, components] or [microstates, atoms, 3]
    projection: TicaProjection | None

    def assign(self, piece: Piece) -> Ints:
        """Return each frame's nearest centre."""
        labels = np.empty(len(piece.values), np.min_scalar_type(-len(self.points)))
        for start in range(0, len(labels), _FRAMES_AT_ONCE):
            rows = slice(start, start + _FRAMES_AT_ONCE)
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


def k_means(points: Floats, count: int, seed: int) -> Floats:
    """Return at most `count` centres for points of shape (frames, components)."""
    from sklearn.cluster import KMeans

    count = min(count, len(np.unique(points, axis=0)))
    fitted = KMeans(count, n_init=1, max_iter=30, random_state=seed % 2**32).fit(points)
    return np.asarray(fitted.cluster_centers_)


def k_centers(xyz: Singles, count: int) -> Singles:
    """Return `count` structures: the first, and then each time the farthest from all so far."""
    frames = _centred(xyz)
    chosen, nearest = [0], _rmsd(frames, frames, 0)
    while len(chosen) < count:
        nearest[chosen[-1]] = 0
        if not nearest.any():
            break
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, _rmsd(frames, frames, chosen[-1]))
    return xyz[chosen]


def _centred(xyz: Floats | Singles) -> Any:
    frames = mdtraj().Trajectory(np.array(xyz, np.float32), None)
    frames.center_coordinates()
    return frames


def _rmsd(frames: Any, references: Any, at: int) -> Singles:
    return np.asarray(mdtraj().rmsd(frames, references, at, precentered=True, parallel=False))
