"""Mapping new trajectories to the macrostates of a finished run."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError

from ...common.errors import InputError
from ...common.outputs import Outputs
from ...engine.runtime import Runner, read_record
from ...msm.coordinates.files import is_coordinates
from ...msm.files import HDF5_SUFFIXES, Reading, Undecided, read_named
from ...msm.trajectories import GAP, Ints, join
from ..contract import Request
from .headline import too_few_data
from .inputs import named, reading_of
from .results import LumpResults
from .settings import TableLayout

_SUFFIXES = (".npz", ".npy", ".txt", ".dat", ".csv")


def predict(request: Request, runner: Runner) -> list[str]:
    """Write the inputs' macrostates: to one file if `out` names one, else a file each in `out`."""
    results = read_record(request.model, LumpResults)
    names = {name.lower(): name for name in results.lumpings}
    method = request.method or results.recommended
    if method.lower() not in names:
        raise InputError(f"this run has no lumping {method!r}: it has {', '.join(names.values())}")
    lumping = results.lumpings[names[method.lower()]]

    outputs: dict[Path, list[Ints]] = {}
    frames = unknown = 0
    inputs, reading, clustered = named(request.inputs), _reading(request, results), {}
    if results.frames and results.frames.labeller:
        from .md.predict import label_files

        clustered = label_files(results.frames.labeller, inputs, runner)
    for name, path in inputs.items():
        try:
            trajectories = clustered.get(name) or join(read_named(path, name, reading))
        except Undecided as error:
            raise InputError(f"{error}. For predict, write --set data.KEY=VALUE") from None
        labels = lumping.assign(trajectories.frames)
        frames += int(np.count_nonzero(trajectories.frames != GAP))
        unknown += int(np.count_nonzero((labels == GAP) & (trajectories.frames != GAP)))
        pieces = np.split(labels, trajectories.offsets[1:-1])
        target = request.out
        if target.is_dir() or (target.suffix.lower() not in _SUFFIXES and not target.exists()):
            target /= _output_name(name, len(pieces))
            if target in outputs:
                raise InputError(f"two inputs would both be written to {target}: rename one")
        outputs.setdefault(target, []).extend(pieces)
    if unknown == frames:
        raise InputError(
            "none of these labels is a microstate of the run: is the clustering the same?"
        )
    (files := request.outputs).check(outputs)
    for target, pieces in outputs.items():
        if target.suffix.lower() == ".npy" and len(pieces) > 1:
            raise InputError(f"{target} cannot hold {len(pieces)} trajectories: name a .npz file")
    for target, pieces in outputs.items():
        _write(target, pieces, files)

    lines = [
        f"Mapped {frames:,} frames to the {lumping.macrostates} macrostates of {method}.",
        f"See {request.out}",
    ]
    if not request.method and (scarcity := too_few_data(results)):
        lines.append(f"That lumping is only an example, because {scarcity}")
    if unknown:
        lines.append(
            f"{unknown:,} frames ({100 * unknown / frames:.3g}%) are in microstates that the run "
            "trimmed or never saw, and have macrostate -1."
        )
    return lines


def _reading(request: Request, results: LumpResults) -> Reading:
    """Read tables as the run did, but for what --set says."""
    given = {key.removeprefix("data."): value for key, value in request.overrides.items()}
    own = {"layout": results.layout}
    try:
        return reading_of(TableLayout.model_validate(own | given))
    except ValidationError as error:
        first = error.errors()[0]
        known = ", ".join(f"data.{key}" for key in TableLayout.model_fields)
        raise InputError(
            f"--set {first['loc'][0]}: {first['msg']}. The keys that predict takes are {known}"
        ) from None


def _output_name(name: str, trajectories: int) -> Path:
    """Keep the input's name and, where it can hold the result, its format."""
    path = Path(name.replace("/", "_").removesuffix(".gz"))
    suffix = path.suffix.lower()
    if suffix in HDF5_SUFFIXES or (suffix == ".npy" and trajectories > 1):
        return path.with_suffix(".npz")
    return path.with_suffix(".npy") if is_coordinates(path) else path


def _write(target: Path, pieces: list[Ints], files: Outputs) -> None:
    suffix = target.suffix.lower()
    with files.written(target) as aside, aside.open("wb") as file:
        if suffix == ".npz":
            np.savez_compressed(file, *pieces)
        elif suffix == ".npy":
            np.save(file, pieces[0])
        else:
            between = "\n" if len(pieces) == 1 else "," if suffix == ".csv" else " "
            for piece in pieces:
                file.write((between.join(map(str, piece.tolist())) + "\n").encode())
