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
    """Some training rows as bits, in random order."""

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
    real: Bits  # [words]: examples, as against padding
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
        """Draw `size` examples, or all if there are fewer.

        Each island deals the words of 64 examples in its own random order, so that its stages
        share no example until the set runs out and is shuffled again.
        """
        members = np.concatenate([batch.members for batch in self.batches], axis=1)
        held = np.bitwise_count(members).sum(axis=0, dtype=np.int64)
        hands = max(1, held.sum() // (size + 63))  # A hand's last word may go partly unused.
        deal, hand = divmod(stage, hands)
        deck = stream(seed, "examples", island, deal).permutation(np.flatnonzero(held))
        ends = held[deck].cumsum()
        first = int(np.searchsorted(ends - held[deck], hand * (size + 63)))
        dealt = ends[first:] - (ends[first] - held[deck[first]])
        last = min(int(np.searchsorted(dealt, size)), len(dealt) - 1)
        final = deck[first + last]
        kept = int(held[final] - max(0, dealt[last] - size))
        members[:, final] &= np.uint64((1 << kept) - 1)
        chosen = np.sort(deck[first : first + last + 1])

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
