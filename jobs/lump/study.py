"""The stages of a lump job, as the root rank hands them out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...engine.runtime import Runner, Stored
from ...msm.estimation.model import MarkovModel
from ...msm.evaluation.bootstrap import BLOCK_TIMESCALES, MIN_BLOCKS, Blocks, cut_blocks
from ...msm.evaluation.evidence import Priors
from ...msm.kinetics.macro_model import longest_stays, timescales_of
from ...msm.methods import check_macrostates
from ...msm.methods.hneg import Hneg
from .contest import contest_of, contest_stage
from .hneg_grid import grid_columns, survey_stages
from .inputs import Parts, Prepared, check_sizes, load, prepare, read_stage
from .results import LumpResults, Microstates
from .settings import LumpSettings, frame_unit
from .size import choose_size
from .timescales import job_lags, kinetics_at

_EIGENVALUES = 24


def run(settings: LumpSettings, runner: Runner) -> LumpResults:
    """Compare the methods."""
    parts = read_stage(settings.data, runner)
    prepared = runner.call(
        "model",
        partial(prepare, parts, settings.data, settings.lag, settings.estimator, settings.lumpings),
    )
    data = prepared.load()
    for remark in data.remarks:
        runner.say(remark)
    sizes = check_sizes(settings, data.chain)

    prior = settings.prior
    priors = Priors(prior.transitions, prior.emissions, prior.chain == "reversible")
    hneg = Hneg(**dict(settings.hneg), priors=priors)
    surveyed = "hneg" in settings.methods or settings.macrostates == "hneg"
    levels, candidates = survey_stages(hneg, prepared, runner) if surveyed else ([], [])
    size_remarks = []
    if not sizes:
        size, reason = choose_size(settings, prepared, candidates, runner)
        check_macrostates(MarkovModel(data.chain), size)
        sizes, size_remarks = [size], [f"{size:,} macrostates: {reason}."]
        runner.say(size_remarks[0])

    contest = contest_of(settings, hneg, candidates, sizes, priors)
    first: dict[str, Callable[[], Any]] = {"microstates": partial(describe, parts, prepared)}
    if parts:
        first["blocks"] = partial(cut, parts, prepared)
    microstates, *blocks = runner.map("blocks", first)
    full, rounds = contest_stage(
        settings, runner, prepared, levels, contest, next(iter(blocks), None)
    )

    evidence = np.nan_to_num(full.load().measures["log_evidence"], nan=-np.inf)
    evidence = evidence[:, : len(settings.methods)].max(axis=1)
    if not np.isfinite(evidence).any():
        raise InputError(f"no method could lump this model: {full.load().notes[0].text}")
    best = int(evidence.argmax())
    if len(sizes) > 1:
        size_remarks = [
            f"Of the sizes asked for, {sizes[best]} macrostates give the most evidence."
        ]
    trajectories = load(parts) if parts else None
    kinetics = runner.map(
        "kinetics",
        {
            str(lag): partial(kinetics_at, parts, prepared, full, best, lag)
            for lag in reversed(job_lags(trajectories, settings.lag, settings.lags))
        },
    )
    frame_time, time_unit = frame_unit(settings.frame_time)
    return LumpResults(
        methods=[*settings.methods, *data.given],
        given=list(data.given),
        sizes=sizes,
        size=sizes[best],
        lag=settings.lag,
        frame_time=frame_time,
        time_unit=time_unit,
        chain_prior=prior.chain,
        matching=settings.overlap,
        relumped=settings.relump,
        layout=settings.data.layout,
        remarks={
            "data": data.remarks,
            "size": size_remarks,
            "bootstrap": _bootstrap_remarks(
                blocks[0].load() if blocks else None, microstates.load(), settings.lag
            ),
        },
        trajectories=trajectories,
        microstates=microstates.load(),
        full=full.load(),
        replicates={
            name: np.array([one.measures[name] for one in rounds]).reshape(len(rounds), *x.shape)
            for name, x in full.load().measures.items()
        },
        notes=[*full.load().notes, *(note for one in rounds for note in one.notes)],
        hneg_grid=grid_columns(candidates),
        kinetics=[at for stored in reversed(kinetics) if (at := stored.load())],
    )


def cut(parts: Parts, prepared: Stored[Prepared]) -> Blocks:
    """Cut the trajectories into the bootstrap's blocks."""
    return cut_blocks(MarkovModel(prepared.load().chain), load(parts))


def describe(parts: Parts, prepared: Stored[Prepared]) -> Microstates:
    """Return what the report says of the microstates."""
    model = MarkovModel(prepared.load().chain)
    stays = longest_stays(load(parts), model.states) if parts else None
    eigenvalues = model.chain_spectrum(_EIGENVALUES).values
    return Microstates(prepared.load().labels, model.states, model.populations, eigenvalues, stays)


def _bootstrap_remarks(blocks: Blocks | None, microstates: Microstates, lag: int) -> list[str]:
    if blocks is None:
        return [
            "A count matrix has no blocks, so its effective counts were resampled. These intervals "
            "ignore correlation between transitions, and are too narrow."
        ]
    number = blocks.tallies.shape[0]
    pieces = "whole trajectories, typically" if blocks.whole else "blocks"
    remarks = [f"The bootstrap resamples {number:,} {pieces} of {blocks.length:,} frames."]
    slowest = timescales_of(microstates.eigenvalues, lag, 1)[0]
    if blocks.length < 0.99 * BLOCK_TIMESCALES * slowest:
        remarks.append(
            f"That is under {BLOCK_TIMESCALES} times the slowest timescale ({slowest:,.0f} frames)"
            + ("." if blocks.whole else ", so the intervals may be too narrow.")
        )
    if number < MIN_BLOCKS:
        remarks.append(
            f"The data are too short for {MIN_BLOCKS} blocks, so the intervals are rough."
        )
    return remarks
