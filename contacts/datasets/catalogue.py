"""From ids to the files that hold each chain."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from ...common.tables import name_key
from ..alignments import ALIGNMENT_SUFFIXES, FASTA_SUFFIXES
from ..files.checks import Accept
from ..files.text import file_identity, split_name
from ..matrices import MATRIX_SUFFIXES
from ..structures import STRUCTURE_SUFFIXES
from .lists import read_ids

_ENTRY_AND_CHAIN = re.compile(r"(.+)[_:.]([A-Za-z0-9]{1,4})")


@dataclass(frozen=True)
class ChainFiles:
    """One chain's id and files. `chain` picks it from a structure file that has several."""

    name: str
    structure: Path
    chain: str | None
    alignment: Path | None
    matrices: dict[str, Path]

    def paths(self) -> list[Path]:
        """Return every file."""
        return [self.structure, *filter(None, [self.alignment]), *self.matrices.values()]


class Folder:
    """The files of one kind in a folder, by id. Letter case matters only to settle a tie."""

    def __init__(self, path: Path, kind: str, suffixes: Sequence[str]) -> None:
        if not path.is_dir():
            raise InputError(f"{path} must be a folder of {kind} files")
        self._path, self._kind, self._suffixes = path, kind, suffixes
        self._files: dict[str, list[Path]] = {}
        for file in sorted(path.iterdir()):
            stem, suffix = split_name(file)
            if suffix in suffixes:
                archived = suffix == ".ent" and len(stem) == 7  # The PDB's own pdb1abc.ent.
                key = name_key(stem)
                self._files.setdefault(key.removeprefix("pdb") if archived else key, []).append(
                    file
                )

    @classmethod
    def of_structures(cls, path: Path) -> "Folder":
        """Index PDB and mmCIF files."""
        return cls(path, "structure", STRUCTURE_SUFFIXES)

    @classmethod
    def of_matrices(cls, path: Path) -> "Folder":
        """Index L x L matrices."""
        return cls(path, "matrix", MATRIX_SUFFIXES)

    def has(self, name: str) -> bool:
        """Tell whether a file is named after `name`, or after the entry of that chain."""
        parts = _ENTRY_AND_CHAIN.fullmatch(name)
        return name_key(name) in self._files or bool(parts and name_key(parts[1]) in self._files)

    def find(self, name: str) -> tuple[Path, str | None]:
        """Return the file of `name`; or of ``1abc``, with the chain ``A``, for ``1abc_A``."""
        choices: list[tuple[str, str | None]] = [(name, None)]
        if parts := _ENTRY_AND_CHAIN.fullmatch(name):
            choices.append((parts[1], parts[2]))
        for stem, chain in choices:
            alike = self._files.get(name_key(stem), [])
            files = [file for file in alike if split_name(file)[0] == stem] or alike
            if len(files) > 1:
                # A sequence often lies beside the alignment that was made from it.
                files = [f for f in files if split_name(f)[1] in ALIGNMENT_SUFFIXES] or files
            if len(files) > 1:
                raise InputError(f"{name} could be {files[0]} or {files[1].name}: keep one")
            if files:
                return files[0], chain
        hint = "; a spreadsheet may have turned the id into a number" if "E+" in name else ""
        raise InputError(
            f"{self._path} has no {self._kind} file for {name!r} "
            f"({', '.join(self._suffixes)}){hint}"
        )


def locate(
    ids: Path,
    structures: Path,
    alignments: Path | None = None,
    matrices: Mapping[str, Path] | None = None,
    accept: Accept = (),
) -> list[ChainFiles]:
    """Find the files of each chain in an id list. Links to the same files count once."""
    solved = Folder.of_structures(structures)
    aligned = alignments and Folder(alignments, "alignment", (*ALIGNMENT_SUFFIXES, *FASTA_SUFFIXES))
    scored = {name: Folder.of_matrices(path) for name, path in sorted((matrices or {}).items())}
    places: set[object] = set()
    found: dict[object, ChainFiles] = {}
    for line, name in read_ids(ids, solved.has):
        try:
            place = solved.find(name)
            if place in places:
                raise InputError(f"{name} is listed twice")
            places.add(place)
            files = ChainFiles(
                name,
                *place,
                aligned.find(name)[0] if aligned else None,
                {key: folder.find(name)[0] for key, folder in scored.items()},
            )
        except InputError as error:
            raise InputError(f"{ids}, line {line}: {error}") from None
        content = files.chain, *map(file_identity, files.paths())
        found.setdefault(name if "repeated-files" in accept else content, files)
    return list(found.values())
