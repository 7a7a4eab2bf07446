"""``skerry predict`` on a batch of proteins, of which some may be bad or already done."""

from dataclasses import replace
from functools import partial

from ...common.errors import InputError
from ...common.files import sha256_of
from ...contacts import language_model
from ...contacts.files.checks import checked
from ...engine.runtime import Runner
from ..contract import Request
from ..report.cells import save_csv
from .prediction import Written, load_model, outputs_of, predict_one
from .tables import as_columns
from .targets import Failure, Target, file_stem, find_targets

_MOST_LINES = 10


def predict(request: Request, runner: Runner) -> list[str]:
    """Predict every protein of the inputs, spread over the ranks."""
    if request.out.exists() and not request.out.is_dir():
        raise InputError(f"{request.out} is a file; --out must name a folder")
    request = replace(request, accept=checked(request.accept))
    predictor, outputs = load_model(request.model), request.outputs
    predictor.committee(request.treatment)
    predictor.check_matrices(request.matrices)
    found = find_targets(request)
    targets = [one for one in found if isinstance(one, Target)]
    scores, listing = request.out / "scores.csv", request.out / "failures.csv"
    outputs.check(path for target in targets for path in outputs_of(request, target))
    outputs.check([scores] * bool(request.structures))
    model = sha256_of(request.model)
    if targets and "esm" in predictor.recipe.groups:
        model += language_model.weights_version(predictor.recipe.esm_model)

    shared = replace(request, inputs=[])  # Each task would carry them all.
    tasks = (partial(predict_one, shared, target, model) for target in targets)
    outcomes = iter(runner.each("proteins", tasks) if targets else [])
    ended = [one if isinstance(one, Failure) else next(outcomes) for one in found]
    done = [one for one in ended if isinstance(one, Written)]
    failures = [one for one in ended if isinstance(one, Failure)]
    if not done:
        raise InputError(_causes(failures))

    if request.structures:
        save_csv(scores, as_columns(row for one in done for row in one.scores), outputs)
    elif any(one.replaced for one in done):
        outputs.discard([scores])
    lines = _summary(request, done)
    if not failures:
        outputs.discard([listing])
        return lines
    for line in lines:
        runner.say(line)
    try:
        save_csv(listing, as_columns(failure._asdict() for failure in failures), outputs)
        where = f"{listing} lists them."
    except InputError as error:
        where = f"They could not be listed: {error}"
    raise InputError(
        f"{len(failures):,} of {len(found):,} proteins could not be predicted, and the others are "
        f"written. {where} Correct their input and run the same command again.\n{_causes(failures)}"
    )


def _causes(failures: list[Failure]) -> str:
    causes = list(dict.fromkeys(failure.cause for failure in failures))
    return "\n".join(_shortened(causes, "errors."))


def _shortened(lines: list[str], what: str) -> list[str]:
    more = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"... and {more:,} more {what}"] * (more > 0)


def _summary(request: Request, done: list[Written]) -> list[str]:
    notes = [line for one in done for line in one.notes]
    lines = _shortened(
        notes, "lines" + ("; scores.csv has every score." if request.structures else ".")
    )
    if kept := sum(one.kept for one in done):
        lines.append(f"Kept {kept:,} of {len(done):,} predictions, which an earlier run had made.")
    written = [f"{file_stem(done[0].name)}.rr" if len(done) == 1 else f"{len(done):,} RR files"]
    written += ["scores.csv", "scripts for PyMOL and ChimeraX"] * bool(request.structures)
    pictures = "" if request.no_pictures else " and a picture of each map"
    return [*lines, f"Wrote {', '.join(written)}{pictures} to {request.out}"]
