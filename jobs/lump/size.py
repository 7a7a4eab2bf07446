"""Choosing the number of macrostates: by the slow processes, or by one of the paper's rules."""

from functools import partial

import numpy as np

from ...common.errors import InputError
from ...engine.runtime import Runner, Slices, Stored
from ...msm.kinetics.processes import Processes
from ...msm.methods import sizes as rules
from ...msm.methods.hneg import Candidate
from ...msm.methods.mpp import Mpp
from .contest import Progress
from .inputs import Prepared
from .results import FullData
from .settings import Limit, LumpSettings


def needs_slow_size(settings: LumpSettings) -> bool:
    """Say whether the job's size depends on how many macrostates the slow processes need."""
    wanted = settings.macrostates
    several = isinstance(wanted, list) and len(wanted) > 1
    return wanted == "auto" or (several and settings.keep_slow_processes)


def auto_reason(processes: Processes, size: int) -> str:
    """Say why `size` holds the slow processes."""
    if not processes.slow[:1].any():
        return (
            "no process is slow at this lag, so this is only a guess. A shorter lag may show more"
        )
    held = "the slowest process" if size == 2 else f"the {size - 1} slowest processes"
    further = np.count_nonzero((processes.slow & processes.resolved)[size - 1 :])
    return f"that is the fewest that can hold {held}" + (
        ". The slow processes after those lie close together, and a larger model can hold some"
        if further
        else ""
    )


def choose_from_list(
    settings: LumpSettings, sizes: list[int], full: FullData, needed: int
) -> tuple[int, str]:
    """Return the position of the size to report, and why. The slow processes need `needed`."""
    evidence = np.nan_to_num(full.measures["log_evidence"], nan=-np.inf)
    evidence = evidence[:, : len(settings.methods)].max(axis=1)
    if not len(usable := np.flatnonzero(np.isfinite(evidence)).tolist()):
        raise InputError(f"no method could lump this model: {full.notes[0].text}")
    if not settings.keep_slow_processes:
        best = int(evidence.argmax())
        return best, f"Of the sizes asked for, {sizes[best]} macrostates give the most evidence."
    best = next((i for i in usable if sizes[i] >= needed), usable[-1])
    place = "smallest that is large enough" if sizes[best] >= needed else "nearest to that"
    return best, (
        f"The slow processes need {needed} macrostates. Of the sizes asked for, {sizes[best]} is "
        f"the {place}."
    )


def choose_size(
    settings: LumpSettings, prepared: Stored[Prepared], candidates: list[Candidate], runner: Runner
) -> tuple[int, str]:
    """Return the number that one of the paper's rules gives, and the reason for it."""
    rule = settings.macrostates
    assert isinstance(rule, str | Limit)
    excuse = ""
    if rule == "hneg" and all(candidate.macrostates == 1 for candidate in candidates):
        rule, excuse = "eigenvalue_gap", " (HNEG finds only one basin, so it cannot choose)"
    if rule == "hneg":
        reason = f"HNEG's lumping with the most evidence, of {len(candidates)}, has that many"
        return rules.size_among(candidates), reason
    arguments = prepared, rule, Mpp(settings.mpp.step)
    size = runner.call("size", partial(size_by_rule, *arguments, runner.slices("size", *arguments)))
    if isinstance(rule, str):
        reason = (
            "BACE's Bayes factor jumps most" if rule == "bace_jump" else "the eigenvalues drop most"
        )
        return size.load(), f"{reason} there{excuse}"
    if rule.q_min is not None:
        return size.load(), f"MPP leaves that many at Q_min {rule.q_min:g}"
    return size.load(), f"BACE's next merge has a log Bayes factor over {rule.bace_threshold:g}"


def size_by_rule(prepared: Stored[Prepared], rule: str | Limit, mpp: Mpp, slices: Slices) -> int:
    """Return the number of macrostates that a rule other than HNEG's gives."""
    model = (slices.restore(Progress) or Progress()).model(prepared.load().chain, slices)
    if rule == "bace_jump":
        return rules.size_by_bace_jump(model)
    if isinstance(rule, str):
        return rules.size_by_eigenvalue_gap(model)
    if rule.q_min is not None:
        return rules.size_by_q_min(model, rule.q_min, mpp)
    return rules.size_by_bace_threshold(model, rule.bace_threshold or 0)
