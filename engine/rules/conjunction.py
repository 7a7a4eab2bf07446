"""The single rule that best describes some rows: a few conditions that must all hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.compiled import kernel
from ...common.errors import InputError
from ...common.seeds import stream
from .distillation import draw_rows
from .thresholds import round_thresholds

_BINS = 48  # One more holds the missing values.
_SAMPLE = 16_384
_BEAM = 4
_LEAST_GAIN = 0.005  # In F1, for one more condition.
_ROUNDING_LOSS = 0.001


@dataclass(frozen=True)
class Condition:
    """``low <= value < high``. A missing value never meets it.

    Attributes
    ----------
    column : int
        The feature's place in the table.
    name : str
        The feature's name.
    low, high : float
        One of them is infinite, unless the feature is periodic. Then `low` may be above `high`,
        and the interval runs from `low` through the end of the range and on to `high`.
    period : (float, float) or None
        A periodic feature's range. Values outside it are wrapped into it.
    """

    column: int
    name: str
    low: float
    high: float
    period: tuple[float, float] | None = None

    def holds(self, values: ArrayLike) -> NDArray[np.bool_]:
        """Tell for which rows the condition holds.

        Parameters
        ----------
        values : array_like of shape (rows, features)
            A table with the columns that `best_rule` was given.

        Returns
        -------
        ndarray of bool, of shape (rows,)
        """
        column = _wrapped(np.asarray(values)[:, self.column], self.period)
        above = column >= np.float32(self.low)
        below = column <= np.inf if self.high == np.inf else column < np.float32(self.high)
        return np.asarray(above | below if self.low > self.high else above & below)

    def __str__(self) -> str:
        low, high = (str(np.float32(edge)).removesuffix(".0") for edge in (self.low, self.high))
        if self.low > self.high:
            return f"({self.name} >= {low} or {self.name} < {high})"
        if self.high == np.inf:
            return f"{self.name} >= {low}"
        return f"{self.name} < {high}" if self.low == -np.inf else f"{low} <= {self.name} < {high}"


@dataclass(frozen=True)
class Conjunction:
    """Conditions that must all hold, and how well they pick out the members among all the rows.

    Attributes
    ----------
    conditions : list of Condition
        Empty if no condition does better than taking every row.
    precision : float
        The weighted share of members among the rows for which the rule holds.
    recall : float
        The weighted share of the members for which it holds.
    """

    conditions: list[Condition]
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)

    def holds(self, values: ArrayLike) -> NDArray[np.bool_]:
        """Tell for which rows the rule holds.

        Parameters
        ----------
        values : array_like of shape (rows, features)
            A table with the columns that `best_rule` was given.

        Returns
        -------
        ndarray of bool, of shape (rows,)
        """
        return _all_hold(self.conditions, np.asarray(values))

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions)) or "always"


def best_rule(
    values: ArrayLike,
    members: ArrayLike,
    features: Sequence[str],
    *,
    weights: ArrayLike | None = None,
    periodic: Mapping[str, tuple[float, float]] | None = None,
    max_conditions: int = 3,
    seed: int = 1,
) -> Conjunction:
    """Search for the conjunction with the highest F1 score for the `members` against the rest.

    A beam search on a sample that favours the rarer side chooses the features. The thresholds,
    which are round numbers, are then adjusted on all rows.

    Parameters
    ----------
    values : array_like of shape (rows, features)
        NaN is a missing value.
    members : array_like of bool, of shape (rows,)
        The rows to describe. They may be rare.
    features : sequence of str
        The columns' names.
    weights : array_like of shape (rows,), optional
        How much each row counts. By default they count the same.
    periodic : mapping of str to (float, float), optional
        The ranges of the features that wrap round, such as ``{"phi": (-180, 180)}``. An interval
        of such a feature is one condition.
    max_conditions : int
        A further condition is used only if it raises F1 by 0.005.
    seed : int
        Chooses the sample of a table of more than 16,384 rows.

    Returns
    -------
    Conjunction
        Its precision and recall are those on the rows given, so test it on others with ``holds``.

    Examples
    --------
    >>> angle = np.arange(-180.0, 180.0, 10)
    >>> inside = (angle >= 120) | (angle < -150)
    >>> print(best_rule(angle[:, None], inside, ["psi"], periodic={"psi": (-180, 180)}))
    (psi >= 120 or psi < -150)
    """
    table, inside = np.asarray(values), np.asarray(members, bool)
    mass = np.ones(len(inside)) if weights is None else np.asarray(weights, float)
    if table.shape != (len(inside), len(features)) or mass.shape != inside.shape:
        raise InputError("values needs a column for each feature, and a row for each member flag")
    if not (np.isfinite(mass) & (mass >= 0)).all() or not mass @ inside > 0:
        raise InputError("weights must be finite and not negative, and some member must have one")
    if unknown := sorted(set(periodic or {}) - set(features)):
        raise InputError(f"periodic: there is no feature {unknown[0]!r}")
    periods = [(periodic or {}).get(name) for name in features]

    rows, stands_for = draw_rows(inside.astype(np.int64), _SAMPLE, stream(seed, "best rule"))
    columns = list(map(_wrapped, table[rows].T, periods))
    # Thresholds come from as many members as other rows, so that they are fine around rare ones.
    sides = [np.flatnonzero(inside[rows] == side) for side in (False, True)]
    even = np.concatenate([np.resize(side, max(map(len, sides))) for side in sides if len(side)])
    cuts = [round_thresholds(column[even], _BINS - 1) for column in columns]
    wraps = np.array([period is not None for period in periods])
    sample = _BinnedRows(columns, cuts, wraps, inside[rows], mass[rows] * stands_for)
    found = sample.search(max_conditions)

    used = sorted({one.feature for one in found})
    if used and len(rows) < len(inside):
        columns = [_wrapped(table[:, feature], periods[feature]) for feature in used]
        whole = _BinnedRows(columns, [cuts[one] for one in used], wraps[used], inside, mass)
        found = whole.refined([one._replace(feature=used.index(one.feature)) for one in found])[1]
        found = [one._replace(feature=used[one.feature]) for one in found]
    conditions = []
    for feature, low, high in sorted(found):
        start, end = periods[feature] or (-np.inf, np.inf)
        edges = [start, *(float(str(cut)) for cut in cuts[feature]), *[end] * _BINS]
        name, period = features[feature], periods[feature]
        conditions.append(Condition(feature, name, edges[low], edges[high], period))
    for place, condition in enumerate(conditions):
        others = _all_hold(conditions[:place] + conditions[place + 1 :], table)
        column = table[others, condition.column]
        conditions[place] = _rounder(condition, column, inside[others], mass[others], mass @ inside)
    covered = mass * _all_hold(conditions, table)
    hits = float(covered @ inside)
    return Conjunction(conditions, hits / float(covered.sum() or 1), hits / float(mass @ inside))


def _rounder(
    condition: Condition,
    column: NDArray[np.floating],
    members: NDArray[np.bool_],
    weights: NDArray[np.float64],
    wanted: float,
) -> Condition:
    """Cut each end of a condition to one or two digits, if that costs next to nothing in F1."""

    def score(one: Condition) -> float:
        covered = weights * replace(one, column=0).holds(column[:, None])
        return float(2 * covered @ members / (covered.sum() + wanted))

    start, end = condition.period or (-np.inf, np.inf)
    for side in ("low", "high"):
        least = score(condition) - _ROUNDING_LOSS
        for digits in (1, 2):
            edge = float(f"{getattr(condition, side):.{digits}g}")
            low, high = (edge, condition.high) if side == "low" else (condition.low, edge)
            rounder = replace(condition, low=low, high=high)
            if start <= edge <= end and score(rounder) >= least:
                condition = rounder
                break
    return condition


def _wrapped(
    column: NDArray[np.floating], period: tuple[float, float] | None
) -> NDArray[np.float32]:
    values = column.astype(np.float32)
    if period:
        low, high = period
        outside = (values < low) | (values >= high)
        values[outside] = (values[outside].astype(float) - low) % (high - low) + low
    return values


def _all_hold(conditions: Sequence[Condition], table: NDArray[np.floating]) -> NDArray[np.bool_]:
    result = np.ones(len(table), bool)
    for condition in conditions:
        result &= condition.holds(table)
    return result


class _Span(NamedTuple):
    """A feature's bins from `low` up to `high`, which wrap round if `low` is the greater."""

    feature: int
    low: int
    high: int


class _BinnedRows:
    """Weighted rows, with each value replaced by its bin."""

    def __init__(
        self,
        columns: Sequence[NDArray[np.float32]],
        cuts: Sequence[NDArray[np.float32]],
        wraps: NDArray[np.bool_],
        members: NDArray[np.bool_],
        weights: NDArray[np.float64],
    ) -> None:
        self._bins = np.empty((len(columns), len(members)), np.uint8)
        for bins, column, edges in zip(self._bins, columns, cuts, strict=True):
            bins[:] = np.where(np.isnan(column), _BINS, edges.searchsorted(column, "right"))
        self._members, self._weights = members.astype(np.uint8), weights
        self._wanted = float(weights @ members)
        self._ends, self._wraps = np.array([len(edges) + 1 for edges in cuts]), wraps

    def search(self, most: int) -> list[_Span]:
        """Return the best conjunction of up to `most` spans that a beam search finds."""
        best: tuple[float, list[_Span]] = self._score([]), []
        beam = [best]
        for _ in range(most):
            grown = [
                (score, [*spans, span])
                for _, spans in beam
                for score, span in self._extensions(spans, _BEAM)
            ]
            distinct = {frozenset(one[1]): one for one in sorted(grown)}
            beam = [self.refined(spans) for _, spans in sorted(distinct.values())[-_BEAM:]]
            best = max(best, *beam, best, key=lambda one: one[0] - _LEAST_GAIN * len(one[1]))
        return best[1]

    def refined(self, spans: list[_Span]) -> tuple[float, list[_Span]]:
        """Replace each span in turn by the best one beside the others, until none changes."""
        score, unchanged = self._score(spans), 0
        while unchanged < len(spans):
            ((reached, span),) = self._extensions(spans[1:], 1)
            better = reached > score + 1e-9
            spans = [*spans[1:], span if better else spans[0]]
            score, unchanged = (reached, 1) if better else (score, unchanged + 1)
        return score, spans

    def _rows(self, spans: Sequence[_Span]) -> NDArray[np.intp]:
        inside = np.ones(len(self._members), bool)
        for feature, low, high in spans:
            bins = self._bins[feature]
            above, below = (bins >= low) & (bins < _BINS), bins < high
            inside &= above | below if low > high else above & below
        return np.flatnonzero(inside)

    def _score(self, spans: Sequence[_Span]) -> float:
        rows = self._rows(spans)
        weights = self._weights[rows]
        return float(2 * weights @ self._members[rows] / (weights.sum() + self._wanted))

    def _extensions(self, spans: Sequence[_Span], count: int) -> list[tuple[float, _Span]]:
        """Return the best further span of each of the `count` best features, with its F1 score."""
        sums = np.zeros((len(self._bins), _BINS + 2, 2))
        _add_up(self._bins, self._rows(spans), self._members, self._weights, sums)
        scores, limits = np.full(len(sums), -1.0), np.zeros((len(sums), 2), np.int64)
        _best_spans(sums.cumsum(axis=1), self._ends, self._wraps, self._wanted, scores, limits)
        best = np.argsort(-scores, kind="stable")[:count].tolist()
        return [(float(scores[k]), _Span(k, *limits[k].tolist())) for k in best if scores[k] >= 0]


@kernel(_nrt=False)
def _best_spans(
    below: NDArray[np.float64],
    ends: NDArray[np.int64],
    wraps: NDArray[np.bool_],
    wanted: float,
    scores: NDArray[np.float64],
    limits: NDArray[np.int64],
) -> None:
    """Find each feature's span with the highest F1 score, from the weights `below` each bin."""
    for feature in range(len(ends)):
        end = ends[feature]
        for low in range(end):
            for high in range(1, end + 1):
                # Only a periodic feature may have an interval with two ends.
                allowed = wraps[feature] or low == 0 or high == end
                if not allowed or high == low or high - low == end:
                    continue
                others = below[feature, high, 0] - below[feature, low, 0]
                members = below[feature, high, 1] - below[feature, low, 1]
                if low > high:
                    others += below[feature, _BINS, 0]
                    members += below[feature, _BINS, 1]
                score = 2 * members / (others + members + wanted)
                if score > scores[feature]:
                    scores[feature] = score
                    limits[feature, 0], limits[feature, 1] = low, high


@kernel(_nrt=False)
def _add_up(
    bins: NDArray[np.uint8],
    rows: NDArray[np.intp],
    members: NDArray[np.uint8],
    weights: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None:
    """Add the rows' weights to `sums`, by feature, by their bin plus one, and by membership."""
    for feature in range(len(bins)):
        for row in rows:
            sums[feature, bins[feature, row] + 1, members[row]] += weights[row]
