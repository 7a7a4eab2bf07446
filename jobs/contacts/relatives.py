"""The stage that compares every chain with every other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...contacts.datasets.relatives import Relatives, related_pairs, search_blocks
from ...contacts.residues import Codes, Indices
from ...engine.runtime import Runner, Stored
from .proteins import Chains, Member


@dataclass(frozen=True)
class Consensuses:
    """Every chain's consensus, end to end."""

    letters: Codes
    lengths: Indices


def find_relatives(runner: Runner, train: Chains, tests: Mapping[str, Chains]) -> Relatives:
    """Find the relatives over the ranks."""
    sets = [train, *tests.values()]
    members = [chains.member(at) for chains in sets for at in range(len(chains))]
    loaded = [chains.load() for chains in sets]
    everyone = runner.call("consensuses", partial(gather_consensuses, sets))
    tasks = {
        str(number): partial(link_block, [members[at] for at in block], block, everyone)
        for number, block in enumerate(search_blocks([one for chains in loaded for one in chains]))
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
    return related_pairs([member.load() for member in members], block, sequences)
