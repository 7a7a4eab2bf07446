"""From shards of raw rows to blocks of bits: survey the shards, make a plan, encode."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.seeds import stream
from ..circuits import Encoding
from ..circuits.bits import Bits, bit_rows, words_for
from ..circuits.examples import Shard
from ..driver import Handle
from .counting import by_row
from .settings import USUAL_ISLANDS
from .thresholds import choose_encoding

FOLDS = 8
BLOCK_ROWS = 1 << 19
SURVEY_ROWS = 1 << 15
SURVEY_CELLS = 1 << 23


@dataclass(frozen=True)
class ShardSurvey:
    """A few of a shard's rows, and counts of them all."""

    values: NDArray[np.float32]
    labels: NDArray[np.int64]
    class_sizes: NDArray[np.int64]
    class_weights: NDArray[np.float64]
    fold_sizes: NDArray[np.int64]


@dataclass(frozen=True)
class TrainingPlan:
    """What all islands share, apart from the blocks."""

    encoding: Encoding
    class_sizes: NDArray[np.int64]
    class_weights: NDArray[np.float64]  # each class's summed weights
    shard_sizes: NDArray[np.int64]
    folds: NDArray[np.int64]  # those that have rows
    grouped: bool  # False if all the groups fall in one fold, so that rows must be split instead

    @property
    def scales(self) -> NDArray[np.float64]:
        """The factors from each class's real weights to those used in training.

        The weights are evened out a little, so that the few rows of a thinly sampled class do not
        dominate the training.
        """
        means = (self.class_weights + 1e-9) / (self.class_sizes + 1e-9)
        wanted = means**0.8
        return np.asarray(wanted / wanted[self.class_sizes > 0].min() / means)

    @property
    def features(self) -> int:
        """How many features have bits."""
        return len(np.unique(self.encoding.features))

    @property
    def usual_islands(self) -> int:
        """How many islands are worth averaging. Given many rows, they would all learn the same."""
        telling_rows = self.class_sizes.sum() - self.class_sizes.max()
        return int(np.clip(1500 * self.features // telling_rows, 2, USUAL_ISLANDS))

    def fold_of(self, island: int) -> int:
        """Return the fold that an island holds out."""
        return int(self.folds[island % len(self.folds)])

    def blocks(self) -> list[list[int]]:
        """Return the shards of each block."""
        filled = np.flatnonzero(self.shard_sizes)
        count = min(len(filled), -(-self.shard_sizes.sum() // BLOCK_ROWS))
        return [filled[block::count].tolist() for block in range(count)]


@dataclass(frozen=True)
class RowBlock:
    """The rows on which a network is evolved. Padding rows have weight 0 and fold -1."""

    bits: Bits  # [bits, words]
    chunks: Bits  # the same bits, from `counting.by_row`
    labels: NDArray[np.int16]
    folds: NDArray[np.int8]
    balanced: NDArray[np.float32]  # the rows' weights, times `TrainingPlan.scales`


def survey(shard: Shard, number: int, shards: int, classes: int, seed: int) -> ShardSurvey:
    """Sample a shard, favouring rare classes: thresholds matter most where their rows lie."""
    rows = shard.load()
    sizes = np.bincount(rows.labels, minlength=classes)
    wanted = -(-np.clip(SURVEY_CELLS // rows.values.shape[1], 512, SURVEY_ROWS) // shards)
    sort_keys = stream(seed, "survey", number).random(len(rows.labels)) * sizes[rows.labels]
    chosen = np.sort(np.argsort(sort_keys)[:wanted])
    return ShardSurvey(
        rows.values[chosen],
        rows.labels[chosen],
        sizes,
        np.bincount(rows.labels, rows.weights, classes).astype(np.float64),
        np.bincount(rows.groups % FOLDS, minlength=FOLDS),
    )


def make_plan(
    surveys: Sequence[Handle[ShardSurvey]], features: Sequence[int], categorical: Collection[int]
) -> TrainingPlan:
    """Choose the encoding of `features`, and the folds."""
    parts = [one.load() for one in surveys]
    class_sizes = np.sum([part.class_sizes for part in parts], axis=0)
    if np.count_nonzero(class_sizes) < 2:
        raise InputError("the training rows hold only one class")
    encoding = choose_encoding(
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.labels for part in parts]),
        features,
        set(categorical),
    )
    if not len(encoding):
        raise InputError("no feature varies among the training rows")
    shard_sizes = np.array([part.class_sizes.sum() for part in parts])
    folds = np.flatnonzero(np.sum([part.fold_sizes for part in parts], axis=0))
    grouped = len(folds) > 1
    return TrainingPlan(
        encoding,
        class_sizes,
        np.sum([part.class_weights for part in parts], axis=0),
        shard_sizes,
        folds if grouped else np.arange(min(FOLDS, shard_sizes.max())),
        grouped,
    )


def make_block(stored_plan: Handle[TrainingPlan], shards: Sequence[Shard]) -> RowBlock:
    """Encode shards, one at a time, into one block."""
    plan = stored_plan.load()
    bits, labels, folds, balanced = [], [], [], []
    for shard in shards:
        rows = shard.load()
        count = len(rows.labels)
        padding = 0, -count % 64
        bits.append(plan.encoding.encode(rows.values))
        labels.append(np.pad(rows.labels, padding))
        groups = rows.groups if plan.grouped else np.arange(count)
        folds.append(np.pad(groups % FOLDS, padding, constant_values=-1))
        balanced.append(np.pad(rows.weights * plan.scales[rows.labels], padding))
    count = sum(map(len, labels))
    joined = bits[0]
    if len(bits) > 1:
        joined = bit_rows(len(plan.encoding), words_for(count))
        filled = [part[:, : len(own) // 64] for part, own in zip(bits, labels, strict=True)]
        np.concatenate(filled, axis=1, out=joined[:, : count // 64])
    padding = 0, 64 * joined.shape[1] - count
    return RowBlock(
        joined,
        by_row(joined),
        np.pad(np.concatenate(labels), padding).astype(np.int16),
        np.pad(np.concatenate(folds), padding, constant_values=-1).astype(np.int8),
        np.pad(np.concatenate(balanced), padding).astype(np.float32),
    )


def deal(
    labels: NDArray[np.integer], seed: int
) -> tuple[NDArray[np.int64], list[NDArray[np.intp]]]:
    """Shuffle a table: return a group for each row, and the rows of each shard.

    Every fold and shard gets its share of each class, however the table was sorted.
    """
    order = stream(seed, "deal").permutation(len(labels))
    order = order[np.argsort(labels[order].astype(np.int16), kind="stable")]
    groups = np.empty(len(labels), np.int64)
    groups[order] = np.arange(len(labels))
    count = -(-len(labels) // BLOCK_ROWS)
    shards = (groups // FOLDS % count).astype(np.int16)
    rows = np.argsort(shards, kind="stable")
    return groups, np.split(rows, np.bincount(shards).cumsum()[:-1])
