"""Distances and angles in a periodic box of any shape, however the molecules were wrapped.

Frames are the last axis of every array, so that the processor handles many of them at once.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from ..trajectories import Ints
from .files import Frames, Singles

_LEAST_BOX = 0.5  # Programs write a box of 0 or 0.1 nm to mean none.


@dataclass(frozen=True)
class Positions:
    """Some atoms in some frames, in nm."""

    xyz: Singles  # [atoms, 3, frames]
    box: Singles  # [9, frames]: ax, bx, by, cx, cy, cz, 1/ax, 1/by, 1/cz; all 0 if not periodic

    @staticmethod
    def of(frames: Frames, atoms: Ints, *, periodic: bool) -> "Positions":
        box = np.zeros((9, len(frames.xyz)), np.float32)
        if periodic and frames.box is not None:
            heights = frames.box[[0, 2, 5]]
            real = (heights > _LEAST_BOX).all(axis=0)
            box[:6, real] = frames.box[:, real]
            box[6:, real] = 1 / heights[:, real]
        xyz = np.empty((len(atoms), 3, len(frames.xyz)), np.float32)
        _kernels().gather(np.ascontiguousarray(frames.xyz), atoms, xyz)
        return Positions(xyz, box)

    def vectors(self, starts: Ints, ends: Ints) -> Singles:
        """Return the shortest vectors between pairs of atoms, of shape (pairs, 3, frames)."""
        vectors = np.empty((len(starts), *self.xyz.shape[1:]), np.float32)
        _kernels().subtract(self.xyz, np.array([starts, ends], np.int64), vectors)
        return self.shortest(vectors)

    def shortest(self, vectors: Singles) -> Singles:
        """Replace `vectors`, of shape (n, 3, frames), by their shortest periodic images."""
        if self.box.any():
            _kernels().shorten(vectors, self.box)
        return vectors

    def along(self, path: Ints) -> Singles:
        """Return the positions of a chain of neighbouring atoms, with the chain in one piece."""
        steps = np.concatenate([self.xyz[path[:1]], self.vectors(path[:-1], path[1:])])
        return steps.cumsum(axis=0, dtype=np.float32)

    def dihedrals(self, quartets: Ints) -> Singles:
        """Return the angles in degrees, of shape (quartets, frames)."""
        a, b, c = (self.vectors(quartets[:, i], quartets[:, i + 1]) for i in range(3))
        far = np.cross(b, c, axis=1)
        sine, cosine = _dot(a, far) * lengths(b), _dot(np.cross(a, b, axis=1), far)
        return np.asarray(np.degrees(np.arctan2(sine, cosine)))

    def closest(self, atoms: Ints, others: Ints, groups: Ints) -> Singles:
        """Return the least distance from `atoms` to each group of `others`: (groups, frames)."""
        squares = np.full((groups.max() + 1, self.xyz.shape[2]), np.inf, np.float32)
        _kernels().closest(self.xyz, self.box, atoms, others, groups, squares)
        return np.sqrt(squares)


def lengths(vectors: Singles) -> Singles:
    """Return the lengths of vectors of shape (n, 3, frames)."""
    return np.sqrt(_dot(vectors, vectors))


def _dot(a: Singles, b: Singles) -> Singles:
    return np.asarray(np.einsum("nif,nif->nf", a, b))


def _kernels() -> ModuleType:
    """Reports open stored featurisers, and should not wait for numba."""
    from . import kernels

    return kernels
