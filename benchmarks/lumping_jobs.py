"""Whole lump jobs on large models, with their reports, beside an earlier Skerry.

    python benchmarks/lumping_jobs.py DATA [--earlier SKERRY] [--only NAME...] [-n RANKS]

SKERRY is the `skerry` command of another installation. Times are wall seconds with start-up. Every
job has 10 replicates, and the walks have 12 macrostates; all other keys are defaults.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from lumping_data import job_on, walk
from timing import SKERRY, print_header, print_row

WALKS = {"walk-500": 0, "walk-5000": 1, "walk-50000": 2}


def write_job(name, data, folder):
    if name in WALKS:
        np.save(folder / "walk.npy", walk(WALKS[name]))
        job = {"job": "lump", "data": {"trajectories": "walk.npy"}, "lag": 2, "macrostates": 12}
    else:
        job = job_on(data, name)
    (path := folder / "job.yaml").write_text(json.dumps(job | {"bootstraps": 10}))
    return path


def seconds(command, job, run, ranks):
    start = time.perf_counter()
    arguments = [*command, "run", job, "--out", run, "-n", str(ranks)]
    subprocess.run(arguments, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - start


def classic_rows(run):
    """The evidence of every method that both versions have, and of HNEG's whole grid."""
    tables = ((run / "tables" / x).read_text() for x in ("evidence.csv", "hneg_grid.csv"))
    lines = [line for table in tables for line in table.splitlines()[1:]]
    return [line.split(",")[:6] for line in lines if not line.startswith("evolved")]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds msm/")
    parser.add_argument("--earlier")
    parser.add_argument("--only", nargs="+", default=[*WALKS, "hp35_joint"])
    parser.add_argument("-n", "--ranks", type=int, default=2)
    arguments = parser.parse_args()
    print_header("Job", "Macrostates", "Seconds", "Earlier: macrostates", "Seconds", "Evidence")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            job, cells, rows = write_job(name, arguments.data.absolute(), Path(scratch)), [], []
            for command in filter(all, (SKERRY, [arguments.earlier])):
                run = Path(scratch, f"run-{len(rows)}")
                taken = seconds(command, job, run, arguments.ranks)
                rows.append(classic_rows(run))
                cells += [rows[-1][0][1], f"{taken:.1f}"]
            same = "" if len(rows) == 1 else "the same" if rows[0] == rows[1] else "differs"
            print_row(name, *cells, same if len(set(cells[::2])) == 1 else "another size")


if __name__ == "__main__":
    main()
