"""Applying a finished run to new rows, a batch at a time."""

import re
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...common.names import short_names
from ...common.seeds import stream
from ...engine.circuits.examples import Schema
from ...engine.circuits.trained import committee_named
from ...engine.runtime import Runner, read_record
from ..contract import Request
from ..report.cells import as_text
from .new_rows import count_unknown_levels, read_new_rows, unknown_levels
from .results import ClassifyResults


def predict(request: Request, runner: Runner) -> list[str]:
    """Write ``prediction,score`` for each row of the inputs, and where that row is."""
    if request.out.is_dir():
        raise InputError(f"--out {request.out} is a folder: name the CSV file to write")
    results = read_record(request.model, ClassifyResults, verify=False)
    committee = committee_named(results.trained, request.treatment)
    classes, needed = committee.classes, committee.features_read.tolist()
    schema = Schema(committee.features, classes, committee.categories)
    further = [f"score {one}" for one in classes] if len(classes) > 2 else []
    several = len(request.inputs) > 1
    ids = [] if request.id_column is None else [request.id_column or "id"]
    header = ["prediction", "score", *further, "line", *["file"] * several, *ids]
    cells = np.array(list(map(_cell, classes)), object)
    template = "%s" + ",%.6g" * (1 + len(further)) + ",%d" + ",%s" * (several + len(ids)) + "\n"
    ties = stream(results.seed, "ties")
    rows, skipped, strangers = 0, False, np.zeros(len(schema.features), int)
    with (
        request.outputs.written(request.out) as aside,
        aside.open("w", encoding="utf-8", newline="") as file,
    ):
        file.write(",".join(map(_cell, header)) + "\n")
        for path, name in zip(request.inputs, short_names(request.inputs), strict=True):
            for batch in read_new_rows(
                path, schema, results.conventions, needed, request.id_column
            ):
                totals = committee.totals(batch.values)
                chosen, shares = committee.decide(totals, ties), committee.shares(totals)
                scores = [shares.max(axis=1), *shares.T] if further else [shares[:, 1]]
                columns: list[Any] = [one.tolist() for one in (cells[chosen], *scores, batch.lines)]
                columns += [[_cell(name)] * len(totals)] * several
                columns += [map(_cell, batch.ids)] * len(ids)
                file.write("".join(map(template.__mod__, zip(*columns, strict=True))))
                rows += len(totals)
                skipped |= bool(batch.lines[-1] - batch.lines[0] >= len(totals))
                strangers += count_unknown_levels(schema, batch.values)
    meaning = "probability" if committee.calibrated else "share of the votes"
    subject = "the predicted class" if further else repr(classes[1])
    gaps = (
        "Some lines of the input, such as empty rows, have no prediction. Match predictions to "
        "rows by the column 'line', or carry a column of ids over with --id."
    )
    return [
        f"Wrote {rows:,} rows to {request.out}; score is the {meaning} of {subject}.",
        *[gaps] * bool(skipped and not ids),
        *unknown_levels(schema, strangers, "rows"),
    ]


def _cell(text: str) -> str:
    text = as_text(text)
    return '"{}"'.format(text.replace('"', '""')) if re.search('[,"\n]', text) else text
