"""The stages that measure every frame, and put the frames in order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from ....common.errors import InputError
from ....engine.runtime import Runner, Stored
from ....msm.coordinates.features import Feature, FrameTable, Piece
from ....msm.coordinates.featuriser import Featuriser, choose_features
from ....msm.coordinates.files import opened
from ....msm.coordinates.given import FeatureFile, common_features, read_features
from ....msm.coordinates.timeline import FileClock, Timeline, arrange
from ....msm.trajectories import Floats, Ints, check_frame_count
from ..inputs import named
from ..settings import Data, LumpSettings

Loaders = dict[str, list[Callable[[], Piece]]]

_FRAMES_CHECKED = 10
_PIECE_BYTES = 1 << 25  # Of a file without solvent. Larger ones are shared among the ranks.


@dataclass(frozen=True)
class Survey:
    """The order of the frames, where each piece starts, and the sums of `Piece.moments`."""

    timeline: Timeline
    offsets: Ints
    moments: Floats


@dataclass(frozen=True)
class Measured:
    """Every frame's features. The `featuriser` is None if the user gave them."""

    table: FrameTable
    survey: Stored[Survey]
    featuriser: Featuriser | None


def check_frames(settings: LumpSettings) -> list[str]:
    """Test each feature file, and the first frames and the last one of each MD file."""
    data, remarks = settings.data, []
    if data.coordinates:
        featuriser, clocks, frames = featuriser_task(settings)(), [], 0
        for name, path in named(data.coordinates).items():
            frames += (length := _length(path, featuriser.system_atoms))
            featuriser.read(path, length - 1, length)
            first = featuriser.read(path, 0, min(length, _FRAMES_CHECKED))
            clocks.append(FileClock(name, first.times, first.digests, first.step_time))
        timeline = arrange(clocks, use_times=settings.md.times)
        remarks = [f"The {len(clocks):,} MD files hold {frames:,} frames."]
        remarks += [featuriser.summary] * (not data.features)
        remarks += [frame_time_of(timeline)[1]] * (settings.frame_time is None)
    if files := named(data.features):
        read = partial(read_features, names=data.feature_names, angles=data.angles)
        features = common_features({name: read(path).features for name, path in files.items()})
        remarks.append(given_summary(features))
    return remarks


def given_summary(features: list[Feature]) -> str:
    """Say how the user's features were understood."""
    angles = [one for one in features if one.period]
    wrapping = f"{len(angles):,}" if angles else "none"
    verb = "are treated as periodic angles" if len(angles) > 1 else "is treated as a periodic angle"
    return f"Of the {len(features):,} features given, {wrapping} {verb}."


def frame_time_of(timeline: Timeline) -> tuple[str | None, str]:
    """Return the time between frames as a job file would give it, and a sentence on it."""
    if not timeline.interval:
        return (
            None,
            f"{timeline.doubt} Times are therefore in frames; frame_time gives them a unit.",
        )
    picoseconds = timeline.interval * timeline.spans[0][0, 2]
    text = f"{picoseconds / 1000:g} ns" if picoseconds >= 100 else f"{picoseconds:g} ps"
    return text, f"The frames are {text} apart, according to the times in the files."


def measure_stages(settings: LumpSettings, runner: Runner) -> Measured:
    """Measure the coordinates, or read the user's features, or both."""
    data, featuriser, loaders = settings.data, None, Loaders()
    if data.coordinates:
        featuriser = runner.call("topology", featuriser_task(settings)).load()
        cache = (
            None
            if settings.md.cache is None
            else data.folder / Path(settings.md.cache).expanduser()
        )
        loaders = featurise_stage(featuriser, named(data.coordinates), runner, cache)
        features = featuriser.features
    clocked = loaders
    if data.features:
        features, loaders = _given_stage(data, runner)
    survey = runner.call("frames", partial(survey_of, loaders, clocked, settings.md.times))
    table = FrameTable(
        features, [x for some in loaders.values() for x in some], survey.load().offsets
    )
    return Measured(table, survey, None if data.features else featuriser)


def featuriser_task(settings: LumpSettings) -> Callable[[], Featuriser]:
    """Return the task that chooses the job's features."""
    data, md = settings.data, settings.md
    assert data.topology and data.coordinates
    return partial(
        choose_features,
        data.topology,
        data.coordinates[0],
        selection=md.selection,
        ligand=md.ligand,
        kinds=() if data.features else md.features or None,
        periodic=md.periodic,
        rmsd=settings.microstates.method == "kcenters" and not data.trajectories,
    )


def featurise_stage(
    featuriser: Featuriser, files: dict[str, Path], runner: Runner, cache: Path | None
) -> Loaders:
    """Measure each piece of each file, unless an earlier run has left it in the `cache`."""
    ranges = piece_ranges(featuriser, files, runner)
    tasks = [
        partial(featurise, featuriser, path, *bounds)
        for name, path in files.items()
        for bounds in ranges[name]
    ]
    stored = iter(runner.shared("features", tasks, cache))
    return {name: [next(stored).read for _ in ranges[name]] for name in files}


def piece_ranges(
    featuriser: Featuriser, files: dict[str, Path], runner: Runner
) -> dict[str, list[tuple[int, int | None]]]:
    """Cut large files into ranges of frames."""
    most = _PIECE_BYTES * max(1, featuriser.system_atoms // (2 * len(featuriser.atoms)))
    large = {name: path for name, path in files.items() if path.stat().st_size > most}
    counting = (partial(_length, path, featuriser.system_atoms) for path in large.values())
    ranges: dict[str, list[tuple[int, int | None]]] = {name: [(0, None)] for name in files}
    for name, length in zip(large, runner.each("lengths", counting), strict=True):
        count = min(length, large[name].stat().st_size // most + 1)
        ranges[name] = list(pairwise(length * at // count for at in range(count + 1)))
    return ranges


def _length(path: Path, atoms: int) -> int:
    with opened(path, atoms) as file:
        return file.length


def featurise(featuriser: Featuriser, path: Path, start: int, stop: int | None) -> Piece:
    """Measure some frames of a file."""
    return featuriser.read(path, start, stop)


def _given_stage(data: Data, runner: Runner) -> tuple[list[Feature], Loaders]:
    files = named(data.features)
    tasks = {
        str(at): partial(read_features, path, data.feature_names, data.angles)
        for at, path in enumerate(files.values())
    }
    features, loaders = {}, Loaders()
    for name, stored in zip(files, runner.map("given features", tasks), strict=True):
        file = stored.read()
        features[name] = file.features
        loaders |= {name + key: [partial(_run_in, stored, key)] for key in file.runs}
    return common_features(features), loaders


def _run_in(file: Stored[FeatureFile], key: str) -> Piece:
    return file.read().runs[key]


def survey_of(loaders: Loaders, coordinates: Loaders, use_times: bool) -> Survey:
    """Put the frames in order, by the `coordinates` if there are any."""
    clocks, sizes, moments = _clocks(loaders)
    check_frame_count(sum(sizes), "the files")
    if coordinates and coordinates is not loaders:
        own, clocks = clocks, _clocks(coordinates)[0]
        if len(own) != len(clocks):
            raise InputError(
                f"there are features for {len(own):,} runs, but {len(clocks):,} files of "
                "coordinates: give one for each, in the same order"
            )
        for given, file in zip(own, clocks, strict=True):
            if len(given.times) != len(file.times):
                raise InputError(
                    f"{given.name} has {len(given.times):,} frames, but {file.name} has "
                    f"{len(file.times):,}: give a row of features for each frame"
                )
    timeline = arrange(clocks, use_times=use_times)
    if not coordinates:
        timeline = replace(timeline, interval=0.0, doubt="Feature files give no unit of time.")
    return Survey(timeline, np.cumsum([0, *sizes]), moments)


def _clocks(loaders: Loaders) -> tuple[list[FileClock], list[int], Floats]:
    clocks, sizes, moments = [], [], np.zeros(1)
    for name, some in loaders.items():
        times, digests = [], []
        for load in some:
            piece = load()
            times.append(piece.times.copy())  # A view would keep the whole piece mapped.
            digests.append(piece.digests.copy())
            sizes.append(len(piece.times))
            moments = moments + piece.moments
        clock = np.concatenate(times), np.concatenate(digests)
        clocks.append(FileClock(name, *clock, piece.step_time, piece.cut_short))
    return clocks, sizes, moments
