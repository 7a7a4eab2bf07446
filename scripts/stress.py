"""Kill running jobs at random moments, resume them on random rank counts, and compare the tables.

    python scripts/stress.py --kills 100

A third of the kills come at a random time, a third while a checkpoint is being written and a third
during assembly. The victim is the launcher or one rank. Exits with 1 if any table differs from the
uninterrupted run's.
"""

import argparse
import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import yaml

from skerry.engine.runtime.folder import RunFolder
from skerry.engine.runtime.launch import find_mpiexec
from skerry.jobs.demo import copy_data

MOMENTS = ("at a random time", "writing a checkpoint", "assembling")
MOST_KILLS_A_RUN = 3
NOISY_PROBLEM = """
def create(rng):
    return rng.normal(size=3)

def mutate(genome, rng):
    return rng.choice(genome, rng.integers(2, 9)) + rng.normal()

def fitness(genome, rng):
    return genome.sum() + rng.normal()
"""


def write_jobs(folder):
    """Write small jobs of every kind and learner, with their data. Returns the files by name."""
    copy_data(folder)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 12)).round(3)
    labels = (values[:, 0] * values[:, 1] + values[:, 2] > 0).astype(int)
    rows = np.column_stack([values, labels])
    header = ",".join([*"abcdefghijkl", "outcome"])
    for name, part in (("train", rows[:1500]), ("test", rows[1500:])):
        np.savetxt(folder / f"{name}.csv", part, "%g", ",", header=header, comments="")
    proteins = {"structures": "proteins/structures"} | {
        part: f"proteins/{part}.txt" for part in ("train", "test")
    }
    table = {"train": "train.csv", "test": "test.csv", "label": "outcome"}
    islands = {"islands": 6, "population": 50, "updates": 600}
    migration = {"migration": {"topology": "ring", "interval": 200, "count": 2}}
    open_islands = {"islands": 2, "population": 20, "updates": 24, "stage_updates": 6}
    open_islands["migration"] = {"interval": 12, "count": 2}
    (folder / "problem.py").write_text(NOISY_PROBLEM)
    jobs = {
        "lump": yaml.safe_load((folder / "lump.yaml").read_text()) | {"bootstraps": 8},
        "contacts": {"job": "contacts", "preset": "paper", "data": proteins, "evolution": islands},
        "classify": {"job": "classify", "data": table},
        "migration": {
            "job": "classify",
            "preset": "paper",
            "data": table,
            "evolution": islands | migration,
        },
        "world": {
            "job": "evolve",
            "world": "n_back",
            "evolution": open_islands | {"gate_type": "probabilistic", "retests": 2},
        },
        "problem": {
            "job": "evolve",
            "problem": "problem.py",
            "evolution": open_islands,
            "sweep": {"evolution.tournament": [2, 4]},
        },
    }
    for name, job in jobs.items():
        (folder / f"small-{name}.yaml").write_text(yaml.safe_dump(job))
    return {name: folder / f"small-{name}.yaml" for name in jobs}


def start(job, run, ranks):
    """Start the job, or resume it if it got as far as making its run."""
    action = ["resume", run] if RunFolder(run).holds_a_run else ["run", job, "--out", run]
    command = [find_mpiexec(), "-n", str(ranks), sys.executable, "-P", "-m", "skerry.jobs"]
    return subprocess.Popen(
        [*command, *action, "--no-report"],
        env=os.environ | {"SKERRY_CHECKPOINT_SECONDS": "0"},  # Save islands at every slice.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def complete(job, run, ranks):
    """Run to the end, and return the tables."""
    process = start(job, run, ranks)
    _, errors = process.communicate(timeout=600)
    if process.returncode:
        raise RuntimeError(f"{run} ended with {process.returncode}: {errors}")
    return {path.name: path.read_bytes() for path in (run / "tables").glob("*.csv")}


def leaves(pid):
    """Return the ranks under a launcher."""
    listing = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False)
    return [leaf for child in listing.stdout.split() for leaf in leaves(int(child))] or [pid]


def interrupt(job, run, moment, seconds, rng):
    """Start the job and kill it at `moment`. Returns the victim, or None if it finished first."""
    unfinished = set(run.glob("checkpoints/*/.*"))
    assembled = run / "results.h5"
    assembled.unlink(missing_ok=True)
    process = start(job, run, rng.randint(1, 4))
    earliest = time.monotonic() + rng.uniform(0, seconds)
    due = {
        MOMENTS[0]: lambda: time.monotonic() > earliest,
        MOMENTS[1]: lambda: set(run.glob("checkpoints/*/.*")) - unfinished and rng.random() < 0.2,
        MOMENTS[2]: lambda: assembled.exists() or any(run.glob(".results*")),
    }[moment]
    time.sleep(0.15)
    victim = rng.choice([process.pid, rng.choice(leaves(process.pid))])
    while process.poll() is None and not due():
        time.sleep(0.001)
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
    _, errors = process.communicate(timeout=60)
    if process.returncode == 0:
        return None
    if "skerry: error" in errors:
        raise RuntimeError(f"{run}: {errors}")
    return "launcher" if victim == process.pid else "rank"


def stress(folder, kills, seed, names=()):
    """Return the kills by job, moment and victim, and the runs whose tables differ."""
    rng = random.Random(seed)
    jobs = {name: job for name, job in write_jobs(folder).items() if name in names or not names}
    expected, seconds = {}, {}
    for name, job in jobs.items():
        began = time.monotonic()
        expected[name] = complete(job, folder / name, 2)
        seconds[name] = min(time.monotonic() - began, 5)  # The first run may also compile.
    done, different = Counter(), []
    moments = itertools.cycle(MOMENTS)
    for number, name in enumerate(itertools.cycle(jobs)):
        # A job can finish before its kill, so go on until each has had one.
        spared = jobs.keys() - {killed for killed, _, _ in done}
        if done.total() >= kills and not spared:
            break
        if done.total() >= kills and name not in spared:
            continue
        run = folder / f"{name}-{number}"
        count = min(rng.randint(1, MOST_KILLS_A_RUN), max(kills - done.total(), 1))
        for moment in sorted(itertools.islice(moments, count), key=MOMENTS.index):
            if victim := interrupt(jobs[name], run, moment, seconds[name], rng):
                done[name, moment, victim] += 1
        if complete(jobs[name], run, rng.randint(1, 4)) != expected[name]:
            different.append(run.name)
    return done, different


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", nargs="+", default=(), help="such as world problem; else all")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        done, different = stress(Path(scratch), arguments.kills, arguments.seed, arguments.jobs)
    for kind, count in sorted(done.items()):
        print(count, *kind, sep="\t")
    print(f"{done.total()} kills; runs with different tables: {', '.join(different) or 'none'}")
    sys.exit(bool(different))
