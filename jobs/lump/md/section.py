"""The opening of the report of a run that has coordinates or features."""

from functools import partial

import numpy as np

from ....msm.coordinates.portraits import Contrast
from ...contract import Plot, Table
from ..headline import too_few_data
from ..layout import WIDTH, Content
from ..results import LumpResults
from ..rows import listed, number, table_of
from . import figures
from .outputs import NO_RULE, rule_text, tested_on
from .results import Portraits

_NAMED_IN_HEADLINE = 5
_CONTRASTS_SHOWN = 3


def opening_lines(results: LumpResults) -> list[str]:
    """Name the most populated macrostates."""
    if not (portraits := results.frames and results.frames.portraits) or too_few_data(results):
        return []
    rules, shares = portraits.rules, _shares(results)
    fitting = sum(rule.fits for rule in rules)
    count = "each of them" if fitting == len(rules) else f"{fitting or 'none'} of them"
    units = f" Values are in {listed(portraits.units)}." if portraits.units and fitting else ""
    lines = [f"There are {len(rules)} macrostates, and a short rule describes {count}.{units}"]
    for state in range(min(len(rules), _NAMED_IN_HEADLINE)):
        share = number(100 * shares[state])
        lines.append(f"Macrostate {state}, with {share}% of the frames: {rule_text(rules[state])}.")
    return lines


def portraits_section(results: LumpResults) -> Content:
    """The rules, the passage times between the macrostates, the map and the structures."""
    if not (portraits := results.frames and results.frames.portraits):
        return []
    shares, rules = _shares(results), portraits.rules
    table: Table = {
        "macrostate": range(len(rules)),
        "frames, %": [number(100 * share) for share in shares],
        "rule": list(map(rule_text, rules)),
        "precision": [round(rule.precision, 2) for rule in rules],
        "recall": [round(rule.recall, 2) for rule in rules],
        "tested on": list(map(tested_on, rules)),
    }
    blocks: Content = [table, _explanation(portraits), *_network(results), _map(portraits)]
    blocks += [
        "These features best distinguish each macrostate from the others. The separation is 1 if "
        "the values inside and outside it never overlap. The table gives medians, with the middle "
        "80% of the frames in brackets.",
        table_of(
            "macrostate feature separation inside outside",
            (
                (
                    state,
                    x.feature,
                    round(x.separation, 2),
                    _range(x, x.inside),
                    _range(x, x.outside),
                )
                for state, some in enumerate(portraits.contrasts)
                for x in some[:_CONTRASTS_SHOWN]
            ),
        ),
    ]
    if portraits.ensembles:
        blocks.append(
            "The folder structures has a superposed PDB ensemble of each macrostate, whose first "
            "model is the most typical. To see them all, open macrostates.pml there in PyMOL, or "
            "macrostates.cxc in ChimeraX."
        )
    return blocks


def _shares(results: LumpResults) -> np.ndarray:
    assert results.trajectories
    lumping = results.lumpings[results.recommended]
    labels = lumping.assign(results.trajectories.frames)
    counts = np.bincount(labels[labels >= 0], minlength=lumping.macrostates)
    return np.asarray(counts / counts.sum())


def _explanation(portraits: Portraits) -> str:
    text = (
        "Each rule is tested on frames that were not used to find it. Precision is the fraction of "
        "the frames matching the rule that are in the macrostate. Recall is the fraction of the "
        "macrostate's frames that match the rule."
    )
    if portraits.units:
        text += f" Values are in {listed(portraits.units)}."
    if any(rule.block for rule in portraits.rules):
        text += (
            " Where too few runs visit a macrostate, other blocks of the same runs test its rule. "
            "That is an easier test, and does not show that the rule would hold in a new run."
        )
    if not all(rule.fits for rule in portraits.rules):
        text += (
            f" Where {NO_RULE}, the best rule misses over half of the macrostate, or its precision "
            "is less than halfway from that of a random guess to 1. macrostate_rules.csv gives "
            "that rule under best_attempt."
        )
    return text


def _network(results: LumpResults) -> Content:
    if not (kinetics := results.macro_kinetics):
        return []
    shares, flows = _shares(results), kinetics.expected_transitions
    caption = (
        "The macrostates, with their shares of the frames. Arrows give the mean first-passage "
        "times between those that exchange most. Along a dotted line, the time is not resolved."
    )
    if len(shares) > figures.MOST_IN_NETWORK:
        caption += f" Only the first {figures.MOST_IN_NETWORK} macrostates are drawn."
    times = kinetics.passage_times.value * results.frame_time
    draw = partial(figures.draw_passages, shares, flows + flows.T, times, results.time_unit)
    side = min(WIDTH, 3.2 + 0.3 * len(shares))
    return [
        Plot("passage_network", caption, draw, (side, (0.4 if len(shares) == 2 else 0.9) * side))
    ]


def _map(portraits: Portraits) -> Plot:
    if portraits.reweighted:
        label = "Free energy (kT)"
        caption = "Right: the free energy, with the frames weighted to the model's equilibrium."
    else:
        label = "Apparent free energy (kT)"
        caption = (
            "Right: minus the logarithm of how often each bin was visited. The data cannot give "
            "the equilibrium populations, so this is no true free energy."
        )
    caption = f"Left: the main macrostate in each bin, labelled where it is densest. {caption}"
    return Plot(
        "free_energy", caption, partial(figures.draw_map, portraits.map, label), (WIDTH, 3.1)
    )


def _range(contrast: Contrast, values: list[float]) -> str:
    median, low, high = map(number, values)
    return f"{median} ({low} to {high}) {contrast.unit}".strip()
