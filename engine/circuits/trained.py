"""What training gives back, and results.h5 keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from . import Committee
from .usage import Usage


@dataclass(frozen=True)
class History:
    """Learning curves, one for each island."""

    label: str  # what is measured, such as "Best fitness"
    updates: NDArray[np.int64]  # [times]
    values: NDArray[np.float32]  # [islands, times]


@dataclass(frozen=True)
class Stage:
    """The committee of the champions after so many updates."""

    updates: int
    committee: Committee


@dataclass(frozen=True)
class IslandTables:
    """How the paper's islands evolved. Each is columns by name, starting with ``island``."""

    statistics: dict[str, NDArray[Any]]  # a row for each census
    descent: dict[str, NDArray[Any]]  # a row for each recorded ancestor of a champion
    knockouts: dict[str, NDArray[Any]]  # a row for each part of a champion, as in `Knockouts`


@dataclass(frozen=True)
class Trained:
    """A treatment's committee, and what it reads."""

    name: str
    committee: Committee
    history: History | None
    stages: list[Stage]  # ending with `committee`; none but for the paper's learner
    usage: Usage
    offered: int  # how many features the learner could choose from
    islands: IslandTables | None = None  # only for the paper's learner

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


def committee_named(treatments: Sequence[Treatment], name: str | None) -> Committee:
    """Return a treatment's committee, or without a `name` the main one."""
    for one in treatments:
        if name in (None, one.name):
            return one.committee
    names = ", ".join(one.name for one in treatments)
    raise InputError(f"there is no treatment {name!r}; choose from {names}")
