"""Tiny pieces of work that make the ranks compile the demo's kernels side by side.

Numba compiles a kernel when it is first called. In a job, all ranks reach the same kernel at the
same time, so one compiles it while the others wait. Here each rank starts with different kernels.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...engine.driver import Archipelago, Held, InMemory, evolve_islands


def compiling_tasks() -> list[Callable[[], None]]:
    """Return the tasks, the slowest first."""
    methods = "refined", "mpp", "hneg"
    return [_learn, _evolve, *(partial(_lump, name) for name in methods)]


def _learn() -> None:
    from ...engine.boosting import Boosting
    from ...engine.boosting.training import train
    from ...engine.circuits.examples import Examples, Schema
    from ...engine.rules import shorten

    values = np.random.default_rng(0).random((200, 2), np.float32)
    labels = (values[:, 0] > values[:, 1]).astype(np.int64)
    rows = [Held(Examples(values, labels, np.ones(200, np.float32), np.arange(200)))]
    schema, learner = Schema(["x", "y"], ["no", "yes"]), Boosting(islands=1, updates=2)
    committee = train(InMemory(), rows, schema, learner, 0, trends=False).committee
    shorten(InMemory(), rows, committee, [1], 0)


def _evolve() -> None:
    from ..evolve.study import islands_of
    from ..runs.plan import read_job

    settings: Any = read_job(Path(__file__).with_name("evolve.yaml")).settings()
    islands = islands_of(settings, settings.treatments()[0], 0)
    evolve_islands(InMemory(), {"tiny": Archipelago(islands, 1, 1)})


def _lump(method: str) -> None:
    from ... import msm

    walk = np.cumsum(np.random.default_rng(0).integers(-1, 2, 2000)) % 12
    msm.lump(msm.estimate(walk, lag=1), method, 3)
