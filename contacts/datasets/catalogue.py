"""From ids to the files that hold each chain."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from ...common.tables import Row, name_key, read_rows, read_table
from ..alignments import ALIGNMENT_SUFFIXES, FASTA_SUFFIXES
from ..files.checks import Accept
from ..files.text import file_identity, split_name
from ..matrices import MATRIX_SUFFIXES
from ..structures import STRUCTURE_SUFFIXES

MAX_CHAINS = 20_000
_ID_COLUMNS = ("id", "ids", "protein", "proteins", "pdb", "pdb_id", "pdb id", "target", "name")
_TITLE = re.compile(r"(?!\d\w{3} )\S+ .")  # Several words, of which the first is no PDB code.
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
    for line, name in read_ids(ids):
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


def read_ids(path: Path) -> list[tuple[int, str]]:
    """Return the lines and ids of a plain list, or of a table with an id (and a chain) column."""
    rows = [row for row in read_rows(path) if not row.cells[0].startswith("#")]
    headers = [at for at, row in enumerate(rows[:5]) if set(_keys(row)) & set(_ID_COLUMNS)]
    if headers:
        header, rows = _keys(rows[headers[0]]), rows[headers[0] + 1 :]
        columns = [next(header.index(key) for key in _ID_COLUMNS if key in header)]
        columns += [header.index("chain")] if "chain" in header else []
    else:
        columns = [0]
        while len(rows) > 1 and _TITLE.match(" ".join(rows[0].cells)) and len(rows[-1].cells) == 1:
            del rows[0]
        if wide := [row for row in rows if len(row.cells) > 1 or " " in row.cells[0]]:
            raise InputError(
                f"{path}, line {wide[0].line}: give one id a line, or name the columns (id, chain)"
            )
    if not 0 < len(rows) <= MAX_CHAINS:
        raise InputError(f"{path} lists {len(rows):,} chains; it must list 1 to {MAX_CHAINS:,}")
    ids = []
    for line, cells in rows:
        entry, *chain = (cells[column] if column < len(cells) else "" for column in columns)
        if entry and (parts := split_name(Path(entry)))[1] in STRUCTURE_SUFFIXES:
            entry = parts[0]
        ids.append((line, "_".join([entry, *filter(None, chain)])))
    return ids


def read_classes(path: Path | None, names: Sequence[str]) -> list[str]:
    """Return each chain's class: ``unknown`` if the table lacks it, and empty with no table."""
    if path is None:
        return [""] * len(names)
    table = read_table(path)
    classes = dict(zip(map(name_key, table.column("id")), table.column("class"), strict=True))
    return [classes.get(name_key(name)) or "unknown" for name in names]


def _keys(row: Row) -> list[str]:
    return [name_key(cell) for cell in row.cells]
