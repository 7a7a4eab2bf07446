"""Rank the lumping methods on public data: the paper's five, and `refined`.

    python benchmarks/lumping_study.py DATA [OUT] [-n RANKS]

Each study is a run folder in OUT; finished ones are not run again.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from lumping_data import job_on
from timing import print_header, print_row, skerry_seconds

from skerry.jobs.api import load_results
from skerry.jobs.lump.figures import title_of
from skerry.jobs.lump.settings import PAPER_METHODS
from skerry.jobs.lump.statistics import correlation

#: The data, the number of macrostates, and the number of replicates.
STUDIES = [
    ("hp35_contacts", 12, 100),
    ("hp35_dihedrals", 12, 100),
    ("hp35_joint", 83, 20),
    ("ala-100", 5, 100),
    ("ala-1000", 5, 100),
    ("ala-5000", 5, 100),
    ("ala-5000", 21, 100),
    ("opsin", 12, 100),
]


def finished(studies, data, out, ranks, **keys):
    for name, size, bootstraps in studies:
        run = out / "-".join(map(str, [name, *np.atleast_1d(size)]))
        if not (run / "results.h5").exists():
            job = out / f"{run.name}.yaml"
            own = {"macrostates": size, "bootstraps": bootstraps} | keys
            job.write_text(json.dumps(job_on(data, name, **own)))
            command = ("resume", run) if run.exists() else ("run", job, "--out", run)
            skerry_seconds(*command, "--no-report", ranks=ranks)
        yield name, load_results(run)


def print_refined(studies):
    """`refined` is last. The best classic method has the best mean; a rival is best each time."""
    print_header(
        "Data",
        "M",
        "Best classic",
        "refined ahead of it",
        "Median lead (68%), nats",
        "Ahead of all five",
    )
    shares = []
    for name, results in studies:
        scores = results.measure("omitted_score")[1]
        best = int(np.nanmean(scores[:, :-1], axis=0).argmax())
        lead = scores[:, -1] - scores[:, best]
        wins = [(lead > 0).sum(), (scores[:, -1] > np.nanmax(scores[:, :-1], axis=1)).sum()]
        shares.append((*wins, len(scores)))
        median, low, high = np.percentile(lead, [50, 16, 84])
        counts = [f"{number} of {len(scores)}" for number in wins]
        lead = f"{median:+,.0f} ({low:+,.0f} to {high:+,.0f})"
        print_row(name, results.size, title_of(results.methods[best]), counts[0], lead, counts[1])
    over_best, over_all, total = np.sum(shares, axis=0)
    print_row("all", "", "", f"{over_best / total:.0%}", "", f"{over_all / total:.0%}")


def print_rankings(studies):
    """The paper's five methods by its own measure: mean evidence under the reversible prior."""
    print_header(
        "Data", "M", "Ranking (nats behind the first)", "r with entropy", "r with metastability"
    )
    for name, results in studies:
        evidence = results.measure("log_evidence_reversible")[1][:, :-1]
        behind = evidence.mean(axis=0).max() - evidence.mean(axis=0)
        first, *rest = np.argsort(behind)
        ranking = [title_of(results.methods[first])]
        ranking += [f"{title_of(results.methods[i])} ({behind[i]:,.0f})" for i in rest]
        others = (results.measure(x)[1][:, :-1] for x in ("entropy", "metastability"))
        correlations = (f"{np.nanmean(correlation(other, evidence)):+.2f}" for other in others)
        print_row(name, results.size, ", ".join(ranking), *correlations)


def print_studies(data, out, ranks):
    studies = list(finished(STUDIES, data, out, ranks, methods=[*PAPER_METHODS, "refined"]))
    print_refined(studies)
    print_rankings(studies)


def main(description, work):
    parser = argparse.ArgumentParser(description=description.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds msm/")
    parser.add_argument("out", type=Path, nargs="?", help="by default, a temporary folder")
    parser.add_argument("-n", "--ranks", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        work(arguments.data.absolute(), out, arguments.ranks)


if __name__ == "__main__":
    main(__doc__, print_studies)
