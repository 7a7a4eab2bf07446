"""What training gives back, and results.h5 keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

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
class Trained:
    """A treatment's committee, and what it reads."""

    name: str
    committee: Committee
    history: History | None
    stages: list[Stage]  # ending with `committee`; none but for the paper's learner
    usage: Usage
    offered: int  # how many features the learner could choose from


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
