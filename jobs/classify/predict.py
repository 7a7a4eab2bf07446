"""Applying a finished run to new rows, a batch at a time."""

import io
from collections.abc import Sequence

import numpy as np

from ...common.errors import InputError
from ...common.seeds import stream
from ...engine.categories import OTHER
from ...engine.circuits.examples import Schema
from ...engine.circuits.trained import committee_named
from ...engine.runtime import Runner, read_record
from ..contract import Request
from ..report.cells import write_csv
from .new_rows import read_rows
from .results import ClassifyResults


def predict(request: Request, runner: Runner) -> list[str]:
    """Write ``prediction,score`` for each row of the inputs, and each class's score if over two."""
    if request.out.is_dir():
        raise InputError(f"--out {request.out} is a folder: name the CSV file to write")
    results = read_record(request.model, ClassifyResults, verify=False)
    committee = committee_named(results.trained, request.treatment)
    classes, needed = committee.classes, committee.features_read.tolist()
    schema = Schema(committee.features, classes, committee.categories)
    categorical = [one for one in needed if schema.features[one] in schema.categories]
    further = [f"score {one}" for one in classes] if len(classes) > 2 else []
    cells = np.array([_csv_line([one]).removesuffix("\n") for one in classes], object)
    line = "{}" + ",{:.6g}" * (1 + len(further)) + "\n"
    ties = stream(results.seed, "ties")
    rows, strangers = 0, np.zeros(len(categorical), int)
    with (
        request.outputs.written(request.out) as aside,
        aside.open("w", encoding="utf-8", newline="") as file,
    ):
        file.write(_csv_line(["prediction", "score", *further]))
        for path in request.inputs:
            for batch in read_rows(path, schema, needed):
                totals = committee.totals(batch.values)
                chosen, shares = committee.decide(totals, ties), committee.shares(totals)
                scores = [shares.max(axis=1), *shares.T] if further else [shares[:, 1]]
                file.write("".join(map(line.format, cells[chosen], *(s.tolist() for s in scores))))
                rows += len(totals)
                strangers += (batch.values[:, categorical] == OTHER).sum(axis=0)
    meaning = "probability" if committee.calibrated else "share of the votes"
    subject = "the predicted class" if further else repr(classes[1])
    return [
        f"Wrote {rows:,} rows to {request.out}; score is the {meaning} of {subject}.",
        *(
            f"{schema.features[feature]}: {count:,} rows have a category that was rare or absent "
            "in training."
            for feature, count in zip(categorical, strangers, strict=True)
            if count
        ),
    ]


def _csv_line(cells: Sequence[str]) -> str:
    text = io.StringIO()
    write_csv(text, {cell: [] for cell in cells})
    return text.getvalue()
