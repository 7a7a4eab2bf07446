"""From the arguments of ``skerry predict`` to the proteins, and each one's files."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...common.errors import InputError
from ...contacts.alignments import ALIGNMENT_SUFFIXES, FASTA_SUFFIXES, Alignment, read_queries
from ...contacts.datasets.catalogue import Folder
from ...contacts.files.text import file_identity, split_name
from ...contacts.structures import STRUCTURE_SUFFIXES
from ..contract import Request

MAX_PROTEINS = 100_000


@dataclass(frozen=True)
class Target:
    """A protein to predict. An alignment file is left for the rank that takes it to read."""

    name: str
    source: Alignment | Path
    structure: tuple[Path, str | None] | None
    matrices: dict[str, Path]


def find_targets(request: Request) -> list[Target]:
    """Return the proteins of the inputs, in order."""
    sources = list(_sources(request))
    if not 0 < len(sources) <= MAX_PROTEINS:
        raise InputError(f"the inputs hold {len(sources):,} proteins; give 1 to {MAX_PROTEINS:,}")
    taken: dict[str, str] = {}
    for name, _ in sources:
        if (key := file_stem(name).casefold()) in taken:
            raise InputError(
                f"{taken[key]} and {name} would share {file_stem(name)}.rr: rename one"
            )
        taken[key] = name
    names = [name for name, _ in sources]
    structures = request.structures and _for_each(names, request.structures, Folder.of_structures)
    matrices = {
        key: _for_each(names, path, Folder.of_matrices) for key, path in request.matrices.items()
    }
    return [
        Target(
            name,
            source,
            structures[at] if structures else None,
            {key: found[at][0] for key, found in matrices.items()},
        )
        for at, (name, source) in enumerate(sources)
    ]


def _for_each(
    names: list[str], path: Path, index: Callable[[Path], Folder]
) -> list[tuple[Path, str | None]]:
    """Find each protein's file in a folder; a single file serves a single protein."""
    path = Path(path).absolute()
    if path.is_dir():
        return list(map(index(path).find, names))
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if len(names) > 1:
        raise InputError(f"{path} is one file for {len(names)} proteins: give a folder")
    entry, _, chain = names[0].rpartition("_")
    return [(path, chain if entry.casefold() == split_name(path)[0].casefold() else None)]


def _sources(request: Request) -> Iterator[tuple[str, Alignment | Path]]:
    for path in _files(request):
        name, suffix = split_name(path)
        if suffix in STRUCTURE_SUFFIXES:
            raise InputError(
                f"{path} is a structure: give a FASTA or alignment file, and the structure "
                "with --structure"
            )
        if request.read_as == "alignment" or (not request.read_as and suffix in ALIGNMENT_SUFFIXES):
            yield name, path
        else:
            kind: Literal["sequences"] | None = "sequences" if request.read_as else None
            for query in read_queries(path, kind, accept=request.accept):
                yield query.name, query if len(query.rows) == 1 or not path.is_file() else path


def _files(request: Request) -> list[Path]:
    """Return the inputs and the protein files in input folders, each file once."""
    known = (*ALIGNMENT_SUFFIXES, *FASTA_SUFFIXES)
    files: dict[object, Path] = {}
    for given in request.inputs:
        paths = [given]
        if given.is_dir():
            paths = [path for path in sorted(given.iterdir()) if split_name(path)[1] in known]
        for path in sorted(paths, key=Path.is_symlink):
            files.setdefault(
                path if "repeated-files" in request.accept else file_identity(path), path
            )
    return list(files.values())


def file_stem(name: str) -> str:
    """Keep a protein's id as its file name, short of anything that a path or shell would read."""
    return re.sub(r"[^A-Za-z0-9_.+-]|^[.-]", "_", name)[:120]
