"""A committee of networks with all that it needs to score raw rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.errors import InputError
from .bits import unpack
from .encoding import Encoding
from .evaluate import KERNEL_ARITY, answers
from .networks import Networks
from .weighted import add_scores

CHUNK_ROWS = 8192  # Rows scored at a time, so that their bits stay in the cache.


@dataclass(frozen=True)
class Committee:
    """Networks that vote, or whose weighted columns add up to log-odds.

    Without `weights`, each network gives a vote to every class that it fires and does not veto.
    With them, each column that is set adds its weight to the class that it targets.

    Attributes
    ----------
    networks : Networks
        The members' gates.
    encoding : Encoding
        Turns feature values into the bits that they read.
    features, classes : list of str
        The names of a table's columns, in order, and of the classes.
    categories : dict of str to list of str
        The levels of each categorical feature. Its column holds indices into them.
    weights : ndarray of shape (columns,), or None
        Each gate column's log-odds, for the default learner.
    bias : ndarray of shape (classes,), or None
        The log-odds before any column is set.
    """

    networks: Networks
    encoding: Encoding
    features: list[str]
    classes: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)
    weights: NDArray[np.float32] | None = None
    bias: NDArray[np.float32] | None = None

    def __post_init__(self) -> None:
        inputs, targets = self.networks.inputs, self.networks.targets
        if inputs.max(initial=-1) >= len(self.encoding):
            raise ValueError("the networks read bits that the encoding lacks")
        if self.weights is not None and not (
            inputs.shape == (len(self.weights), KERNEL_ARITY)
            and inputs.min(initial=0) >= 0
            and targets.max(initial=0) < 2 * len(self.classes)
        ):
            raise ValueError("weighted columns must read four bits and target a class")

    def __len__(self) -> int:
        return len(self.networks)

    @property
    def calibrated(self) -> bool:
        """Whether `probabilities` are probabilities, and not just shares of the votes."""
        return self.weights is not None

    @property
    def features_read(self) -> NDArray[np.int32]:
        """The features that matter: the other columns of a table may hold anything."""
        return np.unique(self.compact().encoding.features)

    def compact(self) -> Self:
        """Drop the bits that no network reads from the encoding, which makes encoding faster.

        Returns
        -------
        Committee
            A committee that gives the same scores.
        """
        read = np.zeros(len(self.encoding), bool)
        read[self.networks.inputs[self.networks.inputs >= 0]] = True
        return replace(
            self,
            networks=self.networks.renumber(read.cumsum() - 1),
            encoding=self.encoding.take(np.flatnonzero(read)),
        )

    def take(self, networks: ArrayLike) -> Self:
        """Return the committee of just these networks.

        Parameters
        ----------
        networks : array_like of int
            Their numbers, from 0.

        Returns
        -------
        Committee
            The networks in that order, with the same features and classes.
        """
        columns = self.networks.columns_of(networks)
        weights = None if self.weights is None else self.weights[columns]
        return replace(self, networks=self.networks.take(networks), weights=weights)

    def first(self, size: int) -> Self:
        """Return the committee of the first networks.

        Parameters
        ----------
        size : int
            How many to keep, at most.

        Returns
        -------
        Committee
            A smaller committee with the same features and classes.
        """
        return self.take(np.arange(min(size, len(self))))

    def totals(self, values: ArrayLike) -> NDArray[np.float32]:
        """Score rows, a chunk at a time.

        Parameters
        ----------
        values : array_like, shape (rows, features)
            The columns are in the order of `features`. NaN is a missing value.

        Returns
        -------
        ndarray of float32, shape (rows, classes)
            Each class's votes or, if the committee is `calibrated`, its log-odds.
        """
        table = np.asarray(values)
        result = np.empty((len(table), len(self.classes)), np.float32)
        for rows, _, totals in self.running_totals(table, [len(self)]):
            result[rows] = totals.T
        return result

    def running_totals(
        self, values: ArrayLike, sizes: Sequence[int]
    ) -> Iterator[tuple[slice, int, NDArray[np.float32]]]:
        """Score rows with the first networks, for several committee sizes in one pass.

        Parameters
        ----------
        values : array_like, shape (rows, features)
            As for `totals`.
        sizes : sequence of int
            Numbers of networks, in ascending order.

        Yields
        ------
        rows : slice
            A chunk of the rows.
        index : int
            An index into `sizes`.
        totals : ndarray of float32, shape (classes, rows in the chunk)
            The scores at that size. The next item overwrites this array.
        """
        table = np.asarray(values)
        if table.ndim != 2 or table.shape[1] != len(self.features):
            raise InputError(f"expected rows of {len(self.features)} features, got {table.shape}")
        whole, spans = self.compact(), list(pairwise([0, *sizes]))
        parts = [whole.take(np.arange(*span)) for span in spans if self.calibrated]
        for start in range(0, len(table), CHUNK_ROWS):
            rows = slice(start, min(start + CHUNK_ROWS, len(table)))
            bits = whole.encoding.encode(table[rows])
            totals = np.zeros((len(self.classes), 64 * bits.shape[1]), np.float32)
            if self.bias is not None:
                totals += self.bias[:, None]
            if not self.calibrated:
                votes = answers(whole.networks, bits, len(self.classes))
            for index, (low, high) in enumerate(spans):
                if parts and (weights := parts[index].weights) is not None:
                    add_scores(parts[index].networks, weights, bits, totals)
                else:
                    cast = unpack(votes[low:high], totals.shape[1]).view(np.uint8)
                    totals += cast.sum(axis=0, dtype=np.min_scalar_type(high - low))
                yield rows, index, totals[:, : rows.stop - start]

    def probabilities(self, values: ArrayLike) -> NDArray[np.float64]:
        """Return each class's probability for each row.

        Parameters
        ----------
        values : array_like, shape (rows, features)
            The columns are in the order of `features`. NaN is a missing value.

        Returns
        -------
        ndarray, shape (rows, classes)
            Each row sums to 1. Unless the committee is `calibrated`, these are shares of the votes.
        """
        return self.shares(self.totals(values))

    def shares(self, totals: NDArray[np.float32]) -> NDArray[np.float64]:
        """Convert scores to probabilities or, unless `calibrated`, to shares of the votes.

        Parameters
        ----------
        totals : ndarray, shape (rows, classes)
            What `totals` returned.

        Returns
        -------
        ndarray, shape (rows, classes)
            Each row sums to 1. A row with no votes is shared equally among the classes.
        """
        mass = totals.astype(np.float64, order="F")
        if self.calibrated:
            mass = np.exp(mass - mass.max(axis=1, keepdims=True))
        else:
            mass[~mass.any(axis=1)] = 1
        return np.ascontiguousarray(mass / mass.sum(axis=1, keepdims=True))

    def decide(self, totals: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.intp]:
        """Return each row's winning class.

        Parameters
        ----------
        totals : ndarray, shape (rows, classes)
            What `totals` returned.
        rng : numpy.random.Generator
            Breaks tied votes.

        Returns
        -------
        ndarray of int, shape (rows,)
            Indices into `classes`.
        """
        ranks = totals if self.calibrated else totals + tie_breaks(totals.shape, rng)
        return np.asarray(ranks.argmax(axis=1))

    @classmethod
    def pool(cls, committees: Sequence[Self]) -> Self:
        """Make a committee of committees: all their votes, or the mean of their log-odds.

        Parameters
        ----------
        committees : sequence of Committee
            They have the same classes, and either all of them are `calibrated` or none is.

        Returns
        -------
        Committee
            Its features are matched by name, and the first committee's come first.
        """
        head = committees[0]
        categories = {name: levels for one in committees for name, levels in one.categories.items()}
        for other in committees:
            if other.classes != head.classes:
                raise InputError(f"cannot pool classes {head.classes} with {other.classes}")
            if other.calibrated != head.calibrated:
                raise InputError("cannot pool a committee of `preset: paper` with a default one")
            for name in other.features:
                if other.categories.get(name) != categories.get(name):
                    raise InputError(f"cannot pool committees whose categories of {name} differ")
        features = list(dict.fromkeys(name for one in committees for name in one.features))
        position = {name: index for index, name in enumerate(features)}
        networks, encodings, offset = [], [], 0
        for one in map(cls.compact, committees):
            moved = np.array([position[name] for name in one.features], np.int32)
            networks.append(one.networks.renumber(offset + np.arange(len(one.encoding))))
            encodings.append(replace(one.encoding, features=moved[one.encoding.features]))
            offset += len(one.encoding)
        weights = [one.weights / len(committees) for one in committees if one.weights is not None]
        biases = [one.bias / len(committees) for one in committees if one.bias is not None]
        return cls(
            Networks.join(networks),
            Encoding.join(encodings),
            features,
            head.classes,
            categories,
            np.concatenate(weights) if weights else None,
            np.sum(biases, axis=0) if biases else None,
        )


def tie_breaks(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.float32]:
    """Draw amounts to add to totals of shape (rows, classes), each well under a vote."""
    return rng.random(shape, np.float32) * np.float32(0.5)
