"""Distances and angles in a periodic box of any shape, however the molecules were wrapped.

Frames are the last axis of every array, so that the processor handles many of them at once.
"""

from dataclasses import dataclass

import numpy as np

from ...common.compiled import kernel
from ..trajectories import Ints
from .files import Frames, Singles

_ONE, _HALF = np.float32(1), np.float32(0.5)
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
            heights = frames.box.diagonal(axis1=1, axis2=2).T
            real = (heights > _LEAST_BOX).all(axis=0)
            box[:6, real] = frames.box[real][:, *np.tril_indices(3)].T
            box[6:, real] = 1 / heights[:, real]
        return Positions(_frames_last(np.ascontiguousarray(frames.xyz), atoms), box)

    def vectors(self, starts: Ints, ends: Ints) -> Singles:
        """Return the shortest vectors between pairs of atoms, of shape (pairs, 3, frames)."""
        return self.shortest(self.xyz[ends] - self.xyz[starts])

    def shortest(self, vectors: Singles) -> Singles:
        """Replace `vectors`, of shape (n, 3, frames), by their shortest periodic images."""
        if self.box.any():
            _shorten(vectors, self.box)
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
        _closest(self.xyz, self.box, atoms, others, groups, squares)
        return np.sqrt(squares)


def lengths(vectors: Singles) -> Singles:
    """Return the lengths of vectors of shape (n, 3, frames)."""
    return np.sqrt(_dot(vectors, vectors))


def _dot(a: Singles, b: Singles) -> Singles:
    return np.asarray(np.einsum("nif,nif->nf", a, b))


def _frames_last(xyz: Singles, atoms: Ints) -> Singles:
    moved = np.empty((len(atoms), 3, len(xyz)), np.float32)
    _gather(xyz, atoms, moved)
    return moved


@kernel
def _gather(xyz: Singles, atoms: Ints, moved: Singles) -> None:
    for block in range(0, len(xyz), 16):
        for at, atom in enumerate(atoms):
            for frame in range(block, min(block + 16, len(xyz))):
                for axis in range(3):
                    moved[at, axis, frame] = xyz[frame, atom, axis]


@kernel(inline="always")
def _in_layer(
    x: np.float32, y: np.float32, z: np.float32, box: Singles, f: int
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Return the squared length and the parts of the shortest image that has this z."""
    rows = np.floor(y * box[7, f])
    x0, y0 = x - rows * box[1, f], y - rows * box[2, f]
    x1, y1 = x0 - box[1, f], y0 - box[2, f]
    x0 -= np.floor(x0 * box[6, f] + _HALF) * box[0, f]
    x1 -= np.floor(x1 * box[6, f] + _HALF) * box[0, f]
    near, far = x0 * x0 + y0 * y0, x1 * x1 + y1 * y1
    return (near + z * z, x0, y0, z) if near <= far else (far + z * z, x1, y1, z)


@kernel(inline="always")
def _image(
    x: np.float32, y: np.float32, z: np.float32, box: Singles, f: int
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Rounding each axis alone fails in a slanted box, so try the layers on both sides."""
    n = np.floor(z * box[8, f])
    below = _in_layer(x - n * box[3, f], y - n * box[4, f], z - n * box[5, f], box, f)
    n += _ONE
    above = _in_layer(x - n * box[3, f], y - n * box[4, f], z - n * box[5, f], box, f)
    return below if below[0] <= above[0] else above


@kernel
def _shorten(vectors: Singles, box: Singles) -> None:
    for n in range(len(vectors)):
        x, y, z = vectors[n, 0], vectors[n, 1], vectors[n, 2]
        for f in range(len(x)):
            _, x[f], y[f], z[f] = _image(x[f], y[f], z[f], box, f)


@kernel
def _closest(
    xyz: Singles, box: Singles, atoms: Ints, others: Ints, groups: Ints, squares: Singles
) -> None:
    for at in range(len(others)):
        b, least = xyz[others[at]], squares[groups[at]]
        for atom in atoms:
            a = xyz[atom]
            for f in range(len(least)):
                square = _image(b[0, f] - a[0, f], b[1, f] - a[1, f], b[2, f] - a[2, f], box, f)[0]
                least[f] = square if square < least[f] else least[f]
