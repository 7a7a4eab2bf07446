"""Secondary structure, burial and packing of each residue, measured on a training structure."""

import numpy as np

from ..common.compiled import kernel
from .residues import Flags, Floats32, encode
from .structures import CA, C, N, O, Structure
from .truth import CONTACT_DISTANCE, chain_breaks, squared_distances

# Every trait lies between 0 and 1.
TRAITS = (
    "helix", "strand", "coil", "buried", "exposure", "parallel", "antiparallel",
    "near contacts before", "near contacts after", "far contacts", "span 2", "span 4", "span 7",
)  # fmt: skip
HELIX, STRAND, COIL, BURIED = range(4)

# Largest accessible areas in square angstroms (Rost and Sander 1994), then one for X.
_FULL_AREA = np.array(
    [106, 135, 163, 194, 197, 84, 184, 169, 205, 164, 188, 157, 136, 198, 248, 130, 142, 142, 227,
     222, 170]
)  # fmt: skip
_PROBE_RADIUS = 1.4
_SPHERE_POINTS = 64


def measure_traits(structure: Structure) -> Floats32:
    """Measure each residue's secondary structure, burial and packing.

    ``helix``, ``strand``, ``coil``, ``parallel``, ``antiparallel``
        Kabsch and Sander's hydrogen-bond patterns.
    ``exposure``, ``buried``
        The relative accessible area (Shrake and Rupley). Buried means under 25%.
    ``near contacts before``, ``near contacts after``, ``far contacts``
        The numbers of C-alpha contacts 6 to 23 residues away, and further away.
    ``span 2``, ``span 4``, ``span 7``
        The distance between the residues that lie so many places before and after.

    Parameters
    ----------
    structure : Structure
        A chain from `read_structure`.

    Returns
    -------
    ndarray of float32, shape (residues, 13)
        The `TRAITS`, between 0 and 1, with NaN for what the file's atoms cannot tell.
    """
    helix, parallel, antiparallel = secondary_structure(structure)
    strand = (parallel | antiparallel) & ~helix
    exposure = accessible_area(structure) / _FULL_AREA[encode(structure.sequence)]
    distances = np.sqrt(squared_distances(structure.named_atoms[:, CA]))
    index = np.arange(len(distances))
    ahead = index[None] - index[:, None]
    touching = (distances < CONTACT_DISTANCE) & (abs(ahead) >= 6)
    near = touching & (abs(ahead) < 24)
    spans = [
        np.pad(np.diagonal(distances, 2 * reach) / (7 * reach), reach, constant_values=np.nan)[
            index
        ]
        for reach in (2, 4, 7)
    ]
    columns = [
        helix, strand, ~(helix | strand), exposure < 0.25, exposure, parallel, antiparallel,
        (near & (ahead < 0)).sum(1) / 5, (near & (ahead > 0)).sum(1) / 5,
        (touching & ~near).sum(1) / 8, *spans,
    ]  # fmt: skip
    traits = np.clip(np.stack(columns, axis=1), 0, 1).astype(np.float32)
    incomplete = np.isnan(structure.named_atoms[:, [N, C, O]]).any((1, 2))
    traits[incomplete, : TRAITS.index("near contacts before")] = np.nan
    return traits


def secondary_structure(structure: Structure) -> tuple[Flags, Flags, Flags]:
    """Return who is in a helix, a parallel and an antiparallel bridge (Kabsch and Sander 1983)."""
    bonds = np.pad(_hydrogen_bonds(structure), 1)
    length = len(structure.sequence)

    def bond(acceptor_shift: int, donor_shift: int) -> Flags:
        return bonds[1 + acceptor_shift :, 1 + donor_shift :][:length, :length]

    parallel = bond(-1, 0) & bond(0, 1).T
    antiparallel = (bond(0, 0) & bond(0, 0).T) | (bond(-1, 1) & bond(-1, 1).T)
    helix = np.zeros(length, np.bool_)
    for pitch in (3, 4, 5):
        turns = np.diagonal(bond(0, 0), pitch)
        starts = np.flatnonzero(turns[:-1] & turns[1:]) + 1
        helix[starts[:, None] + np.arange(pitch)] = True
    apart = abs(np.subtract.outer(np.arange(length), np.arange(length))) > 2
    bridged = np.asarray((np.array([parallel | parallel.T, antiparallel]) & apart).any(2))
    return helix, bridged[0], bridged[1]


def _hydrogen_bonds(structure: Structure) -> Flags:
    """Tell, for [a, d], whether the C=O of residue a binds the N-H of residue d."""
    n, c, o = (structure.named_atoms[:, atom] for atom in (N, C, O))
    with np.errstate(divide="ignore", invalid="ignore"):
        carbonyl = np.roll(c - o, 1, axis=0)
        h = n + carbonyl / np.linalg.norm(carbonyl, axis=1, keepdims=True)
        h[[0, *chain_breaks(structure)]] = np.nan
        h[[letter == "P" for letter in structure.sequence]] = np.nan
        on, ch, oh, cn = (
            1 / np.sqrt(squared_distances(*pair)) for pair in ((o, n), (c, h), (o, h), (c, n))
        )
        bonds = 27.888 * (on + ch - oh - cn) < -0.5  # kcal/mol
    return np.asarray(np.triu(bonds, 2) | np.tril(bonds, -1))


def accessible_area(structure: Structure) -> Floats32:
    """Return each residue's solvent-accessible area in square angstroms (Shrake and Rupley)."""
    index = np.arange(_SPHERE_POINTS)
    z = 1 - (2 * index + 1) / _SPHERE_POINTS
    angle, ring = index * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - z * z)
    sphere = np.array([ring * np.cos(angle), ring * np.sin(angle), z], np.float32)
    atoms = structure.atoms.T.copy()
    atoms[3] += _PROBE_RADIUS
    covered = np.zeros((atoms.shape[1], _SPHERE_POINTS), np.bool_)
    _cover(atoms, sphere, np.empty(atoms.shape[1], np.float32), covered)
    areas = 4 * np.pi * atoms[3] ** 2 * (1 - covered.mean(1))
    return np.bincount(structure.atom_residues, areas).astype(np.float32)


@kernel
def _cover(atoms: Floats32, sphere: Floats32, squares: Floats32, covered: Flags) -> None:
    for a in range(atoms.shape[1]):
        x, y, z, radius = atoms[0, a], atoms[1, a], atoms[2, a], atoms[3, a]
        for b in range(atoms.shape[1]):
            dx, dy, dz = atoms[0, b] - x, atoms[1, b] - y, atoms[2, b] - z
            squares[b] = dx * dx + dy * dy + dz * dz
        for b in range(atoms.shape[1]):
            reach = radius + atoms[3, b]
            if squares[b] < reach * reach and b != a:
                dx, dy, dz = atoms[0, b] - x, atoms[1, b] - y, atoms[2, b] - z
                # Atom b covers the cap of a's sphere that lies beyond this plane.
                plane = (squares[b] + reach * (radius - atoms[3, b])) / (radius + radius)
                for p in range(sphere.shape[1]):
                    covered[a, p] |= (
                        sphere[0, p] * dx + sphere[1, p] * dy + sphere[2, p] * dz > plane
                    )
