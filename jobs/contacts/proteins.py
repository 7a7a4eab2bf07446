"""Reading batches of chains."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from ...contacts.datasets.catalogue import ChainFiles
from ...contacts.datasets.proteins import Protein, read_matrices, read_protein
from ...contacts.files.checks import Accept
from ...contacts.truth import Atom
from ...engine.runtime import Runner, Stored
from .settings import AS_RELEASED

_UNCHECKED = tuple(AS_RELEASED["data.accept"])
_BATCH = 16


@dataclass(frozen=True)
class Member:
    """One chain of a stored batch, and the files of its matrices."""

    batch: Stored[list[Protein]]
    place: int
    matrices: dict[str, Path]

    def load(self) -> Protein:
        return self.batch.load()[self.place]


@dataclass(frozen=True)
class Chains:
    """A list of chains, dealt in turn into stored batches so that each batch is a fair mix."""

    files: list[ChainFiles]
    batches: list[Stored[list[Protein]]]

    def __len__(self) -> int:
        return len(self.files)

    def member(self, index: int) -> Member:
        """Return a handle on one chain, for a task that needs no others."""
        place, batch = divmod(index, len(self.batches))
        return Member(self.batches[batch], place, self.files[index].matrices)

    def load(self) -> list[Protein]:
        """Return every chain, in the order of the list."""
        loaded = [batch.load() for batch in self.batches]
        return [loaded[at % len(loaded)][at // len(loaded)] for at in range(len(self))]


def read_batch(
    files: list[ChainFiles], atom: Atom, training: bool, with_esm: bool, accept: Accept = _UNCHECKED
) -> list[Protein]:
    """Read some chains."""
    return [read_protein(chain, atom, training, with_esm, accept) for chain in files]


def check_batch(
    files: list[ChainFiles], atom: Atom, with_esm: bool, accept: Accept
) -> list[Protein]:
    """Read some chains, and check their matrices too."""
    proteins = read_batch(files, atom, False, with_esm, accept)
    for chain, protein in zip(files, proteins, strict=True):
        read_matrices(chain.matrices, protein.query.length)
    return proteins


def check_chains(
    runner: Runner,
    train: list[ChainFiles],
    tests: Mapping[str, list[ChainFiles]],
    atom: Atom,
    with_esm: bool,
    accept: Accept,
) -> tuple[list[Protein], dict[str, list[Protein]]]:
    """Read every chain over the ranks, without writing checkpoints."""
    files = [chain for chains in (train, *tests.values()) for chain in chains]
    tasks = (
        partial(check_batch, files[first : first + _BATCH], atom, with_esm, accept)
        for first in range(0, len(files), _BATCH)
    )
    proteins = (protein for batch in runner.each("proteins", tasks) for protein in batch)
    training = list(islice(proteins, len(train)))
    return training, {name: list(islice(proteins, len(chains))) for name, chains in tests.items()}


def batch_count(files: list[ChainFiles]) -> int:
    """Return the number of tasks among which these chains are shared out."""
    return -(-len(files) // _BATCH)


def read_chains(
    runner: Runner,
    train: list[ChainFiles],
    tests: Mapping[str, list[ChainFiles]],
    atom: Atom,
    with_esm: bool,
    accept: Accept,
) -> tuple[Chains, dict[str, Chains]]:
    """Read the training chains and every test set, in one stage."""
    lists = [train, *tests.values()]
    counts = [batch_count(files) for files in lists]
    # Runs from before the checks have checkpoints whose keys do not hold this argument.
    checks = {} if set(accept) == set(_UNCHECKED) else {"accept": sorted(accept)}
    tasks = {
        f"{number}-{batch}": partial(
            read_batch, files[batch::count], atom, number == 0, with_esm, **checks
        )
        for number, (files, count) in enumerate(zip(lists, counts, strict=True))
        for batch in range(count)
    }
    stored = iter(runner.map("proteins", tasks))
    training, *others = (
        Chains(files, [next(stored) for _ in range(count)])
        for files, count in zip(lists, counts, strict=True)
    )
    return training, dict(zip(tests, others, strict=True))
