"""Families among the training chains, and the test chains that are related to them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from ...common.errors import InputError
from ..homology import LANES, families, find_homologs
from ..residues import Codes, Indices
from .proteins import Protein

_PAIRS_A_TASK = 100_000


@dataclass(frozen=True)
class Relatives:
    """The family of each training chain; and for each test chain, a related training chain."""

    families: Indices
    homologs: dict[str, list[str]]  # By test set; empty text where there is none.

    @staticmethod
    def of(
        links: Indices, train: Sequence[Protein], tests: Mapping[str, Sequence[Protein]]
    ) -> "Relatives":
        """Read the related pairs of chains, numbered through `train` and then `tests`."""
        links = np.unique(np.sort(links, axis=1), axis=0)
        links = links[links[:, 0] < len(train)]
        groups = families(len(train), links[links[:, 1] < len(train)])
        if not groups.any():
            raise InputError(
                "training needs at least two chains that are not related to each other"
            )
        homolog_of = {b: train[a].query.name for a, b in links.tolist()[::-1]}
        starts = np.cumsum([len(train), *map(len, tests.values())]).tolist()
        homologs = {
            name: [homolog_of.get(at, "") for at in range(*span)]
            for name, span in zip(tests, pairwise(starts), strict=True)
        }
        return Relatives(groups, homologs)

    def notes(self) -> list[str]:
        """Say which test sets have chains with a training homolog."""
        return [
            f"{name}: chains with a training homolog: {flagged} (see proteins.csv)."
            for name, homologs in self.homologs.items()
            if (flagged := sum(map(bool, homologs)))
        ]


def relatives_among(
    train: list[Protein],
    tests: Mapping[str, list[Protein]],
    run: Callable[[Iterable[Callable[[], Indices]]], list[Indices]],
) -> Relatives:
    """Find the relatives among chains that are in memory. `run` carries out a list of tasks."""
    proteins = [protein for chains in (train, *tests.values()) for protein in chains]
    sequences = [protein.consensus for protein in proteins]
    links = run(
        partial(related_pairs, [proteins[at] for at in block], block, sequences)
        for block in search_blocks(proteins)
    )
    return Relatives.of(np.concatenate(links), train, tests)


def related_pairs(proteins: list[Protein], block: Indices, sequences: list[Codes]) -> Indices:
    """Return the related pairs whose first chain is one of `proteins`, numbered `block`."""
    links = find_homologs([protein.query for protein in proteins], sequences)
    links[:, 0] = block[links[:, 0]]
    return links


def search_blocks(proteins: list[Protein]) -> list[Indices]:
    """Split the chains into tasks by length, since those aligned together are padded alike."""
    order = np.argsort([-protein.query.length for protein in proteins], kind="stable")
    size = LANES * max(1, _PAIRS_A_TASK // (LANES * len(order)))
    return [order[first : first + size] for first in range(0, len(order), size)]
