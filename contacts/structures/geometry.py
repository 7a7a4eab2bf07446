"""Checking that coordinates are a whole protein's, in angstroms."""

from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ..files.checks import Accept, advice
from ..residues import Floats32, Indices
from .atoms import Atoms
from .names import CA, C, N

LONGEST_STEP = 4.3  # Between consecutive C-alpha atoms of an unbroken backbone.
_USUAL_STEPS = 3.0, 4.6
_LONGEST_PEPTIDE_BOND = 2.0
_FARTHEST_IN_A_RESIDUE = 10.0


def in_angstroms(atoms: Atoms, path: Path, accept: Accept) -> Atoms:
    """Judge the unit by the usual step from one C-alpha to the next, which is 3.8 angstroms."""
    alphas = (atoms.name == b"CA") & (atoms.residue != b"CA")  # The other is calcium.
    numbers, codes = atoms.number[alphas], atoms.insertion[alphas]
    steps = np.linalg.norm(np.diff(atoms.xyz[alphas], axis=0), axis=1)
    steps = steps[((numbers[1:] != numbers[:-1]) | (codes[1:] != codes[:-1])) & np.isfinite(steps)]
    least, most = _USUAL_STEPS
    if not len(steps) or least < (step := float(np.median(steps))) < most:
        return atoms
    nanometres = least < 10 * step < most
    if nanometres and "nanometres" in accept:
        return atoms._replace(xyz=atoms.xyz * 10)
    if "odd-geometry" in accept:
        return atoms
    raise InputError(
        f"in {path}, consecutive C-alpha atoms are {step:.2f} apart, where a protein's are 3.8 "
        "angstroms apart. "
        + (
            f"The coordinates seem to be in nanometres: to convert them, {advice('nanometres')}"
            if nanometres
            else f"Save the coordinates in angstroms. If they already are, {advice('odd-geometry')}"
        )
    )


def check_whole(named_atoms: Floats32, numbers: Indices, path: Path) -> None:
    """Refuse a molecule whose parts a simulation has put on opposite sides of its box."""
    reach = np.linalg.norm(named_atoms - named_atoms[:, CA, None], axis=2)
    if (torn := (reach > _FARTHEST_IN_A_RESIDUE).any(1)).any():
        raise InputError(
            f"in {path}, bonded atoms of residue {numbers[torn.argmax()]} are "
            f"{np.nanmax(reach[torn.argmax()]):.0f} angstroms apart, as when a periodic box cuts "
            "the molecule. Make it whole (gmx trjconv -pbc mol, or cpptraj's autoimage). To use "
            f"the coordinates as they are, {advice('odd-geometry')}"
        )


def unbonded(named_atoms: Floats32) -> Indices:
    """Return the residues that have no peptide bond to the one before them."""
    before, after = named_atoms[:-1], named_atoms[1:]
    bond = np.linalg.norm(after[:, N] - before[:, C], axis=1)
    step = np.linalg.norm(after[:, CA] - before[:, CA], axis=1)
    apart = np.where(np.isnan(bond), step > LONGEST_STEP, bond > _LONGEST_PEPTIDE_BOND)
    return np.flatnonzero(apart) + 1
