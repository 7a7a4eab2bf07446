"""What short models learn from: a sample of rows, and the full committee's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..circuits import Committee, Encoding
from ..circuits.examples import Shard
from ..driver import Handle
from .thresholds import round_encoding

MOST_ROWS = 1 << 15
MOST_FEATURES = 128
BITS = 2048
_LEAST_COST = 0.01  # What any condition must gain, in nats.
_NOISE_COST = 8.0  # What it must gain as well if the targets are the labels, which are noisy.
_TRUSTED_ROWS = 3000  # With so many rows outside the largest class, labels count for half.
_BALANCE = 0.75
_BLENDS_PER_ROW = 4
_BLENDED_ROWS = 4096  # Blends fill a smaller sample up to this size.
_FURTHEST_BLEND = 0.3


@dataclass(frozen=True)
class TaughtRows:
    """Rows of the features that the committee relies on most."""

    values: NDArray[np.float32]  # [rows, features]
    labels: NDArray[np.int64]  # -1 for a blend of two rows
    chances: NDArray[np.float64]  # [rows, classes], by the committee
    weights: NDArray[np.float64]  # the rows' own, times how many rows each was drawn for
    stands_for: NDArray[np.float64]  # the second factor

    def take(self, rows: NDArray[np.intp]) -> "TaughtRows":
        return TaughtRows(*(array[rows] for array in vars(self).values()))


@dataclass(frozen=True)
class Distillation:
    """All that the evolution of rule sets reads."""

    rows: TaughtRows
    features: NDArray[np.int32]  # the committee's feature in each column of the rows
    encoding: Encoding  # of those columns
    seeds: NDArray[np.int64]  # bits, each as often as the committee relies on one like it
    trust: float  # the labels' share in the targets; the rest is the committee's

    @property
    def cost(self) -> float:
        """What a condition must gain, in nats."""
        return _LEAST_COST + _NOISE_COST * self.trust

    def targets(self, label: int) -> NDArray[np.float64]:
        """Return the probability of a class that a model should give each row."""
        chances = self.rows.chances[:, label]
        trust = self.trust * (self.rows.labels >= 0)
        return np.asarray(chances + trust * ((self.rows.labels == label) - chances))

    def balanced(self, label: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return targets and weights under which a class weighs nearly as much as the rest.

        Rules then go where they rank the rows best, and not only to the few likeliest rows.
        """
        targets, weights = self.targets(label), self.rows.weights
        share = np.clip(targets @ weights / weights.sum(), 1e-9, 1 - 1e-9)
        inside, outside = targets / share**_BALANCE, (1 - targets) / (1 - share) ** _BALANCE
        weights = weights * (inside + outside)
        if (self.rows.labels < 0).any():
            # On a small table, halving the log-odds makes the rules rank the clear cases too.
            inside, outside = np.sqrt(inside), np.sqrt(outside)
        return inside / (inside + outside), weights

    def drawn(self, wanted: int, rng: np.random.Generator) -> "Distillation":
        """Return a copy with up to `wanted` of the rows, weighted to stand for them all."""
        rows, stands_for = draw_rows(self.rows.labels + 1, wanted, rng)  # Blends are a class.
        taken = self.rows.take(rows)
        return replace(self, rows=replace(taken, weights=taken.weights * stands_for))


def draw_rows(
    labels: NDArray[np.int64], wanted: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Draw up to `wanted` rows, favouring rare classes, and say how many each stands for."""
    sizes = np.bincount(labels)
    if len(labels) <= wanted:
        return np.arange(len(labels)), np.ones(len(labels))
    keys = rng.random(len(labels)) * sizes[labels]
    rows = np.sort(np.argpartition(keys, wanted)[:wanted])
    return rows, sizes[labels[rows]] / np.bincount(labels[rows])[labels[rows]]


def teach(
    shard: Shard, number: int, shards: int, teacher: Handle[Committee], seed: int
) -> TaughtRows:
    """Sample a shard, and let the committee score the sample."""
    examples, committee = shard.load(), teacher.load()
    rng = stream(seed, "taught rows", number)
    rows, stands_for = draw_rows(examples.labels, -(-MOST_ROWS // shards), rng)
    drawn = examples.take(rows)
    count, favourites = len(rows), _favourites(committee)
    blends = np.clip(_BLENDED_ROWS // shards - count, 0, _BLENDS_PER_ROW * count)
    sources = np.append(np.arange(count), np.resize(rng.permutation(count), blends)).astype(np.intp)
    values = drawn.values[sources] if blends else drawn.values
    _blend(values[count:], favourites, committee, rng)
    return TaughtRows(
        values[:, favourites],
        np.append(drawn.labels, np.full(blends, -1)),
        committee.probabilities(values),
        (drawn.weights * stands_for)[sources],
        stands_for[sources],
    )


def _blend(
    values: NDArray[np.float32],
    features: NDArray[np.int32],
    committee: Committee,
    rng: np.random.Generator,
) -> None:
    """Move each row's measurements part of the way towards another row's.

    The committee's answers between the real rows make the rules' thresholds more stable.
    """
    partners, share = rng.permutation(len(values)), _FURTHEST_BLEND * rng.random(len(values))
    for feature in features:
        own = values[:, feature]
        if committee.features[feature] not in committee.categories and len(np.unique(own)) >= 8:
            with np.errstate(all="ignore"):
                moved = own + share * (own[partners] - own)
            np.copyto(own, moved, where=np.isfinite(moved))


def join_samples(parts: Sequence[Handle[TaughtRows]], teacher: Handle[Committee]) -> Distillation:
    """Join the shards' samples, and choose the conditions that rules may use."""
    fields = zip(*(vars(part.load()).values() for part in parts), strict=True)
    rows, committee = TaughtRows(*map(np.concatenate, fields)), teacher.load()
    features = _favourites(committee)
    names = [committee.features[feature] for feature in features]
    categorical = [column for column, name in enumerate(names) if name in committee.categories]
    real = rows.take(np.flatnonzero(rows.labels >= 0))
    encoding = round_encoding(real.values, categorical, BITS)
    sizes = np.bincount(real.labels)
    telling = float(sizes.sum() - sizes.max())
    # Trust the labels less if they are only a sample, since the committee has seen all the rows.
    trust = telling**2 / (telling**2 + _TRUSTED_ROWS**2) / real.stands_for.mean()
    return Distillation(
        rows, features, encoding, _seeds(committee, features, encoding), float(trust)
    )


def _reliance(committee: Committee) -> NDArray[np.float64]:
    """Return the summed squared weight of the columns that read each bit."""
    assert committee.weights is not None
    inputs = committee.networks.inputs
    squares = np.repeat(committee.weights.astype(float) ** 2, inputs.shape[1])
    return np.bincount(inputs.ravel(), squares, len(committee.encoding)).astype(float)


def _favourites(committee: Committee) -> NDArray[np.int32]:
    """Return the features that the committee relies on most, in that order."""
    reliance = np.bincount(committee.encoding.features, _reliance(committee), 1)
    order = np.argsort(-reliance, kind="stable")
    return order[: np.clip(np.count_nonzero(reliance), 1, MOST_FEATURES)].astype(np.int32)


def _seeds(
    committee: Committee, features: NDArray[np.int32], encoding: Encoding
) -> NDArray[np.int64]:
    """Draw 256 of the committee's bits by its reliance on them, and return our nearest bits."""
    total = _reliance(committee).cumsum()
    if not len(total):
        return np.zeros(1, np.int64)
    theirs = committee.encoding.take(total.searchsorted((np.arange(256) + 0.5) / 256 * total[-1]))
    same = theirs.features[:, None] == features[encoding.features]
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(np.abs(theirs.edges[:, :1] - encoding.edges[:, 0]), nan=1e38)
    nearest = np.where(same, gaps, np.inf).argmin(axis=1) if len(encoding) else np.zeros(256)
    return np.append(nearest[same.any(axis=1)], 0).astype(np.int64)
