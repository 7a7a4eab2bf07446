"""Telling a system's chains, ligands, bound ions and solvent apart."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_uppercase
from typing import Any

import numpy as np

from ...common.errors import InputError
from ..trajectories import Ints
from .files import Frames
from .geometry import Positions, lengths

#: A small molecule with more copies than this is solvent, as lipids and urea are.
MOST_COPIES = 10
#: No bond between heavy atoms is shorter or longer than this, in nm.
BOND_RANGE = (0.05, 0.3)

_CAPS = {"ACE", "NME", "NMA", "NH2", "NHE", "NAC", "FOR", "CT3"}
_SALT = re.compile(r"(NA|K|CL|LI|CS|RB|BR|SOD|POT|CLA|LIT|CES|ION)[+-]?", re.IGNORECASE)
_WATER = re.compile(r"P?W|WF|T[345]P|TP[345]|TIP.*|SPC.?|OPC.?|DOD", re.IGNORECASE)
# These come with a crystal structure, and would pass for ligands that leave.
_ADDITIVES = {"SO4", "PO4", "NO3", "GOL", "EDO", "PEG", "DMS", "ACT", "MPD", "BME"}
_ANCHORS = ("CA", "BB", "C4'", "C4*", "CH3")
# The atoms that join one residue to the next, and their greatest distance in nm.
_LINKS = (("C", "N", 0.25), ("O3'", "P", 0.25), ("CA", "CA", 0.45), ("BB", "BB", 0.55))


@dataclass(frozen=True)
class Residue:
    """A residue, under a name that no other has. Numbers are those of atoms in the files."""

    name: str
    kind: str  # such as ALA
    atoms: list[int]
    heavy: dict[str, int]  # by atom name; a repeated name gets a suffix

    @property
    def is_cap(self) -> bool:
        """Whether it only closes a chain's end."""
        return self.kind in _CAPS

    @property
    def anchor(self) -> int:
        """The atom that stands for the residue: the alpha carbon, if it has one."""
        named = (self.heavy[name] for name in _ANCHORS if name in self.heavy)
        return next(named, next(iter(self.heavy.values()), self.atoms[0]))


@dataclass(frozen=True)
class Molecules:
    """Everything but the solvent. `bonds` join heavy atoms, and have shape (bonds, 2)."""

    chains: list[list[Residue]]
    ligands: list[Residue]
    ions: list[Residue]
    solvent: dict[str, int]  # the copies of each kind
    bonds: Ints

    @property
    def all(self) -> list[list[Residue]]:
        """Each molecule's residues, the longest chain first."""
        chains = sorted(self.chains, key=len, reverse=True)
        return [*chains, *([one] for one in self.ligands + self.ions)]


def find_molecules(
    topology: Any, first: Frames, *, periodic: bool, ligand: str | None
) -> Molecules:
    """Sort the residues of an ``mdtraj.Topology``, with the help of one frame.

    Chains are found by the distances between residues, since a GRO file names none and a PDB file
    may pass over a gap. `ligand` is a selection that overrules the guess at what is one.
    """
    positions = Positions.of(first, np.arange(topology.n_atoms), periodic=periodic)
    chosen = set(select(topology, ligand, "md.ligand").tolist()) if ligand else set()
    copies = Counter(residue.name for residue in topology.residues)
    kept, solvent = [], Counter[str]()
    for residue in topology.residues:
        is_solvent = not _is_polymer(residue) and (
            residue.is_water
            or copies[residue.name] > MOST_COPIES
            or residue.name in _ADDITIVES
            or _WATER.fullmatch(residue.name)
            or (residue.n_atoms == 1 and _SALT.fullmatch(residue.name))
        )
        if is_solvent and residue.atom(0).index not in chosen:
            solvent[residue.name] += 1
        else:
            kept.append(residue)
    if not kept:
        raise InputError("the topology holds nothing but solvent")
    residues = list(map(_residue, kept, _names(kept)))
    polymer = [one for one, raw in zip(residues, kept, strict=True) if _is_polymer(raw)]
    chains, links = _chains([one for one in polymer if chosen.isdisjoint(one.atoms)], positions)
    chains = [chain for chain in chains if len(chain) > 1] or chains  # Else it is free, as ATP is.
    in_chain = {one.name for chain in chains for one in chain}
    rest = [one for one in residues if one.name not in in_chain]
    ligands = [r for r in rest if (not chosen.isdisjoint(r.atoms) if ligand else len(r.heavy) > 1)]
    others = [one for one in rest if one not in ligands]
    bonds = _sound_bonds(topology, residues, positions)
    return Molecules(chains, ligands, others, dict(solvent), np.vstack([bonds, links]))


def select(topology: Any, selection: str, key: str) -> Ints:
    """Return the atoms that a selection in mdtraj's language names."""
    try:
        atoms = np.asarray(topology.select(selection), np.int64)
    except Exception:  # mdtraj turns the text into Python, which may fail in any way.
        raise InputError(
            f"{key}: cannot read {selection!r}. Selections are in mdtraj's language, as in "
            "'residue 10 to 40' or 'resname BEN'"
        ) from None
    if not len(atoms):
        raise InputError(f"{key}: no atom matches {selection!r}")
    return atoms


def _is_polymer(residue: Any) -> bool:
    if residue.is_water:
        return False
    names = {atom.name for atom in residue.atoms}
    return (
        residue.name in _CAPS
        or names >= {"N", "CA", "C"}
        or "BB" in names
        or (residue.is_protein and "CA" in names)
        or names >= {"C4'", "O3'"}
    )


def _residue(residue: Any, name: str) -> Residue:
    heavy: dict[str, int] = {}
    for atom in residue.atoms:
        # Elements are guesses in many files. Names that start with M or LP are massless sites.
        guessed = residue.n_atoms > 1 and re.match(r"\d*(H|M[CNW]|LP|EP)", atom.name)
        if not guessed and getattr(atom.element, "number", None) != 1:
            heavy[f"{atom.name}#{atom.index}" if atom.name in heavy else atom.name] = atom.index
    return Residue(name, residue.name, [atom.index for atom in residue.atoms], heavy)


def _names(residues: list[Any]) -> list[str]:
    """Name residues as ALA2, or as B:ALA2 or ALA2#2 where that would not tell them apart."""
    names = [f"{one.name}{'_' * one.name[-1:].isdigit()}{one.resSeq}" for one in residues]
    if len({(one.chain.index, name) for one, name in zip(residues, names, strict=True)}) > len(
        set(names)
    ):
        letters = [
            (one.chain.chain_id or "").strip() or ascii_uppercase[one.chain.index % 26]
            for one in residues
        ]
        names = [f"{letter}:{name}" for letter, name in zip(letters, names, strict=True)]
    seen = Counter[str]()
    for at, name in enumerate(names):
        seen[name] += 1
        names[at] += f"#{seen[name]}" * (seen[name] > 1)
    return names


def _chains(residues: list[Residue], positions: Positions) -> tuple[list[list[Residue]], Ints]:
    """Return the unbroken chains, and the chemical bonds between their residues."""
    chains, bonds = [residues[:1]] if residues else [], []
    for before, after in pairwise(residues):
        usable = (one for one in _LINKS if one[0] in before.heavy and one[1] in after.heavy)
        start, end, most = next(usable, ("", "", 0.0))
        pair = [before.heavy.get(start, 0), after.heavy.get(end, 0)]
        if lengths(positions.vectors(*np.array(pair)[:, None]))[0, 0] < most:
            chains[-1].append(after)
            bonds += [pair] * (most < BOND_RANGE[1])
        else:
            chains.append([after])
    return chains, np.array(bonds, np.int64).reshape(-1, 2)


def _sound_bonds(topology: Any, residues: list[Residue], positions: Positions) -> Ints:
    """Return the bonds within residues, having checked that the frame has them."""
    owner = {a: one.name for one in residues if "BB" not in one.heavy for a in one.heavy.values()}
    pairs = [(a.index, b.index) for a, b in topology.bonds]
    bonds = np.array([p for p in pairs if owner.get(p[0], 0) == owner.get(p[1], 1)], np.int64)
    bonds = bonds.reshape(-1, 2)
    length = lengths(positions.vectors(*bonds.T))[:, 0]
    sound = length < BOND_RANGE[1]
    if not sound.all():
        at = int(sound.argmin())
        first, second = (topology.atom(atom) for atom in bonds[at])
        raise InputError(
            f"the topology does not match the coordinates: {first} and {second} should be bonded, "
            f"but are {length[at]:.2f} nm apart in the first frame. Either the atoms are in "
            "another order, or molecules are broken across a box that is not in use"
        )
    return bonds[length > BOND_RANGE[0]]  # A Drude particle sits on its atom.
