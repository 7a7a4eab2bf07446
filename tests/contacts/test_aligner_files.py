"""One alignment, written as aligners write it, gives the clean rows or a refusal."""

import re

import numpy as np
import pytest
from support.proteins import letters, random_sequence, relatives, write_lines

from skerry.common.errors import InputError
from skerry.contacts.alignments import Alignment, read_alignment, read_queries

QUERY = "MKVTYEIKVHNGKEYTVKVEHK"


def fasta(rows, width):
    return [x for name, row in rows for x in (f">{name}", *re.findall(f".{{1,{width}}}", row))]


def blocks(rows, width, tail=""):
    return [
        line
        for at in range(0, len(rows[0][1]), width)
        for line in (
            "",
            *(f"{name:20}{row[at : at + width]}{tail}" for name, row in rows),
            " " * 20,
        )
    ]


def clustal(rows, width, title, tail=""):
    return [title, *(x if x.strip() or not x else x + "*:. *" for x in blocks(rows, width, tail))]


def a3m(rows):
    kept = [letter != "-" for letter in rows[0][1]]
    return [
        (name, "".join(x if k else x.lower().strip("-") for x, k in zip(row, kept, strict=True)))
        for name, row in rows
    ]


def hhsuite(rows, width):
    query = a3m(rows)[0][1]
    above = [("ss_dssp", "C" * len(query)), ("aa_dssp", "--" + query[2:])]
    above.append(("query_consensus", "xx" + query[2:]))
    return ["#query", *fasta(above + a3m(rows), width)]


FORMS = [
    ("x.afa", fasta),
    ("x.a3m", lambda rows, width: fasta(a3m(rows), width)),
    ("x.a3m", hhsuite),
    ("x.sto", lambda rows, width: ["# STOCKHOLM 1.0", *blocks(rows, width), "//"]),
    ("x.aln", lambda *a: clustal(*a, "CLUSTAL O(1.2.4) multiple sequence alignment")),
    ("x.aln", lambda *a: clustal(*a, "CLUSTAL W (1.83) multiple sequence alignment", " 60")),
    ("x.txt", lambda *a: clustal(*a, "MUSCLE (3.8) multiple sequence alignment")),
    ("x.afa", lambda rows, _: [x for n, row in rows for x in (f">P1;{n}", "A title", row + "*")]),
]


@pytest.mark.parametrize("seed", range(48))
def test_any_form_gives_the_clean_rows(tmp_path, seed):
    random = np.random.default_rng(seed)
    clean = list(dict.fromkeys(letters(relatives(random_sequence(45, seed), 6, 0.2, seed))))
    at = random.integers(1, 44)
    padded = [row[:at] + ("WY" if n % 2 else "--") + row[at:] for n, row in enumerate(clean)]
    name, write = FORMS[seed % len(FORMS)]
    # MAFFT cuts the names in a Clustal file short, so they may repeat.
    rows = [(f"hit{n * (name != 'x.aln')}" if n else "query", x) for n, x in enumerate(padded)]
    reordered = name != "x.a3m" and random.random() < 0.5
    if reordered:
        rows[:2] = rows[1::-1]
    path = write_lines(tmp_path / name, write(rows, random.integers(10, 60)))
    if reordered:
        with pytest.raises(InputError, match="--accept named-row"):
            read_queries(path)
    (read,) = read_queries(path, accept=["named-row"] * reordered)
    assert (read.sequence, letters(read)) == (clean[0], clean)


def test_a_consensus_may_be_the_users_own_protein(tmp_path):
    designed = "A" + QUERY[1:]
    path = write_lines(tmp_path / "x.a3m", [">TPR_consensus", designed, ">natural", QUERY])
    with pytest.raises(InputError, match=r"named-row.*first-row"):
        read_alignment(path)
    assert read_alignment(path, accept=["first-row"]).sequence == designed
    assert read_alignment(path, accept=["named-row"]).sequence == QUERY
    assert [one.name for one in read_queries(path, "sequences")] == ["TPR_consensus", "natural"]


@pytest.mark.parametrize("gene", ["ATGGCTAGCTTAGGCCAT", "auggcuagcuuaggccau", "ATGNNNGCTRGCTTAGGC"])
def test_nucleotides_are_no_protein_unless_the_user_says_so(tmp_path, gene):
    path = write_lines(tmp_path / "x.fasta", [">gene", gene])
    for read in (read_alignment, read_queries, lambda _: Alignment.of_sequence("gene", gene)):
        with pytest.raises(InputError, match=r"DNA or RNA.*--accept nucleotide-letters"):
            read(path)
    read = read_alignment(path, accept=["nucleotide-letters"])
    assert read.sequence == gene.upper().replace("U", "X")


def test_silk_is_a_protein():
    assert Alignment.of_sequence("fibroin", "GAGAGS" * 9).sequence == "GAGAGS" * 9


def test_unrelated_rows_can_be_kept(tmp_path):
    rows = [("a", "ACDEFGHIKL" * 4), ("b", "MNPQRSTVWY" * 4)]
    path = write_lines(tmp_path / "x.a3m", fasta(rows, 60))
    with pytest.raises(InputError, match="--accept unrelated-rows"):
        read_alignment(path)
    assert len(read_alignment(path, accept=["unrelated-rows"]).rows) == 2


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([">q", f"{QUERY}:{QUERY}"], "complex"),
        ([">q", f"{QUERY}/{QUERY}"], "complex"),
        ([">101\t102", QUERY * 2, ">101", QUERY + "-" * 22], "complex"),
        ([" 2 22", f"query     {QUERY}", f"other     {QUERY}"], "PHYLIP"),
        (["PileUp", "", " MSF: 22 Type: P"], "MSF"),
        (["HMMER3/f [3.3.2]", "NAME q"], "profile"),
        (['{"name": "job", "sequences": []}'], "JSON"),
        ([">a", "MKV-LAT", ">b", "MKVLATGGW"], "--as alignment or --as sequences"),
    ],
)
def test_other_things_are_named(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_queries(write_lines(tmp_path / "x.fasta", lines))
