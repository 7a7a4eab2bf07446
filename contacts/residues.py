"""The amino-acid alphabet, and constants for each letter and pair of letters."""

import functools
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError

Floats32 = NDArray[np.float32]
Codes = NDArray[np.uint8]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
GAP = 20  # Also the code of an unknown residue.
LETTERS = 21
MAX_LENGTH = 3000
MIN_SEPARATION = 6

_CODES = bytes(AMINO_ACIDS.find(chr(byte)) % LETTERS for byte in range(256))

# Kyte-Doolittle hydropathy, charge at pH 7 and volume in cubic angstroms (Zamyatnin).
_PROPERTIES = {
    "hydropathy": "1.8 2.5 -3.5 -3.5 2.8 -.4 -3.2 4.5 -3.9 3.8 1.9 -3.5 -1.6 -3.5 -4.5 -.8 -.7 4.2 "
    "-.9 -1.3",
    "charge": "0 0 -1 -1 0 0 0 0 1 0 0 0 0 0 1 0 0 0 0 0",
    "volume": "89 109 111 138 190 60 153 167 169 167 163 114 113 144 173 89 116 140 228 194",
}
PROPERTY_NAMES = tuple(_PROPERTIES)


def encode(letters: str) -> Codes:
    """Return 0..19 for each upper-case amino acid, and `GAP` for anything else."""
    return np.frombuffer(letters.encode("ascii").translate(_CODES), np.uint8)


def check_length(length: int, what: str) -> None:
    """Refuse a chain past the size limit."""
    if length > MAX_LENGTH:
        raise InputError(
            f"{what} has {length:,} residues and the limit is {MAX_LENGTH:,}: split it into domains"
        )


@functools.cache
def pair_table(name: str) -> Floats32:
    """Return a table from ``tables/`` as (21, 21), with zeros for the unknown residue."""
    lines = (resources.files(__package__) / "tables" / f"{name}.tsv").read_text().splitlines()
    return np.pad(np.loadtxt(lines[1:], np.float32, usecols=range(1, LETTERS)), (0, 1))


@functools.cache
def properties() -> Floats32:
    """Return the standardised `PROPERTY_NAMES` of each letter as (21, 3); a gap has zeros."""
    values = np.array([text.split() for text in _PROPERTIES.values()], np.float32).T
    return np.pad((values - values.mean(0)) / values.std(0), ((0, 1), (0, 0)))
