"""From the text of a FASTA, A3M, A2M, PIR, Stockholm, Clustal or PSICOV file to its rows."""

import re
from pathlib import Path
from typing import NamedTuple

from ...common.errors import InputError
from ..files.text import read_bounded, split_name

FASTA_SUFFIXES = (".fasta", ".fa", ".faa", ".fas", ".seq")
ALIGNMENT_SUFFIXES = (
    ".a3m", ".a2m", ".sto", ".stk", ".stockholm", ".aln", ".clw", ".clustal", ".clu", ".psicov",
    ".afa",
)  # fmt: skip

_ANNOTATION_ROW = re.compile(r"(ss|sa)_(pred|conf|dssp)|aa_(pred|dssp)", re.IGNORECASE)
_CLUSTAL = re.compile(r"CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign)\b.*alignment")
_PIR = re.compile(r"[PF]1;")
_OTHER_FORMATS = {
    "PHYLIP": re.compile(r"\d+[ \t]+\d+[ \t\w]*\n"),
    "NEXUS": re.compile(r"#NEXUS", re.IGNORECASE),
    "MSF": re.compile(r"PileUp|!![AN]A_MULTIPLE|(?:.*\n){0,4}.*\bMSF: +\d"),
    "a profile's": re.compile(r"HMMER\d|HHsearch \d"),
    "a search report's": re.compile(
        r"Query +\S.*\nMatch_columns|# (hmmsearch|jackhmmer|phmmer) ::"
    ),
    "JSON": re.compile(r"[\[{]\s*[{\"]"),
}


class Record(NamedTuple):
    """A row as the file has it."""

    name: str
    letters: str
    follows_nul: bool = False


class AlignmentRecords(NamedTuple):
    """A file's rows, and what the file itself says about them."""

    rows: list[Record]
    aligned: bool = False  # The format holds nothing but alignments.
    title: str = ""  # HH-suite's name for the alignment.
    joined_chains: bool = False  # The first row has the name that ColabFold gives a complex.


def read_records(path: Path) -> AlignmentRecords:
    """Return a file's rows, without HH-suite's rows of secondary structure."""
    text = read_bounded(path).lstrip()
    if text[:11].upper() == "# STOCKHOLM":
        records = AlignmentRecords(_stockholm(text, path), aligned=True)
    elif _CLUSTAL.match(text):
        records = AlignmentRecords(_clustal(text, path), aligned=True)
    elif other := _other_format(text):
        raise InputError(f"{path} is in {other} format: save the sequences as FASTA or A3M")
    elif ">" in text:
        records = _fasta(text, path)
    else:
        lines = text.replace("\0", "").splitlines()
        records = AlignmentRecords(
            [Record("", line) for line in lines if line.strip() and line[0] != "#"]
        )
        if len(records.rows) > 1 and split_name(path)[1] in FASTA_SUFFIXES:
            raise InputError(f"{path} has no '>' line: put one before each sequence")
    if not (rows := [row for row in records.rows if not _ANNOTATION_ROW.fullmatch(row.name)]):
        raise InputError(f"{path} holds no sequence")
    return records._replace(rows=rows)


def _other_format(text: str) -> str:
    candidates = {} if text.startswith(">") else _OTHER_FORMATS
    return next((name for name, start in candidates.items() if start.match(text, 0, 2000)), "")


def _fasta(text: str, path: Path) -> AlignmentRecords:
    preamble, *entries = re.split(r"\n[ \t]*(?=>)", "\n" + text.replace("\0", "\0\n"))
    title = ""
    for line in filter(str.strip, preamble.replace("\0", "").splitlines()):
        if re.match(r"#\d+(,\d+)+\s", line):
            raise InputError(
                f"{path} is a ColabFold complex ({line.split()[0]}), whose rows join several "
                "chains: give one chain's alignment"
            )
        if line[0] not in "#;":
            raise InputError(f"{path} has text before its first '>' line: {line[:40]!r}")
        title = "".join(line[1:].split()[:1])
    rows: list[Record] = []
    follows_nul = False
    for entry in entries:
        header, _, body = entry[1:].partition("\n")
        if _PIR.match(header):  # Its second line is a description.
            header, body = header[3:], body.partition("\n")[2]
        if "#" in body or ";" in body:
            if re.search(r"^#(A3M#|\d+\s+\d)", body, re.MULTILINE):
                raise InputError(f"{path} holds a second alignment from row {len(rows) + 2} on")
            body = re.sub(r"(?m)^[#;].*", "", body)
        rows.append(Record("".join(header.split()[:1]), body.replace("\0", ""), follows_nul))
        follows_nul = "\0" in body
    joined = bool(entries and re.match(r">101\t102\b", entries[0]))
    return AlignmentRecords(rows, title=title, joined_chains=joined)


def _stockholm(text: str, path: Path) -> list[Record]:
    body, _, rest = text.partition("\n//")
    pieces: dict[str, list[str]] = {}
    for line in body.splitlines():
        if line.strip() and not line.lstrip().startswith("#"):
            name, *letters = line.split()
            pieces.setdefault(name, []).extend(letters)
    if rest.strip():
        raise InputError(f"{path} holds a second alignment after row {len(pieces)}")
    return [Record(name, "".join(letters)) for name, letters in pieces.items()]


def _clustal(text: str, path: Path) -> list[Record]:
    """Join the blocks by the order of their rows, since MAFFT cuts names short until they clash."""
    blocks: list[list[list[str]]] = [[]]
    for line in text.splitlines()[1:]:
        if _CLUSTAL.match(line):
            raise InputError(f"{path} holds a second alignment after row {len(blocks[0])}")
        if line.strip(" \t*:."):
            blocks[-1].append(line.split())
        elif blocks[-1]:
            blocks.append([])
    blocks = [block for block in blocks if block]
    if len({tuple(cells[0] for cells in block) for block in blocks}) > 1:
        raise InputError(f"the blocks of the Clustal file {path} do not all list the same rows")
    return [
        Record(
            row[0][0], "".join(cell for cells in row for cell in cells[1:] if not cell.isdigit())
        )
        for row in zip(*blocks, strict=True)
    ]
