"""Reading one protein chain from a PDB or mmCIF file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gemmi
import numpy as np

from ..common.errors import InputError
from .files import read_bounded, split_name
from .residues import AMINO_ACIDS, MAX_LENGTH, Floats, Indices, check_length

STRUCTURE_SUFFIXES = (".pdb", ".ent", ".cif", ".mmcif", ".pdb1")
NAMED_ATOMS = ("N", "CA", "C", "O", "CB")
N, CA, C, O, CB = range(5)  # noqa: E741

# gemmi would read what it can of these, and zero for the rest.
_BAD_COORDINATES = re.compile(r"\n(?:ATOM|HETA)(?!.{26}[ \d-]{4}\.[ \d.-]{19})")
# And it would skip a record that starts late, behind spaces or a terminal's colour codes.
_SHIFTED_RECORD = re.compile(r"\n(?:[ \t]|\x1b\[[\d;]*[a-zA-Z])+(?:ATOM|HETATM)\b")
_RADII = {"C": 1.8, "N": 1.65, "O": 1.4, "S": 1.85}
# Protonation states, as simulation packages name them.
_FORCE_FIELD_NAMES = dict.fromkeys(("HID", "HIE", "HIP", "HSD", "HSE", "HSP"), "H")
_FORCE_FIELD_NAMES |= {"CYX": "C", "CYM": "C", "ASH": "D", "GLH": "E", "LYN": "K"}


@dataclass(frozen=True)
class Structure:
    """The resolved residues of one chain, in order."""

    chain: str  # The author's id.
    label_chain: str  # mmCIF's own id for it; the same in a PDB file.
    sequence: str
    numbers: Indices  # The author's residue numbers.
    insertion_codes: str  # A letter or a space for each residue.
    named_atoms: Floats  # (residues, NAMED_ATOMS, 3); NaN where an atom is missing.
    atoms: Floats  # (heavy atoms, 4): x, y, z and radius.
    atom_residues: Indices


def read_structure(path: str | Path, chain: str | None = None, query: str = "") -> Structure:
    """Read a chain of the first model, without waters, ligands or alternate locations.

    `chain` is the author's id. Without it, the file must hold one protein (in any number of
    copies), or `query` picks the chain that is most like it.
    """
    path = Path(path)
    found = {
        part.name: residues
        for part in _first_model(path)
        if chain in (None, part.name) and (residues := _amino_acids(part))
    }
    if not found:
        others = [part.name for part in _first_model(path) if _amino_acids(part)]
        raise InputError(
            f"{path} has no protein chain {chain}; by the author's ids it has {', '.join(others)}"
            if others
            else f"{path} holds no protein atoms"
        )
    sequences = {name: "".join(map(_letter, residues)) for name, residues in found.items()}
    name = _pick_chain(sequences, query, path)
    check_length(len(sequences[name]), f"chain {name} of {path}")
    structure = _collect(name, sequences[name], found[name], split_name(path)[1].endswith("cif"))
    if not np.isfinite(structure.atoms).all():
        raise InputError(f"{path} has coordinates that are not numbers")
    return structure


def match_residues(query: str, sequence: str, breaks: Indices | None = None) -> Indices:
    """Return the index in `sequence` of each query position, or -1, by global alignment.

    Gaps open freely at both ends of `sequence` and before the residues listed in `breaks`.
    """
    if query == sequence:
        return np.arange(len(query))
    scoring = gemmi.AlignmentScoring()
    scoring.match, scoring.mismatch, scoring.gapo, scoring.gape = 4, -2, -8, 0
    opening = np.full(len(sequence) + 1, scoring.gapo)
    opening[[0, -1]] = 0
    if breaks is not None:
        opening[breaks] = 0
    result = gemmi.align_string_sequences(list(query), list(sequence), opening.tolist(), scoring)
    steps = "".join(step * int(n) for n, step in re.findall(r"(\d+)(\D)", result.cigar_str()))
    kinds = np.array(list(steps))
    return np.asarray(np.where(kinds == "M", np.cumsum(kinds != "I") - 1, -1)[kinds != "D"])


def count_identical(query: str, sequence: str, matched: Indices) -> int:
    """Count the matched positions whose letters agree, an X agreeing with anything."""
    pairs = zip(query, matched.tolist(), strict=True)
    return sum(
        at >= 0 and (letter == sequence[at] or "X" in (letter, sequence[at]))
        for letter, at in pairs
    )


def _first_model(path: Path) -> Any:
    is_cif = split_name(path)[1].endswith("cif")
    if not (data := read_bounded(path)).strip():
        raise InputError(f"{path} is empty")
    try:
        if not is_cif:
            _check_records(data)
        # Old PDB files keep a line number where the element and charge now go.
        structure = (
            gemmi.read_structure_string(data, format=gemmi.CoorFormat.Mmcif)
            if is_cif
            else gemmi.read_pdb_string(data, max_line_length=72)
        )
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"cannot read {path} as {'mmCIF' if is_cif else 'PDB'}: {error}") from None
    if not len(structure):
        raise InputError(f"{path} holds no protein atoms")
    structure.merge_chain_parts()
    structure.remove_alternative_conformations()
    return structure[0]


def _check_records(data: str) -> None:
    for pattern, fault in (
        (_SHIFTED_RECORD, "does not start in column 1"),
        (_BAD_COORDINATES, "lacks three coordinates in columns 31 to 54"),
    ):
        if bad := pattern.search("\n" + data):
            line = data.count("\n", 0, bad.start()) + 1
            raise InputError(f"line {line} {fault}")


def _letter(residue: Any) -> str:
    if residue.name in _FORCE_FIELD_NAMES:
        return _FORCE_FIELD_NAMES[residue.name]
    letter: str = gemmi.find_tabulated_residue(residue.name).one_letter_code.upper()
    return letter if letter in AMINO_ACIDS else "X"


def _amino_acids(chain: Any) -> list[Any]:
    """Keep amino acids; one in HETATM records must be bonded into the chain, or it is a ligand."""
    candidates = [
        residue
        for residue in chain
        if residue.find_atom("CA", "*")
        and (
            residue.name in _FORCE_FIELD_NAMES
            or gemmi.find_tabulated_residue(residue.name).is_amino_acid()
            or (residue.find_atom("N", "*") and residue.find_atom("C", "*"))
        )
    ]

    def bonded(at: int) -> bool:
        here = candidates[at]["CA"][0].pos
        beside = candidates[max(at - 1, 0) : at] + candidates[at + 1 : at + 2]
        return any(here.dist(other["CA"][0].pos) < 4.3 for other in beside)

    return [r for at, r in enumerate(candidates) if r.het_flag != "H" or bonded(at)]


def _pick_chain(sequences: dict[str, str], query: str, path: Path) -> str:
    if len(set(sequences.values())) == 1:
        return next(iter(sequences))
    fitting = {name: letters for name, letters in sequences.items() if len(letters) <= MAX_LENGTH}
    target = query or max(sequences.values(), key=len)
    check_length(len(target), str(path))
    shared = {
        name: count_identical(target, letters, match_residues(target, letters))
        for name, letters in fitting.items()
    }
    copies = all(
        shared[name] >= 0.9 * max(len(sequences[name]), 0.7 * len(target)) for name in shared
    )
    if not shared or not (query or copies):
        raise InputError(
            f"{path} holds different proteins in chains {', '.join(sequences)}: pick one with an "
            f"id such as {split_name(path)[0]}_{next(iter(sequences))}"
        )
    return max(shared, key=shared.__getitem__)


def _collect(name: str, sequence: str, residues: list[Any], is_cif: bool) -> Structure:
    slots = {atom: slot for slot, atom in enumerate(NAMED_ATOMS)}
    table = np.array(
        [
            (*atom.pos.tolist(), _RADII.get(element, 1.8), index, slots.get(label, -1))
            for index, residue in enumerate(residues)
            for atom in residue
            if (element := (label := atom.name).lstrip("123")[:1]) not in "HD"
        ],
        np.float32,
    )
    owners, slot = table[:, 4:].T.astype(np.int64)
    named = np.full((len(residues), len(NAMED_ATOMS), 3), np.nan, np.float32)
    named[owners[slot >= 0], slot[slot >= 0]] = table[slot >= 0, :3]
    return Structure(
        chain=name,
        label_chain=residues[0].subchain if is_cif else name,
        sequence=sequence,
        numbers=np.array([residue.seqid.num or 0 for residue in residues], np.int64),
        insertion_codes="".join(residue.seqid.icode for residue in residues),
        named_atoms=named,
        atoms=np.ascontiguousarray(table[:, :4]),
        atom_residues=owners,
    )
