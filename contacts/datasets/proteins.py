"""A chain with its true contacts, read from its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from .. import language_model
from ..alignments import Alignment, read_alignment
from ..conformation import measure_traits
from ..files.checks import Accept
from ..homology import consensus
from ..matrices import read_matrix
from ..query import Query
from ..residues import Codes, Floats32
from ..structures import Structure, read_structure
from ..truth import Atom, Truth, map_structure
from .catalogue import ChainFiles


@dataclass(frozen=True)
class Protein:
    """A chain with its answer. Only training chains have measured `traits`."""

    query: Query
    truth: Truth
    traits: Floats32 | None
    consensus: Codes
    contacts: int
    pairs: int
    note: str  # Something about the files that the user should hear.


def read_protein(
    files: ChainFiles, atom: Atom, training: bool, with_esm: bool, accept: Accept
) -> Protein:
    """Read one chain's files."""
    read = read_alignment(files.alignment, accept=accept) if files.alignment else None
    structure = read_structure(
        files.structure, files.chain, read.sequence if read else "", accept=accept
    )
    read = read or Alignment.of_sequence(
        files.name, structure.sequence, accept=["nucleotide-letters"]
    )
    if with_esm:
        language_model.check_length(len(read.sequence), files.name)
    truth = place_structure(structure, files.structure, read.sequence, atom, accept)
    query = Query.of(Alignment(files.name, read.sequence, read.rows), truth.positions)
    traits = None
    if training:
        traits = measure_traits(structure)[truth.residues]
        traits[truth.residues < 0] = np.nan
    contacts = truth.in_contact(*truth.pairs())
    note = chain_note(structure, files.structure)
    return Protein(query, truth, traits, consensus(query), int(contacts.sum()), len(contacts), note)


def place_structure(
    structure: Structure, path: Path, sequence: str, atom: Atom, accept: Accept
) -> Truth:
    """Lay a structure along a query, or say which file does not fit."""
    try:
        return map_structure(structure, sequence, atom, accept=accept)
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


def read_matrices(paths: Mapping[str, Path], length: int) -> dict[str, Floats32]:
    """Read one chain's matrices."""
    return {name: read_matrix(path, length) for name, path in paths.items()}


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
