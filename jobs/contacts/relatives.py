"""The stage that compares every chain with every other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from ...common.errors import InputError
from ...contacts.homology import LANES, families, find_homologs
from ...contacts.residues import Codes, Indices
from ...engine.runtime import Runner, Stored
from .proteins import Chains, Member, Protein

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


@dataclass(frozen=True)
class Consensuses:
    """Every chain's consensus, end to end."""

    letters: Codes
    lengths: Indices


def relatives_among(train: list[Protein], tests: Mapping[str, list[Protein]]) -> Relatives:
    """Find the relatives in this process."""
    proteins = [protein for chains in (train, *tests.values()) for protein in chains]
    sequences = [protein.consensus for protein in proteins]
    links = [
        _links([proteins[at] for at in block], block, sequences) for block in _blocks(proteins)
    ]
    return Relatives.of(np.concatenate(links), train, tests)


def find_relatives(runner: Runner, train: Chains, tests: Mapping[str, Chains]) -> Relatives:
    """Find the relatives over the ranks."""
    sets = [train, *tests.values()]
    members = [chains.member(at) for chains in sets for at in range(len(chains))]
    loaded = [chains.load() for chains in sets]
    everyone = runner.call("consensuses", partial(gather_consensuses, sets))
    tasks = {
        str(number): partial(link_block, [members[at] for at in block], block, everyone)
        for number, block in enumerate(_blocks([one for chains in loaded for one in chains]))
    }
    links = np.concatenate([part.load() for part in runner.map("homologs", tasks)])
    return Relatives.of(links, loaded[0], dict(zip(tests, loaded[1:], strict=True)))


def gather_consensuses(sets: list[Chains]) -> Consensuses:
    """Put what every task reads into one checkpoint."""
    sequences = [protein.consensus for chains in sets for protein in chains.load()]
    return Consensuses(np.concatenate(sequences), np.array([len(one) for one in sequences]))


def link_block(members: list[Member], block: Indices, everyone: Stored[Consensuses]) -> Indices:
    """Return the related pairs whose first chain is one of `members`, numbered `block`."""
    sequences = np.split(everyone.load().letters, everyone.load().lengths.cumsum()[:-1])
    return _links([member.load() for member in members], block, sequences)


def _links(proteins: list[Protein], block: Indices, sequences: list[Codes]) -> Indices:
    links = find_homologs([protein.query for protein in proteins], sequences)
    links[:, 0] = block[links[:, 0]]
    return links


def _blocks(proteins: list[Protein]) -> list[Indices]:
    """Deal the chains into tasks, longest first. Lanes of like length waste least."""
    order = np.argsort([-protein.query.length for protein in proteins], kind="stable")
    size = LANES * max(1, _PAIRS_A_TASK // (LANES * len(order)))
    return [order[first : first + size] for first in range(0, len(order), size)]
