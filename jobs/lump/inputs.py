"""The first stages of a lump job: reading the data, and the microstate model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...common.names import short_names
from ...engine.runtime import Runner, Stored
from ...msm import files
from ...msm.estimation.counts import Counts, count_transitions
from ...msm.estimation.model import Chain, Estimator, MarkovModel, estimate
from ...msm.lumping import Lumping
from ...msm.methods import check_macrostates
from ...msm.trajectories import Ints, Trajectories, concatenate, join
from .settings import Data, LumpSettings, TableLayout

Parts = Sequence[Stored[Trajectories]]

_BYTES_PER_TASK = 1 << 24


@dataclass(frozen=True)
class Prepared:
    """The microstate model, every label that occurs, the user's lumpings, and what to tell them."""

    chain: Chain
    labels: Ints
    given: dict[str, Lumping]
    remarks: list[str]


def check_sizes(settings: LumpSettings, chain: Chain) -> list[int]:
    """Return the numbers of macrostates that the job file gives outright, if they are possible."""
    wanted = settings.macrostates
    sizes = [wanted] if isinstance(wanted, int) else wanted if isinstance(wanted, list) else []
    for size in sizes:
        check_macrostates(MarkovModel(chain), size)
    return sizes


def read_stage(data: Data, runner: Runner) -> Parts:
    """Read the trajectory files over the ranks."""
    batches: list[dict[str, Path]] = []
    filled = _BYTES_PER_TASK
    for name, path in named(data.trajectories).items():
        if filled >= _BYTES_PER_TASK:
            batches.append({})
            filled = 0
        batches[-1][name] = path
        filled += path.stat().st_size
    # The keys are left unsaid at their defaults, which keeps the checkpoints of stored runs.
    keys = _reading_keys(data)
    layout = keys.pop("layout")
    tasks = {str(i): partial(read, batch, layout, **keys) for i, batch in enumerate(batches)}
    return runner.map("read", tasks)


def read_all(data: Data) -> Trajectories:
    """Read the trajectory files in this process."""
    return read(named(data.trajectories), **_reading_keys(data))


def named(paths: Sequence[Path] | None) -> dict[str, Path]:
    """Return the distinct files among `paths`, by their short names."""
    paths = files.distinct_files(paths or [])
    return dict(zip(short_names(paths), paths, strict=True))


def _reading_keys(data: TableLayout) -> dict[str, Any]:
    keys = data.model_dump(include=set(TableLayout.model_fields), exclude_defaults=True)
    return {"layout": data.layout, **keys}


def reading_of(data: TableLayout) -> files.Reading:
    """Return the job's keys on how to read a table."""
    return files.Reading(**_reading_keys(data))


def read(paths: dict[str, Path], layout: files.Layout, **keys: Any) -> Trajectories:
    """Read some of the files. `keys` are the other fields of `files.Reading`."""
    reading = files.Reading(layout, **keys)
    return join([x for name, path in paths.items() for x in files.read_named(path, name, reading)])


def load(parts: Parts) -> Trajectories:
    """Return all the trajectories of `read_stage`."""
    return concatenate([part.load() for part in parts])


def prepare(
    parts: Parts, data: Data, lag: int, estimator: Estimator, lumpings: dict[str, Path]
) -> Prepared:
    """Count, trim and estimate."""
    return model_of(load(parts) if parts else None, data, lag, estimator, lumpings)


def model_of(
    trajectories: Trajectories | None,
    data: Data,
    lag: int,
    estimator: Estimator,
    lumpings: dict[str, Path],
) -> Prepared:
    """Do as `prepare` does, with the trajectories in hand."""
    if trajectories:
        counts = count_transitions(trajectories, lag)
        number = len(trajectories.names)
        frames = np.count_nonzero(trajectories.frames >= 0)
        source = f"{frames:,} frames in {number:,} trajector{'y' if number == 1 else 'ies'} give"
    else:
        counts = files.read_counts(
            data.files[0],
            lag,
            data.counting or "sliding",
            header=data.header,
            index=data.index,
            percentages=data.percentages,
        )
        source = f"The matrix of {data.counting} counts gives"
    model = estimate(counts, estimator=estimator)
    given = {}
    for name, path in lumpings.items():
        lumping = files.read_lumping(path, counts.states)
        try:
            given[name] = model.lumping(model.chain_labels(lumping), f"from {path.name}")
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    remarks = _remarks(source, counts, model.chain)
    if trajectories and (copies := trajectories.copies()):
        remarks.append(
            f"{copies[0][1]} is the same as {copies[0][0]}, frame for frame; in all, "
            f"{len(copies):,} trajectories repeat another. Copies count as independent evidence, "
            "so remove them unless they really are."
        )
    return Prepared(model.chain, np.sort(counts.states), given, remarks)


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
