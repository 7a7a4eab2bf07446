"""Reading batches of chains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...contacts import language_model
from ...contacts.alignments import Alignment, read_alignment
from ...contacts.conformation import measure_traits
from ...contacts.homology import consensus
from ...contacts.matrices import read_matrix
from ...contacts.query import Query
from ...contacts.residues import Codes, Floats
from ...contacts.structures import Structure, read_structure
from ...contacts.truth import Atom, Truth, map_structure
from ...engine.runtime import Runner, Stored
from .catalogue import ChainFiles

_BATCH = 16


@dataclass(frozen=True)
class Protein:
    """A chain with its answer. Only training chains have measured `traits`."""

    query: Query
    truth: Truth
    traits: Floats | None
    consensus: Codes
    contacts: int
    pairs: int
    note: str  # Something about the files that the user should hear.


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


def read_protein(files: ChainFiles, atom: Atom, training: bool, with_esm: bool) -> Protein:
    """Read one chain's files."""
    read = read_alignment(files.alignment) if files.alignment else None
    structure = read_structure(files.structure, files.chain, read.sequence if read else "")
    read = read or Alignment.of_sequence(files.name, structure.sequence)
    if with_esm:
        language_model.check_length(len(read.sequence), files.name)
    truth = place_structure(structure, files.structure, read.sequence, atom)
    query = Query.of(Alignment(files.name, read.sequence, read.rows), truth.positions)
    traits = None
    if training:
        traits = measure_traits(structure)[truth.residues]
        traits[truth.residues < 0] = np.nan
    contacts = truth.in_contact(*truth.pairs())
    note = chain_note(structure, files.structure)
    return Protein(query, truth, traits, consensus(query), int(contacts.sum()), len(contacts), note)


def place_structure(structure: Structure, path: Path, sequence: str, atom: Atom) -> Truth:
    """Lay a structure along a query, or say which file does not fit."""
    try:
        return map_structure(structure, sequence, atom)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def chain_note(structure: Structure, path: Path) -> str:
    """Say so where an mmCIF file has two ids for the chain that was read."""
    if structure.label_chain == structure.chain:
        return ""
    return (
        f"{path.name}: read chain {structure.chain} by the author's id "
        f"(its label id is {structure.label_chain})."
    )


def read_matrices(paths: Mapping[str, Path], length: int) -> dict[str, Floats]:
    """Read one chain's matrices."""
    return {name: read_matrix(path, length) for name, path in paths.items()}


def read_batch(
    files: list[ChainFiles], atom: Atom, training: bool, with_esm: bool
) -> list[Protein]:
    """Read some chains."""
    return [read_protein(chain, atom, training, with_esm) for chain in files]


def read_chains(
    runner: Runner,
    train: list[ChainFiles],
    tests: Mapping[str, list[ChainFiles]],
    atom: Atom,
    with_esm: bool,
) -> tuple[Chains, dict[str, Chains]]:
    """Read the training chains and every test set, in one stage."""
    lists = [train, *tests.values()]
    counts = [-(-len(files) // _BATCH) for files in lists]
    tasks = {
        f"{number}-{batch}": partial(read_batch, files[batch::count], atom, number == 0, with_esm)
        for number, (files, count) in enumerate(zip(lists, counts, strict=True))
        for batch in range(count)
    }
    stored = iter(runner.map("proteins", tasks))
    training, *others = (
        Chains(files, [next(stored) for _ in range(count)])
        for files, count in zip(lists, counts, strict=True)
    )
    return training, dict(zip(tests, others, strict=True))


def check_split(train: Sequence[Protein], tests: Mapping[str, Sequence[Protein]]) -> None:
    """Refuse a sequence that is both trained and tested on, and training without contacts."""
    trained = {protein.query.alignment.sequence: protein.query.name for protein in train}
    for name, proteins in tests.items():
        for query in (protein.query for protein in proteins):
            if twin := trained.get(query.alignment.sequence):
                raise InputError(
                    f"{query.name} ({name}) has the same sequence as the training chain {twin}: "
                    "remove one of them"
                )
    if len(train) < 2:
        raise InputError("training needs at least two chains")
    if not any(protein.contacts for protein in train):
        raise InputError("the training chains have no contacts between residues 6 or more apart")
