"""``skerry predict`` on proteins: an RR file and a picture for each, and scores if it can."""

import functools
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...common.seeds import stream
from ...contacts import language_model
from ...contacts.alignments import (
    Alignment,
    read_alignment,
)
from ...contacts.datasets.proteins import chain_note, place_structure, read_matrices
from ...contacts.residues import Floats
from ...contacts.rr import write_rr
from ...contacts.scoring import CASP_RANGES, TOP_L, Counts, count_hits, rank
from ...contacts.structures import read_structure
from ...contacts.truth import Truth, distant_pairs
from ...engine.runtime import Runner, read_record
from ..contract import Plot, Request
from ..report.cells import save_csv
from ..report.figures import draw
from .figures import ContactMap, draw_prediction
from .predictor import Predictor
from .tables import Row, as_columns, measures
from .targets import Target, file_stem, find_targets

_CUTS = [*TOP_L, *CASP_RANGES]


def predict(request: Request, runner: Runner) -> list[str]:
    """Predict every protein of the inputs, spread over the ranks."""
    if request.out.exists() and not request.out.is_dir():
        raise InputError(f"{request.out} is a file; --out must name a folder")
    predictor = _load(request.model)
    predictor.committee(request.treatment)
    predictor.check_matrices(request.matrices)
    targets = find_targets(request)
    suffixes = [".rr"] if request.no_pictures else [".rr", ".png"]
    names = [file_stem(target.name) + suffix for target in targets for suffix in suffixes]
    names += ["scores.csv"] * any(target.structure for target in targets)
    request.outputs.check(request.out / name for name in names)
    if "esm" in predictor.recipe.groups:
        for target in targets:
            if isinstance(target.source, Alignment):
                language_model.check_length(len(target.source.sequence), target.name)
        language_model.fetch(predictor.recipe.esm_model)
    shared = replace(request, inputs=[])  # Each task would carry them all.
    done = runner.each("proteins", (partial(predict_one, shared, target) for target in targets))
    lines = [line for notes, _ in done for line in notes]
    if len(lines) > 10:
        lines[10:] = [f"... and {len(lines) - 10} more lines; scores.csv has every score."]
    written = f"{file_stem(targets[0].name)}.rr" if len(done) == 1 else f"{len(done):,} RR files"
    if rows := [row for _, scores in done for row in scores]:
        save_csv(request.out / "scores.csv", as_columns(rows), request.outputs)
        written += ", scores.csv"
    pictures = "" if request.no_pictures else " and a picture of each map"
    return [*lines, f"Wrote {written}{pictures} to {request.out}"]


def predict_one(request: Request, target: Target) -> tuple[list[str], list[Row]]:
    """Write one protein's files; return lines for the terminal, and its rows of scores."""
    predictor, treatment, out = _load(request.model), request.treatment, request.out
    query = (
        read_alignment(target.source, accept=request.accept)
        if isinstance(target.source, Path)
        else target.source
    )
    length, atom = len(query.sequence), predictor.recipe.atom
    truth = None
    lines: list[str] = []
    if target.structure:
        path = target.structure[0]
        structure = read_structure(*target.structure, query.sequence, accept=request.accept)
        truth = place_structure(structure, path, query.sequence, atom, request.accept)
        lines += filter(None, [chain_note(structure, path)])
    scores = predictor.predict(query, read_matrices(target.matrices, length), treatment)
    label = "Contact probability" if predictor.committee(treatment).calibrated else "Share of votes"
    i, j = distant_pairs(np.arange(length))
    stem = file_stem(target.name)
    method = (
        f"Evolved logic circuits on {', '.join(predictor.recipe.groups)}. Score: {label.lower()}"
    )
    with request.outputs.written(out / f"{stem}.rr") as aside:
        write_rr(aside, query, i, j, scores[i, j], atom, method)
    rows: list[Row] = []
    if truth:
        shown, rows = _compare(target.name, scores, truth)
        right = " / ".join(f"{row['specificity']:.0%}" for row in rows[: len(TOP_L)])
        lines.append(f"{target.name}: {right} of the top L are right at separations 6 / 12 / 24.")
    else:
        top = np.argsort(-scores[i, j], kind="stable")[:length]
        shown = ContactMap(target.name[:60], length, np.stack([i[top], j[top]], axis=1))
    if not request.no_pictures:
        plot = Plot(stem, "", partial(draw_prediction, scores, label, shown), (5.4, 5))
        draw(plot, [out / f"{stem}.png"], request.outputs)
    return lines, rows


def _load(path: Path) -> Predictor:
    return _read(path, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=1)
def _read(path: Path, _modified: int) -> Predictor:
    return read_record(path, Predictor, verify=False)


def _compare(name: str, scores: Floats, truth: Truth) -> tuple[ContactMap, list[Row]]:
    """Score the pairs that were predicted and that the structure resolves."""
    pairs = np.stack(truth.pairs(), axis=1)
    pairs = pairs[np.isfinite(scores[*pairs.T])]
    i, j = pairs.T
    contacts, length = truth.in_contact(i, j), int(truth.resolved.sum())
    ranking = rank(scores[i, j], scores[i, j] > 0.5, stream(0, "ties"))
    separations = truth.positions[j] - truth.positions[i]
    columns = measures(Counts(*count_hits(ranking, separations, contacts, length, _CUTS)))
    rows = [
        {"protein": name, "separation": cut.separation, "guesses": cut.guesses}
        | {key: column[at] for key, column in columns.items()}
        for at, cut in enumerate(_CUTS)
    ]
    top = ranking.order[:length]
    return ContactMap(name[:60], len(scores), pairs[top], contacts[top], pairs[contacts]), rows
