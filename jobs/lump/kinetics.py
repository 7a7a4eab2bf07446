"""A lump job's last stages: every lumping at other lags, and the recommended one's kinetics."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...engine.runtime import Runner, Stored
from ...msm.estimation.counts import count_transitions
from ...msm.estimation.model import MarkovModel, estimate
from ...msm.evaluation.bootstrap import Blocks
from ...msm.kinetics import fitting
from ...msm.kinetics.lags import lags_around
from ...msm.kinetics.macro_model import (
    MacroModel,
    chapman_kolmogorov,
    macro_model,
    untrimmed_macrostates,
    untrimmed_timescales,
)
from ...msm.kinetics.projection import Projection
from ...msm.kinetics.summary import MAX_KINETIC_MACROSTATES, MacroKinetics
from .inputs import Parts, Prepared, load
from .results import FullData, Kinetics, LumpResults
from .settings import LumpSettings
from .timescales import skipped_lags

# Replicates that estimate the microstate model again are spread over tasks of about this size.
_ENTRIES_PER_TASK = 8_000_000
# These replicates are far cheaper than the lumpings', and fewer would give a misleading interval.
_LEAST_REPLICATES = 40


def with_kinetics(
    results: LumpResults,
    settings: LumpSettings,
    runner: Runner,
    parts: Parts,
    prepared: Stored[Prepared],
    full: Stored[FullData],
    blocks: Stored[Blocks] | None,
) -> LumpResults:
    """Return `results` with their kinetics."""
    name, size_index = results.recommended, results.size_index
    size = results.lumpings[name].macrostates
    lags = [results.lag]
    if results.trajectories:
        lags = lags_around(results.trajectories, results.lag, settings.lags)
    tasks: dict[str, Callable[[], Any]] = {}
    if 2 <= size <= MAX_KINETIC_MACROSTATES:
        tasks["model"] = partial(fit_model, parts, prepared, full, blocks, size_index, name)
    for lag in reversed(lags):
        tasks[str(lag)] = partial(kinetics_at, parts, prepared, full, size_index, lag)
    done = dict(zip(tasks, runner.map("kinetics", tasks), strict=True))
    results = replace(results, kinetics=[at for lag in lags if (at := done[str(lag)].load())])
    if results.trajectories:
        skipped = sorted({*settings.lags} - {at.lag for at in results.kinetics})
        results.remarks["data"] = [*results.remarks["data"], *skipped_lags(skipped)]
    if "model" not in done:
        return results
    kinetics = _bootstrap(settings, runner, prepared, blocks, done["model"])
    ends = settings.pathways or kinetics.slowest_ends()
    if max(ends) >= size:  # The size may have been chosen by now, so the run is not lost for this.
        ends = kinetics.slowest_ends()
        remark = (
            f"There is no macrostate {max(settings.pathways or ())}, so the pathways are given "
            f"from {ends[0]} to {ends[1]} instead."
        )
        results = replace(results, remarks=results.remarks | {"pathways": [remark]})
    return replace(results, macro_kinetics=kinetics, pathway_ends=ends)


def _bootstrap(
    settings: LumpSettings,
    runner: Runner,
    prepared: Stored[Prepared],
    blocks: Stored[Blocks] | None,
    fit: Stored[fitting.Fit],
) -> MacroKinetics:
    batch = settings.bootstraps and max(settings.bootstraps, _LEAST_REPLICATES)
    numbers = range(batch)
    if fit.load().memory_steps is None:
        batch = _ENTRIES_PER_TASK // prepared.load().chain.flows.nnz
    tasks = {
        str(first): partial(
            refit_model, prepared, blocks, fit, settings.seed, numbers[first:][: batch or 1]
        )
        for first in numbers[:: batch or 1]
    }
    replicates = runner.map("kinetics-replicates", tasks)
    summary = partial(summarise_model, prepared, fit, replicates, settings.seed)
    return runner.call("kinetics-summary", summary).load()


def fit_model(
    parts: Parts,
    prepared: Stored[Prepared],
    full: Stored[FullData],
    blocks: Stored[Blocks] | None,
    size_index: int,
    method: str,
) -> fitting.Fit:
    """Choose the kinetic model of one lumping."""
    return fitting.choose_model(
        MarkovModel(prepared.load().chain),
        full.load().lumpings[size_index][method],
        load(parts) if parts else None,
        blocks.load() if blocks else None,
    )


def refit_model(
    prepared: Stored[Prepared],
    blocks: Stored[Blocks] | None,
    fit: Stored[fitting.Fit],
    seed: int,
    numbers: range,
) -> Projection:
    """Fit the chosen model in some replicates."""
    model = MarkovModel(prepared.load().chain)
    return fitting.refit(model, fit.load(), blocks.load() if blocks else None, seed, numbers)


def summarise_model(
    prepared: Stored[Prepared],
    fit: Stored[fitting.Fit],
    replicates: Sequence[Stored[Projection]],
    seed: int,
) -> MacroKinetics:
    """Join the model and its replicates."""
    stacks = [stack.load() for stack in replicates]
    return fitting.summarise(MarkovModel(prepared.load().chain), fit.load(), stacks, seed)


def kinetics_at(
    parts: Parts, prepared: Stored[Prepared], full: Stored[FullData], size_index: int, lag: int
) -> Kinetics | None:
    """Return the microstates' and the summed flows' kinetics at one lag, if anything connects."""
    model = own = MarkovModel(prepared.load().chain)
    if lag != own.lag:
        counts = count_transitions(load(parts), lag).among(own.chain.counts.states)
        try:
            model = estimate(counts, estimator=own.chain.estimator, quick=True)
        except InputError:
            return None
    scales = untrimmed_timescales(own, model)
    result = Kinetics(lag, 1 - model.chain.trimmed_share, scales, {}, {}, {}, {})
    for name, lumping in full.load().lumpings[size_index].items():
        macro, whole = macro_model(model, lumping), untrimmed_macrostates(own, model, lumping)
        result.timescales[name], result.fluxes[name] = np.where(
            whole.all(), macro.processes(), np.nan
        )
        if lag % own.lag == 0:
            short = MacroModel(full.load().flows[size_index][name], own.lag)
            result.predicted[name], observed = chapman_kolmogorov(short, macro)
            # Losing one macrostate also takes the transitions into it away from all the others.
            result.observed[name] = np.where(whole.all(), observed, np.nan)
    return result
