"""Coordinates to microstates on two ranks, beside a plain mdtraj and deeptime script.

python benchmarks/coordinates.py TRYPSIN [--repeats N] [--copies N...]

TRYPSIN is the folder applications/trypsin_benzamidine_hmm/data of markovmodel/PyEMMA_IPython on
GitHub. Skerry's command is a scan of one lag, so it also estimates a model; the script does not.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import SKERRY, print_header, print_row

JOB = """job: lump
data: {coordinates: ["*.xtc"], topology: tryp_ben_protein.pdb}
lag: 5
lags: [5]
"""


def measure(command):
    """Return the wall time in seconds, and the peak memory of the largest process in MB."""
    start = time.perf_counter()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(list(map(str, command)), **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(trypsin, copies, repeats):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        topology = shutil.copy(trypsin / "tryp_ben_protein.pdb", folder)
        for copy in range(copies):
            for path in trypsin.glob("*.xtc"):
                shutil.copy(path, folder / f"{copy}-{path.name}")
        (folder / "job.yaml").write_text(JOB)
        os.sync()
        ours = [*SKERRY, "timescales", folder / "job.yaml", "-n", 2]
        peer = [sys.executable, Path(__file__).with_name("coordinates_peer.py"), topology, folder]
        commands = {
            "Skerry": ours,
            "Skerry, at another lag": [*ours, "--set", "lag=10"],
            "mdtraj and deeptime": peer,
            "The same, measuring only contacts": [*peer, "--contacts-only"],
        }
        found = {name: [] for name in commands}
        for _ in range(repeats):
            shutil.rmtree(folder / "skerry-features", ignore_errors=True)
            for name, command in commands.items():
                found[name].append(measure(command))
        for name, runs in found.items():
            seconds, memory = min(runs)
            ratio = f"{seconds / min(found['Skerry'])[0]:.2f}"
            print_row(len([*folder.glob("*.xtc")]), name, f"{seconds:.2f}", ratio, f"{memory:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trypsin", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    print_header("Files", "Program", "Seconds", "Over Skerry's", "Peak MB of a process")
    for copies in arguments.copies:
        compare(arguments.trypsin, copies, arguments.repeats)
