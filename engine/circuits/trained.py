"""The results of training, as ``results.h5`` stores them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from . import Committee
from .usage import Usage

SHORT, FULL = "short", "full"


@dataclass(frozen=True)
class History:
    """Learning curves, one for each island."""

    label: str  # what is measured, such as "Best fitness"
    updates: NDArray[np.int64]  # [times]
    values: NDArray[np.float32]  # [islands, times]


@dataclass(frozen=True)
class Stage:
    """The committee of the champions after a number of updates."""

    updates: int
    committee: Committee


@dataclass(frozen=True)
class IslandTables:
    """How the paper's islands evolved. Each is columns by name, starting with ``island``."""

    statistics: dict[str, NDArray[Any]]  # a row for each census
    descent: dict[str, NDArray[Any]]  # a row for each recorded ancestor of a champion
    knockouts: dict[str, NDArray[Any]]  # a row for each part of a champion, as in `Knockouts`


@dataclass(frozen=True)
class ShortModel:
    """A committee of a few rules, and what is known of each.

    Attributes
    ----------
    committee : Committee
        Each network is one rule. They are ordered by class, and then by importance.
    max_rules : int
        The limit for each class.
    coverage : ndarray of shape (rules,)
        The weighted share of the training rows for which the rule holds.
    class_share : ndarray of shape (rules,)
        The weighted share of those rows that belong to the rule's class.
    recurrence : ndarray of shape (rules,)
        How many of the `islands` ended with a rule that covers much the same rows.
    islands : int
        How many islands were compared. It is 0 for a model that only draws the curve of sizes.
    """

    committee: Committee
    max_rules: int
    coverage: NDArray[np.float64]
    class_share: NDArray[np.float64]
    recurrence: NDArray[np.int64]
    islands: int


@dataclass(frozen=True)
class Trained:
    """A treatment's committee, and what it reads."""

    name: str
    committee: Committee
    history: History | None
    stages: list[Stage]  # the paper's learner only; the last is `committee`
    usage: Usage
    offered: int  # how many features the learner could choose from
    islands: IslandTables | None = None  # only for the paper's learner
    short: list[ShortModel] = field(default_factory=list)  # the scorecard, then other sizes
    teacher: Committee | None = None  # the full committee, if `committee` is the scorecard

    @property
    def full(self) -> Committee:
        """The full committee, whether or not it is the one that predicts."""
        return self.committee if self.teacher is None else self.teacher

    def by_size(self) -> list[tuple[int | None, Committee]]:
        """Return the short models by their limits, and last the full committee, which has none."""
        short = sorted(self.short, key=lambda model: model.max_rules)
        return [*((model.max_rules, model.committee) for model in short), (None, self.full)]

    @classmethod
    def pool(cls, name: str, members: Sequence["Trained"], features: Sequence[str]) -> "Trained":
        """Return one committee of all the `members`, which read some of the `features`."""
        committee = Committee.pool([member.committee for member in members])
        position = {feature: index for index, feature in enumerate(features)}
        places = [[position[feature] for feature in one.committee.features] for one in members]
        usage = Usage.join([one.usage for one in members], places, len(features))
        return cls(name, committee, None, [], usage, len(features))

    def ranked_features(self) -> NDArray[np.intp]:
        """Order the features by the networks wired to them; ties go by effect, then by weight."""
        committee, usage = self.committee, self.usage
        weight = np.zeros(len(committee.features))
        if committee.weights is not None:
            read = committee.encoding.features[committee.networks.inputs]
            np.add.at(weight, read, np.abs(committee.weights)[:, None])
        return np.lexsort((-weight, -usage.effective, -usage.wired))


class Treatment(Protocol):
    """The part of `Trained` that predicts."""

    @property
    def name(self) -> str: ...
    @property
    def committee(self) -> Committee: ...
    @property
    def short(self) -> list[ShortModel]: ...
    @property
    def teacher(self) -> Committee | None: ...


def committee_named(treatments: Sequence[Treatment], name: str | None) -> Committee:
    """Return a treatment's committee, or without a `name` the main one.

    The names "short" and "full" pick the main treatment's short model and its full committee.
    """
    for one in treatments:
        if name in (None, one.name):
            return one.committee
    main = treatments[0]
    if name == FULL:
        return main.committee if main.teacher is None else main.teacher
    if name == SHORT:
        if not main.short:
            raise InputError(
                "this model has no short version. A new run makes one, unless its job has "
                "`preset: paper` or `scorecard: false`"
            )
        return main.short[0].committee
    names = ", ".join(one.name for one in treatments)
    raise InputError(f"there is no treatment {name!r}; choose from {names}")
