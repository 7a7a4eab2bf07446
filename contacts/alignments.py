"""Reading sequences and alignments: FASTA, A3M, A2M, Stockholm and PSICOV."""

import re
import string
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ..common.errors import InputError
from .files import read_bounded, split_name
from .residues import GAP, Codes, check_length, encode

FASTA_SUFFIXES = (".fasta", ".fa", ".faa", ".fas", ".seq")
ALIGNMENT_SUFFIXES = (".a3m", ".a2m", ".sto", ".stk", ".stockholm", ".aln", ".psicov", ".afa")
MAX_ROWS = 3000  # Deeper alignments are thinned, which bounds the couplings' time and memory.

_CHANCE_IDENTITY, _STRANGER_AFTER_NUL = 0.1, 0.2
_FEWEST_COLUMNS_TO_JUDGE = 30
_ANNOTATION_ROWS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "sa_pred", "sa_conf")
_NO_INSERTIONS = str.maketrans("", "", string.ascii_lowercase + ".")
_UNKNOWN = str.maketrans("BJOUZ", "XXXXX")
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z.\-]")


@dataclass(frozen=True)
class Alignment:
    """A protein's sequence with its aligned relatives.

    `rows` is (sequences, length), coded by `residues.encode`, with the query first.
    """

    name: str
    sequence: str
    rows: Codes

    @classmethod
    def of_sequence(cls, name: str, sequence: str) -> "Alignment":
        """Return the alignment that holds the query alone."""
        sequence = _clean(sequence, name).upper().translate(_UNKNOWN)
        sequence = sequence.replace("-", "").replace(".", "")
        if not sequence:
            raise InputError(f"{name} has no residues")
        check_length(len(sequence), name)
        return cls(name, sequence, encode(sequence)[None])


class _Record(NamedTuple):
    name: str
    letters: str
    follows_nul: bool = False


def read_alignment(path: str | Path) -> Alignment:
    """Read an alignment whose first row is the query, and name it after the file."""
    path = Path(path)
    return _align(_read_records(path), path)


def read_queries(
    path: str | Path, kind: Literal["alignment", "sequences"] | None = None
) -> list[Alignment]:
    """Read one alignment, or a FASTA file of separate proteins, as `kind` or the file says."""
    path = Path(path)
    records = _read_records(path)
    if (kind or _kind(records, path)) == "alignment":
        return [_align(records, path)]
    unnamed = split_name(path)[0]
    return [Alignment.of_sequence(record.name or unnamed, record.letters) for record in records]


def _kind(records: list[_Record], path: Path) -> str:
    if split_name(path)[1] in ALIGNMENT_SUFFIXES:
        return "alignment"
    if len(records) == 1:
        return "sequences"
    if any("-" in record.letters or "." in record.letters for record in records):
        return "alignment"
    lengths = {len(record.letters) for record in records}
    matches = {len(record.letters.translate(_NO_INSERTIONS)) for record in records}
    if len(lengths) == 1 or (len(matches) == 1 and matches != {0}):
        raise InputError(
            f"{path} holds {len(records)} sequences of one length, which could be an alignment or "
            "separate proteins: say which with --as alignment or --as sequences"
        )
    return "sequences"


def _read_records(path: Path) -> list[_Record]:
    text = read_bounded(path).lstrip()
    if text[:11].upper() == "# STOCKHOLM":
        records = _stockholm(text, path)
    elif ">" in text:
        records = _fasta(text, path)
    else:
        lines = text.replace("\0", "").splitlines()
        records = [_Record("", line) for line in lines if line.strip() and line[0] != "#"]
        if len(records) > 1 and split_name(path)[1] in FASTA_SUFFIXES:
            raise InputError(f"{path} has no '>' line: put one before each sequence")
    records = [
        record._replace(letters=_clean(record.letters, f"{path}, {_describe(record, row)},"))
        for row, record in enumerate(records)
        if record.name.lower() not in _ANNOTATION_ROWS
    ]
    if not records:
        raise InputError(f"{path} holds no sequence")
    return records


def _describe(record: _Record, row: int) -> str:
    return f"row {row + 1}" + (f" ({record.name[:40]})" if record.name else "")


def _clean(letters: str, what: str) -> str:
    letters = "".join(letters.split()).removesuffix("*")
    if odd := _NOT_A_RESIDUE.search(letters):
        raise InputError(f"{what} has {odd[0]!r} at position {odd.start() + 1}: not a residue")
    return letters


def _fasta(text: str, path: Path) -> list[_Record]:
    preamble, *entries = re.split(r"\n[ \t]*(?=>)", "\n" + text.replace("\0", "\0\n"))
    for line in preamble.replace("\0", "").splitlines():
        if re.match(r"#\d+(,\d+)+\s", line):
            raise InputError(
                f"{path} is a ColabFold complex ({line.split()[0]}), whose rows join several "
                "chains: give one chain's alignment"
            )
        if line.strip() and line[0] not in "#;":
            raise InputError(f"{path} has text before its first '>' line: {line[:40]!r}")
    records: list[_Record] = []
    follows_nul = False
    for entry in entries:
        header, _, body = entry[1:].partition("\n")
        if re.search(r"^#(A3M#|\d+\s+\d)", body, re.MULTILINE):
            raise InputError(f"{path} holds a second alignment from row {len(records) + 2} on")
        if "#" in body or ";" in body:
            body = re.sub(r"(?m)^[#;].*", "", body)
        records.append(_Record("".join(header.split()[:1]), body.replace("\0", ""), follows_nul))
        follows_nul = "\0" in body
    return records


def _stockholm(text: str, path: Path) -> list[_Record]:
    body, _, rest = text.partition("\n//")
    pieces: dict[str, list[str]] = {}
    for line in body.splitlines():
        if line.strip() and not line.lstrip().startswith("#"):
            name, *letters = line.split()
            pieces.setdefault(name, []).extend(letters)
    if rest.strip():
        raise InputError(f"{path} holds a second alignment after row {len(pieces)}")
    return [_Record(name, "".join(letters)) for name, letters in pieces.items()]


def _align(records: list[_Record], path: Path) -> Alignment:
    query = records[0].letters
    sequence = Alignment.of_sequence(f"the query of {path}", query).sequence
    if _in_columns(records):
        rows, template = [record.letters.upper() for record in records], query.upper()
    else:
        rows, template = [record.letters.translate(_NO_INSERTIONS) for record in records], query
    for number, (row, record) in enumerate(zip(rows, records, strict=True)):
        if len(row) != len(rows[0]) or not row:
            raise InputError(
                f"{path}, {_describe(record, number)}, has {len(row) or len(record.letters)} "
                f"columns and the query {len(rows[0]) or len(query)}: the file must hold one "
                "protein's alignment"
            )
    if second := _second_query(records, rows):
        raise InputError(
            f"{path} holds a second alignment from row {second + 1} on: those rows are unrelated "
            "to the query"
        )
    rows = list(dict.fromkeys(rows))
    if len(rows) > MAX_ROWS:
        rows = [rows[row * len(rows) // MAX_ROWS] for row in range(MAX_ROWS)]
    columns = encode("".join(rows)).reshape(len(rows), -1)
    # The query's own insertions are positions too, at which the other rows have nothing.
    codes = np.full((len(rows), len(sequence)), GAP, np.uint8)
    matched = [letter.isupper() for letter in template if letter.isalpha()]
    codes[:, matched] = columns[:, [letter.isalpha() for letter in rows[0]]]
    codes[0] = encode(sequence)
    return Alignment(split_name(path)[0], sequence, codes)


def _in_columns(records: list[_Record]) -> bool:
    """Tell padded rows (aligned FASTA, dotted A2M) from A3M rows that happen to be equally long."""
    rows = [record.letters for record in records]
    if len(set(map(len, rows))) > 1:
        return False
    if rows[0].isupper() or rows[0].islower() or any("." in row for row in rows):
        return True
    if len({len(row.translate(_NO_INSERTIONS)) for row in rows}) > 1:
        return True
    return len({re.sub("[a-z]", ".", re.sub("[A-Z]", "-", row)) for row in rows}) == 1


def _second_query(records: list[_Record], rows: list[str]) -> int:
    """Return the row at which another alignment of the same width starts, or 0.

    Such a row is gapless, and with those below it is no more like the query than chance. After the
    NUL with which MMseqs2 ends an alignment, the row itself is evidence enough.
    """
    query = encode(rows[0])
    if np.count_nonzero(query != GAP) < _FEWEST_COLUMNS_TO_JUDGE:
        return 0
    codes = encode("".join(rows)).reshape(len(rows), -1)
    compared = (codes != GAP) & (query != GAP)
    columns, alike = compared.sum(axis=1), (compared & (codes == query)).sum(axis=1)
    strangers = alike[::-1].cumsum()[::-1] < _CHANCE_IDENTITY * columns[::-1].cumsum()[::-1]
    for row in np.flatnonzero(alike < _STRANGER_AFTER_NUL * columns).tolist():
        _, letters, follows_nul = records[row]
        if (follows_nul or strangers[row]) and letters.isalpha() and letters.isupper():
            return int(row)
    return 0
