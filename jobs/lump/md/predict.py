"""Giving new coordinates or features the microstates of a finished run."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ....common.errors import InputError
from ....engine.runtime import Runner
from ....msm.coordinates.files import is_coordinates
from ....msm.coordinates.given import read_features
from ....msm.trajectories import Ints, Trajectories, join
from .frames import piece_ranges
from .results import Labeller


def label_files(
    labeller: Labeller, files: dict[str, Path], runner: Runner
) -> dict[str, Trajectories]:
    """Return a microstate for every frame of those `files` that are of the run's kind."""
    if not (featuriser := labeller.featuriser):
        if wrong := next(filter(is_coordinates, files.values()), None):
            raise InputError(
                f"{wrong} holds coordinates, but this run clustered features: give those"
            )
        return {name: _of_features(labeller, name, path) for name, path in files.items()}
    files = {name: path for name, path in files.items() if is_coordinates(path)}
    ranges = piece_ranges(featuriser, files, runner)
    tasks = (
        partial(_of_coordinates, labeller, files[x], *ends) for x in files for ends in ranges[x]
    )
    labels = iter(runner.each("microstates", tasks))
    return {x: join([(x, np.concatenate([next(labels) for _ in ranges[x]]))]) for x in files}


def _of_coordinates(labeller: Labeller, path: Path, start: int, stop: int | None) -> Ints:
    assert labeller.featuriser
    return labeller.centres.assign(labeller.featuriser.read(path, start, stop))


def _of_features(labeller: Labeller, name: str, path: Path) -> Trajectories:
    file = read_features(path, labeller.feature_names, angles=())
    names, runs = [one.name for one in file.features], []
    if missing := [one.name for one in labeller.features if one.name not in names]:
        raise InputError(f"{path} has no feature named {missing[0]!r}, which the run clustered")
    columns = [names.index(one.name) for one in labeller.features]
    for key, piece in file.runs.items():
        ordered = replace(piece, values=piece.values[:, columns])
        runs.append((name + key, labeller.centres.assign(ordered)))
    return join(runs)
