"""The atoms of a PDB or mmCIF file's first model, as columns in the file's order.

gemmi's own structures will not do here. They merge residues that share a number, and so lose the
order of the records, which is all that tells the molecules of a simulation apart.
"""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import gemmi
import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ..files.text import read_bounded, split_name
from ..residues import Flags, Floats32, Indices
from .names import FORCE_FIELD_NAMES

Texts = NDArray[np.bytes_]

_SHIFTED_RECORD = re.compile(rb"\n(?:[ \t]|\x1b\[[\d;]*[a-zA-Z])+(?:ATOM|HETATM)\b")
_ATOM_RECORD = re.compile(rb"\n(?:ATOM|HETA).{8}(.{15})")
_END_RECORD = re.compile(rb"\n(ENDMDL|MODEL\b|END\b)")
_WIDTH = 76
_MISSING = frozenset("?.")


class Atoms(NamedTuple):
    """One entry for each atom. Text is without padding, and empty where the file gives none."""

    name: Texts
    location: Texts  # The letter of an alternate location.
    residue: Texts
    chain: Texts
    number: Texts
    insertion: Texts
    segment: Texts  # A PDB file's segment id, or mmCIF's label id of the chain.
    terminators: Indices  # How many TER or END records precede the atom.
    hetero: Flags
    xyz: Floats32

    def take(self, chosen: Flags | Indices) -> "Atoms":
        """Return the chosen atoms."""
        return Atoms._make(column[chosen] for column in self)


def is_mmcif(path: Path) -> bool:
    """Tell the format by the file's name."""
    return split_name(path)[1].endswith("cif")


def read_atoms(path: Path) -> Atoms:
    """Read the first model."""
    if not (text := read_bounded(path)).strip():
        raise InputError(f"{path} is empty")
    if split_name(path)[1] in (".gro", ".g96", ".crd"):
        raise InputError(f"{path} is neither PDB nor mmCIF: have your simulation program save one")
    try:
        return _mmcif(text) if is_mmcif(path) else _pdb(b"\n" + text.encode("ascii", "replace"))
    except (RuntimeError, ValueError, IndexError) as error:
        kind = "mmCIF" if is_mmcif(path) else "PDB"
        raise InputError(f"cannot read {path} as {kind}: {error}") from None


def _pdb(data: bytes) -> Atoms:
    data = _first_frame(data)
    if shifted := _SHIFTED_RECORD.search(data):
        line = data.count(b"\n", 0, shifted.start()) + 1
        raise InputError(f"line {line} does not start in column 1")
    lines = np.array(data.split(b"\n"), f"S{_WIDTH}")
    kinds = lines.astype("S4")
    numbers = np.flatnonzero((kinds == b"ATOM") | (kinds == b"HETA"))
    cells = lines[numbers].view(np.uint8).reshape(-1, _WIDTH)

    def field(first: int, last: int) -> Texts:
        return np.strings.strip(
            cells[:, first - 1 : last].copy().view(f"S{last - first + 1}")[:, 0]
        )

    name, residue, chain = field(13, 16), field(18, 21), field(22, 22)
    if (wide := _two_letter_chains(name, residue, field(21, 22), cells[:, 20] > ord(" "))).any():
        residue, chain = (
            np.where(wide, field(18, 20), residue),
            np.where(wide, field(21, 22), chain),
        )
    ends = np.isin(lines.astype("S3"), (b"TER", b"END"))
    return Atoms(
        name,
        field(17, 17),
        residue,
        chain,
        field(23, 26),
        field(27, 27),
        field(73, 76),
        np.cumsum(ends.astype(np.int64))[numbers],
        kinds[numbers] == b"HETA",
        _coordinates(cells[:, 30:54].copy(), numbers),
    )


def _first_frame(data: bytes) -> bytes:
    """Cut where the next model begins. END may close a frame (VMD) or a segment (CHARMM)."""
    if not (first := _ATOM_RECORD.search(data)):
        return data
    for end in _END_RECORD.finditer(data, first.end()):
        following = _ATOM_RECORD.search(data, end.start())
        if end[1] != b"END" or not following or following[1] == first[1]:
            return data[: end.start()]
    return data


def _two_letter_chains(name: Texts, residue: Texts, chain: Texts, filled: Flags) -> Flags:
    """Tell where column 21 starts a chain id, and does not end a residue name such as LYSH."""
    wide = []
    alphas = filled & (name == b"CA")
    for candidate in np.unique(chain[alphas]):
        names = {one.decode() for one in residue[alphas & (chain == candidate)].tolist()}
        # Only a chain id is appended to all sorts of amino acids alike.
        unknown = {one for one in names if one not in FORCE_FIELD_NAMES}
        wide += [candidate] * (len(unknown) > 2)
    return np.isin(chain, wide) if wide else np.zeros_like(filled)


def _coordinates(cells: NDArray[np.uint8], lines: Indices) -> Floats32:
    fields = cells.view("S8")
    bad = (cells[:, 4] != ord(".")) | (cells[:, -1] == 0)
    if not bad.any():
        try:
            return fields.astype(np.float64).astype(np.float32)
        except ValueError:
            number = re.compile(rb" *[+-]?(\d+\.?\d*|\.\d+) *")
            bad = np.array([not all(map(number.fullmatch, row)) for row in fields.tolist()])
    raise InputError(f"line {lines[bad.argmax()]} lacks three coordinates in columns 31 to 54")


def _mmcif(text: str) -> Atoms:
    block = gemmi.cif.read_string(text)[0]
    count = len(block.find_values("_atom_site.Cartn_x"))
    if models := list(block.find_values("_atom_site.pdbx_PDB_model_num")):
        count = len(models) - models[::-1].index(models[0])  # Later models are left unread.

    def values(*tags: str, needed: bool = False) -> list[str]:
        """Return the first of `tags` that has any values."""
        for tag in tags:
            found = list(islice(block.find_values(f"_atom_site.{tag}"), count))
            if not _MISSING.issuperset(found):
                return found
        if needed:
            raise InputError("it has no values for _atom_site." + " or _atom_site.".join(tags))
        return []

    def column(*tags: str, needed: bool = False) -> Texts:
        if not (found := values(*tags, needed=needed)):
            return np.zeros(count, "S1")
        # A column has few distinct values, so each is unquoted once.
        plain = {value: gemmi.cif.as_string(value).encode() for value in set(found)}
        width = max(1, *map(len, plain.values()))
        return np.fromiter(map(plain.__getitem__, found), f"S{width}", count)

    def axis(name: str) -> NDArray[np.float64]:
        found = values(f"Cartn_{name}", needed=True)
        return np.fromiter(map(gemmi.cif.as_number, found), np.float64, count)

    xyz = np.stack([axis(name) for name in "xyz"], axis=1).astype(np.float32)
    atoms = Atoms(
        column("auth_atom_id", "label_atom_id", needed=True),
        column("label_alt_id"),
        column("auth_comp_id", "label_comp_id", needed=True),
        column("auth_asym_id", "label_asym_id"),
        column("auth_seq_id", "label_seq_id", needed=True),
        column("pdbx_PDB_ins_code"),
        column("label_asym_id"),
        np.zeros(count, np.int64),
        column("group_PDB") == b"HETATM",
        xyz,
    )
    mixed = len(set(models[:count])) > 1
    return atoms.take(np.array(models[:count]) == models[0]) if mixed else atoms
