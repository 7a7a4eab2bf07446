"""Reading sequences and alignments: FASTA, A3M, A2M, Stockholm, Clustal and PSICOV."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from ...common.errors import InputError
from ..files.checks import Accept, checked
from ..files.text import split_name
from ..residues import Codes, encode
from .columns import NO_INSERTIONS, describe, query_columns
from .formats import ALIGNMENT_SUFFIXES, FASTA_SUFFIXES, AlignmentRecords, read_records
from .letters import clean, protein_sequence
from .query_row import query_first

__all__ = [
    "ALIGNMENT_SUFFIXES", "FASTA_SUFFIXES", "Alignment", "Kind", "list_queries", "read_alignment",
    "read_queries",
]  # fmt: skip

Kind = Literal["alignment", "sequences"]


@dataclass(frozen=True)
class Alignment:
    """A protein's sequence with its aligned relatives.

    Attributes
    ----------
    name : str
        The protein's id.
    sequence : str
        The query, in upper case.
    rows : ndarray of uint8, shape (sequences, length)
        The query and then its relatives. 0 to 19 stand for ``ACDEFGHIKLMNPQRSTVWY``, and 20 for a
        gap or an unknown residue.
    """

    name: str
    sequence: str
    rows: Codes

    @classmethod
    def of_sequence(cls, name: str, sequence: str, *, accept: Accept = ()) -> "Alignment":
        """Return the alignment that holds the query alone.

        Parameters
        ----------
        name : str
            The protein's id.
        sequence : str
            Its letters, in either case.
        accept : collection of str, optional
            With ``nucleotide-letters``, a sequence that looks like DNA or RNA is a protein.

        Returns
        -------
        Alignment
        """
        sequence = protein_sequence(sequence, name, checked(accept))
        return cls(name, sequence, encode(sequence)[None])


def read_alignment(path: str | Path, *, accept: Accept = ()) -> Alignment:
    """Read an alignment whose first row is the query.

    Wrapped rows are joined, repeated rows count once, and a final ``*`` is ignored. Columns where
    the query has a gap are dropped, and so are the lower-case insertions in an A3M's other rows.
    Lower case in the query is kept. B, J, O, U, X and Z are unknown residues, which profiles count
    as gaps. What aligners add is skipped: ``#A3M#``, ColabFold's ``#120 1``, MMseqs2's NUL bytes,
    and HH-suite's ``ss_pred``, ``aa_dssp`` and consensus rows.

    A complex (ColabFold's ``#12,10 1,1``, or chains joined by ``:`` or ``/``) is refused, and so
    is a file that holds a second alignment.

    Parameters
    ----------
    path : str or Path
        An A3M, A2M, aligned FASTA, Stockholm, Clustal or PSICOV file, which may be gzipped.
    accept : collection of str, optional
        The checks to overrule: ``nucleotide-letters``, ``first-row``, ``named-row``,
        ``unrelated-rows`` or ``one-chain``.

    Returns
    -------
    Alignment
        Named after the file, with at most 3,000 distinct rows, spread evenly through the file.
    """
    path = Path(path)
    return _align(read_records(path), path, checked(accept))


def read_queries(
    path: str | Path, kind: Kind | None = None, *, accept: Accept = ()
) -> list[Alignment]:
    """Read one alignment, or a FASTA file of separate proteins.

    Parameters
    ----------
    path : str or Path
        The file.
    kind : {"alignment", "sequences"}, optional
        What the file holds. Left out, equally long rows with gaps are an alignment, and rows of
        different lengths without gaps are separate proteins. Anything else is an error.
    accept : collection of str, optional
        As for `read_alignment`.

    Returns
    -------
    list of Alignment
        One for an alignment, or one for each protein, named after its record.
    """
    return [read() for _, read in list_queries(Path(path), kind, accept)]


def list_queries(
    path: Path, kind: Kind | None, accept: Accept
) -> Iterator[tuple[str, Callable[[], Alignment]]]:
    """Yield each protein's name and a call that reads it, so that a bad one can fail alone."""
    records, stem, accept = read_records(path), split_name(path)[0], checked(accept)
    if (kind or _kind(records, path)) == "alignment":
        yield stem, partial(_align, records, path, accept)
        return
    for row, record in enumerate(records.rows):
        name, what = record.name or stem, f"{path}, {describe(record, row)},"
        yield name, partial(_alone, name, record.letters, what, accept)


def _alone(name: str, letters: str, what: str, accept: Accept) -> Alignment:
    sequence = protein_sequence(letters, what, accept)
    return Alignment(name, sequence, encode(sequence)[None])


def _kind(records: AlignmentRecords, path: Path) -> Kind:
    if records.aligned or split_name(path)[1] in ALIGNMENT_SUFFIXES:
        return "alignment"
    rows = ["".join(record.letters.split()).removesuffix("*") for record in records.rows]
    if len(rows) == 1:
        return "sequences"
    matches = {len(row.translate(NO_INSERTIONS)) for row in rows}
    even = len(set(map(len, rows))) == 1 or (len(matches) == 1 and matches != {0})
    gapped = any(gap in row for row in rows for gap in "-.~")
    if even == gapped:
        return "alignment" if even else "sequences"
    what = "of one length" if even else "of different lengths but with gaps"
    raise InputError(
        f"{path} holds {len(rows)} sequences {what}, which could be an alignment or separate "
        "proteins: say which with --as alignment or --as sequences"
    )


def _align(records: AlignmentRecords, path: Path, accept: Accept) -> Alignment:
    cleaned = [
        record._replace(letters=clean(record.letters, f"{path}, {describe(record, row)},"))
        for row, record in enumerate(records.rows)
    ]
    rows = query_first(records._replace(rows=cleaned), path, accept)
    sequence = protein_sequence(rows[0].letters, f"the query of {path}", accept)
    return Alignment(split_name(path)[0], sequence, query_columns(rows, sequence, path, accept))
