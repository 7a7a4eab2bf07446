"""A lump run's answer, in a few sentences and one table."""

import numpy as np

from ...msm.trajectories import Floats
from ..contract import Table
from .figures import title_of
from .results import FULL_DATA, LumpResults
from .statistics import differences, interval, ranking, share_ahead

_CLEAR_SHARE = 0.84  # The 68% interval of the lead then excludes zero.
_TINY_SHARE = 0.01


def headline(results: LumpResults) -> list[str]:
    """Say which lumping predicts best and how surely, and what the evidence makes of that."""
    order, by_omitted = ranking(results)
    names = [title_of(name) for name in results.methods]
    best = order[0]
    size = results.lumpings[results.methods[best]].macrostates
    evidence = results.measure("log_evidence")[0]
    if len(order) == 1:
        lines = [
            f"{names[best]} gave {size} macrostates, with a log evidence of {evidence[best]:,.1f}."
        ]
    elif by_omitted:
        lines = _contest_lines(results, order, names, size)
    else:
        lines = [
            f"At {size} macrostates, {names[best]} has the most evidence: a log Bayes factor of "
            f"{evidence[best] - evidence[order[1]]:,.1f} over {names[order[1]]}.",
            "No data were left out to test that on, and the evidence favours a method that fits "
            "it: run bootstrap replicates to name a winner.",
        ]
    populations = results.full.flows[results.size_index][results.methods[best]].sum(axis=1)
    if tiny := np.count_nonzero(populations < _TINY_SHARE / size):
        lines.append(
            f"{tiny} of the {size} macrostates of {names[best]} got under a hundredth of an "
            "equal share of the population: fewer may describe these data as well."
        )
    lines += results.remarks["data"][1:]
    for note in results.notes:
        if note.replicate == FULL_DATA and note.outcome == "failed":
            lines.append(
                f"{title_of(note.method)} failed at {note.macrostates} macrostates: {note.text}."
            )
    if failures := sum(n.outcome == "failed" and n.replicate != FULL_DATA for n in results.notes):
        lines.append(f"{failures:,} lumpings failed in replicates and are left out: see notes.csv.")
    return lines


def standings(results: LumpResults) -> Table:
    """Return the methods from best to worst, each set against the best."""
    order, by_omitted = ranking(results)
    best = order[0]
    table = {"method": [title_of(results.methods[i]) for i in order]}
    if by_omitted:
        scores = results.measure("omitted_score")[1]
        wins = share_ahead(scores)[best]
        table["omitted-block score"] = [f"{interval(scores).mean[i]:,.1f}" for i in order]
        table["behind the winner (68%)"] = _leads(scores, order)
        table["winner ahead in"] = ["", *(f"{wins[i]:.0%}" for i in order[1:])]
    full, replicates = results.measure("log_evidence")
    table["log evidence"] = [f"{full[i]:,.1f}" for i in order]
    if by_omitted:
        table["winner's log Bayes factor (68%)"] = _leads(replicates, order)
    return table


def _contest_lines(
    results: LumpResults, order: list[int], names: list[str], size: int
) -> list[str]:
    best, second = order[:2]
    scores = results.measure("omitted_score")[1]
    gaps = differences(scores)[:, best, second]
    wins, played = np.count_nonzero(gaps > 1e-9), np.count_nonzero(np.isfinite(gaps))
    verdict = f"{names[best]} predicts the omitted blocks best"
    detail = f"it is ahead of {names[second]} in {wins} of {played} replicates, by "
    if 2 * wins <= played:
        verdict = f"{names[best]} and {names[second]} predict the omitted blocks about equally well"
        detail = f"{names[best]} is ahead in {wins} of {played} replicates, and its median lead is "
    elif played < 5 or wins < _CLEAR_SHARE * played:
        verdict += ", but not clearly"
    first = f"At {size} macrostates, {verdict}: {detail}{_lead(gaps, ' nats', '68% interval ')}."
    full, replicates = results.measure("log_evidence")
    top = max(order, key=lambda i: full[i].round(6))
    lines = [
        first,
        f"Its log Bayes factor over {names[second]} is "
        f"{_lead(differences(replicates)[:, best, second])}, "
        f"and {full[best] - full[second]:,.1f} on the full data"
        + ("." if top == best else f", where {names[top]} has the most evidence."),
    ]
    if not results.relumped or results.methods[best] in results.given:
        lines.append(
            "That lumping was not made afresh in each replicate, so it may have seen the omitted "
            "blocks, which flatters its score."
        )
    return lines


def _leads(replicates: Floats, order: list[int]) -> list[str]:
    return ["", *(_lead(replicates[:, order[0]] - replicates[:, i]) for i in order[1:])]


def _lead(gaps: Floats, unit: str = "", name: str = "") -> str:
    summary = interval(gaps)
    return f"{summary.median:,.1f}{unit} ({name}{summary.low:,.1f} to {summary.high:,.1f})"
