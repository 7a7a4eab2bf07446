"""One rank against two, up to the tables, and a projection to a cluster from the task times.

python benchmarks/scaling.py DATA [JOB...]
"""

import argparse
import heapq
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from timing import print_header, print_row, skerry_seconds

from skerry.engine.runtime.launch import find_mpiexec

#: Each rank of a cluster starts Python and loads its kernels itself, where two do it once here.
RANK_START_SECONDS = 1.0


def jobs(data):
    proteins = data / "proteins"
    chains = {name: str(proteins / name) for name in ("structures", "alignments")}
    chains |= {name: str(proteins / f"{name}.txt") for name in ("train", "test")}
    villin = {"trajectories": str(data / "msm" / "hp35_contacts" / "microstates.txt")}
    alanine = {"trajectories": str(data / "msm" / "ala2_kcenters" / "dtrajs_5000.npz")}
    paper = {"job": "contacts", "preset": "paper", "data": chains}
    return {
        "lump": {"job": "lump", "data": villin, "lag": 50, "macrostates": 12},
        "lump-5000": {"job": "lump", "data": alanine, "lag": 9, "macrostates": 21},
        "contacts-paper": paper | {"evolution": {"updates": 10_000}},
        "contacts-paper-longer": paper | {"evolution": {"updates": 30_000}},
        "contacts": {"job": "contacts", "data": chains},
    }


def makespan(task_seconds, ranks):
    """Return when the last task ends, if each goes in turn to the first rank that is free."""
    free = [0.0] * ranks
    for seconds in task_seconds:
        heapq.heapreplace(free, free[0] + seconds)
    return max(free)


def measured(job, ranks, **overrides):
    """Return the wall time of a run up to the tables, and its status."""
    with tempfile.TemporaryDirectory() as scratch:
        file, run = Path(scratch, "job.yaml"), Path(scratch, "run")
        file.write_text(yaml.safe_dump(job | overrides, sort_keys=False))
        seconds = skerry_seconds("run", file, "--out", run, "--no-report", ranks=ranks)
        return seconds, json.loads((run / "status.json").read_text())


def five_encodings(job, islands):
    """Return the study's status, and how long its islands take on 60 ranks that sleep."""
    here = Path(__file__).parent
    treatments = yaml.safe_load((here / "chapman.yaml").read_text())["treatments"]
    job = job | {"treatments": treatments, "evolution": {}}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
        for ranks, arguments in (2, ["record", scratch, islands]), (60, ["replay", scratch]):
            script = sys.executable, here / "scaling_study.py", *arguments
            command = map(str, (find_mpiexec(), "-n", ranks, *script))
            subprocess.run([*command], check=True, stdout=subprocess.DEVNULL)
        status, sample, on_sixty = (
            json.loads(Path(scratch, name).read_text())
            for name in ("run/status.json", "islands.json", "replay.json")
        )
    (stage,) = (stage for stage in status["stages"] if stage["stage"] == "islands")
    stage["task_seconds"] = [course["seconds"] for course in sample["courses"]]
    stage["saving_seconds"] = sum(course["save"] for course in sample["courses"])
    status["seconds"] += makespan(stage["task_seconds"], 2) - sample["seconds"]
    return status, on_sixty


def projection(status, islands_on_sixty=None):
    """Return a run's critical path, its checkpoints' share, and its efficiency on 60 and 1,000."""
    stages = status["stages"]

    def staged(ranks):
        return sum(
            islands_on_sixty
            if islands_on_sixty and (stage["stage"], ranks) == ("islands", 60)
            else makespan(stage["task_seconds"], ranks)
            for stage in stages
        )

    # All time that the tasks do not explain counts as serial: messages, assembly and the tables.
    serial = max(status["seconds"] - staged(status["ranks"]), 0) + RANK_START_SECONDS
    total = serial + staged(1)
    return [
        f"{(serial + staged(10_000)) / total:.2%}",
        f"{sum(stage['saving_seconds'] for stage in stages) / total:.1%}",
        *(
            f"{serial + staged(n):.1f} s, {total / (serial + staged(n)) / n:.0%}"
            for n in (60, 1000)
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--islands", type=int, default=4, help="evolved for each of five encodings")
    arguments = parser.parse_args()
    projected = ["Critical path", "Checkpoints", "60 ranks (projected)", "1,000 ranks (projected)"]
    print_header("Job", "1 rank", "2 ranks", "Speed-up", *projected)
    every = jobs(arguments.data.absolute())
    for name in arguments.jobs or [*every, "five-encodings"]:
        if name == "five-encodings":
            status, on_sixty = five_encodings(every["contacts-paper"], arguments.islands)
            print_row(name, "", "", "", *projection(status, on_sixty))
            print_row(f"{name}, if no island were divided", "", "", "", *projection(status))
        else:
            (one, _), (two, status) = (measured(every[name], ranks) for ranks in (1, 2))
            print_row(name, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}", *projection(status))


if __name__ == "__main__":
    main()
