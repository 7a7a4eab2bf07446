"""Aligning the resolved residues of a chain to a query."""

import re

import gemmi
import numpy as np

from ..residues import Indices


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
