"""Reading one protein chain from a PDB or mmCIF file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ..files.checks import Accept, checked
from ..residues import Floats32, Indices, check_length
from .atoms import is_mmcif, read_atoms
from .geometry import check_whole, in_angstroms
from .grouping import Residues, elements, group_residues, protein_atoms
from .molecules import Molecule, find_molecules, pick_molecule
from .names import CA, CB, NAMED_ATOMS, C, N, O

__all__ = [
    "CA", "CB", "NAMED_ATOMS", "STRUCTURE_SUFFIXES", "C", "N", "O", "Structure", "read_structure",
]  # fmt: skip

STRUCTURE_SUFFIXES = (".pdb", ".ent", ".cif", ".mmcif", ".pdb1")
_RADII = {b"N": 1.65, b"O": 1.4, b"S": 1.85}
_CARBON_RADIUS = 1.8


@dataclass(frozen=True)
class Structure:
    """The resolved residues of one chain, in order. Lengths are in angstroms.

    Attributes
    ----------
    chain : str
        The author's id. Molecules that share one go by their segment ids, or as A1, A2, ...
    label_chain : str
        mmCIF's own id for the chain; the same as `chain` in a PDB file.
    sequence : str
        One letter for each residue.
    numbers : ndarray of int, shape (residues,)
        The author's residue numbers.
    insertion_codes : str
        A letter or a space for each residue.
    named_atoms : ndarray of float, shape (residues, 5, 3)
        The atoms N, CA, C, O and CB, with NaN where one is missing.
    atoms : ndarray of float, shape (heavy atoms, 4)
        Each heavy atom's x, y, z and radius.
    atom_residues : ndarray of int, shape (heavy atoms,)
        The residue of each, counted from 0.
    """

    chain: str
    label_chain: str
    sequence: str
    numbers: Indices
    insertion_codes: str
    named_atoms: Floats32
    atoms: Floats32
    atom_residues: Indices


def read_structure(
    path: str | Path, chain: str | None = None, query: str = "", *, accept: Accept = ()
) -> Structure:
    """Read a chain of the first model, without waters, ligands or alternate locations.

    Of alternate locations the first is kept, even if they hold different residue types. Residues
    with insertion codes, or with the same number, are separate residues. Modified residues and
    force-field names (``MSE``, ``HIE``, ``LYSH``, ``NALA``) are read as the parent amino acid, or
    as X if there is none. Where mmCIF's label and author chain ids differ, the author's count.

    Simulation programs often give several molecules one chain id, or none. Where the backbone is
    broken, any of these starts a new molecule: a new segment id, a ``TER`` record, a terminal
    oxygen, numbers that start again, or a second copy of the sequence. A jump of up to 50 in the
    numbers is taken as a missing loop instead, and pieces that `query` runs through are joined.

    Parameters
    ----------
    path : str or Path
        A PDB or mmCIF file, which may be gzipped.
    chain : str, optional
        The author's chain id, a segment id, or a molecule's place in its chain, such as ``A2``.
    query : str, optional
        A sequence, which picks the chain that is most like it. With neither `chain` nor `query`,
        the file must hold one protein, in any number of copies. The most complete copy is read.
    accept : collection of str, optional
        The checks to overrule: ``nanometres``, ``odd-geometry`` or ``one-chain``.

    Returns
    -------
    Structure

    Examples
    --------
    >>> read_structure("4hhb.cif.gz", "B").sequence[:8]  # doctest: +SKIP
    'VHLTPEEK'
    """
    path, accept = Path(path), checked(accept)
    atoms = protein_atoms(read_atoms(path))
    if not len(atoms.name):
        raise InputError(f"{path} holds no protein atoms: it has no atom named CA")
    residues = group_residues(in_angstroms(atoms, path, accept))
    molecule = pick_molecule(
        find_molecules(residues, accept, by_segment=not is_mmcif(path)), chain, query, path
    )
    check_length(len(molecule.sequence), f"chain {molecule.name} of {path}")
    structure = _collect(residues, molecule, is_mmcif(path))
    if not np.isfinite(structure.atoms).all():
        raise InputError(f"{path} has coordinates that are not numbers")
    if "odd-geometry" not in accept:
        check_whole(structure.named_atoms, structure.numbers, path)
    return structure


def _collect(residues: Residues, molecule: Molecule, labelled: bool) -> Structure:
    members = molecule.members
    chosen = np.isin(residues.owners, members)
    atoms = residues.atoms.take(chosen)
    kinds = elements(atoms)
    radii = np.select([kinds == kind for kind in _RADII], list(_RADII.values()), _CARBON_RADIUS)
    codes = residues.alphas.insertion[members].tolist()
    label = residues.alphas.segment[members[0]].decode()
    return Structure(
        chain=molecule.name,
        label_chain=(label if labelled else "") or molecule.name,
        sequence=molecule.sequence,
        numbers=residues.numbers[members],
        insertion_codes="".join(code.decode()[:1] or " " for code in codes),
        named_atoms=residues.named_atoms[members],
        atoms=np.column_stack([atoms.xyz, radii]).astype(np.float32),
        atom_residues=np.searchsorted(members, residues.owners[chosen]),
    )
