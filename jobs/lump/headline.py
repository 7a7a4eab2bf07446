"""A lump run's answer, in a few sentences and one table."""

import numpy as np

from ...msm.evaluation.intervals import interval, share_ahead
from ...msm.trajectories import Floats
from ..contract import Table
from .comparison_tables import kept_shares
from .figures import quoted, title_of
from .kinetics_headline import kinetics_lines
from .results import FULL_DATA, LumpResults
from .rows import listed, number, numbered

_CLEAR_SHARE = 0.84  # The 68% interval of the lead then excludes zero.
_TINY_SHARE = 0.01
_LEAST_REPLICATES = 5
_LEAST_TRANSITIONS = 20  # For each macrostate.
_PROCESSES_NAMED = 3
_MERGED_BELOW = 0.25


def headline(results: LumpResults) -> list[str]:
    """Say which lumping to use and how surely, what it keeps, and what its kinetics are."""
    name = results.recommended
    size = results.lumpings[name].macrostates
    if scarcity := too_few_data(results):
        lines = [
            f"At {size} macrostates, no lumping can be recommended: {scarcity}",
            f"The report shows the lumping of {quoted(name)} only as an example.",
        ]
    else:
        lines = [*_choice_lines(results), *_kept_lines(results), *kinetics_lines(results)]
    populations = results.full.flows[results.size_index][name].sum(axis=1)
    if results.macro_kinetics:  # A sink leaves every other macrostate with a tiny population.
        populations = np.maximum(populations, results.macro_kinetics.counted.frame_shares)
    if len(tiny := np.flatnonzero(populations < _TINY_SHARE / size)):
        lines.append(
            f"Almost none of the population (under {100 * _TINY_SHARE / size:.2g}%) is in "
            f"{numbered('macrostate', tiny)}. Unless rare states matter to you, fewer macrostates "
            "may do as well."
        )
    lines += [*results.remarks["data"][1:], *results.remarks.get("pathways", [])]
    for note in results.notes:
        if note.replicate == FULL_DATA and note.outcome == "failed":
            lines.append(
                f"{title_of(note.method)} failed at {note.macrostates} macrostates: {note.text}."
            )
    if failures := sum(n.outcome == "failed" and n.replicate != FULL_DATA for n in results.notes):
        lines.append(
            f"Lumpings that failed in bootstrap replicates ({failures:,} in all) are left out of "
            "the scores: see notes.csv."
        )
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
        table["timescales kept, %"] = [
            ", ".join(f"{100 * x:.0f}" for x in shares[i]) for i in order
        ]
    if results.scored:
        scores = results.measure("omitted_score")[1]
        wins = share_ahead(scores)[order[0]]
        table["omitted-block score"] = [f"{interval(scores).mean[i]:,.1f}" for i in order]
        table["lead of the first method"] = _leads(scores, order)
        table["replicates won by the first"] = ["", *(f"{wins[i]:.0%}" for i in order[1:])]
    table["log evidence"] = [f"{results.measure('log_evidence')[0][i]:,.1f}" for i in order]
    return table


def _choice_lines(results: LumpResults) -> list[str]:
    """Name the first lumping, and compare it with those that keep the same slow processes."""
    best, *others = results.ranking()
    name, evidence = _name(results, best), results.measure("log_evidence")[0]
    opening = f"At {results.lumpings[results.recommended].macrostates} macrostates"
    if not others:
        return [f"{opening}, the lumping of {name} has a log evidence of {evidence[best]:,.1f}."]
    peers = [i for i in others if _losses(results, i) == _losses(results, best)]
    twins = [i for i in others if _same_lumping(results, best, i)]
    rival = next((i for i in peers if i not in twins), None)
    first, reasons = f"{opening}, the recommended lumping is that of {name}.", []
    if peers and not results.scored:
        first = f"{opening}, {name} comes first by its Bayesian evidence."
        reasons.append(
            "The evidence favours a method that fits the data closely, so run bootstrap "
            "replicates to name a winner."
        )
    elif peers and (played := len(_leads_over(results, best, peers[0]))) < _LEAST_REPLICATES:
        first = (
            f"{opening}, {name} comes first for now, but {played} replicate{'s' * (played != 1)} "
            f"cannot name a winner. Raise bootstraps to at least {_LEAST_REPLICATES}."
        )
    elif rival is not None:
        reasons.append(_contest(results, best, rival))
    if twins:
        names = listed(_name(results, i) for i in twins)
        first += f" The same lumping also comes from {names}."
    if results.shortfalls and results.size > 1:
        reasons = [_test_standing(results, best, len(peers), len(others)), *reasons]
        reasons.append(_evidence_winner(results, best, twins))
    elif rival is not None:
        reasons.append(_bayes_factor(results, best, rival))
    if results.scored and (not results.relumped or results.recommended in results.given):
        reasons.append(
            "This lumping was not made afresh in each replicate, so it may have seen the held-out "
            "data, which flatters its score."
        )
    return [first, " ".join(reasons)] if reasons else [first]


def _test_standing(results: LumpResults, best: int, peers: int, others: int) -> str:
    if _losses(results, best):
        return (
            "No lumping of this size keeps all the slow processes. This one keeps the slowest "
            "ones best, and more macrostates may keep them all."
        )
    if not peers:
        return "It is the only lumping that keeps the slow processes."
    if peers == others:
        return "Every method keeps the slow processes about equally well."
    return f"It keeps the slow processes, as {peers + 1} of the {others + 1} methods do."


def _contest(results: LumpResults, best: int, rival: int) -> str:
    leads, name = _leads_over(results, best, rival), _name(results, rival)
    wins, losses = int(np.sum(leads > 1e-9)), int(np.sum(leads < -1e-9))
    if 2 * wins <= len(leads):
        return (
            f"It predicts held-out data about as well as {name}: better in {wins} of "
            f"{len(leads)} bootstrap replicates, and worse in {losses}."
        )
    unclear = ", which is not a clear lead" * (wins < _CLEAR_SHARE * len(leads))
    return (
        f"It predicts held-out data better than the runner-up, {name}, in {wins} of {len(leads)} "
        f"bootstrap replicates{unclear}."
    )


def _bayes_factor(results: LumpResults, best: int, rival: int) -> str:
    """Give the paper's measure, for a job that does not test the slow processes."""
    full, replicates = results.measure("log_evidence")
    line = (
        f"Its log Bayes factor over {_name(results, rival)} is {full[best] - full[rival]:,.1f} on "
        "the full data"
    )
    if np.isfinite(gaps := replicates[:, best] - replicates[:, rival]).any():
        line += f", and {_lead(gaps, '68% interval ')} in the replicates"
    if (top := _most_evidence(results)) != best:
        line += f". On Bayesian evidence alone, {_name(results, top)} would win"
    return f"{line}."


def _evidence_winner(results: LumpResults, best: int, twins: list[int]) -> str:
    """Say which lumping the paper's measure would choose, and what that one loses."""
    if (top := _most_evidence(results)) in (best, *twins):
        return "No other lumping has more Bayesian evidence."
    line = f"On Bayesian evidence alone, {_name(results, top)} would win"
    if lost := [k for k in _losses(results, top) if k not in _losses(results, best)]:
        line += f", but it loses process {lost[0] + 1}"
        if lost[0] < (shares := kept_shares(results)).shape[1]:
            line += f", keeping only {shares[top, lost[0]]:.0%} of its timescale"
    return f"{line}."


def _kept_lines(results: LumpResults) -> list[str]:
    processes, best = results.microstates.processes, results.ranking()[0]
    if not processes or not len(shares := kept_shares(results)[best]):
        return []
    shares = shares[: max(len(results.shortfalls.get(results.recommended, ())), 2)]
    named, rest = shares[:_PROCESSES_NAMED], shares[_PROCESSES_NAMED:]
    scales = listed(number(x * results.frame_time) for x in processes.timescales[: len(named)])
    line = (
        f"The lumping keeps {listed(f'{x:.0%}' for x in named)} of the microstate model's slowest "
        f"timescale{'s' * (len(named) > 1)} ({scales} {results.time_unit})"
    )
    if len(rest) == 1:
        line += f", and {rest[0]:.0%} of the next"
    elif len(rest):
        line += f", and at least {rest.min():.0%} of the next {len(rest)}"
    if shares[0] < _MERGED_BELOW and processes.slow[0]:
        line += (
            ". These macrostates therefore miss the slowest process: try more macrostates, or "
            "other methods"
        )
    return [f"{line}."]


def _name(results: LumpResults, method: int) -> str:
    return quoted(results.methods[method])


def _same_lumping(results: LumpResults, one: int, other: int) -> bool:
    first, second = (results.lumpings[results.methods[i]] for i in (one, other))
    pairs = np.unique(first.labels.astype(np.int64) * second.macrostates + second.labels)
    return len(pairs) == first.macrostates == second.macrostates


def _most_evidence(results: LumpResults) -> int:
    evidence = results.measure("log_evidence")[0]
    return max(results.ranking(), key=lambda i: evidence[i].round(6))


def _leads_over(results: LumpResults, method: int, rival: int) -> Floats:
    """Return a method's lead in omitted-block score, in the replicates where neither failed."""
    scores = results.measure("omitted_score")[1]
    leads: Floats = scores[:, method] - scores[:, rival]
    return leads[np.isfinite(leads)]


def _losses(results: LumpResults, method: int) -> list[int]:
    """Return the processes, from 0, that a method's lumping does not keep."""
    shortfalls = results.shortfalls.get(results.methods[method], np.zeros(0))
    return np.flatnonzero(shortfalls).tolist()


def _test_result(results: LumpResults, method: int) -> str:
    lost = _losses(results, method)
    return f"no, loses {listed((k + 1 for k in lost), 4)}" if lost else "yes"


def _leads(replicates: Floats, order: list[int]) -> list[str]:
    return ["", *(_lead(replicates[:, order[0]] - replicates[:, i]) for i in order[1:])]


def _lead(gaps: Floats, name: str = "") -> str:
    summary = interval(gaps)
    return f"{summary.median:,.1f} ({name}{summary.low:,.1f} to {summary.high:,.1f})"
