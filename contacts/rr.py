"""Predictions in CASP's RR format."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..common.files import written_aside
from .alignments import Alignment
from .residues import Floats32, Indices
from .truth import Atom

_ATOMS = {"CB": "C-beta (C-alpha for glycine)", "CA": "C-alpha"}
_LINES_AT_ONCE = 1 << 16


def write_rr(
    path: Path,
    query: Alignment,
    i: Indices,
    j: Indices,
    scores: NDArray[np.floating],
    atom: Atom,
    method: str,
) -> None:
    """Write pairs to an RR file, best first.

    Parameters
    ----------
    path : Path
        The file to write.
    query : Alignment
        Gives the target's name and sequence.
    i, j : ndarray of int, shape (pairs,)
        Query positions, counted from 0, with i < j.
    scores : ndarray of float, shape (pairs,)
        Each pair's probability.
    atom : {"CB", "CA"}
        The atom that defines a contact.
    method : str
        One line that says how the prediction was made.
    """
    target = "".join(c if c.isascii() and c.isprintable() and c != " " else "_" for c in query.name)
    head = [
        "PFRMAT RR",
        f"TARGET {target}",
        "AUTHOR Skerry",
        f"REMARK Contacts are {_ATOMS[atom]} atoms under 8 angstroms apart",
        f"METHOD {method}",
        "MODEL 1",
        *(query.sequence[at : at + 50] for at in range(0, len(query.sequence), 50)),
    ]
    order = np.argsort(-scores, kind="stable")
    with written_aside(path) as aside, aside.open("w", encoding="ascii", newline="\n") as file:
        file.write("\n".join(head) + "\n")
        for first in range(0, len(order), _LINES_AT_ONCE):
            part = order[first : first + _LINES_AT_ONCE]
            cells = np.stack([i[part] + 1, j[part] + 1, scores[part]], axis=1)
            file.write("%d %d 0 8 %.6f\n" * len(part) % tuple(cells.ravel().tolist()))
        file.write("END\n")


def as_written(scores: Floats32) -> Floats32:
    """Round scores to the six decimals of an RR file."""
    return np.round(scores.astype(np.float64), 6).astype(np.float32)


def read_rr_scores(path: Path, length: int) -> Floats32:
    """Return the symmetric map of a file from `write_rr`, with NaN for the pairs that it lacks."""
    scores = np.full((length, length), np.nan, np.float32)
    if lines := [line for line in path.read_text("ascii").splitlines() if line[0].isdigit()]:
        cells = np.loadtxt(lines, usecols=(0, 1, 4), ndmin=2)
        i, j = cells[:, :2].T.astype(np.int64) - 1
        scores[i, j] = scores[j, i] = cells[:, 2]
    return scores
