"""A user's script under mpirun: ``python toy_script.py FOLDER SCENARIO``."""

import os
import sys
import time
from functools import partial
from pathlib import Path

from skerry.common.errors import InputError
from skerry.engine.runtime import Runner, on_all_ranks

folder, scenario = Path(sys.argv[1]), sys.argv[2]
rank = int(os.environ.get("PMI_RANK", 0))


def pid(seconds: float) -> int:
    time.sleep(seconds)
    return os.getpid()


def refuse() -> int:
    raise InputError("bad line 3")


def run(tasks, pool):
    return len(set(Runner(folder, pool).each("stage", tasks)))


def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


if scenario == "own MPI":
    from mpi4py import MPI

    MPI.COMM_WORLD.isend("theirs", 1 - rank)
say(rank, on_all_ranks(run, [partial(pid, 0.2)] * 2))
if scenario == "own MPI":
    say(rank, MPI.COMM_WORLD.recv(source=1 - rank))
elif scenario == "error":
    try:
        on_all_ranks(run, [partial(pid, 0.1), refuse])
    except InputError as error:
        say(rank, error)
    say(rank, on_all_ranks(run, [partial(pid, 0.2)] * 2))
elif scenario == "error beside a long task":
    on_all_ranks(run, [partial(pid, 60), refuse])
elif scenario == "root leaves" and rank:
    on_all_ranks(run, [])
