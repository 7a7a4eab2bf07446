"""The encoded training rows, and the sample of them that an island scores on in each stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..circuits import Encoding
from ..circuits.bits import Bits, bit_rows, pack, read_only, words_for


@dataclass(frozen=True)
class Batch:
    """Some training rows as bits, in random order. `Batch.encode` makes one.

    Attributes
    ----------
    bits : ndarray of uint64, shape (encoding bits, words)
        The encoded features. A word holds one bit of 64 rows.
    members : ndarray of uint64, shape (classes, words)
        Which rows belong to each class. The padding after the last row belongs to none.
    """

    bits: Bits  # [encoding bits, words]
    members: Bits  # [classes, words]; padding belongs to no class

    @classmethod
    def encode(
        cls,
        values: NDArray[np.float32],
        labels: NDArray[np.int64],
        classes: int,
        encoding: Encoding,
        rng: np.random.Generator,
    ) -> Self:
        """Shuffle and encode training rows.

        Parameters
        ----------
        values : ndarray of float32, shape (rows, features)
            NaN is a missing value.
        labels : ndarray of int, shape (rows,)
            Each row's class, from 0.
        classes : int
            How many classes there are.
        encoding : Encoding
            Turns the values into bits.
        rng : numpy.random.Generator
            Shuffles the rows.

        Returns
        -------
        Batch
            The rows, ready for a `TrainingSet`.
        """
        order = rng.permutation(len(values))
        bits = bit_rows(len(encoding), words_for(len(values)))
        for start in range(0, len(order), 4096):
            part = encoding.encode(values[order[start : start + 4096]])
            bits[:, start // 64 : start // 64 + part.shape[1]] = part
        return cls(bits, pack(labels[order] == np.arange(classes)[:, None]))


class StageExamples(NamedTuple):
    """The examples of one stage."""

    bits: Bits
    members: Bits
    real: Bits  # [words]: set for examples, and clear for padding
    sizes: NDArray[np.int64]  # [classes]


@dataclass(frozen=True)
class TrainingSet:
    """All the rows that an island may draw its examples from.

    Parameters
    ----------
    batches : sequence of Batch
        The encoded rows.
    offered : ndarray of int, shape (bits,)
        The bits of the encoding that networks may read. They see them renumbered from 0.
    """

    batches: Sequence[Batch]
    offered: NDArray[np.int64]

    @property
    def classes(self) -> int:
        return len(self.batches[0].members)

    def sample(self, size: int, seed: int, island: int, stage: int) -> StageExamples:
        """Draw the examples on which an island is scored in one stage.

        Each island takes blocks of 64 rows in its own random order. Its stages therefore share no
        example until the rows run out and are shuffled again.

        Parameters
        ----------
        size : int
            The number of examples. All rows are used if there are fewer.
        seed, island, stage : int
            Together they fix the draw.

        Returns
        -------
        StageExamples
            The examples' bits and classes.
        """
        members = np.concatenate([batch.members for batch in self.batches], axis=1)
        rows_in_word = np.bitwise_count(members).sum(axis=0, dtype=np.int64)
        # A stage may use only part of its last word.
        stages_per_shuffle = max(1, rows_in_word.sum() // (size + 63))
        shuffle, position = divmod(stage, stages_per_shuffle)
        order = stream(seed, "examples", island, shuffle).permutation(np.flatnonzero(rows_in_word))
        ends = rows_in_word[order].cumsum()
        first = int(np.searchsorted(ends - rows_in_word[order], position * (size + 63)))
        taken = ends[first:] - (ends[first] - rows_in_word[order[first]])
        last = min(int(np.searchsorted(taken, size)), len(taken) - 1)
        final = order[first + last]
        kept = int(rows_in_word[final] - max(0, taken[last] - size))
        members[:, final] &= np.uint64((1 << kept) - 1)
        chosen = np.sort(order[first : first + last + 1])

        words = words_for(64 * len(chosen))
        bits, labels = bit_rows(len(self.offered), words), bit_rows(self.classes, words)
        labels[:, : len(chosen)] = members[:, chosen]
        start = 0
        for batch in self.batches:
            end = start + batch.bits.shape[1]
            low, high = np.searchsorted(chosen, [start, end])
            part = batch.bits.take(chosen[low:high] - start, axis=1, mode="clip")
            bits[:, low:high] = part if len(part) == len(bits) else part[self.offered]
            start = end
        real = np.bitwise_or.reduce(labels, axis=0, out=bit_rows(1, words)[0])
        sizes = np.bitwise_count(labels).sum(axis=1, dtype=np.int64)
        return StageExamples(read_only(bits), labels, real, sizes)
