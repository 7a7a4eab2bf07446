"""Named numbers that describe each frame, and a table of them that is read in pieces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..trajectories import Floats, Ints
from .files import Singles

CONTACT_NM = 0.5
_OUT_OF_CONTACT_NM = 0.6
#: What a ligand's distance to the nearest of all the residues is called, after the ligand's name.
ANY_RESIDUE = "-protein"


@dataclass(frozen=True)
class Feature:
    """One number a frame. `kind` is dihedrals, side_chains, distances, ligand or given."""

    name: str
    kind: str
    unit: str = ""
    period: tuple[float, float] | None = None


@dataclass(frozen=True)
class Piece:
    """The features of consecutive frames of one run's file, and what tells how frames follow.

    `digests` are equal for frames with equal coordinates, and empty for the user's own features.
    `times` are in ps for coordinates, and NaN if there are none. `xyz` is kept only for RMSD.
    """

    values: Singles  # [frames, features]
    times: Floats
    digests: Ints
    moments: Floats  # [2, columns]: the sums of `encode`'s columns, and of their squares
    step_time: float = 0.0
    cut_short: bool = False
    xyz: Singles | None = None  # [frames, atoms, 3]


@dataclass(frozen=True)
class FrameTable:
    """The pieces of all files, laid end to end. Only those that are in use are in memory."""

    features: list[Feature]
    loaders: Sequence[Callable[[], Piece]]
    offsets: Ints  # [pieces + 1]

    def take(self, rows: Ints, field: str = "values") -> Singles:
        """Return a field of the pieces, in some `rows`."""
        pieces = self.offsets.searchsorted(rows, "right") - 1
        taken = None
        for piece in np.unique(pieces):
            array, wanted = getattr(self.loaders[piece](), field), pieces == piece
            if taken is None:
                taken = np.empty((len(rows), *array.shape[1:]), np.float32)
            taken[wanted] = array[rows[wanted] - self.offsets[piece]]
        assert taken is not None
        return taken


def sources(features: Sequence[Feature]) -> Ints:
    """Return the feature behind each column of `encode`."""
    angles = [at for at, one in enumerate(features) if one.period]
    return np.array([*range(len(features)), *angles], np.int64)


def encode(values: Singles, features: Sequence[Feature], columns: Ints | None = None) -> Singles:
    """Return numbers whose differences mean something, of shape (frames, columns).

    An angle becomes its cosine and sine. A distance to a ligand becomes a smooth contact, or else
    the ligand's wandering through the solvent would outweigh its binding.
    """
    behind = sources(features)
    columns = np.arange(len(behind)) if columns is None else columns
    used = [features[at] for at in behind[columns]]
    encoded = values.T[behind[columns]]
    if (angles := np.flatnonzero([one.period is not None for one in used])).size:
        scale = [2 * np.pi / (one.period[1] - one.period[0]) for one in used if one.period]
        phase = np.where(columns[angles] < len(features), 0, np.pi / 2).astype(np.float32)
        radians = encoded[angles] * np.array(scale, np.float32)[:, None]
        encoded[angles] = np.cos(radians - phase[:, None])
    if (contacts := np.flatnonzero([one.kind == "ligand" for one in used])).size:
        square = np.square(encoded[contacts] / np.float32(CONTACT_NM))
        encoded[contacts] = 1 / (1 + square * square * square)
    return np.asarray(encoded.T)


def as_contacts(values: Singles, features: Sequence[Feature]) -> Singles:
    """Return `values` with a ligand's distances cut off just beyond contact."""
    limits = [_OUT_OF_CONTACT_NM if one.kind == "ligand" else np.inf for one in features]
    return np.minimum(values, np.array(limits, np.float32))


def moments_of(values: Singles, features: Sequence[Feature]) -> Floats:
    """Return `Piece.moments`."""
    encoded = encode(values, features).astype(np.float64)
    return np.array([encoded.sum(axis=0), np.einsum("fc,fc->c", encoded, encoded)])
