"""The loops behind `geometry.Positions`, which describes their arrays."""

import numpy as np

from ...common.compiled import kernel
from ..trajectories import Ints
from .files import Singles

_ONE, _HALF = np.float32(1), np.float32(0.5)
_SHORT = np.float32(0.2)  # Of the box.


@kernel
def gather(xyz: Singles, atoms: Ints, moved: Singles) -> None:
    """Copy some atoms, with the frames last. Blocks of frames stay in the processor's cache."""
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
def subtract(xyz: Singles, pairs: Ints, vectors: Singles) -> None:
    """Fill `vectors` with those from the first row of atoms to the second."""
    for n in range(len(vectors)):
        for axis in range(3):
            start, end, vector = xyz[pairs[0, n], axis], xyz[pairs[1, n], axis], vectors[n, axis]
            for f in range(len(vector)):
                vector[f] = end[f] - start[f]


@kernel
def shorten(vectors: Singles, box: Singles) -> None:
    """Replace each vector by its shortest image."""
    for n in range(len(vectors)):
        x, y, z = vectors[n, 0], vectors[n, 1], vectors[n, 2]
        long = 0
        for f in range(len(x)):  # Most are bonds, which need nothing.
            long += abs(x[f] * box[6, f]) + abs(y[f] * box[7, f]) + abs(z[f] * box[8, f]) > _SHORT
        if long:
            for f in range(len(x)):
                _, x[f], y[f], z[f] = _image(x[f], y[f], z[f], box, f)


@kernel
def closest(
    xyz: Singles, box: Singles, atoms: Ints, others: Ints, groups: Ints, squares: Singles
) -> None:
    """Lower each group's `squares` to its least squared distance from `atoms`."""
    for at in range(len(others)):
        b, least = xyz[others[at]], squares[groups[at]]
        for atom in atoms:
            a = xyz[atom]
            for f in range(len(least)):
                square = _image(b[0, f] - a[0, f], b[1, f] - a[1, f], b[2, f] - a[2, f], box, f)[0]
                least[f] = square if square < least[f] else least[f]
