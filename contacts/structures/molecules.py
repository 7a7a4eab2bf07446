"""Telling a file's protein molecules apart, and picking the one that is wanted.

Simulation programs often give all molecules one chain id, or none. They mark a new molecule by a
segment id, a TER record, a terminal oxygen or numbers that start again, but some of them mark a
missing loop in the same ways. So a mark counts only where the backbone is broken, and the query
can join pieces again.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ..files.checks import Accept, advice
from ..files.text import split_name
from ..residues import MAX_LENGTH, Indices, check_length
from .geometry import LONGEST_STEP, unbonded
from .grouping import Residues
from .matching import count_identical, match_residues
from .names import CA

_LONGEST_MISSING_LOOP = 50
_REPEAT = 15  # So many residues that come again are the start of another copy.


@dataclass(frozen=True)
class Molecule:
    """Some of a file's `Residues`, and the ids that pick them."""

    name: str
    chain: str
    segment: str
    members: Indices
    sequence: str
    surely_new: bool  # It cannot be the rest of the molecule before it.


def find_molecules(residues: Residues, accept: Accept, by_segment: bool) -> list[Molecule]:
    """Return the protein molecules, in the order of their chain ids' first records.

    Segment ids name them only `by_segment`, since mmCIF's label ids could pass for the author's.
    """
    chains, molecules = residues.alphas.chain, []
    known = np.array(list(map(bool, residues.letters)))
    for chain in dict.fromkeys(chains[known].tolist()):
        members = _without_ligands(residues, np.flatnonzero(known & (chains == chain)))
        if len(members):
            starts = {} if "one-chain" in accept else _starts(residues, members)
            molecules += _cut(residues, members, chain.decode(), {0: True} | starts, by_segment)
    # A lone amino acid beside a protein is a ligand.
    return [one for one in molecules if len(one.members) > 1] or molecules


def pick_molecule(molecules: list[Molecule], chain: str | None, query: str, path: Path) -> Molecule:
    """Return the molecule with the id `chain`; of several, the one that is most like `query`."""
    if not molecules:
        raise InputError(f"{path} holds no protein atoms")
    named = [one for one in molecules if chain in (None, one.name, one.chain)]
    if not (named := named or [one for one in molecules if chain == one.segment]):
        ids = ", ".join(one.name or "a chain without an id" for one in molecules)
        raise InputError(f"{path} has no protein chain {chain}; by the author's ids it has {ids}")
    best = _most_like(named, query, path)
    if not query:
        return best
    return _joined([one for one in named if one.chain == best.chain], best, query, path)


def _without_ligands(residues: Residues, members: Indices) -> Indices:
    """Leave out the amino acids in HETATM records that are not bonded into the chain."""
    steps = np.linalg.norm(np.diff(residues.named_atoms[members, CA], axis=0), axis=1)
    near = np.pad(steps < LONGEST_STEP, 1)
    return np.asarray(members[~residues.alphas.hetero[members] | near[:-1] | near[1:]])


def _starts(residues: Residues, members: Indices) -> dict[int, bool]:
    """Return where in a chain a new molecule starts, and whether that is beyond doubt."""
    if not (breaks := unbonded(residues.named_atoms[members]).tolist()):
        return {}
    heads, numbers = residues.alphas.take(members), residues.numbers[members].tolist()
    labels = list(zip(numbers, heads.insertion.tolist(), strict=True))
    sequence = "".join(residues.letters[at] for at in members)
    starts: dict[int, bool] = {}
    first = 0
    for at, end in pairwise([*breaks, len(members)]):
        skipped = numbers[at] - numbers[at - 1] - 1
        terminated = heads.terminators[at] != heads.terminators[at - 1]
        reused = skipped < -1 and not set(labels[first:at]).isdisjoint(labels[at:end])
        copied = end - at >= _REPEAT and sequence[at : at + _REPEAT] in sequence[first:at]
        loop = 0 < skipped <= _LONGEST_MISSING_LOOP
        # A protein that is fused into another is often numbered apart, under the same letter.
        unlettered = skipped < -1 and not heads.chain[at]
        ended = bool(residues.terminal[members[at - 1]]) and not loop
        if (
            reused
            or ended
            or unlettered
            or heads.segment[at] != heads.segment[at - 1]
            or (terminated and not loop)
            or (copied and (terminated or not loop))
        ):
            starts[at], first = reused or ended, at
    return starts


def _cut(
    residues: Residues, members: Indices, chain: str, starts: dict[int, bool], by_segment: bool
) -> list[Molecule]:
    """Name the parts of a chain by their segment ids, or else as A1, A2 and so on."""
    parts = np.split(members, list(starts)[1:])
    segments = [residues.alphas.segment[part[0]].decode() if by_segment else "" for part in parts]
    counts = Counter(segments)
    alone = sum(len(part) > 1 for part in parts) <= 1
    return [
        Molecule(
            chain if alone else segment if segment and counts[segment] == 1 else f"{chain}{place}",
            chain,
            segment,
            part,
            "".join(residues.letters[at] for at in part),
            sure,
        )
        for place, (part, segment, sure) in enumerate(
            zip(parts, segments, starts.values(), strict=True), 1
        )
    ]


def _most_like(molecules: list[Molecule], query: str, path: Path) -> Molecule:
    distinct = {one.sequence: one for one in reversed(molecules)}
    if len(distinct) == 1:
        return molecules[0]
    target = query or max((one.sequence for one in molecules), key=len)
    check_length(len(target), str(path))
    shared = {
        letters: count_identical(target, letters, match_residues(target, letters))
        for letters in distinct
        if len(letters) <= MAX_LENGTH
    }
    copies = all(
        same >= 0.9 * max(len(letters), 0.7 * len(target)) for letters, same in shared.items()
    )
    if not shared or not (query or copies):
        names = [one.name for one in molecules]
        parted = len({one.chain for one in molecules}) < len(molecules)
        raise InputError(
            f"{path} holds different proteins in chains {', '.join(names)}: pick one with an id "
            f"such as {split_name(path)[0]}_{next(filter(None, names))}"
            + f". If they are the pieces of one protein, {advice('one-chain')}"
            * parted
        )
    return max(molecules, key=lambda one: shared.get(one.sequence, -1))


def _joined(pieces: list[Molecule], best: Molecule, query: str, path: Path) -> Molecule:
    """Add to `best` the pieces on either side of it with which the query goes on."""
    first = last = next(at for at, one in enumerate(pieces) if one is best)
    if len(pieces) == 1 or not len(covered := _covered(query, best.sequence)):
        return best
    start, end = covered[0], covered[-1] + 1
    while last + 1 < len(pieces) and len(more := _held(query[end:], pieces[last + 1].sequence)):
        last, end = last + 1, end + more[-1] + 1
    while first and len(more := _held(query[:start], pieces[first - 1].sequence)):
        first, start = first - 1, more[0]
    joined = pieces[first : last + 1]
    if any(one.surely_new for one in joined[1:]):
        raise InputError(
            f"the query runs through the molecules {', '.join(one.name for one in joined)} of "
            f"{path}, so it seems to be a complex: give each chain as a query of its own. If they "
            f"are the pieces of one protein, {advice('one-chain')}"
        )
    members = np.concatenate([one.members for one in joined])
    return replace(best, members=members, sequence="".join(one.sequence for one in joined))


def _covered(query: str, sequence: str) -> Indices:
    """Return the query positions at which `sequence` has the same letter."""
    matched = match_residues(query, sequence).tolist() if query else []
    same = [at >= 0 and sequence[at] == query[place] for place, at in enumerate(matched)]
    return np.flatnonzero(same)


def _held(query: str, sequence: str) -> Indices:
    """Return `_covered` if that is most of `sequence`, which is then a part of the query."""
    covered = _covered(query, sequence)
    return covered if len(covered) >= 0.8 * len(sequence) else covered[:0]
