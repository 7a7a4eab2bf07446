"""The arrays that a lump run writes beside its tables."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np

from ...common.names import file_name
from ...msm.lumping import Lumping
from ...msm.trajectories import Trajectories, translate
from .md.outputs import frame_files
from .results import LumpResults
from .settings import identifier


def files(results: LumpResults) -> dict[str, Callable[[BinaryIO], None]]:
    """Return a writer for each method's macrostate trajectories, and for any memberships."""
    writers: dict[str, Callable[[BinaryIO], None]] = {}
    for name, lumping in results.lumpings.items():
        stem = file_name(identifier(name))
        if results.trajectories:
            writers[f"macrostates/{stem}.npz"] = partial(
                _save_trajectories, results.trajectories, lumping
            )
            writers[f"macrostates/{stem}_pieces.npz"] = partial(
                _save_pieces, results.trajectories, lumping
            )
        if lumping.memberships is not None:
            writers[f"memberships/{stem}.npz"] = partial(
                np.savez, microstates=lumping.microstates, memberships=lumping.memberships
            )
    return writers | frame_files(results)


def _save_trajectories(trajectories: Trajectories, lumping: Lumping, file: BinaryIO) -> None:
    labels = translate(trajectories.frames, lumping.microstates, lumping.labels)
    np.savez_compressed(file, *np.split(labels, trajectories.offsets[1:-1]))


def _save_pieces(trajectories: Trajectories, lumping: Lumping, file: BinaryIO) -> None:
    """Save the stretches between the gaps, because deeptime refuses a label of -1."""
    labels = translate(trajectories.frames, lumping.microstates, lumping.labels)
    starts, stops = replace(trajectories, frames=labels).stretches()
    labels = labels.astype(np.int32)
    np.savez_compressed(file, *(labels[a:b] for a, b in zip(starts, stops, strict=True)))
