"""The stages of a lump job, as the root rank hands them out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...engine.runtime import Runner, Stored
from ...msm.estimation.model import MarkovModel
from ...msm.evaluation.bootstrap import BLOCK_TIMESCALES, MIN_BLOCKS, Blocks, cut_blocks
from ...msm.evaluation.evidence import Priors
from ...msm.evaluation.keeping import SlowTest
from ...msm.kinetics.macro_model import longest_stays, timescales_of
from ...msm.kinetics.processes import slow_processes
from ...msm.methods import METHODS, check_macrostates
from ...msm.methods.hneg import Hneg
from ...msm.methods.sizes import size_by_slow_processes
from ...msm.trajectories import Floats
from .contest import contest_of, contest_stage
from .hneg_grid import grid_columns, survey_stages
from .inputs import Parts, Prepared, check_sizes, load, prepare
from .kinetics import with_kinetics
from .md.source import source_stages
from .results import LumpResults, Microstates, Verdict
from .settings import PAPER_METHODS, LumpSettings, frame_unit
from .size import auto_reason, choose_from_list, choose_size, needs_slow_size

_EIGENVALUES = 24


def run(settings: LumpSettings, runner: Runner) -> LumpResults:
    """Compare the methods."""
    source = source_stages(settings, runner)
    parts, settings = source.parts, settings.model_copy(update={"frame_time": source.frame_time})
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
    sized = needs_slow_size(settings)
    first: dict[str, Callable[[], Any]] = {"microstates": partial(describe, parts, prepared, sized)}
    if parts:
        first["blocks"] = partial(cut, parts, prepared)
    described, *cuts = runner.map("blocks", first)
    (microstates, slow_size), blocks = described.load(), next(iter(cuts), None)
    size_remarks = []
    if not sizes:
        if settings.macrostates == "auto":
            size, reason = slow_size, auto_reason(microstates.processes, slow_size)
        else:
            size, reason = choose_size(settings, prepared, candidates, runner)
        check_macrostates(MarkovModel(data.chain), size)
        sizes, size_remarks = [size], [f"{size:,} macrostates: {reason}."]
        runner.say(size_remarks[0])

    contest = contest_of(settings, hneg, candidates, sizes, priors)
    full, rounds = contest_stage(settings, runner, prepared, levels, contest, blocks)
    best, reason = choose_from_list(settings, sizes, full.load(), slow_size)
    if len(sizes) > 1:
        size_remarks = [reason]
    frame_time, time_unit = frame_unit(settings.frame_time)
    results = LumpResults(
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
            "frames": source.remarks,
            "data": data.remarks,
            "size": size_remarks,
            "bootstrap": _bootstrap_remarks(
                blocks.load() if blocks else None, microstates, settings.lag
            ),
        },
        trajectories=load(parts) if parts else None,
        microstates=microstates,
        full=full.load(),
        replicates={
            name: np.array([one.measures[name] for one in rounds]).reshape(len(rounds), *x.shape)
            for name, x in full.load().measures.items()
        },
        notes=[*full.load().notes, *(note for one in rounds for note in one.notes)],
        hneg_grid=grid_columns(candidates),
        kinetics=[],
        verdict=Verdict(
            _shortfalls(full.load().flows[best]) if settings.keep_slow_processes else {},
            float(data.chain.counts.effective.sum()),
        ),
    )
    results = with_kinetics(results, settings, runner, parts, prepared, full, blocks)
    if not source.measured:
        return results
    from .md.portraits import with_portraits

    return with_portraits(results, settings, source, runner)


def cut(parts: Parts, prepared: Stored[Prepared]) -> Blocks:
    """Cut the trajectories into the bootstrap's blocks."""
    return cut_blocks(MarkovModel(prepared.load().chain), load(parts))


def describe(parts: Parts, prepared: Stored[Prepared], sized: bool) -> tuple[Microstates, int]:
    """Return what the report says of the microstates and, if `sized`, the size that they need."""
    model = MarkovModel(prepared.load().chain)
    microstates = Microstates(
        prepared.load().labels,
        model.states,
        model.populations,
        model.chain_spectrum(_EIGENVALUES).values,
        longest_stays(load(parts), model.states) if parts else None,
        slow_processes(model, _EIGENVALUES - 1),
    )
    return microstates, size_by_slow_processes(model) if sized else 0


def _shortfalls(flows: dict[str, Floats]) -> dict[str, Floats]:
    """Test every lumping against the classic methods or, if the job has none, against the rest."""
    rivals = [x for name, x in flows.items() if name in PAPER_METHODS]
    test = SlowTest.against(rivals or [x for name, x in flows.items() if name in METHODS])
    return {name: test.shortfalls(x) for name, x in flows.items()}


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
