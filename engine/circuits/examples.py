"""Labelled rows of feature values, before they are encoded."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Examples:
    """Labelled rows."""

    values: NDArray[np.float32]  # [rows, features]; NaN is missing, a category is its code
    labels: NDArray[np.int64]  # indices into the classes
    weights: NDArray[np.float32]  # how many real rows each stands for
    groups: NDArray[np.int64]  # a validation split keeps each group on one side

    def take(self, rows: NDArray[np.intp]) -> "Examples":
        """Return a copy of the ascending `rows`, or these examples if that is all of them."""
        if len(rows) == len(self.labels):
            return self
        return Examples(*(array[rows] for array in vars(self).values()))


class ValueRows(Protocol):
    """An array of shape (rows, features), or a larger table that fetches rows when asked."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: NDArray[np.intp], /) -> NDArray[Any]: ...


class Shard(Protocol):
    """A small reference to some training rows, so that no rank has to hold all of them."""

    def load(self) -> Examples: ...


@dataclass(frozen=True)
class Schema:
    """The names behind the numbers in `Examples`."""

    features: list[str]
    classes: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)  # feature: levels, by code
