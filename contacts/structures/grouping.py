"""From a file's atoms to its amino acids."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..residues import Flags, Floats32, Indices
from .atoms import Atoms
from .names import (
    CA,
    FIRST_END_OXYGENS,
    NAMED_ATOMS,
    SECOND_END_OXYGENS,
    C,
    N,
    O,
    amino_acid,
    residue_number,
)

_SAME_PLACE = 2.0  # Angstroms. The C-alpha atoms of two residues are 2.8 apart at the least.
# Hydrogens, deuteriums, and the massless sites, lone pairs and Drude particles of simulations.
_NOT_HEAVY = (b"H", b"D", b"M", b"L", b"")


class Residues(NamedTuple):
    """A file's amino acids in its own order, and their heavy atoms."""

    alphas: Atoms  # Each residue's C-alpha, whose record speaks for the residue.
    letters: list[str]
    numbers: Indices
    named_atoms: Floats32  # (residues, NAMED_ATOMS, 3); NaN where an atom is missing.
    terminal: Flags  # Has the atoms that end a chain.
    atoms: Atoms
    owners: Indices  # The residue of each of `atoms`.


def elements(atoms: Atoms) -> np.typing.NDArray[np.bytes_]:
    """Return each atom's element by its name, since few programs fill in the element column."""
    return np.strings.lstrip(atoms.name, b"0123456789").astype("S1")


def protein_atoms(atoms: Atoms) -> Atoms:
    """Keep heavy atoms of the kinds of residue that have a C-alpha, in their first location."""
    kinds = np.unique(atoms.residue[atoms.name == b"CA"])
    kept = np.isin(atoms.residue, kinds) & ~np.isin(elements(atoms), _NOT_HEAVY)
    lettered = np.flatnonzero(kept & (atoms.location != b""))
    first: dict[tuple[bytes, ...], bytes] = {}
    for at, key, letter in zip(
        lettered, _keys(atoms, lettered), atoms.location[lettered].tolist(), strict=True
    ):
        kept[at] = first.setdefault(key, letter) == letter
    return atoms.take(kept)


def group_residues(atoms: Atoms) -> Residues:
    """Group `protein_atoms` into residues, of which there is one for each distinct C-alpha."""
    alphas, owners = _owners(atoms)
    kept = np.flatnonzero((owners >= 0) & (atoms.residue == atoms.residue[alphas][owners]))
    # Of atoms that share a name, the later ones are alternate locations without their letters.
    names, codes = np.unique(atoms.name[kept], return_inverse=True)
    kept = kept[np.sort(np.unique(owners[kept] * len(names) + codes, return_index=True)[1])]
    kept = kept[np.argsort(owners[kept], kind="stable")]
    heads, atoms, owners = atoms.take(alphas), atoms.take(kept), owners[kept]

    named = np.full((len(alphas), len(NAMED_ATOMS), 3), np.nan, np.float32)
    ending = np.isin(atoms.name, FIRST_END_OXYGENS)
    named[owners[ending], O] = atoms.xyz[ending]
    for slot, name in enumerate(NAMED_ATOMS):
        found = atoms.name == name.encode()
        named[owners[found], slot] = atoms.xyz[found]
    backbone = np.isfinite(named[:, [N, C], 0]).all(1)
    letters = [
        amino_acid(name) or ("X" if whole else "")
        for name, whole in zip(heads.residue.tolist(), np.asarray(backbone).tolist(), strict=True)
    ]
    # Modified residues use such names in their side chains, so the atom must be on the carbonyl.
    seconds = np.flatnonzero(np.isin(atoms.name, SECOND_END_OXYGENS))
    bonded = np.linalg.norm(atoms.xyz[seconds] - named[owners[seconds], C], axis=1) < _SAME_PLACE
    terminal = np.bincount(owners[seconds[bonded]], minlength=len(named)) > 0
    numbers = np.array(list(map(residue_number, heads.number.tolist())), np.int64)
    return Residues(heads, letters, numbers, named, terminal, atoms, owners)


def _keys(atoms: Atoms, chosen: Indices) -> list[tuple[bytes, ...]]:
    columns = atoms.chain, atoms.number, atoms.insertion, atoms.terminators
    return list(zip(*(column[chosen].tolist() for column in columns), strict=True))


def _owners(atoms: Atoms) -> tuple[Indices, Indices]:
    """Return each residue's C-alpha, and each atom's residue or -1."""
    starts = np.zeros(len(atoms.name), np.bool_)
    starts[0] = True
    for column in (atoms.chain, atoms.number, atoms.insertion, atoms.terminators):
        starts[1:] |= column[1:] != column[:-1]
    alphas = np.flatnonzero(atoms.name == NAMED_ATOMS[CA].encode())
    runs = np.cumsum(starts) - 1
    firsts = np.flatnonzero(starts)
    for before, after in pairwise(alphas.tolist()) if (np.diff(runs[alphas]) == 0).any() else ():
        apart = np.linalg.norm(atoms.xyz[after] - atoms.xyz[before])
        if runs[before] == runs[after] and apart >= _SAME_PLACE:
            # Two residues share a number. The second begins as the first did, or with its name.
            between = slice(before + 1, after + 1)
            begins = atoms.name[between] == atoms.name[firsts[runs[before]]]
            if atoms.residue[before] != atoms.residue[after]:
                begins = atoms.residue[between] == atoms.residue[after]
            starts[before + 1 + begins.argmax() if begins.any() else after] = True
    runs, firsts = np.cumsum(starts) - 1, np.flatnonzero(starts)
    alphas = alphas[np.diff(runs[alphas], prepend=-1) > 0]
    residues = np.full(len(firsts), -1)
    residues[runs[alphas]] = np.arange(len(alphas))
    if (residues < 0).any():  # Atoms that were added to a residue further down the file.
        latest: dict[tuple[bytes, ...], int] = {}
        for run, key in enumerate(_keys(atoms, firsts)):
            if residues[run] < 0:
                residues[run] = latest.get(key, -1)
            latest[key] = residues[run]
    return alphas, residues[runs]
