"""How long a contacts job and a prediction take, and how much memory a prediction needs.

python benchmarks/contact_speed.py DATA [job] [predict] [shared]

shared needs psutil.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from timing import SKERRY, print_header, print_row, skerry_seconds

from skerry.contacts.residues import AMINO_ACIDS


def job(folder, scratch):
    """Time the default job, with and without its second stage."""
    data = {name: str(folder / name) for name in ("structures", "alignments")}
    data |= {name: str(folder / f"{name}.txt") for name in ("train", "test")}
    print_header("Second stage", "Seconds on two ranks")
    for second in (False, True):
        keys = {"job": "contacts", "data": data, "second_stage": second}
        (scratch / "job.yaml").write_text(json.dumps(keys))
        seconds = skerry_seconds(
            "run", scratch / "job.yaml", "--out", scratch / f"{second}", ranks=2
        )
        print_row(second, f"{seconds:.1f}")


def shared_weights(scratch):
    """Measure the memory of all ranks together, counting a page that they share once (Linux)."""
    import psutil

    letters = np.random.default_rng(0).choice(list(AMINO_ACIDS), (8, 150))
    fasta = scratch / "proteins.fasta"
    fasta.write_text("".join(f">p{at}\n{''.join(row)}\n" for at, row in enumerate(letters)))
    print_header("Ranks of contacts-esm-650m", "Peak MB together")
    for ranks in ("1", "4"):
        options = ["--as", "sequences", "--ranks", ranks, "--out", scratch / ranks]
        command, peak = [*SKERRY, "predict", "contacts-esm-650m", fasta, *options], 0
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    everyone = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(one.memory_full_info().pss for one in everyone))
                time.sleep(0.5)
        if process.returncode:
            raise SystemExit("skerry predict failed")
        print_row(ranks, peak >> 20)


def predict(model, length, depth, scratch):
    """Predict a made-up protein: time and memory hardly depend on the letters."""
    random = np.random.default_rng(0)
    rows = np.tile(random.choice(list(AMINO_ACIDS), length), (depth, 1))
    changed = random.random((depth - 1, length)) < 0.5
    rows[1:][changed] = random.choice(list(AMINO_ACIDS + "-"), changed.sum())
    (scratch / "query.aln").write_text("\n".join(map("".join, rows)))
    command = [*SKERRY, "predict", model, scratch / "query.aln", "--out", scratch / "predicted"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("skerry predict failed")
    print_row(model, length, depth, f"{time.perf_counter() - start:.1f}", usage.ru_maxrss // 1024)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["job", "predict", "shared"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if "job" in arguments.parts:
            job(arguments.data.absolute() / "proteins", Path(name))
        if "predict" in arguments.parts:
            print_header("Model", "Residues", "Sequences", "Seconds", "Peak MB")
            for model, depth in ("contacts", 100), ("contacts-esm", 1), ("contacts-esm-650m", 1):
                for length in (150, 1000):
                    predict(model, length, depth, Path(name))
        if "shared" in arguments.parts:
            shared_weights(Path(name))


if __name__ == "__main__":
    main()
