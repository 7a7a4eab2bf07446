"""From the arguments of ``skerry predict`` to the proteins, and each one's files."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

from ...common.errors import InputError
from ...contacts.alignments import ALIGNMENT_SUFFIXES, FASTA_SUFFIXES, Alignment, Kind, list_queries
from ...contacts.datasets.catalogue import Folder
from ...contacts.files.text import file_identity, split_name
from ...contacts.structures import STRUCTURE_SUFFIXES
from ..contract import Request

MAX_PROTEINS = 100_000

Place = tuple[Path, str | None]  # A file, and a chain in it.


@dataclass(frozen=True)
class Target:
    """A protein to predict. An alignment file is left for the rank that takes it to read."""

    name: str
    source: Alignment | Path
    structure: Place | None
    matrices: dict[str, Path]


class Failure(NamedTuple):
    """A protein, or a whole file, whose input is bad."""

    protein: str
    cause: str


def find_targets(request: Request) -> list[Target | Failure]:
    """Return the proteins of the inputs, in order."""
    sources: list[tuple[str, Alignment | Path | Failure]] = []
    for path in _files(request):
        for source in _sources(path, request):
            sources.append(source)
            if len(sources) > MAX_PROTEINS:
                raise InputError(
                    f"the inputs hold over {MAX_PROTEINS:,} proteins: give fewer at once"
                )
    if not sources:
        raise InputError("the inputs hold no FASTA or alignment file")
    sharing: dict[str, list[str]] = {}
    for name, _ in sources:
        sharing.setdefault(file_stem(name).casefold(), []).append(name)
    structures = request.structures and _finder(
        request.structures, Folder.of_structures, len(sources)
    )
    matrices = {
        key: _finder(path, Folder.of_matrices, len(sources))
        for key, path in request.matrices.items()
    }

    def target(name: str, source: Alignment | Path) -> Target | Failure:
        if len(alike := sharing[file_stem(name).casefold()]) > 1:
            return Failure(
                name, f"{alike[0]} and {alike[1]} would share {file_stem(name)}.rr: rename one"
            )
        try:
            own = {key: find(name)[0] for key, find in matrices.items()}
            return Target(name, source, structures(name) if structures else None, own)
        except InputError as error:
            return Failure(name, str(error))

    return [one if isinstance(one, Failure) else target(name, one) for name, one in sources]


def _finder(path: Path, index: Callable[[Path], Folder], proteins: int) -> Callable[[str], Place]:
    """Return what finds a protein's file in a folder. A single file serves a single protein."""
    path = Path(path).absolute()
    if path.is_dir():
        return index(path).find
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if proteins > 1:
        raise InputError(f"{path} is one file for {proteins} proteins: give a folder")

    def find(name: str) -> Place:
        entry, _, chain = name.rpartition("_")
        return path, chain if entry.casefold() == split_name(path)[0].casefold() else None

    return find


def _files(request: Request) -> list[Path]:
    """Return the inputs and the protein files in input folders, each file once."""
    known = (*ALIGNMENT_SUFFIXES, *FASTA_SUFFIXES)
    files: dict[object, Path] = {}
    for given in request.inputs:
        paths = [given]
        if given.is_dir():
            paths = [path for path in sorted(given.iterdir()) if split_name(path)[1] in known]
        elif split_name(given)[1] in STRUCTURE_SUFFIXES:
            raise InputError(
                f"{given} is a structure: give a FASTA or alignment file, and the structure "
                "with --structure"
            )
        for path in sorted(paths, key=Path.is_symlink):
            key = path if "repeated-files" in request.accept else file_identity(path)
            files.setdefault(key, path)
    return list(files.values())


def _sources(path: Path, request: Request) -> Iterator[tuple[str, Alignment | Path | Failure]]:
    stem, suffix = split_name(path)
    kind = cast(
        Kind | None, request.read_as or ("alignment" if suffix in ALIGNMENT_SUFFIXES else None)
    )
    rereadable = path.is_file()  # A pipe is not.
    if kind == "alignment" and rereadable:
        yield stem, path
        return
    try:
        for name, read in list_queries(path, kind, request.accept):
            try:
                query = read()
                yield name, path if len(query.rows) > 1 and rereadable else query
            except InputError as error:
                yield name, Failure(name, str(error))
    except InputError as error:
        yield stem, Failure(stem, str(error))


def file_stem(name: str) -> str:
    """Keep a protein's id as its file name, short of anything that a path or shell would read."""
    return re.sub(r"[^A-Za-z0-9_.+-]|^[.-]", "_", name)[:120]
