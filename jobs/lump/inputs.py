"""The first stages of a lump job: reading the data, and the microstate model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...engine.runtime import Runner, Stored
from ...msm import files
from ...msm.estimation.counts import Counts, count_transitions
from ...msm.estimation.model import Chain, Estimator, MarkovModel, estimate
from ...msm.lumping import Lumping
from ...msm.methods import check_macrostates
from ...msm.trajectories import Ints, Trajectories, concatenate, join
from .settings import Data, LumpSettings

Parts = Sequence[Stored[Trajectories]]

_BYTES_PER_TASK = 1 << 24


@dataclass(frozen=True)
class Prepared:
    """The microstate model, every label that occurs, the user's lumpings, and what to tell them."""

    chain: Chain
    labels: Ints
    given: dict[str, Lumping]
    remarks: list[str]


def check(settings: LumpSettings) -> list[str]:
    """Read the inputs and test the job against them."""
    data = settings.data
    trajectories = files.read_trajectories(data.files, data.layout) if data.trajectories else None
    prepared = _prepare(trajectories, data, settings.lag, settings.estimator, settings.lumpings)
    check_sizes(settings, prepared.chain)
    return prepared.remarks


def check_sizes(settings: LumpSettings, chain: Chain) -> list[int]:
    """Return the numbers of macrostates that the job file gives outright, if they are possible."""
    wanted = settings.macrostates
    sizes = [wanted] if isinstance(wanted, int) else wanted if isinstance(wanted, list) else []
    for size in sizes:
        check_macrostates(MarkovModel(chain), size)
    return sizes


def read_stage(data: Data, runner: Runner) -> Parts:
    """Read the trajectory files over the ranks."""
    paths = data.trajectories or []
    batches: list[dict[str, Path]] = []
    filled = _BYTES_PER_TASK
    for path, name in zip(paths, files.short_names(paths), strict=True):
        if filled >= _BYTES_PER_TASK:
            batches.append({})
            filled = 0
        batches[-1][name] = path
        filled += path.stat().st_size
    return runner.map(
        "read", {str(i): partial(read, batch, data.layout) for i, batch in enumerate(batches)}
    )


def read(paths: dict[str, Path], layout: files.Layout) -> Trajectories:
    """Read some of the files."""
    return join([x for name, path in paths.items() for x in files.read_named(path, name, layout)])


def load(parts: Parts) -> Trajectories:
    """Return all the trajectories of `read_stage`."""
    return concatenate([part.load() for part in parts])


def prepare(
    parts: Parts, data: Data, lag: int, estimator: Estimator, lumpings: dict[str, Path]
) -> Prepared:
    """Count, trim and estimate."""
    return _prepare(load(parts) if parts else None, data, lag, estimator, lumpings)


def _prepare(
    trajectories: Trajectories | None,
    data: Data,
    lag: int,
    estimator: Estimator,
    lumpings: dict[str, Path],
) -> Prepared:
    if trajectories:
        counts = count_transitions(trajectories, lag)
        number = len(trajectories.names)
        frames = np.count_nonzero(trajectories.frames >= 0)
        source = f"{frames:,} frames in {number:,} trajector{'y' if number == 1 else 'ies'} give"
    else:
        counts = files.read_counts(data.files[0], lag, data.counting or "sliding")
        source = f"The matrix of {data.counting} counts gives"
    model = estimate(counts, estimator=estimator)
    given = {}
    for name, path in lumpings.items():
        lumping = files.read_lumping(path, counts.states)
        try:
            given[name] = model.lumping(model.chain_labels(lumping), f"from {path.name}")
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return Prepared(
        model.chain, np.sort(counts.states), given, _remarks(source, counts, model.chain)
    )


def _remarks(source: str, counts: Counts, chain: Chain) -> list[str]:
    remarks = [
        f"{source} {counts.matrix.sum() / counts.redundancy:,.0f} effective transitions between "
        f"{len(counts.states):,} microstates at a lag of {counts.lag:,} frames."
    ]
    if chain.trimmed_states:
        remarks.append(
            f"Trimming to the largest connected set drops {chain.trimmed_states:,} of the "
            f"{len(counts.states):,} microstates and "
            f"{100 * chain.trimmed_share:.3g}% of the counts."
        )
    return remarks
