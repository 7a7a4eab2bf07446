"""Evolving one class's rule set by mutation and selection."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.arrays import aligned_zeros
from ..boosting.counting import by_row
from ..circuits import Encoding
from ..circuits.bits import bit_rows
from .logistic import (
    MOST_CONDITIONS,
    OFFSET,
    SCORE,
    SPARE,
    TARGET,
    WEIGHT,
    Regression,
    fit_weights,
)
from .offspring import Counters, grow_rule

Literals = tuple[int, ...]  # A rule: see `logistic`.

MEAN_CONDITIONS = 2
# What a rule's second or third condition must gain, as a share of all that there is to explain.
_NARROWING_COST = 0.002
_PADS = [(-1,) * (MOST_CONDITIONS - length) for length in range(MOST_CONDITIONS + 1)]


class RuleSet(NamedTuple):
    """A genome, fitted. Its first rule has no conditions, and is the intercept."""

    rules: list[Literals]
    weights: list[float]
    worth: list[float]  # what the loss would rise by without each rule, less its cost
    loss: float  # with the penalty on the weights, and the cost
    cost: float  # of the conditions

    @property
    def size(self) -> int:
        return len(self.rules) - 1

    @property
    def wordy(self) -> bool:
        """Whether its rules have more than `MEAN_CONDITIONS` conditions on average."""
        return sum(map(len, self.rules)) > MEAN_CONDITIONS * self.size

    def or_fitter(self, child: "RuleSet") -> "RuleSet":
        """Return `child` if it is fitter by more than the fits' own error, and else this set."""
        return child if child.loss < self.loss * (1 - 1e-5) - 0.002 else self


def as_array(rules: Iterable[Literals]) -> NDArray[np.int64]:
    """Return rules as the kernels take them."""
    return np.array([rule + _PADS[len(rule)] for rule in rules], np.int64).reshape(
        -1, len(_PADS[0])
    )


def as_rules(array: NDArray[np.int64]) -> list[Literals]:
    """Undo `as_array`."""
    return [tuple(literal for literal in rule if literal >= 0) for rule in array.tolist()]


def _entropy(chances: ArrayLike) -> NDArray[np.float64]:
    inside = np.clip(chances, 1e-12, 1 - 1e-12)
    return np.asarray(-inside * np.log(inside) - (1 - inside) * np.log1p(-inside))


class Search:
    """Some weighted rows, and the mutations of rule sets of up to `largest` rules on them."""

    def __init__(self, encoding: Encoding, values: NDArray[np.float32], largest: int) -> None:
        bits, self._rows = encoding.encode(values), len(values)
        changes = np.flatnonzero(np.diff(encoding.features, prepend=-1, append=-1))
        self._features = encoding.features.tolist()
        self._chunks, self._starts = by_row(bits), changes
        self._counters = Counters.empty(len(self._chunks), max(len(changes), 3))
        room = largest + 3
        rows = aligned_zeros((SPARE + 1, 64 * bits.shape[1]), np.float32)
        self._regression = Regression(
            bits, rows, bit_rows(room, bits.shape[1]), np.zeros((room, room + 1))
        )
        self._known: dict[frozenset[Literals], RuleSet] = {}
        self._fitted: RuleSet | None = None
        self._cost = self._narrowing = 0.0

    def aim(
        self,
        targets: NDArray[np.floating],
        weights: NDArray[np.floating],
        cost: float,
        offsets: NDArray[np.floating] | float = 0,
    ) -> None:
        """Set the rows' wanted probabilities, and the `cost` of a condition in nats.

        The rules add to `offsets`. The weights are scaled to the effective number of rows.
        """
        rows = self._regression.rows[:, : self._rows]
        rows[TARGET], rows[OFFSET] = targets, offsets
        rows[WEIGHT] = weights * (weights.sum() / max(weights @ weights, 1e-300))
        self._known, self._fitted, self._cost = {}, None, cost
        scaled = rows[WEIGHT]
        explainable = scaled @ (_entropy(np.average(targets, weights=scaled)) - _entropy(targets))
        self._narrowing = _NARROWING_COST * float(explainable)

    def fit(self, rules: list[Literals], weights: Sequence[float] | None = None) -> RuleSet:
        """Fit the rules' weights, starting from `weights`."""
        fitted = np.zeros(len(rules)) if weights is None else np.array(weights)
        loss = fit_weights(*self._regression, as_array(rules), fitted)
        found, variances = fitted.tolist(), self._regression.inverse.diagonal().tolist()
        costs = [self._cost * len(one) + self._narrowing * len(one[1:]) for one in rules]
        worth = [w * w / v / 2 - c for w, v, c in zip(found, variances, costs, strict=False)]
        self._fitted = RuleSet(rules, found, worth, loss + sum(costs), sum(costs))
        return self._fitted

    def scores(self, parent: RuleSet) -> NDArray[np.float32]:
        """Return the log-odds that a set adds to each row."""
        self.fit(parent.rules, parent.weights)
        rows = self._regression.rows[:, : self._rows]
        return np.asarray(rows[SCORE] - rows[OFFSET])

    def without(self, parent: RuleSet, place: int) -> RuleSet:
        """Return a set without one of its rules."""
        rules, weights = parent.rules, parent.weights
        return self._rated(
            rules[:place] + rules[place + 1 :], weights[:place] + weights[place + 1 :]
        )

    def joined(self, parent: RuleSet, rule: Literals, size: int) -> RuleSet:
        """Return a set with one more rule, pruned to `size`."""
        if rule in parent.rules:
            return parent
        return self.pruned(self._rated([*parent.rules, rule], [*parent.weights, 0.0]), size)

    def pruned(self, parent: RuleSet, size: int) -> RuleSet:
        """Drop the weakest rules, until the set is small enough and each rule is worth its cost."""
        while parent.size:
            places = range(1, len(parent.rules))
            if parent.wordy:
                place = min(
                    (place for place in places if len(parent.rules[place]) > MEAN_CONDITIONS),
                    key=parent.worth.__getitem__,
                )
            else:
                place = min(places, key=parent.worth.__getitem__)
            forced = parent.wordy or parent.size > size
            if not forced and parent.worth[place] > 0:
                break
            smaller = self.without(parent, place)
            if not forced and smaller.loss > parent.loss:
                break
            parent = smaller
        return parent

    def grown(self, parent: RuleSet, stem: Literals, size: int, phase: float) -> RuleSet:
        """Return the fittest offspring of a set that has a new rule beginning with `stem`."""
        spare = MEAN_CONDITIONS * len(parent.rules) - sum(map(len, parent.rules))
        if self._fitted is not parent:
            self.fit(parent.rules, parent.weights)
        rule = np.array(stem + _PADS[len(stem)])
        grow_rule(
            *self._regression, *self._counters, self._chunks, self._starts,
            len(parent.rules), rule, min(spare, MOST_CONDITIONS), self._cost + self._narrowing,
            phase,
        )  # fmt: skip
        literals = sorted(literal for literal in rule.tolist() if literal >= 0)
        # Beside an intercept, a lone condition and its opposite are the same rule.
        return self.joined(
            parent, (literals[0] & ~1,) if len(literals) == 1 else (*literals,), size
        )

    def mutated(
        self, parent: RuleSet, size: int, seeds: Sequence[int], chances: Sequence[float]
    ) -> RuleSet:
        """Return the fitter of a set and its offspring. `chances` are five random numbers."""
        kind, which, part, other, phase = chances
        if not parent.size or (kind < 0.5 and parent.size < size and other < 0.5):
            child = self.grown(parent, (), size, phase)
        elif kind < 0.2:
            # A new rule begins with a condition that the committee relies on, if possible of a
            # feature that the set lacks. This finds features that matter only together.
            used = {self._features[literal >> 1] for rule in parent.rules for literal in rule}
            fresh = [bit for bit in seeds if self._features[bit] not in used] or seeds
            literal = 2 * fresh[int(which * len(fresh))] + (part < 0.5)
            child = self.grown(parent, (literal,), size, phase)
        else:
            place = 1 + int(which * parent.size)
            rule = parent.rules[place]
            # Each condition is kept or not, and the first that is kept may be turned round.
            pick = int(part * (2 ** len(rule) - (len(rule) > 1)))
            stem = tuple(one for i, one in enumerate(rule) if pick >> i & 1)
            if stem and (kind < 0.4 or len(rule) == 1) and other < 0.5:
                stem = (stem[0] ^ 1, *stem[1:])
            base = parent if kind < 0.4 else self.without(parent, place)
            if kind > 0.85 and base.size:  # Two rules are replaced at once.
                base = self.without(base, 1 + int(other * base.size))
                base, stem = self.grown(base, stem, size, phase), ()
            child = self.grown(base, stem, size, phase)
        return parent.or_fitter(child)

    def polished(self, parent: RuleSet, size: int) -> RuleSet:
        """Fill the set up, and try to improve or drop each condition, until nothing helps."""
        for _ in range(5):
            start = parent
            for _ in range(size - parent.size):
                parent = parent.or_fitter(self.grown(parent, (), size, 0.5))
            for rule in start.rules[1:]:
                for slot in range(len(rule)):
                    if rule in parent.rules:
                        base = self.without(parent, parent.rules.index(rule))
                        child = self.grown(base, rule[:slot] + rule[slot + 1 :], size, 0.5)
                        parent = parent.or_fitter(child)
            if parent is start:
                break
        return parent

    def _rated(self, rules: list[Literals], weights: list[float]) -> RuleSet:
        key = frozenset(rules)
        if key not in self._known:
            self._known[key] = self.fit(rules, weights)
        return self._known[key]
