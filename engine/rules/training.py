"""From a full committee to short models, the same over MPI ranks and in one process."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, permutations

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..boosting.island import modelled_classes
from ..boosting.wiring import ARITY
from ..circuits import Committee, Encoding, Networks
from ..circuits.bits import Bits, unpack
from ..circuits.examples import Shard
from ..circuits.trained import ShortModel
from ..driver import Archipelago, Handle, Stages, evolve_islands
from .distillation import Distillation, join_samples, teach
from .island import Champions, RuleIslands
from .logistic import L2_PENALTY, cover
from .search import Literals, RuleSet, Search, as_array, as_rules

ISLANDS = 8
_NEGLIGIBLE = 0.01  # As a share of the log loss with no rules.
_ROWS_PER_CONDITION = 30  # With this many rows of the rarer class, a perfect fit is not chance.
_COMPARED_ROWS = 4096
_CURVE_ROWS = 8192  # The further sizes only draw a curve, so fewer rows will do.
_SAME_RULE = 0.7  # Two rules count as one if the rows that they cover correlate so well.


def shorten(
    stages: Stages,
    shards: Sequence[Shard],
    committee: Committee,
    sizes: Sequence[int],
    seed: int,
    name: str = "short",
) -> list[ShortModel]:
    """Evolve short rule models that imitate a full committee.

    Most users want ``CircuitClassifier(max_rules=10)``, which calls this function.

    Parameters
    ----------
    stages : Stages
        Runs the tasks: ``InMemory()``, or a job's `Runner`.
    shards : sequence of Shard
        The rows on which `committee` was trained.
    committee : Committee
        A committee of the default learner.
    sizes : sequence of int
        The most rules for each class, for each model wanted. The islands evolve the first size.
        The other sizes descend from the same islands, are fitted to at most 8,192 rows, and have
        no count of how often their rules recur.
    seed : int
        Fixes all random choices.
    name : str
        Begins the names of the stages.

    Returns
    -------
    list of ShortModel
        One for each of `sizes`.

    Notes
    -----
    Rules choose among the 64 to 128 features on which the committee relies most. Each feature
    offers up to 31 thresholds, which are the roundest numbers near its quantiles.

    The committee gives a probability to each of up to 32,768 rows, and the rules learn these
    probabilities, which are less noisy than the labels. A small table is filled up with blends of
    two rows. In a large table the labels count too: they make up half of the target once 3,000
    rows lie outside the largest class. A rare class gets more weight, so that the rules rank all
    rows well.

    Each of eight islands draws three quarters of these rows, or 4,096 at most, and evolves a whole
    rule set on them. A mutation rewrites part of a rule, replaces two rules, or starts a rule from
    a condition of the committee. Bit-sliced counters screen 512 conditions at a time. The fitness
    is the log loss after all weights are fitted again, plus a small cost for each condition.

    The best island's set then takes in any rule of the others that improves it. If a few rules
    explain many labels completely, the rest are dropped. Last, the weights are fitted to the real
    proportions of the classes, and rounded to two decimals.
    """
    (teacher,) = stages.map(f"{name} teacher", {"0": partial(_kept, committee)})
    tasks = {
        str(i): partial(teach, one, i, len(shards), teacher, seed) for i, one in enumerate(shards)
    }
    parts = stages.map(f"{name} rows", tasks)
    (source,) = stages.map(f"{name} conditions", {"0": partial(join_samples, parts, teacher)})
    classes = len(modelled_classes(len(committee.classes)))
    archipelago = Archipelago(RuleIslands(source, sizes[0], seed), ISLANDS, classes)
    islands = evolve_islands(stages, {name: archipelago}, stage=f"{name} islands")[name]
    finals = {
        str(size): partial(recombine, islands, source, teacher, size, seed, size == sizes[0])
        for size in sizes
    }
    return [model.load() for model in stages.map(f"{name} models", finals)]


def _kept(committee: Committee) -> Committee:
    """Store the committee once, so that each task need not be sent it."""
    return committee


def recombine(
    islands: Sequence[Handle[Champions]],
    stored_source: Handle[Distillation],
    teacher: Handle[Committee],
    size: int,
    seed: int,
    main: bool,
) -> ShortModel:
    """Cross the islands' best rule sets, and fit the result's weights."""
    source, champions = stored_source.load(), [island.load().rules for island in islands]
    (rows, classes), cost = source.rows.chances.shape, source.cost
    if not main and rows > _CURVE_ROWS:
        source = source.drawn(_CURVE_ROWS, stream(seed, "curve rows"))
        cost *= _CURVE_ROWS / rows
    largest = max(size, *(len(rules) for island in champions for rules in island))
    search = Search(source.encoding, source.rows.values, largest)
    rivals = {
        label: [as_rules(island[place]) for island in champions]
        for place, label in enumerate(modelled_classes(classes))
    }
    sets = {}
    for label, parents in rivals.items():
        search.aim(*source.balanced(label), cost)
        fitted = (search.pruned(search.fit(rules), size) for rules in parents)
        best = min(fitted, key=lambda one: one.loss)
        for rule in dict.fromkeys(rule for rules in parents for rule in rules):
            best = best.or_fitter(search.joined(best, rule, size))
        sets[label] = _essential(search, source, label, search.polished(best, size))
    sets = _refitted(search, source, sets)
    return _described(sets, rivals if main else {}, source, teacher.load(), size)


def _essential(search: Search, source: Distillation, label: int, found: RuleSet) -> RuleSet:
    """Return a few of the rules if they explain the labels completely, and else all of them.

    The others would only copy the committee's caution near the boundary.
    """
    rows = source.rows
    members, real = rows.labels == label, rows.labels >= 0
    search.aim(members.astype(float), rows.weights * real, 0)

    def log_loss(one: RuleSet) -> float:
        penalty = L2_PENALTY / 2 * sum(weight**2 for weight in one.weights[1:])
        return one.loss - one.cost - penalty

    kept, most = search.fit(found.rules), _NEGLIGIBLE * log_loss(search.fit([()]))
    while log_loss(kept) < most:
        places = sorted(range(1, len(kept.rules)), key=kept.worth.__getitem__)[:3]
        smaller = (search.without(kept, place) for place in places)
        best = min((one for one in smaller if not one.wordy), key=log_loss, default=None)
        if best is None or log_loss(best) > most:
            break
        kept = best
    rarer = min(members.sum(), (real & ~members).sum())
    certain = rarer >= _ROWS_PER_CONDITION * sum(map(len, kept.rules))
    return kept if certain and kept.size < found.size else found


def _refitted(search: Search, source: Distillation, sets: dict[int, RuleSet]) -> dict[int, RuleSet]:
    """Fit the weights to the classes' real proportions, each class in turn given the others."""
    scores = np.zeros(source.rows.chances.shape[::-1], np.float32)
    for turn in range(1 if len(sets) == 1 else 3):
        for label, one in sets.items():
            others = np.logaddexp.reduce(np.delete(scores, label, axis=0)) if turn else 0
            search.aim(source.targets(label), source.rows.weights, 0, -others)
            sets[label] = search.fit(one.rules, one.weights if turn else None)
            scores[label] = search.scores(sets[label])
    return sets


def _described(
    sets: dict[int, RuleSet],
    rivals: dict[int, list[list[Literals]]],
    source: Distillation,
    teacher: Committee,
    size: int,
) -> ShortModel:
    """Write the rule sets as a committee, with weights of two decimals."""
    rows = source.rows.take(np.flatnonzero(source.rows.labels >= 0))
    bits = source.encoding.encode(rows.values)
    shares = rows.weights / rows.weights.sum()
    bias, plainer = np.zeros(len(teacher.classes)), _other_levels(source.encoding, rows.values)
    rules, weights, labels, coverage, hits, recurrence = [], [], [], [], [], []
    for label, one in sets.items():
        bias[label] = one.weights[0]
        order = sorted(range(1, len(one.rules)), key=lambda place: -one.worth[place])
        order = [place for place in order if round(one.weights[place], 2)]
        own = [tuple(plainer.get(x, x) for x in one.rules[place]) for place in order]
        rules += own
        weights += [one.weights[place] for place in order]
        labels += [label] * len(own)
        flags = unpack(_fired(bits, own), len(shares))
        coverage += list(flags @ shares)
        hits += list(flags @ (shares * (rows.labels == label)))
        others = [other[1:] for other in rivals.get(label, [])]
        recurrence += _recurrence(bits, len(shares), own, others) if others else [0] * len(own)
    encoding = replace(source.encoding, features=source.features[source.encoding.features])
    committee = replace(
        teacher,
        networks=_as_networks(rules, labels),
        encoding=encoding,
        weights=np.round(weights, 2).astype(np.float32),
        bias=bias.round(2).astype(np.float32),
    )
    return ShortModel(
        committee.compact(),
        size,
        np.array(coverage, float),
        np.divide(hits, np.maximum(coverage, 1e-300)),
        np.array(recurrence, np.int64),
        ISLANDS if rivals else 0,
    )


def _other_levels(encoding: Encoding, values: NDArray[np.float32]) -> dict[int, int]:
    """Turn the literal "sex is not F" into "sex is M", wherever all rows have one or the other."""
    found: dict[int, int] = {}
    for feature in np.unique(encoding.features[np.isfinite(encoding.edges[:, 1])]):
        bits = np.flatnonzero(encoding.features == feature).tolist()
        if len(bits) == 2 and (values[:, feature] >= 0).all():
            found |= {2 * bits[0] + 1: 2 * bits[1], 2 * bits[1] + 1: 2 * bits[0]}
    return found


def _fired(bits: Bits, rules: Sequence[Literals]) -> Bits:
    fired = np.empty((len(rules), bits.shape[1]), np.uint64)
    for rule, row in zip(as_array(rules), fired, strict=True):
        cover(bits, rule, row)
    return fired


def _recurrence(
    bits: Bits, rows: int, ours: list[Literals], islands: list[list[Literals]]
) -> list[int]:
    """Count, for each of our rules, the islands that have one like it.

    Rules are alike if they split the rows in much the same way, or if their conditions do, one for
    one. The second allows for the several ways to write an interaction, such as an exclusive or.
    """
    rules = list(dict.fromkeys(chain(ours, *islands)))
    tests = list(dict.fromkeys([*rules, *((literal,) for rule in rules for literal in rule)]))
    place = {test: number for number, test in enumerate(tests)}
    flags = unpack(_fired(bits, tests), rows)[:, :: -(-rows // _COMPARED_ROWS)].astype(np.float32)
    flags -= flags.mean(axis=1, keepdims=True)
    products = flags @ flags.T
    close = products**2 > _SAME_RULE**2 * np.outer(products.diagonal(), products.diagonal())

    def alike(one: Literals, other: Literals) -> bool:
        if one == other or close[place[one], place[other]]:
            return True
        return len(one) == len(other) and any(
            all(close[place[a,], place[b,]] for a, b in zip(one, order, strict=True))
            for order in permutations(other)
        )

    return [sum(any(alike(one, other) for other in theirs) for theirs in islands) for one in ours]


def _as_networks(rules: Sequence[Literals], labels: Sequence[int]) -> Networks:
    """Make each rule a network of one column, which is set by one pattern of its inputs."""
    literals = np.array([(rule * ARITY)[:ARITY] for rule in rules], np.int32).reshape(-1, ARITY)
    patterns = (1 - (literals & 1)) @ (1 << np.arange(ARITY))
    return Networks(
        literals >> 1,
        (1 << patterns).astype(np.uint64),
        2 * np.array(labels, np.int32),
        np.arange(len(rules) + 1),
        np.ones(len(rules), np.int32),
    )
