"""Implied timescales against lag: the work behind ``skerry timescales``."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...engine.runtime import Runner
from ...msm.estimation.model import Estimator, estimate
from ...msm.kinetics.lags import level_lag
from ...msm.kinetics.macro_model import untrimmed_timescales
from ...msm.trajectories import Trajectories
from ..contract import Page, Plot, Section, Table
from .inputs import Parts, load
from .kinetics_figures import draw_scan
from .md.source import source_stages
from .results import Kinetics
from .rows import number
from .settings import ScanSettings, frame_unit

_SCAN_LAGS = 14


@dataclass(frozen=True)
class Scan:
    """The microstate model at each lag, and the length and unit of a frame."""

    kinetics: list[Kinetics]
    frame_time: float
    time_unit: str
    skipped: list[int] = field(default_factory=list)  # the lags that are too long for the data


def scan(settings: ScanSettings, runner: Runner) -> Scan:
    """Estimate the microstate model at `settings.lags`, or at lags from 1 to a tenth of a run."""
    if settings.data.counts:
        raise InputError("a count matrix has one lag only: the scan needs trajectories")
    source = source_stages(settings, runner)
    parts = source.parts
    longest = _longest_stretch(load(parts))
    spread = np.geomspace(1, min(max(longest // 10, 1), 5000), _SCAN_LAGS).round().astype(int)
    lags = sorted({*(settings.lags or spread.tolist()), *filter(None, [settings.lag])})
    tasks = {str(lag): partial(scan_at, parts, lag, lags[0], settings.estimator) for lag in lags}
    found = [result.load() for result in runner.map("timescales", tasks)]
    skipped = [lag for lag, one in zip(lags, found, strict=True) if one is None]
    if skipped == lags:
        raise InputError(
            f"no two microstates are connected in both directions at a lag of {lags[0]:,} frames "
            f"or more. The longest unbroken run has {longest:,} frames: use shorter lags"
        )
    kinetics = [one for one in found if one is not None]
    return Scan(kinetics, *frame_unit(source.frame_time), skipped)


def scan_tables(result: Scan) -> dict[str, Table]:
    """Return the scan with a row per lag, and times in the job's unit."""
    scales = np.array([k.microstate_timescales for k in result.kinetics]) * result.frame_time
    table: dict[str, Any] = {
        "lag": [k.lag for k in result.kinetics],
        "lag_time": [k.lag * result.frame_time for k in result.kinetics],
        "connected_share": [k.connected_share for k in result.kinetics],
    }
    return {"timescales": table | {f"timescale_{i + 1}": x for i, x in enumerate(scales.T)}}


def scan_page(result: Scan) -> Page:
    """Say where the slowest timescale levels off, and show the curves."""
    lags = np.array([k.lag for k in result.kinetics])
    scales = np.array([k.microstate_timescales for k in result.kinetics])
    headline = (
        "The slowest timescales do not level off: they change by over 10% across every fourfold "
        "range of these lags. Choose a lag at which they change slowly, but which is still shorter "
        "than the processes that you care about."
    )
    if lag := level_lag(lags, scales):
        slowest = scales[lags == lag, 0].item() * result.frame_time
        headline = (
            f"The slowest timescales level off at lag {lag:,}: they change by under 10% from there "
            f"to lag {4 * lag:,}. The slowest is {number(slowest)} {result.time_unit}."
        )
    plot = Plot(
        "timescales",
        "The slowest implied timescales of the microstate model. Choose the shortest lag at which "
        "the curves that matter are level. Processes in the grey area are faster than the lag. "
        "A curve has a gap where the microstates of its process are no longer connected.",
        partial(draw_scan, lags * result.frame_time, scales * result.frame_time, result.time_unit),
    )
    section = Section("Timescales against lag", [plot, scan_tables(result)["timescales"]])
    return Page("Implied timescales", [headline, *skipped_lags(result.skipped)], [section])


def skipped_lags(lags: Sequence[int]) -> list[str]:
    """Say which of the user's lags have no timescales, if any."""
    listed = ", ".join(map(str, lags))
    note = f"These lags are left out, because the trajectories are too short for them: {listed}."
    return [note] if lags else []


def scan_at(parts: Parts, lag: int, shortest: int, estimator: Estimator) -> Kinetics | None:
    """Return the microstate timescales at one lag, if anything is connected there."""
    trajectories = load(parts)
    try:
        model = estimate(trajectories, lag, estimator=estimator, quick=True)
    except InputError:
        if lag == 1:  # Then the fault is not the lag's.
            raise
        return None
    whole = model
    if model.chain.trimmed_states and lag > shortest:
        with suppress(InputError):
            whole = estimate(trajectories, shortest, estimator=estimator, quick=True)
    scales = untrimmed_timescales(whole, model)
    return Kinetics(lag, 1 - model.chain.trimmed_share, scales, {}, {}, {}, {})


def _longest_stretch(trajectories: Trajectories) -> int:
    starts, stops = trajectories.stretches()
    return int((stops - starts).max())
