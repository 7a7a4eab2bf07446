"""Networks as readable rules over feature names."""

import functools
import json
import math
import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..categories import OTHER
from .committee import Committee
from .evaluate import needed_columns
from .truth_tables import Term, terms_of, without_idle_inputs

Wanted = tuple[tuple[int, bool], ...]  # (bit, the value that it must have)
# A name or a level that could be taken for part of the sentence around it.
_AMBIGUOUS = re.compile(
    r'[()"<>\n\r\t]|(^| )(and|or|is)( |$)|^(not |[ =@]|[-+][^\d.])|^(missing|known|always|)$'
)


@dataclass(frozen=True)
class Rule:
    """One gate column, in words.

    Attributes
    ----------
    network : int
        The network that it belongs to, from 0.
    effect : str
        Such as "fires contact" or "log-odds of contact".
    weight : float or None
        What it adds to the log-odds. A committee that votes has none.
    condition : str
        A missing value counts as the lowest, unless the condition says more. A name that could be
        misread is in double quotes.
    """

    network: int
    effect: str
    weight: float | None
    condition: str

    def __str__(self) -> str:
        weight = "" if self.weight is None else f" {self.weight:+.3g}"
        return f"{self.effect}{weight} if {self.condition}"


def rules(committee: Committee) -> list[Rule]:
    """Spell out each column that can reach an answer, network by network.

    Parameters
    ----------
    committee : Committee
        A trained committee.

    Returns
    -------
    list of Rule
        The log-odds are the committee's `intercepts` plus the weights of the rules that hold.
    """
    networks = without_idle_inputs(committee.networks)
    arity = networks.inputs.shape[1]
    phrase = functools.cache(functools.partial(_phrase, committee))
    features = committee.encoding.features.tolist()

    def product(inputs: list[int], term: Term) -> str | None:
        by_feature: dict[int, Wanted] = {}
        words: list[str | None] = []
        for j, value in term:
            if (bit := inputs[j]) < 0:
                words.append(f"{state_name(committee, ~bit)} was {'on' if value else 'off'}")
            else:
                by_feature[features[bit]] = (*by_feature.get(features[bit], ()), (bit, value))
        words += map(phrase, by_feature.values())
        return None if None in words else " and ".join(filter(None, words)) or "always"

    found = []
    owners = networks.owners.tolist()
    for column in np.flatnonzero(needed_columns(networks, len(committee.classes))).tolist():
        inputs, target = networks.inputs[column].tolist(), int(networks.targets[column])
        terms = terms_of(int(networks.tables[column]), arity)
        products = list(dict.fromkeys(filter(None, (product(inputs, term) for term in terms))))
        if len(products) > 1:
            products = [f"({words})" if " and " in words else words for words in products]
        if products:
            weight = None if committee.weights is None else float(committee.weights[column])
            effect = _effect(committee, target)
            found.append(Rule(owners[column], effect, weight, " or ".join(products)))
    if committee.calibrated:
        return found
    return sorted(dict.fromkeys(found), key=lambda rule: (rule.network, rule.effect))


def gate_inputs(committee: Committee, network: int) -> list[list[str]]:
    """Name the features and states that each live gate of one network reads."""
    one = committee.networks.take([network])
    live = one.keep_columns(needed_columns(one, len(committee.classes)))
    features = committee.encoding.features

    def name(source: int) -> str:
        return (
            committee.features[features[source]] if source >= 0 else state_name(committee, ~source)
        )

    firsts = np.unique(live.gates(), return_index=True)[1]
    reads_states = one.steps[0] > 1  # In the first step, every state is 0.
    return [
        list(dict.fromkeys(name(source) for source in inputs if source >= 0 or reads_states))
        for inputs in live.inputs[firsts].tolist()
    ]


def intercepts(committee: Committee) -> list[Rule]:
    """Return the log-odds that a committee gives before any of its `rules`.

    Parameters
    ----------
    committee : Committee
        A trained committee.

    Returns
    -------
    list of Rule
        One rule for each class, with the network -1 and the condition "always". With two classes,
        only the second has one. For a committee that votes, the list is empty.
    """
    if committee.bias is None:
        return []
    bias = committee.bias
    weights = {1: bias[1] - bias[0]} if len(bias) == 2 else dict(enumerate(bias))
    return [Rule(-1, _effect(committee, 2 * k), float(one), "always") for k, one in weights.items()]


def state_name(committee: Committee, state: int) -> str:
    """Name an output or a hidden state."""
    label, veto = divmod(state, 2)
    if label >= len(committee.classes):
        return f"hidden {state - 2 * len(committee.classes) + 1}"
    return f"{'veto of' if veto else 'output'} {committee.classes[label]}"


def _effect(committee: Committee, target: int) -> str:
    label, veto = divmod(target, 2)
    if label >= len(committee.classes):
        return f"sets {state_name(committee, target)}"
    verb = "log-odds of" if committee.calibrated else "vetoes" if veto else "fires"
    return f"{verb} {committee.classes[label]}"


def _phrase(committee: Committee, wanted: Wanted) -> str | None:
    """Say which values of one feature give its bits these values: "" if all, None if none."""
    encoding = committee.encoding
    feature = committee.features[encoding.features[wanted[0][0]]]
    name = _quoted(feature)
    tests = [([e for e in encoding.edges[b].tolist() if not math.isnan(e)], v) for b, v in wanted]

    def holds(value: float) -> bool:
        return all(bisect_right(edges, value) % 2 == want for edges, want in tests)

    if levels := committee.categories.get(feature):
        chosen = [_quoted(level) for code, level in enumerate(levels) if holds(code)]
        others = [_quoted(level) for code, level in enumerate(levels) if not holds(code)]
        implied = holds(OTHER)  # A level that training never saw is none of these.
        everything = implied and not others
        options = [f"{name} is {level}" for level in chosen]
        if implied:
            options = [" and ".join(f"{name} is not {level}" for level in others)]
    else:
        cuts = sorted({-math.inf}.union(*(edges for edges, _ in tests)))
        runs = [(next(run), inside) for inside, run in groupby(cuts, holds)]
        ends = [low for low, _ in runs[1:]] + [math.inf]
        spans = [(low, high) for (low, inside), high in zip(runs, ends, strict=True) if inside]
        options = [_interval(name, *span) for span in spans]
        everything, implied = spans == [(-math.inf, math.inf)], holds(-math.inf)

    missing = all(encoding.missing[bit] == value for bit, value in wanted)
    if everything:
        return "" if missing else f"{name} is known"
    if missing and not implied:
        options.append(f"{name} is missing")
    text = f"({' or '.join(options)})" if len(options) > 1 else next(iter(options), None)
    return f"{text} and {name} is known" if implied and not missing else text


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if _AMBIGUOUS.search(name) else name


def _interval(name: str, low: float, high: float) -> str:
    (bottom, open_bottom), (top, closed_top) = _shortest(low), _shortest(high)
    below = f"{name} {'<=' if closed_top else '<'} {top}"
    if low == -math.inf:
        return below
    if high == math.inf:
        return f"{name} {'>' if open_bottom else '>='} {bottom}"
    return f"{bottom} {'<' if open_bottom else '<='} {below}"


def _shortest(edge: float) -> tuple[str, bool]:
    """Write an edge exactly: as itself or, if that is shorter, as the float32 just below it."""
    exact = np.float32(edge)
    plain, lower = (str(x).removesuffix(".0") for x in (exact, np.nextafter(exact, -np.inf)))
    return (lower, True) if len(lower) < len(plain) else (plain, False)
