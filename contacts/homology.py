"""Finding related chains, by local alignment of each sequence to each other chain's profile."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from ..common.arrays import aligned_zeros
from ..common.compiled import kernel
from ..common.intrinsics import call, operation, pointer
from .query import Query
from .residues import GAP, LETTERS, Codes, Indices

LANES = 64  # Profiles aligned at once, one in each vector lane.
# Karlin-Altschul constants of BLOSUM62 with these gap costs.
_GAP_OPEN, _GAP_EXTEND, _LAMBDA, _K = 12, 1, 0.267, 0.041
_CHANCE = 1e-4  # Expected hits of one chain among all the unrelated ones.
_ZERO = -128  # Scores are signed bytes from here up, so that saturation is the floor at zero.

Bytes = NDArray[np.int8]


def alignment_scores(profiles: Sequence[Query], sequences: Sequence[Codes]) -> NDArray[np.uint8]:
    """Return the Smith-Waterman score of each sequence (row) on each profile (column).

    Scores stop at 255, far above what chance gives.
    """
    letters, starts = np.concatenate(sequences), np.cumsum([0, *map(len, sequences)])
    blocks = []
    for first in range(0, len(profiles), LANES):
        block = profiles[first : first + LANES]
        table = aligned_zeros((LETTERS, max(query.length for query in block), LANES), np.int8)
        table[:] = -4
        for lane, query in enumerate(block):
            table[:GAP, : query.length, lane] = np.minimum(np.rint(query.scores().T), 10)
        work = aligned_zeros((table.shape[1], 2, LANES), np.int8)
        best = np.full((len(sequences), LANES), _ZERO, np.int8)
        _align(table, letters.astype(np.uint8), starts, work.reshape(-1), best)
        blocks.append(best[:, : len(block)].view(np.uint8) ^ np.uint8(-_ZERO))
    return np.hstack(blocks)


def consensus(query: Query) -> Codes:
    """Return each column's most typical letter. These find more relatives than the query does."""
    return np.asarray((query.scores() + 2 * query.profile[:, :GAP]).argmax(1), np.uint8)


def find_homologs(profiles: Sequence[Query], sequences: Sequence[Codes]) -> Indices:
    """Find the profiles and sequences that align far better than chance would.

    The alignment is Smith and Waterman's, and the threshold is an E-value of 0.0001 for the whole
    list. This finds close homologs, but can miss remote ones and chains that only share a fold.

    Parameters
    ----------
    profiles : sequence of Query
        The chains to search with.
    sequences : sequence of ndarray of uint8
        The chains to search, such as each one's `consensus`.

    Returns
    -------
    ndarray of int, shape (links, 2)
        The index of a profile, and of a sequence that is related to it.
    """
    cells = np.outer([len(codes) for codes in sequences], [query.length for query in profiles])
    expected = _K * cells * np.exp(-_LAMBDA * alignment_scores(profiles, sequences))
    return np.argwhere(expected.T * max(len(sequences), 500) < _CHANCE)


def families(count: int, links: Indices) -> Indices:
    """Number the connected groups of chains, in order of their first members.

    Parameters
    ----------
    count : int
        The number of chains.
    links : ndarray of int, shape (links, 2)
        Pairs of related chains, from `find_homologs`.

    Returns
    -------
    ndarray of int, shape (count,)
        Each chain's family, counted from 0.
    """
    lowest = np.arange(count)
    while (lowest[links[:, 0]] != lowest[links[:, 1]]).any():
        np.minimum.at(lowest, links.ravel(), lowest[links[:, ::-1].ravel()])
    return np.unique(lowest, return_inverse=True)[1]


@operation(types.void)
def _align_letter(builder: Any, gains: Any, length: Any, work: Any, best: Any) -> None:
    """Advance by one letter. `work` holds each column's last score and gap, a lane to a profile."""
    lanes = ir.VectorType(ir.IntType(8), LANES)
    zero, opening, extension = (lanes([x] * LANES) for x in (_ZERO, -_GAP_OPEN, -_GAP_EXTEND))
    add, most = (
        partial(call, builder, f"llvm.{name}.v{LANES}i8", lanes) for name in ("sadd.sat", "smax")
    )

    def at(array: Any, index: Any) -> Any:
        return pointer(builder, array, index, lanes, lanes)

    best = at(best, length.type(0))
    diagonal, across, top = (
        cgutils.alloca_once_value(builder, x) for x in (zero, zero, builder.load(best, align=1))
    )
    with cgutils.for_range(builder, length) as loop:
        scores = at(work, builder.add(loop.index, loop.index))
        gaps = builder.gep(scores, [length.type(1)])
        above = builder.load(scores, align=1)
        down = most(add(builder.load(gaps, align=1), extension), add(above, opening))
        matched = add(builder.load(diagonal), builder.load(at(gains, loop.index), align=1))
        score = most(matched, down)
        builder.store(most(score, builder.load(across)), scores, align=1)
        builder.store(down, gaps, align=1)
        builder.store(above, diagonal)
        builder.store(most(add(builder.load(across), extension), add(score, opening)), across)
        builder.store(most(builder.load(top), matched), top)
    builder.store(builder.load(top), best, align=1)


@kernel(_nrt=False)
def _align(table: Bytes, letters: Codes, starts: Indices, work: Bytes, best: Bytes) -> None:
    for sequence in range(len(best)):
        for place in range(len(work)):
            work[place] = _ZERO
        for letter in letters[starts[sequence] : starts[sequence + 1]]:
            _align_letter(table[letter], table.shape[1], work, best[sequence])
