"""Every feature through Python, the command and two MPI ranks, at several sizes, beside its peer.

python benchmarks/interfaces.py DATA [--sizes small usual large] [--only JOB...] [--through mpi]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from interface_cases import CASES, HAVE_LARGEST
from timing import print_header, print_row, skerry_seconds

SIZES = ("small", "usual", "large", "largest")
INTERFACES = ("python", "command", "mpi")
PARTS = (*CASES, "start-up")
SMALL_REPEATS = 3
PEER_PATIENCE = 3  # A peer is stopped at so many times Skerry's time, or a minute if that is more.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def python_seconds(*arguments, limit=None):
    command = [sys.executable, "-P", *map(str, arguments)]
    start = time.perf_counter()
    subprocess.run(
        command, check=True, capture_output=True, timeout=limit, env=os.environ | ONE_THREAD
    )
    return time.perf_counter() - start


def seconds(interface, feature):
    if interface == "python":
        return python_seconds("-c", f"from skerry.jobs import api; {feature.python}")
    return skerry_seconds(*feature.command, ranks=2 if interface == "mpi" else None)


def median_seconds(interface, features, folder, repeats):
    rounds = []
    for _ in range(repeats):
        for made in ("out", "skerry-features"):
            shutil.rmtree(folder / made, ignore_errors=True)
        rounds.append([seconds(interface, feature) for feature in features.values()])
    return dict(zip(features, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def beside_peer(call, ours, repeats):
    """Return the peer's name and best time, and its ratio to ours."""
    limit, script = max(60, PEER_PATIENCE * ours), Path(__file__).with_name("peers.py")
    try:
        theirs = min(python_seconds(script, *call, limit=limit) for _ in range(repeats))
    except subprocess.TimeoutExpired:
        return f"{call[0]}: stopped at {limit:.0f}", f"over {limit / ours:.1f}"
    return f"{call[0]}: {theirs:.1f}", f"{theirs / ours:.1f}"


def time_case(name, size, arguments, folder):
    label, features = CASES[name](size, arguments.data.absolute(), folder)
    repeats = 1 if size else SMALL_REPEATS
    times = {one: median_seconds(one, features, folder, repeats) for one in arguments.through}
    for title, feature in features.items():
        ours = times.get("command", times[arguments.through[0]])[title]
        peer = beside_peer(feature.peer, ours, repeats) if feature.peer else ("", "")
        print_row(name, label, title, *(f"{one[title]:.1f}" for one in times.values()), *peer)


def time_light_commands(data, folder):
    run = CASES["classify"](0, data, folder)[1]["run"].command
    skerry_seconds(*run)
    commands = {
        "--help": ["--help"],
        "status": ["status", run[-1]],
        "init": ["init", "contacts"],
        "slurm": ["slurm", run[1], "--out", folder / "queued"],
    }
    print_header(*commands)
    times = ([skerry_seconds(*one) for _ in range(SMALL_REPEATS)] for one in commands.values())
    print_row(*(f"{statistics.median(one):.2f}" for one in times))


def time_first_demo(folder):
    """Compiling is what a demo with no compiled kernels takes longer than the next one."""
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    first, second = (skerry_seconds("demo", "--out", folder / name, ranks=2) for name in "ab")
    print_header("First demo", "Second demo", "Compiling")
    print_row(*(f"{one:.1f}" for one in (first, second, first - second)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    print_header("Job", "Size", "Feature", *arguments.through, "Peer", "Peer / command")
    for name in filter(CASES.get, arguments.only):
        for size in arguments.sizes:
            if size != "largest" or name in HAVE_LARGEST:
                with tempfile.TemporaryDirectory() as scratch:
                    time_case(name, SIZES.index(size), arguments, Path(scratch))
    if "start-up" in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            time_light_commands(arguments.data, Path(scratch))
            time_first_demo(Path(scratch))


if __name__ == "__main__":
    main()
