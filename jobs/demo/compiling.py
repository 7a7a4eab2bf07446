"""Tiny pieces of work that make the ranks compile the demo's kernels side by side.

Numba compiles a kernel when it is first called. In a job, all ranks reach the same kernel at the
same time, so one compiles it while the others wait. Here each rank starts with different kernels.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ...engine.driver import Archipelago, Held, InMemory, evolve_islands

_DATA = Path(__file__).parent


def compiling_tasks() -> list[Callable[[], None]]:
    """Return the tasks, the slowest first."""
    methods = "refined", "hneg", "mpp"
    tasks: list[Callable[[], None]] = [
        _learn,
        _evolve,
        *(partial(_lump, name) for name in methods),
        _describe_protein,
    ]
    return tasks + [_measure_distances] * bool(find_spec("mdtraj"))


def _learn() -> None:
    from ...engine.boosting import Boosting
    from ...engine.boosting.training import train
    from ...engine.circuits.examples import Examples, Schema
    from ...engine.rules import shorten

    values = np.random.default_rng(0).random((200, 2), np.float32)
    labels = (values[:, 0] > values[:, 1]).astype(np.int64)
    rows = [Held(Examples(values, labels, np.ones(200, np.float32), np.arange(200)))]
    schema, learner = (
        Schema(["x", "y"], ["no", "yes"]),
        Boosting(islands=1, population=2, updates=2, rate=0.3),
    )
    committee = train(InMemory(), rows, schema, learner, 0, trends=False).committee
    shorten(InMemory(), rows, committee, [1], 0)


def _evolve() -> None:
    from ..evolve.study import islands_of
    from ..runs.plan import read_job

    settings: Any = read_job(_DATA / "evolve.yaml").settings()
    islands = islands_of(settings, settings.treatments()[0], 0)
    evolve_islands(InMemory(), {"tiny": Archipelago(islands, 1, 1)})


def _lump(method: str) -> None:
    from ... import msm

    walk = np.cumsum(np.random.default_rng(0).integers(-1, 2, 2000)) % 12
    model = msm.estimate(walk, lag=1)
    lumping = msm.lump(model, method, 3)
    if method == "mpp":
        msm.macro_kinetics(model, lumping, [walk], bootstraps=0)


def _describe_protein() -> None:
    from ...contacts.alignments import read_alignment
    from ..contacts.predictor import load_predictor

    load_predictor("contacts").predict(read_alignment(_DATA / "proteins" / "1i8nA.fasta"))


def _measure_distances() -> None:
    from ...msm.coordinates.files import Frames
    from ...msm.coordinates.geometry import Positions

    frames = Frames(0, np.zeros((2, 2, 3), np.float32), np.ones((6, 2), np.float32), np.zeros(2))
    atoms = np.arange(2)
    Positions.of(frames, atoms, periodic=True).vectors(atoms, atoms)
