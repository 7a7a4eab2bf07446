"""The default learner's speed and memory on tables of growing size, beside default LightGBM.

python benchmarks/classify_speed.py [ROWS ...]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from timing import SKERRY, print_header, print_row

from skerry.engine.classifier import CircuitClassifier
from skerry.jobs.classify.validation import LARGE_ROWS

SIZES = (300, 30_000, 300_000, 3_000_000)
TEST_ROWS = 100_000
MOST_PEER_ROWS = 300_000  # For the commands. LightGBM takes minutes beyond.
PEERS = [sys.executable, Path(__file__).with_name("peers.py")]
LEARNERS = {
    "LightGBM": lambda: LGBMClassifier(n_jobs=1, verbose=-1),
    "Skerry": CircuitClassifier,
}


def table(rows):
    values, labels = make_classification(rows, 30, n_informative=10, random_state=7)
    return values.round(4).astype(np.float32), labels


def cpu_seconds(call, *arguments):
    start = time.process_time()
    result = call(*arguments)
    return time.process_time() - start, result


def from_python(rows, values, labels):
    for name, make in LEARNERS.items():
        fitting, model = cpu_seconds(make().fit, values[:rows], labels[:rows])
        scoring, scores = cpu_seconds(model.predict_proba, values[rows:])
        area = roc_auc_score(labels[rows:], scores[:, 1])
        micro = scoring / TEST_ROWS * 1e6
        print_row(f"{rows:,}", name, f"{area:.4f}", f"{fitting:.3f}", f"{micro:.2f}")


def seconds_and_peak(*command):
    """Return a command's wall time and peak MB."""
    # A child inherits its parent's peak, so a small process starts it.
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", parent, *map(str, command)])
    return time.perf_counter() - start, int(output.split()[-1]) / 1024


def write_table(path, values, labels):
    columns = {f"x{i}": column for i, column in enumerate(values.T)} | {"y": labels}
    pyarrow.csv.write_csv(pa.table(columns), path)


def from_commands(path, rows):
    """Return the least of two wall times for each command, and the default job's peak MB."""
    job, out = path.with_suffix(".yaml"), path.with_suffix(".run")
    job.write_text(f"job: classify\ndata: {{train: {path.name}}}\n")
    run = [*SKERRY, "run", job, "--out", out, "--no-report"]
    fit = [*PEERS, "lightgbm_fit", path, path.with_suffix(".model")]
    commands = {"default": run, "two ranks": [*run, "-n", 2]}
    if rows <= MOST_PEER_ROWS:
        commands["validated peer"] = [*fit, 1 if rows > LARGE_ROWS else 5]
        commands["one fit"] = [*run, "--set", "folds=0", "--set", "scorecard=false"]
        commands["peer"] = fit
    found, rules = {name: [] for name in commands}, set()
    for name in [*commands, *reversed(commands)]:
        found[name].append(seconds_and_peak(*commands[name]))
        if out.exists():
            rules.add((out / "tables/rules.csv").read_bytes())
            shutil.rmtree(out)
    assert len(rules) == 1
    order = "one fit", "peer", "default", "validated peer", "two ranks"
    cells = [f"{min(found[name])[0]:.2f}" if name in found else "" for name in order]
    return f"{rows:,}", *cells, f"{found['default'][0][1]:.0f}"


def main(sizes):
    CircuitClassifier().fit(*table(100))  # Loads the kernels.
    print_header("Rows", "Learner", "Test AUC", "Fit (CPU s)", "Scoring (us a row)")
    commands = []
    for rows in sizes:
        values, labels = table(rows + TEST_ROWS)
        from_python(rows, values, labels)
        with tempfile.TemporaryDirectory() as folder:
            write_table(path := Path(folder) / "train.csv", values[:rows], labels[:rows])
            commands.append(from_commands(path, rows))
    print_header(
        "Rows",
        "One fit (s)",
        "LightGBM",
        "Default job",
        "LightGBM with folds",
        "2 ranks",
        "Peak MB",
    )
    for row in commands:
        print_row(*row)


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or SIZES)
