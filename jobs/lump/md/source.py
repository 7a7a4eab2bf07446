"""A job's discrete trajectories, whatever its data. Jobs that bring their own load no more."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from ..inputs import Parts, read_stage

if TYPE_CHECKING:
    from ....engine.runtime import Runner, Stored
    from ....msm.coordinates.clustering import Centres
    from ....msm.coordinates.tica import TicaProjection
    from ....msm.coordinates.timeline import Timeline
    from ..settings import LumpSettings
    from .frames import Measured


@dataclass(frozen=True)
class Source:
    """A job's discrete trajectories and, if it has coordinates or features, what lies behind them.

    The runs of `timeline` are the trajectories. `centres` is None if the user brought those.
    """

    parts: Parts
    frame_time: str | None
    remarks: list[str] = field(default_factory=list)
    measured: Measured | None = None
    timeline: Stored[Timeline] | None = None
    projection: Stored[TicaProjection] | None = None
    centres: Stored[Centres] | None = None


def source_stages(settings: LumpSettings, runner: Runner) -> Source:
    """Read the discrete trajectories, or make them."""
    if not settings.data.has_frames:
        return Source(read_stage(settings.data, runner), settings.frame_time)
    if settings.data.coordinates:
        runner.warm_up(_warm_up)
    from .microstates import microstate_stages

    return microstate_stages(settings, runner)


def _warm_up() -> None:
    """Load mdtraj and numba while the root reads the topology."""
    from ....msm.coordinates.featuriser import warm_up

    import_module(".microstates", __package__)
    warm_up()
