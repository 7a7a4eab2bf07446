"""Choosing the number of macrostates by one of the paper's rules."""

from functools import partial

from ...engine.runtime import Runner, Slices, Stored
from ...msm.methods import sizes as rules
from ...msm.methods.hneg import Candidate
from ...msm.methods.mpp import Mpp
from .contest import Progress
from .inputs import Prepared
from .settings import Limit, LumpSettings


def choose_size(
    settings: LumpSettings, prepared: Stored[Prepared], candidates: list[Candidate], runner: Runner
) -> tuple[int, str]:
    """Return the number, and the reason for it."""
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
