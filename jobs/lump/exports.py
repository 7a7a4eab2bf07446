"""The arrays that a lump run writes beside its tables."""

from collections.abc import Callable
from functools import partial
from typing import BinaryIO

import numpy as np

from ...common.names import file_name
from ...msm.lumping import Lumping
from ...msm.trajectories import Trajectories, translate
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
        if lumping.memberships is not None:
            writers[f"memberships/{stem}.npz"] = partial(
                np.savez, microstates=lumping.microstates, memberships=lumping.memberships
            )
    return writers


def _save_trajectories(trajectories: Trajectories, lumping: Lumping, file: BinaryIO) -> None:
    labels = translate(trajectories.frames, lumping.microstates, lumping.labels)
    np.savez_compressed(file, *np.split(labels, trajectories.offsets[1:-1]))
