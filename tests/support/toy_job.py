"""A job with no science in it, to try the scheduler: ``python toy_job.py FOLDER SCENARIO``."""

import os
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from skerry.common.errors import InputError
from skerry.engine.runtime import Runner
from skerry.engine.runtime.folder import RunFolder
from skerry.engine.runtime.ranks import run_on_ranks


def pid_after(seconds: float) -> int:
    time.sleep(seconds)
    return os.getpid()


def cpu_seconds() -> float:
    time.sleep(0.2)
    return time.process_time()


def fail_off_the_root(root: int, error: Exception) -> int:
    if os.getpid() != root:
        raise error
    return pid_after(60)


def large() -> np.ndarray:
    return np.arange(1 << 20)


def is_mapped(stored) -> tuple[int, bool]:
    assert stored.load()[-1] == (1 << 20) - 1
    return pid_after(0.2), str(stored.path) in Path("/proc/self/maps").read_text()


def count_until(go: Path, slices) -> list[int]:
    """Count slices until the file `go` exists. Returns where it carried on from."""
    first = count = slices.restore(int) or 0
    while not go.exists():
        count += 1
        time.sleep(0.01)
        slices.pause(lambda count=count: count, 0.5)
        (go.parent / f"working-{os.getpid()}").touch()
    return [first, count]


def hundred_steps(slices) -> list[int]:
    """Returns the process that took each step."""
    steps = slices.restore(list[int]) or []
    while len(steps) < 100:
        time.sleep(0.02)
        steps.append(os.getpid())
        slices.pause(lambda: steps, len(steps) / 100)
    return steps


def job(folder, scenario, pool):
    run = RunFolder(folder / "run")
    runner = Runner(run.checkpoints, pool)
    with run.claimed(), run.running(runner.ranks):
        if scenario == "share":
            pids = runner.each("one each", [partial(pid_after, 0.3)] * runner.ranks)
            print(len(set(pids)), os.getpid() in pids)
        elif scenario == "uneven":
            pids = runner.each("one long", [partial(pid_after, 2), *[partial(pid_after, 0.01)] * 3])
            print(pids[0] == os.getpid(), pids.count(os.getpid()))
        elif scenario == "idle":
            before = runner.each("before", [cpu_seconds] * 2)
            runner.each("alone", [partial(pid_after, 1)])
            print(runner.each("after", [cpu_seconds] * 2)[1] - before[1])
        elif scenario == "mapped":
            stored = runner.call("large", large)
            print(sum(dict(runner.each("read", [partial(is_mapped, stored)] * 2)).values()))
        elif scenario == "pieces":
            tasks = {name: partial(hundred_steps, runner.slices(name)) for name in "abc"}
            steps = [result.load() for result in runner.map("steps", tasks)]
            busiest = max(Counter(pid for task in steps for pid in task).values())
            print(sum(map(len, steps)), max(len(set(task)) for task in steps), busiest)
        elif scenario == "sliced":
            tasks = {n: partial(count_until, folder / "go", runner.slices(n)) for n in "ab"}
            print(min(result.load()[0] for result in runner.map("count", tasks)))
        else:
            error = {"input": InputError("bad line 3"), "bug": ZeroDivisionError("oops")}[scenario]
            runner.each("fail", [partial(fail_off_the_root, os.getpid(), error)] * runner.ranks)
        sys.stdout.flush()


if __name__ == "__main__":
    run_on_ranks(partial(job, Path(sys.argv[1]), sys.argv[2]))
