"""Putting molecules back together, side by side, after a simulation has wrapped them."""

from dataclasses import dataclass

import numpy as np

from ..trajectories import Ints
from .files import Frames, Singles
from .geometry import Positions, lengths
from .molecules import Molecules


@dataclass(frozen=True)
class MoleculeJoiner:
    """How to make some `atoms` whole: by way of each residue's anchor, molecule by molecule."""

    atoms: Ints
    residues: Ints  # [atoms]: places in `anchors`
    anchors: Ints
    starts: Ints  # [molecules + 1]: places in `anchors`

    @staticmethod
    def of(molecules: Molecules, atoms: Ints | None = None) -> "MoleculeJoiner":
        """Plan for `atoms`, or for all but the solvent's."""
        residues = [one for molecule in molecules.all for one in molecule]
        owner = {atom: at for at, one in enumerate(residues) for atom in one.atoms}
        kept = sorted(owner.keys() if atoms is None else owner.keys() & set(atoms.tolist()))
        return MoleculeJoiner(
            np.array(kept, np.int64),
            np.array([owner[atom] for atom in kept], np.int64),
            np.array([one.anchor for one in residues], np.int64),
            np.cumsum([0, *map(len, molecules.all)]),
        )

    def whole(self, frames: Frames, *, periodic: bool) -> Singles:
        """Return shape (frames, atoms, 3), each molecule in its image closest to those before."""
        wanted = np.concatenate([self.anchors, self.atoms])
        positions = Positions.of(frames, wanted, periodic=periodic)
        if not positions.box.any():
            return frames.xyz[:, self.atoms]
        placed = positions.along(np.arange(self.starts[1]))
        for start, stop in zip(self.starts[1:-1], self.starts[2:], strict=True):
            molecule = positions.along(np.arange(start, stop))
            apart = molecule.mean(axis=0) - placed
            shortest = positions.shortest(apart.copy())
            nearest = lengths(shortest).argmin(axis=0)[None, None]
            shift = np.take_along_axis(shortest - apart, nearest, axis=0)
            placed = np.concatenate([placed, molecule + shift])
        own = positions.vectors(self.residues, np.arange(len(self.anchors), len(wanted)))
        return np.ascontiguousarray((placed[self.residues] + own).transpose(2, 0, 1))
