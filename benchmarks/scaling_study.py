"""What `scaling.py` runs on the ranks for the five-encoding study, whose islands take half an hour.

record SCRATCH ISLANDS
    Runs ``SCRATCH/job.yaml``, but evolves only so many islands of each encoding, and notes their
    progress over time. Copies of them stand in for the others, so all later stages have full size.
replay SCRATCH
    Gives the real scheduler 300 tasks that sleep through those same courses. Sleeping ranks need no
    cores, so 60 of them can run on a small machine.
"""

import json
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from skerry.engine.runtime import Runner, Slices, on_all_ranks, write_record
from skerry.engine.runtime.records import record_image
from skerry.engine.runtime.tasks import Task

ENCODINGS = 5
SLICE_SECONDS = 0.05


def traced(call):
    """Run an island in two pieces. Return its result, its course, and the cost of the break."""
    marks, cost, clock = [], {}, time.perf_counter

    def pause(slices, snapshot, fraction):
        if "save" in cost and "restart" not in cost:
            cost["restart"] = clock() - broke - cost["save"]
        marks.append((clock() - start - sum(cost.values()), fraction))
        if fraction >= 0.4 and not cost:
            break_off(slices, snapshot)

    def break_off(slices, snapshot):
        nonlocal broke
        broke = clock()
        slices.save(snapshot())
        cost["save"] = clock() - broke
        raise InterruptedError

    with patch.object(Slices, "pause", side_effect=InterruptedError), suppress(InterruptedError):
        call()  # Loads the kernels, which the projection counts once for each rank.
    start = broke = clock()
    with patch.object(Slices, "pause", pause):
        with suppress(InterruptedError):
            call()
        result = call()
    record_image(result, "")
    return result, {"marks": marks, "seconds": clock() - start - sum(cost.values()), **cost}


class Sampling:
    """A pool that runs only the first `islands` of each encoding, and every other stage in full."""

    def __init__(self, pool, islands):
        self.pool, self.islands, self.size, self.warm_up = pool, islands, pool.size, pool.warm_up

    def run(self, stage, tasks, skipped):
        if stage != "islands":
            return self.pool.run(stage, tasks, skipped)
        start, each = time.perf_counter(), len(tasks) // ENCODINGS
        chosen = [task for number, task in enumerate(tasks) if number % each < self.islands]
        done = self.pool.run(stage, [Task(partial(traced, task.call)) for task in chosen], 0)
        rng, self.courses = np.random.default_rng(0), []
        for number, task in enumerate(tasks):
            result, course = done[number // each * self.islands + rng.integers(self.islands)]
            write_record(task.path, result, task.key)
            self.courses.append(course)
        self.seconds = time.perf_counter() - start
        return [None] * len(tasks)


def record(scratch, islands, pool):
    from skerry.jobs import api

    sampling = Sampling(pool, int(islands))
    api.run_job(scratch / "job.yaml", scratch / "run", report=False, pool=sampling)
    found = {"courses": sampling.courses, "seconds": sampling.seconds}
    (scratch / "islands.json").write_text(json.dumps(found))


def sleep_through(course, slices) -> None:
    times, fractions = np.transpose(course["marks"])
    done = slices.restore(float)
    time.sleep(times[0] if done is None else course["restart"])
    origin = time.perf_counter() - (done or times[0])

    def snapshot():
        time.sleep(course["save"])
        return done

    while (done := time.perf_counter() - origin) < times[-1]:
        slices.pause(snapshot, float(np.interp(done, times, fractions)))
        time.sleep(min(SLICE_SECONDS, times[-1] - done))
    time.sleep(max(0, course["seconds"] - done))


def load_libraries():
    record_image(0, "")
    time.sleep(5)  # Long enough for every rank to get one such task.


def replay(scratch, pool):
    runner = Runner(scratch / "replay", pool)
    runner.each("start", [load_libraries] * runner.ranks)
    courses = json.loads((scratch / "islands.json").read_text())["courses"]
    tasks = {
        str(number): partial(sleep_through, Course(course), runner.slices(str(number)))
        for number, course in enumerate(courses)
    }
    start = time.perf_counter()
    runner.map("islands", tasks)
    (scratch / "replay.json").write_text(json.dumps(time.perf_counter() - start))


class Course(dict):
    checkpoint_key = "course"  # Digesting every mark would take longer than a real island's key.


if __name__ == "__main__":
    on_all_ranks(
        {"record": record, "replay": replay}[sys.argv[1]], Path(sys.argv[2]), *sys.argv[3:]
    )
