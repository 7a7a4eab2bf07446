"""What the Protein Data Bank and simulation programs call residues and atoms."""

import functools

import gemmi

from ..residues import AMINO_ACIDS

NAMED_ATOMS = ("N", "CA", "C", "O", "CB")
N, CA, C, O, CB = range(5)  # noqa: E741
# The oxygens of a chain's last residue, in the PDB, CHARMM, GROMACS and GROMOS.
FIRST_END_OXYGENS = (b"OT1", b"OC1", b"O1")
SECOND_END_OXYGENS = (b"OXT", b"OT2", b"OC2", b"O2", b"NT")

# Each amino acid, then its protonation states in AMBER, CHARMM, GROMOS, OPLS and GROMACS.
_STATES = {
    "A": "ALA",
    "C": "CYS CYX CYM CYN CYD CYSH CYS1 CYS2",
    "D": "ASP ASH AS4 ASPH ASPP",
    "E": "GLU GLH GL4 GLUH GLUP",
    "F": "PHE",
    "G": "GLY",
    "H": "HIS HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HISP HIS1 HIS2",
    "I": "ILE",
    "K": "LYS LYN LYP LSN LYSH LYSN",
    "L": "LEU",
    "M": "MET",
    "N": "ASN ASN1",
    "P": "PRO",
    "Q": "GLN QLN",
    "R": "ARG ARN ARGN",
    "S": "SER",
    "T": "THR",
    "V": "VAL",
    "W": "TRP",
    "Y": "TYR TYM",
}
# AMBER puts N or C before the names of a chain's ends.
FORCE_FIELD_NAMES = {
    end + name: letter
    for letter, names in _STATES.items()
    for name in names.split()
    for end in (("", "N", "C") if len(name) == 3 else ("",))
}


@functools.cache
def amino_acid(name: bytes) -> str:
    """Return the letter of a residue or its parent, X if it has none, and '' for another thing."""
    text = name.decode()
    if letter := FORCE_FIELD_NAMES.get(text) or FORCE_FIELD_NAMES.get(text[:3] * (len(text) == 4)):
        return letter
    known = gemmi.find_tabulated_residue(text[:3] if len(text) == 4 else text)
    if not (known and known.is_amino_acid()):
        return ""
    letter = known.one_letter_code.upper()
    return letter if letter in AMINO_ACIDS else "X"


def residue_number(text: bytes) -> int:
    """Read a residue number. Past 9,999 the PDB format goes on with A000 (hybrid-36)."""
    if text.lstrip(b"-").isdigit():
        return int(text)
    return int(text, 36) - int("A000", 36) + 10_000 if text.isalnum() else 0
