"""Scripts that draw predicted contacts on a structure, in PyMOL and ChimeraX.

They draw on a copy of the chain that was scored. A viewer could not find it in the user's own file
if that has several molecules under one id, repeated residue numbers or other units.
"""

import re
from dataclasses import dataclass

import gemmi
import numpy as np

from ..residues import Flags, Indices
from ..structures import CB, NAMED_ATOMS, Structure
from ..truth import Atom, Truth

_COLOURS = {"right": "0072B2", "wrong": "D55E00"}


@dataclass(frozen=True)
class Scene:
    """A chain, and the top pairs of query positions (counted from 0), of which some are right."""

    structure: Structure
    truth: Truth
    atom: Atom
    pairs: Indices
    right: Flags

    def pdb(self) -> str:
        """Return the backbone and C-beta atoms of the residues that the query has."""
        chain = self.structure.chain if re.fullmatch("[A-Za-z0-9]", self.structure.chain) else "A"
        lines: list[str] = []
        for place, (number, code) in self._numbers().items():
            at = self.truth.residues[place]
            letter, atoms = self.structure.sequence[at], self.structure.named_atoms[at].copy()
            if self._atom_at(place) == "CB":
                atoms[CB] = self.truth.coordinates[place]  # It may have been rebuilt.
            residue = gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA)
            for name, (x, y, z) in zip(NAMED_ATOMS, atoms.tolist(), strict=True):
                if not np.isnan(x):
                    lines.append(
                        f"ATOM  {len(lines) + 1:5}  {name:3} {residue} {chain}{number:4}{code}   "
                        f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           {name[0]}\n"
                    )
        return "".join([*lines, "END\n"])

    def pymol(self, name: str) -> str:
        """Return a script that holds its own coordinates. `name` is a plain file name."""
        name = "contacts_" + "".join(c if c.isalnum() else "_" for c in name)
        lines = [f"delete {name} {name}_right {name}_wrong", "python"]
        lines += [f'cmd.read_pdbstr("""\n{self.pdb()}""", "{name}")', "python end"]
        lines += [f"dss {name}", f"as cartoon, {name}", f"color gray80, {name}"]
        for kind, colour in _COLOURS.items():
            for ends in self._ends(kind):
                # Unescaped, the sign of a negative number would mean a range.
                atoms = [f"{name} and resi {label} and name {atom}" for label, atom in ends]
                line = f"distance {name}_{kind}, {', '.join(atoms)}"
                lines.append(line.replace("resi -", "resi \\-"))
            if self._ends(kind):
                lines += [
                    f"set dash_color, 0x{colour}, {name}_{kind}",
                    f"hide labels, {name}_{kind}",
                ]
        return "\n".join([*lines, f"orient {name}", ""])

    def chimerax(self, pdb_name: str) -> str:
        """Return a script for a new session. It opens `pdb_name`, which holds `pdb`."""
        lines = [f"open {pdb_name}", "color lightgray"]
        for kind, colour in _COLOURS.items():
            for ends in self._ends(kind):
                atoms = " ".join(f":{label}@{atom}" for label, atom in ends)
                lines.append(f"pbond {atoms} color #{colour} name {kind} reveal true")
        return "\n".join([*lines, "view", ""])

    def _numbers(self) -> dict[int, tuple[int, str]]:
        """Number the positions as the author did or, if that will not do, as the query does."""
        places = np.flatnonzero(self.truth.residues >= 0).tolist()
        own = [
            (int(self.structure.numbers[at]), self.structure.insertion_codes[at])
            for at in self.truth.residues[places]
        ]
        fit = all(
            -999 <= number <= 9999 and (code == " " or code.isalpha()) for number, code in own
        )
        if not fit or len(set(own)) < len(own):
            own = [(place + 1, " ") for place in places]
        return dict(zip(places, own, strict=True))

    def _atom_at(self, place: int) -> Atom:
        return "CA" if self.structure.sequence[self.truth.residues[place]] == "G" else self.atom

    def _ends(self, kind: str) -> list[list[tuple[str, Atom]]]:
        """Return the residue and atom at both ends of each right, or each wrong, pair."""
        labels = {place: f"{n}{code}".strip() for place, (n, code) in self._numbers().items()}
        chosen = self.pairs[self.right == (kind == "right")].tolist()
        return [[(labels[place], self._atom_at(place)) for place in pair] for pair in chosen]
