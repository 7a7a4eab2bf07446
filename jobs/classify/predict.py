"""Applying a finished run to new rows, a batch at a time."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.names import short_names
from ...common.seeds import stream
from ...engine.circuits import Committee
from ...engine.circuits.contributions import Explainer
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
    template = "%s" + ",%.6g" * (1 + len(further)) + ",%d" + ",%s" * (several + len(ids))
    explanation = _Explanation(results, committee) if request.explain else None
    if explanation:
        header += explanation.header
        template += ",%.6f" * len(explanation.header)
    template += "\n"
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
                columns += explanation.columns(batch.values) if explanation else []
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
        *([explanation.note] if explanation else []),
        *[gaps] * bool(skipped and not ids),
        *unknown_levels(schema, strangers, "rows"),
    ]


class _Explanation:
    """The columns that ``--explain`` adds: each class's log-odds, and then its parts."""

    def __init__(self, results: ClassifyResults, committee: Committee) -> None:
        if not committee.calibrated:
            raise InputError("--explain needs log-odds, and a run with `preset: paper` has votes")
        place = next((i for i, one in enumerate(results.trained) if one.full is committee), None)
        background = (
            None if place is None or not results.backgrounds else results.backgrounds[place]
        )
        self._explainer = Explainer(committee, place is None, background)
        labels = [label for label, _ in self._explainer.parts]
        self._starts = [labels.index(label) for label in dict.fromkeys(labels)]
        self.header = []
        for at, (label, name) in enumerate(self._explainer.parts):
            prefix = f"{committee.classes[label]}: " * (len(committee.classes) > 2)
            if at in self._starts:
                self.header += [f"{prefix}log_odds", prefix + name]
            else:  # A feature may have the name of another column.
                self.header.append(prefix + "from " * (place is not None) + name)
        parts = "the weight of each rule that holds"
        if place is not None:
            parts = "each feature's contribution"
        self.note = f"The intercept and {parts} add up to log_odds."
        if place is not None and background is None:
            self.note += (
                " This run is too old to know its typical row, so they are measured from a row "
                "that meets each condition half the time. Run the job again for better ones."
            )

    def columns(self, values: NDArray[np.float32]) -> list[list[float]]:
        found = []
        for parts in np.split(self._explainer.explain(values), self._starts[1:]):
            found += [parts.sum(axis=0).tolist(), *parts.tolist()]
        return found


def _cell(text: str) -> str:
    text = as_text(text)
    return '"{}"'.format(text.replace('"', '""')) if re.search('[,"\n]', text) else text
