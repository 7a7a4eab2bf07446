"""What a structure says about the positions of a query: who touches whom."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..common.errors import InputError
from .files.checks import Accept, advice, checked
from .residues import MIN_SEPARATION, Flags, Floats32, Indices
from .structures import CA, CB, C, N, Structure
from .structures.geometry import LONGEST_STEP
from .structures.matching import count_identical, match_residues

Atom = Literal["CA", "CB"]
CONTACT_DISTANCE = 8.0


@dataclass(frozen=True)
class Truth:
    """A structure aligned to a query, with one entry for each query position.

    Attributes
    ----------
    residues : ndarray of int, shape (length,)
        The index of the structure's residue, or -1 where it is unresolved.
    coordinates : ndarray of float32, shape (length, 3)
        The contact atom in angstroms, or NaN where it is unresolved.
    positions : ndarray of int, shape (length,)
        The place along the chain, which also counts residues that the query lacks.
    labels : list of str
        The author's residue number and insertion code, or empty text where it is unresolved.
    """

    residues: Indices
    coordinates: Floats32
    positions: Indices
    labels: list[str]

    @property
    def resolved(self) -> Flags:
        """Which positions have coordinates."""
        return np.asarray(np.isfinite(self.coordinates[:, 0]))

    def pairs(self) -> tuple[Indices, Indices]:
        """List the resolved pairs that are at least 6 apart in sequence.

        Returns
        -------
        i, j : ndarray of int, shape (pairs,)
            Query positions, counted from 0, with i < j.
        """
        i, j = distant_pairs(self.positions)
        known = self.resolved[i] & self.resolved[j]
        return i[known], j[known]

    def in_contact(self, i: Indices, j: Indices) -> Flags:
        """Tell which pairs are under 8 angstroms apart.

        Parameters
        ----------
        i, j : ndarray of int, shape (pairs,)
            Query positions, counted from 0.

        Returns
        -------
        ndarray of bool, shape (pairs,)
            False where a residue is unresolved.
        """
        return np.asarray(squared_distances(self.coordinates)[i, j] < CONTACT_DISTANCE**2)


def distant_pairs(positions: Indices) -> tuple[Indices, Indices]:
    """Return every pair i < j whose positions differ by at least 6, in row order."""
    i, j = np.nonzero(positions[None] >= positions[:, None] + MIN_SEPARATION)
    return np.ascontiguousarray(i), np.ascontiguousarray(j)


def squared_distances(points: Floats32, others: Floats32 | None = None) -> Floats32:
    """Return the (points, others) matrix of squared distances."""
    others = points if others is None else others
    x, y, z = (np.subtract.outer(points[:, axis], others[:, axis]) ** 2 for axis in range(3))
    return np.asarray(x + y + z)


def chain_breaks(structure: Structure) -> Indices:
    """Return the residues that are not bonded to the one before them."""
    steps = np.linalg.norm(np.diff(structure.named_atoms[:, CA], axis=0), axis=1)
    return np.flatnonzero(steps > LONGEST_STEP) + 1


def map_structure(
    structure: Structure, query: str, atom: Atom = "CB", *, accept: Accept = ()
) -> Truth:
    """Align a structure's residues to a query. The rest of the query counts as unresolved.

    Tags, point mutations and any numbering are allowed. A missing C-beta atom is placed from the
    backbone. If the query itself lacks a stretch, the break in the backbone and the jump in the
    residue numbers give its length, so that separations along the chain stay right.

    Parameters
    ----------
    structure : Structure
        A chain from `read_structure`.
    query : str
        The sequence whose positions the result follows.
    atom : {"CB", "CA"}, default="CB"
        The atom that defines a contact. With CB, glycine has its C-alpha.
    accept : collection of str, optional
        With ``low-identity``, a chain that is under 80% identical to the query is taken too.

    Returns
    -------
    Truth
    """
    breaks = chain_breaks(structure)
    residues = match_residues(query, structure.sequence, breaks)
    found = residues >= 0
    identical = count_identical(query, structure.sequence, residues)
    shorter = min(len(query), len(structure.sequence))
    # Gaps are cheap, so even unrelated sequences match in scattered pieces.
    pieces = np.count_nonzero((np.diff(residues[found]) > 1) | (np.diff(np.flatnonzero(found)) > 1))
    unlike = identical < max(0.8 * found.sum(), 0.3 * shorter)
    scattered = pieces > len(breaks) + 2 + shorter / 25
    if (unlike or scattered) and "low-identity" not in checked(accept):
        raise InputError(
            f"chain {structure.chain} of the structure is not the query's protein: it starts "
            f"{structure.sequence[:15]} and the query {query[:15]}. If it is a close relative "
            f"that should stand for the query, {advice('low-identity')}"
        )
    labels = [
        f"{structure.numbers[at]}{structure.insertion_codes[at]}".strip() if at >= 0 else ""
        for at in residues
    ]
    coordinates = _contact_atoms(structure, atom)[residues]
    coordinates[~found] = np.nan
    return Truth(residues, coordinates, _positions(structure, residues, breaks), labels)


def _contact_atoms(structure: Structure, atom: Atom) -> Floats32:
    atoms = structure.named_atoms
    if atom == "CA":
        return atoms[:, CA]
    # A missing side chain's C-beta is placed by ideal tetrahedral geometry.
    b, c = atoms[:, CA] - atoms[:, N], atoms[:, C] - atoms[:, CA]
    ideal = atoms[:, CA] - 0.58273431 * np.cross(b, c) + 0.56802827 * b - 0.54067466 * c
    beta = np.where(np.isnan(atoms[:, CB]), ideal, atoms[:, CB])
    glycine = np.array([letter == "G" for letter in structure.sequence])
    if np.isnan(beta[~glycine, 0]).sum() > len(beta) / 2:
        raise InputError("the structure is a C-alpha trace, so it has no C-beta contacts")
    return np.where(glycine[:, None], atoms[:, CA], beta).astype(np.float32)


def _positions(structure: Structure, residues: Indices, breaks: Indices) -> Indices:
    """Count the residues that are missing at a break, or that the query skips."""
    places = np.ones(len(structure.sequence), np.int64)
    places[breaks] = np.maximum(np.diff(structure.numbers)[breaks - 1], 1)
    found = np.flatnonzero(residues >= 0)
    apart = np.diff(np.cumsum(places)[residues[found]])
    steps = np.ones(len(residues), np.int64)
    # Where the query spells the missing residues out, it is right whatever the numbering.
    steps[found[1:]] = np.where(np.diff(found) == 1, apart, 1)
    return np.cumsum(steps) - 1
