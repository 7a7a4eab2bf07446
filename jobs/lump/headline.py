"""A lump run's answer, in a few sentences and one table."""

import numpy as np

from ...msm.evaluation.intervals import differences, interval, share_ahead
from ...msm.trajectories import Floats
from ..contract import Table
from .comparison_tables import kept_shares
from .figures import title_of
from .kinetics_headline import kinetics_lines
from .results import FULL_DATA, LumpResults
from .rows import listed, number

_CLEAR_SHARE = 0.84  # The 68% interval of the lead then excludes zero.
_TINY_SHARE = 0.01
_LEAST_REPLICATES = 5
_LEAST_TRANSITIONS = 20  # For each macrostate.
_PROCESSES_NAMED = 4
_MERGED_BELOW = 0.25


def headline(results: LumpResults) -> list[str]:
    """Say which lumping to use and how surely, what it keeps, and what its kinetics are."""
    name = results.recommended
    size = results.lumpings[name].macrostates
    if scarcity := too_few_data(results):
        lines = [
            f"At {size} macrostates, no lumping can be recommended: {scarcity}",
            f"The report shows the lumping of {title_of(name)} only as an example.",
        ]
    else:
        lines = [*_choice_lines(results), *_kept_lines(results), *kinetics_lines(results)]
    populations = results.full.flows[results.size_index][name].sum(axis=1)
    if results.macro_kinetics:  # A sink leaves every other macrostate with a tiny population.
        populations = np.maximum(populations, results.macro_kinetics.counted.frame_shares)
    if tiny := np.count_nonzero(populations < _TINY_SHARE / size):
        lines.append(
            f"{tiny} of the {size} macrostates of {title_of(name)} got under a hundredth of an "
            "equal share of the population: fewer may describe these data as well."
        )
    lines += [*results.remarks["data"][1:], *results.remarks.get("pathways", [])]
    for note in results.notes:
        if note.replicate == FULL_DATA and note.outcome == "failed":
            lines.append(
                f"{title_of(note.method)} failed at {note.macrostates} macrostates: {note.text}."
            )
    if failures := sum(n.outcome == "failed" and n.replicate != FULL_DATA for n in results.notes):
        lines.append(f"{failures:,} lumpings failed in replicates and are left out: see notes.csv.")
    return lines


def too_few_data(results: LumpResults) -> str:
    """Return why the data cannot support any lumping of this size, or nothing if they can."""
    needed = _LEAST_TRANSITIONS * results.size
    if not results.verdict or results.verdict.transitions >= needed:
        return ""
    return (
        f"the data hold only {results.verdict.transitions:,.0f} independent transitions, and "
        f"{results.size} macrostates need at least {needed:,}. Try a shorter lag, fewer "
        "macrostates or more data."
    )


def standings(results: LumpResults) -> Table:
    """Return the methods from best to worst, each set against the best."""
    order = results.ranking()
    table = {"method": [title_of(results.methods[i]) for i in order]}
    if results.shortfalls and results.size > 1:
        shares = kept_shares(results)[:, :_PROCESSES_NAMED]
        table["keeps the slow processes"] = [_test_result(results, i) for i in order]
        table["shares kept, %"] = [", ".join(f"{100 * x:.0f}" for x in shares[i]) for i in order]
    if results.scored:
        scores = results.measure("omitted_score")[1]
        wins = share_ahead(scores)[order[0]]
        table["omitted-block score"] = [f"{interval(scores).mean[i]:,.1f}" for i in order]
        table["behind the first (68%)"] = _leads(scores, order)
        table["first ahead in"] = ["", *(f"{wins[i]:.0%}" for i in order[1:])]
    table["log evidence"] = [f"{results.measure('log_evidence')[0][i]:,.1f}" for i in order]
    return table


def _choice_lines(results: LumpResults) -> list[str]:
    """Set the first lumping against the next among those that fare alike in the slow test."""
    order, names = results.ranking(), [title_of(name) for name in results.methods]
    best, evidence = order[0], results.measure("log_evidence")[0]
    opening = f"At {results.lumpings[results.methods[best]].macrostates} macrostates"
    if len(order) == 1:
        return [f"{opening}, {names[best]} has a log evidence of {evidence[best]:,.1f}."]
    peers = [i for i in order if _losses(results, i) == _losses(results, best)]
    lines = []
    if results.shortfalls and len(peers) < len(order):
        lines.append(f"{opening}, {_standing_in_test(results, peers)}")
        opening = "Among those"
    elif results.shortfalls:
        opening += ", all the lumpings keep the slow processes equally well, and"
    if len(peers) > 1:
        lines += _contest_lines(results, peers, opening + "," * (not opening.endswith("and")))
    if results.scored and (not results.relumped or results.methods[best] in results.given):
        lines.append(
            "That lumping was not made afresh in each replicate, so it may have seen the omitted "
            "blocks, which flatters its score."
        )
    return lines + _rival_lines(results, order)


def _standing_in_test(results: LumpResults, peers: list[int]) -> str:
    first, *others = (title_of(results.methods[i]) for i in peers)
    verb = "keep" if others else "keeps"
    who = listed(["It", *others]) if others else "Only it"
    if not _losses(results, peers[0]):
        return f"the recommended lumping is {first}. {who} {verb} the slow processes."
    return (
        f"the recommended lumping is {first}. No lumping keeps every slow process as well as the "
        f"best classic method for that process does. {who} {verb} the slowest ones best, and more "
        "macrostates may keep them all."
    )


def _contest_lines(results: LumpResults, peers: list[int], opening: str) -> list[str]:
    best, second = peers[:2]
    winner, rival = (title_of(results.methods[i]) for i in peers[:2])
    full, replicates = results.measure("log_evidence")
    gaps = differences(results.measure("omitted_score")[1])[:, best, second]
    wins, played = int(np.sum(gaps > 1e-9)), int(np.isfinite(gaps).sum())
    if not results.scored:
        return [
            f"{opening} {winner} has the most evidence: a log Bayes factor of "
            f"{full[best] - full[second]:,.1f} over {rival}.",
            "No data were left out to test that on, and the evidence favours a method that fits "
            "it: run bootstrap replicates to name a winner.",
        ]
    if played < _LEAST_REPLICATES:
        return [
            f"{opening} {winner} comes first for now, but {played} replicate{'s' * (played != 1)} "
            f"cannot name a winner. Raise bootstraps to at least {_LEAST_REPLICATES}."
        ]
    verdict = f"{winner} predicts the omitted blocks best"
    detail = f"it is ahead of {rival} in {wins} of {played} replicates, by "
    if 2 * wins <= played:
        verdict = f"{winner} and {rival} predict the omitted blocks about equally well"
        detail = f"{winner} is ahead in {wins} of {played} replicates, and its median lead is "
    elif wins < _CLEAR_SHARE * played:
        verdict += ", but not clearly"
    lines = [f"{opening} {verdict}: {detail}{_lead(gaps, ' nats', '68% interval ')}."]
    if not results.shortfalls:
        top = max(peers, key=lambda i: full[i].round(6))
        lines.append(
            f"Its log Bayes factor over {rival} is "
            f"{_lead(differences(replicates)[:, best, second])}, and "
            f"{full[best] - full[second]:,.1f} on the full data"
            + f", where {title_of(results.methods[top])} has the most evidence" * (top != best)
            + "."
        )
    return lines


def _rival_lines(results: LumpResults, order: list[int]) -> list[str]:
    """Say which lumping would win if the slow processes did not count."""
    if not results.shortfalls:
        return []
    evidence, shares = results.measure("log_evidence")[0], kept_shares(results)
    by_evidence, by_score = (
        max(order, key=lambda i: evidence[i].round(6)),
        results.ranking(tested=False)[0],
    )
    measures = {by_evidence: "On evidence alone"}
    if results.scored and by_score == by_evidence:
        measures[by_score] = "On evidence alone, and on the omitted blocks alone"
    elif results.scored and by_score != order[0]:
        measures[by_score] = "On the omitted blocks alone"
    lines = []
    for i, measure in measures.items():
        if i == order[0] and results.bootstraps < _LEAST_REPLICATES:
            continue  # It was just said that there is no winner.
        line = f"{measure}, {title_of(results.methods[i])} would win" + " too" * (i == order[0])
        if lost := [k for k in _losses(results, i) if k not in _losses(results, order[0])]:
            line += f", but it loses process {lost[0] + 1}"
            if lost[0] < shares.shape[1]:
                line += f": it keeps only {shares[i, lost[0]]:.0%} of that timescale"
        lines.append(f"{line}.")
    return lines


def _kept_lines(results: LumpResults) -> list[str]:
    processes, best = results.microstates.processes, results.ranking()[0]
    if not processes or not len(shares := kept_shares(results)[best]):
        return []
    tested = len(results.shortfalls.get(results.recommended, ()))
    shares = shares[: max(tested, 2)]
    scales = (number(x * results.frame_time) for x in processes.timescales[: len(shares)])
    which, them = ("timescale is", "it") if len(shares) == 1 else ("timescales are", "these")
    kept = listed((f"{x:.0%}" for x in shares), 10)
    lines = [
        f"The microstates' slowest {which} {listed(scales, 10)} {results.time_unit}. Summed over "
        f"the macrostates of {title_of(results.recommended)}, their flows keep {kept} of {them}."
    ]
    if shares[0] < _MERGED_BELOW and processes.slow[0]:
        lines.append(
            "So little of the slowest process is left that these macrostates do not describe it. "
            "Try more macrostates, or other methods."
        )
    return lines


def _losses(results: LumpResults, method: int) -> list[int]:
    """Return the processes, from 0, that a method's lumping does not keep."""
    shortfalls = results.shortfalls.get(results.methods[method], np.zeros(0))
    return np.flatnonzero(shortfalls).tolist()


def _test_result(results: LumpResults, method: int) -> str:
    lost = _losses(results, method)
    return f"no: not {listed((k + 1 for k in lost), 4)}" if lost else "yes"


def _leads(replicates: Floats, order: list[int]) -> list[str]:
    return ["", *(_lead(replicates[:, order[0]] - replicates[:, i]) for i in order[1:])]


def _lead(gaps: Floats, unit: str = "", name: str = "") -> str:
    summary = interval(gaps)
    return f"{summary.median:,.1f}{unit} ({name}{summary.low:,.1f} to {summary.high:,.1f})"
