"""Skerry's search for related chains beside HMMER's (pyhmmer), on the training chains.

Usage: python benchmarks/homolog_search.py DATA

DATA/proteins/classes.tsv must give each chain's SCOP family (such as d.15.4.1) in a column sccs.
"""

import sys
import time
from itertools import combinations
from pathlib import Path

from pyhmmer import easel, plan7

from skerry.common.tables import read_table
from skerry.contacts.alignments import read_alignment
from skerry.contacts.homology import consensus, find_homologs
from skerry.contacts.query import Query
from skerry.contacts.residues import AMINO_ACIDS


def by_skerry(queries):
    return find_homologs(queries, [consensus(query) for query in queries]).tolist()


def by_hmmer(queries):
    """Search every query with a profile of each alignment, at an E-value of 0.001."""
    alphabet = easel.Alphabet.amino()
    background, builder = plan7.Background(alphabet), plan7.Builder(alphabet, symfrac=0.0)
    pipeline, links = plan7.Pipeline(alphabet, E=1e-3), []
    targets = easel.DigitalSequenceBlock(
        alphabet,
        [
            easel.TextSequence(name=str(at), sequence=one.alignment.sequence).digitize(alphabet)
            for at, one in enumerate(queries)
        ],
    )
    letters = AMINO_ACIDS + "-"
    for at, query in enumerate(queries):
        rows = [
            easel.TextSequence(name=str(n), sequence="".join(map(letters.__getitem__, row)))
            for n, row in enumerate(query.alignment.rows.tolist())
        ]
        if len(rows) > 1:
            alignment = easel.TextMSA(name=str(at), sequences=rows).digitize(alphabet)
            profile = builder.build_msa(alignment, background)[0]
        else:
            profile = builder.build(targets[at], background)[0]
        links += [(at, int(hit.name)) for hit in pipeline.search_hmm(profile, targets).reported]
        pipeline.clear()
    return links


def main(folder):
    names = (folder / "train.txt").read_text().split()
    queries = [Query.of(read_alignment(folder / "alignments" / f"{x}.a3m.gz")) for x in names]
    table = read_table(folder / "classes.tsv")
    codes = dict(zip(table.column("id"), table.column("sccs"), strict=True))
    scop = {at: codes[x].split(".") for at, x in enumerate(names) if codes[x].count(".") == 3}
    pairs = list(combinations(scop, 2))
    family = {(a, b) for a, b in pairs if scop[a] == scop[b]}
    kinds = {
        "same family": family,
        "same superfamily only": {(a, b) for a, b in pairs if scop[a][:3] == scop[b][:3]} - family,
        "different folds": {(a, b) for a, b in pairs if scop[a][:2] != scop[b][:2]},
    }
    for search in (by_skerry, by_hmmer):
        search(queries[:2])
        start = time.process_time()
        links = {tuple(sorted(pair)) for pair in search(queries)}
        seconds = time.process_time() - start
        found = [f"{len(links & known)} of {len(known):,} {kind}" for kind, known in kinds.items()]
        print(f"{search.__name__}: {'; '.join(found)}; {seconds:.2f} CPU s")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "proteins")
