"""Ten rules for contacts beside the paper's 60 networks, for classify_accuracy.py."""

import csv
import tempfile
from pathlib import Path

from timing import print_header, print_row

from skerry.jobs import api


def compare_on_contacts(data, keep):
    """Both read SVMcon's features and learn C-alpha contacts. The paper's run stays in `keep`."""
    folder = data / "proteins"
    files = {"structures": "structures", "alignments": "alignments"}
    files |= {"train": "train.txt", "test": "test.txt"}
    job = {"job": "contacts", "data": {key: str(folder / name) for key, name in files.items()}}
    with tempfile.TemporaryDirectory() as scratch:
        ours, paper = Path(scratch) / "rules", (keep or Path(scratch)) / "paper"
        api.run_job(
            job | {"features": ["svmcon"], "atom": "CA", "second_stage": False}, ours, report=False
        )
        if paper.exists():
            api.resume(paper, report=False)
        else:
            api.run_job(job | {"preset": "paper"}, paper, report=False)

        print_header("Model", "Top-L precision", "Fmax at separation 6", "12", "24")
        for row in table(ours, "accuracy_by_size"):
            columns = "precision", "fmax_6", "fmax_12", "fmax_24"
            print_row(f"{row['rules']} rules", *(f"{float(row[one]):.3f}" for one in columns))
        wanted = {"chains": "all", "final": "1", "guesses": "L"}.items()
        rows = [row for row in table(paper, "separation_scores") if wanted <= row.items()]
        scores = [rows[0]["precision"], *(row["fmax"] for row in rows)]
        print_row("The paper's 60 networks", *(f"{float(score):.3f}" for score in scores))
        print_header("Weight", "Condition", "Coverage", "Islands")
        for row in table(ours, "scorecard"):
            weight, coverage = float(row["weight"]), float(row["coverage"])
            print_row(f"{weight:+.2f}", row["condition"], f"{coverage:.1%}", row["islands"])


def table(run, name):
    with (run / "tables" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
