"""One protein of ``skerry predict``: its RR file and picture, and what a structure adds."""

import functools
import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...common.seeds import stream
from ...contacts.alignments import Alignment, read_alignment
from ...contacts.datasets.proteins import chain_note, place_structure, read_matrices
from ...contacts.files.viewers import Scene
from ...contacts.residues import Floats32, Indices
from ...contacts.rr import as_written, read_rr_scores, write_rr
from ...contacts.scoring import CASP_RANGES, TOP_L, score_map
from ...contacts.structures import Structure, read_structure
from ...contacts.truth import Truth, distant_pairs
from ...engine.runtime import read_record
from ..contract import Plot, Request
from ..report.figures import draw
from .figures import ContactMap, draw_prediction
from .predictor import Predictor
from .tables import Row, measures
from .targets import Failure, Target, file_stem

_CUTS = [*TOP_L, *CASP_RANGES]
_PYMOL, _CHIMERAX, _CHAIN = _VIEWS = ".pml", ".cxc", ".view.pdb"


@dataclass(frozen=True)
class Written:
    """A protein whose files are there. Its RR file was `kept` from before, `replaced`, or new."""

    name: str
    kept: bool
    replaced: bool
    notes: list[str]  # For the terminal.
    scores: list[Row]


def load_model(path: Path) -> Predictor:
    """Load a predictor, once in each process."""
    return _read(path, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=1)
def _read(path: Path, _modified: int) -> Predictor:
    return read_record(path, Predictor, verify=False)


def outputs_of(request: Request, target: Target) -> list[Path]:
    """Return the files that a protein gets."""
    suffixes = [".rr", *[".png"] * (not request.no_pictures), *_VIEWS * bool(target.structure)]
    return [_path(request, target, suffix) for suffix in suffixes]


def predict_one(request: Request, target: Target, model: str) -> Written | Failure:
    """Write the files that a protein lacks. `model` is a digest of the predictor."""
    predictor, outputs = load_model(request.model), request.outputs
    try:
        query, matrices, known = _read_inputs(request, target, predictor)
    except InputError as error:
        return Failure(target.name, str(error))
    length, rr, png = len(query.sequence), *(_path(request, target, s) for s in (".rr", ".png"))
    calibrated = predictor.committee(request.treatment).calibrated
    label = "Contact probability" if calibrated else "Share of votes"
    settings = model, request.treatment, query.name, query.sequence, sorted(matrices)
    predicted = _digest(settings, query.rows, *(matrices[key] for key in sorted(matrices)))
    pictured = _digest(predicted, *((known[1].coordinates, known[1].positions) if known else ()))
    kept = outputs.holds(rr, predicted)
    replaced = rr.exists() and not kept
    needs_picture = not (request.no_pictures or outputs.holds(png, pictured))
    notes = predictor.notes(target.name, length)
    if kept and not (known or needs_picture):
        return Written(target.name, kept, replaced, notes, [])
    if kept:
        scores = read_rr_scores(rr, length)
    else:
        exact = predictor.predict(query, matrices, request.treatment)
        outputs.discard(_path(request, target, suffix) for suffix in (".png", *_VIEWS))
        i, j = _scored_pairs(exact)
        groups = ", ".join(predictor.recipe.groups)
        method = f"Evolved logic circuits on {groups}. Score: {label.lower()}"
        with outputs.written(rr, predicted) as aside:
            write_rr(aside, query, i, j, exact[i, j], predictor.recipe.atom, method)
        scores = as_written(exact)  # So that a batch that carries on gives the same files.
        needs_picture = not request.no_pictures
    rows: list[Row] = []
    if known and target.structure:
        notes += filter(None, [chain_note(known[0], target.structure[0])])
        shown, rows = _compare(target.name, scores, known[1])
        right = " / ".join(f"{row['precision']:.0%}" for row in rows[: len(TOP_L)])
        notes.append(
            f"{target.name}: top-L precision is {right} at separations of at least 6 / 12 / 24."
        )
        assert shown.top_contacts is not None
        scene = Scene(*known, predictor.recipe.atom, shown.top_pairs, shown.top_contacts)
        _write_views(request, target, scene)
    elif needs_picture:
        i, j = _scored_pairs(scores)
        top = np.argsort(-scores[i, j], kind="stable")[:length]
        shown = ContactMap(target.name[:60], length, np.stack([i[top], j[top]], axis=1))
    if needs_picture:
        plot = Plot(png.stem, "", partial(draw_prediction, scores, label, shown), (5.4, 5))
        draw(plot, [png], outputs, pictured)
    return Written(target.name, kept, replaced, notes, rows)


def _path(request: Request, target: Target, suffix: str) -> Path:
    return request.out / (file_stem(target.name) + suffix)


def _read_inputs(
    request: Request, target: Target, predictor: Predictor
) -> tuple[Alignment, dict[str, Floats32], tuple[Structure, Truth] | None]:
    query, accept, known = target.source, request.accept, None
    if isinstance(query, Path):
        query = read_alignment(query, accept=accept)
    if target.structure:
        structure = read_structure(*target.structure, query.sequence, accept=accept)
        path, atom = target.structure[0], predictor.recipe.atom
        known = structure, place_structure(structure, path, query.sequence, atom, accept)
    return query, read_matrices(target.matrices, len(query.sequence)), known


def _digest(settings: object, *arrays: np.typing.NDArray[np.generic]) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:32]


def _scored_pairs(scores: Floats32) -> tuple[Indices, Indices]:
    i, j = distant_pairs(np.arange(len(scores)))
    seen = ~np.isnan(scores[i, j])
    return i[seen], j[seen]


def _compare(name: str, scores: Floats32, truth: Truth) -> tuple[ContactMap, list[Row]]:
    counts, top, contacts = score_map(scores, truth, _CUTS, stream(0, "ties"))
    columns = measures(counts)
    rows = [
        {"protein": name, "separation": cut.separation, "guesses": cut.guesses}
        | {key: column[at] for key, column in columns.items()}
        for at, cut in enumerate(_CUTS)
    ]
    return ContactMap(name[:60], len(scores), top, truth.in_contact(*top.T), contacts), rows


def _write_views(request: Request, target: Target, scene: Scene) -> None:
    stem = file_stem(target.name)
    texts = {
        _PYMOL: scene.pymol(stem),
        _CHIMERAX: scene.chimerax(stem + _CHAIN),
        _CHAIN: scene.pdb(),
    }
    for suffix, text in texts.items():
        with request.outputs.written(_path(request, target, suffix)) as aside:
            aside.write_text(text, encoding="utf-8")
