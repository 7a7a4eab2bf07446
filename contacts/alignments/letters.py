"""Checking that letters spell one protein."""

import re

from ...common.errors import InputError
from ..files.checks import Accept, advice
from ..residues import check_length

_UNKNOWN = str.maketrans("BJOUZ", "XXXXX", "-.")
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z.\-]")
_NO_NUCLEOTIDE_CODE = re.compile("[EFIJLOPQZ]")
_FEWEST_LETTERS_TO_JUDGE = 10


def clean(letters: str, what: str) -> str:
    """Return a row without spaces or its final ``*``, or name the character that is no residue."""
    letters = "".join(letters.split()).removesuffix("*").replace("~", "-")
    if not (odd := _NOT_A_RESIDUE.search(letters)):
        return letters
    fault = f"{what} has {odd[0]!r} at position {odd.start() + 1}"
    if odd[0] in ":/":
        raise InputError(
            f"{fault}, which separates the chains of a complex. Skerry predicts the contacts "
            "within one chain: give each chain as a record of its own"
        )
    raise InputError(f"{fault}: not a residue")


def protein_sequence(letters: str, what: str, accept: Accept) -> str:
    """Return a query in upper case, without gaps, and with X for each unusual residue."""
    letters = clean(letters, what).upper()
    if not (sequence := letters.translate(_UNKNOWN)):
        raise InputError(f"{what} has no residues")
    check_length(len(sequence), what)
    if (
        "nucleotide-letters" not in accept
        and len(sequence) >= _FEWEST_LETTERS_TO_JUDGE
        and len(set(letters) & set("ACGTU")) > 2  # Poly-alanine and the like are peptides.
        and not _NO_NUCLEOTIDE_CODE.search(letters)
        and sum(map(letters.count, "ACGTUN")) >= 0.9 * (len(sequence) - letters.count("X"))
    ):
        raise InputError(
            f"{what} seems to be DNA or RNA: translate it "
            f"first. If it is a protein, {advice('nucleotide-letters')}"
        )
    return sequence
