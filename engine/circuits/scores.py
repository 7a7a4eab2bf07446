"""How well committees do on labelled rows, by treatment, stage and size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.compiled import kernel
from .committee import Committee, tie_breaks
from .trained import Trained

RELIABILITY_BINS = 10
_MOST_SIZES = 60


class Entry(NamedTuple):
    """A committee, and the sizes at which it is scored."""

    treatment: int
    updates: int | None
    committee: Committee
    sizes: list[int]


@dataclass(frozen=True)
class Tally:
    """Counts of predictions, which can be added over chunks of rows.

    "committees" below has one item for each size of each of the `entries`.
    """

    members: NDArray[np.int64]  # [classes]
    hits: NDArray[np.int64]  # [committees, classes]: true positives
    answers: NDArray[np.int64]  # [committees, classes]: predicted positives
    reliability: NDArray[np.float64]  # [treatments, bins, (rows, summed probability, true)]
    threshold: float  # the probability above which the second of two classes is predicted

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.members + other.members,
            self.hits + other.hits,
            self.answers + other.answers,
            self.reliability + other.reliability,
            self.threshold,
        )

    def measures(self) -> dict[str, NDArray[np.float64]]:
        """Score the second of two classes; with more, take the mean over those that occur.

        The paper's names come first, as released: its "specificity" is precision, its "sensitivity"
        is recall, and its "Fmax" is half of F1.
        """
        scored = np.arange(2) == 1 if len(self.members) == 2 else self.members > 0
        hits, answers, members = self.hits[:, scored], self.answers[:, scored], self.members[scored]
        precision = (hits / np.maximum(answers, 1)).mean(axis=1)
        recall = (hits / np.maximum(members, 1)).mean(axis=1)
        fmax = (hits / np.maximum(answers + members, 1)).mean(axis=1)
        return {
            "specificity": precision,
            "sensitivity": recall,
            "fmax": fmax,
            "accuracy": self.hits.sum(axis=1) / max(self.members.sum(), 1),
            "precision": precision,
            "recall": recall,
            "f1": 2 * fmax,
        }


def entries(trained: Sequence[Trained]) -> Iterator[Entry]:
    """List each treatment's committees, stage by stage."""
    for index, one in enumerate(trained):
        staged: list[tuple[int | None, Committee]] = [
            (stage.updates, stage.committee) for stage in one.stages
        ]
        for updates, committee in staged or [(None, one.committee)]:
            sizes = range(min(1, len(committee)), len(committee) + 1)
            spread = np.linspace(sizes[0], sizes[-1], min(len(sizes), _MOST_SIZES))
            yield Entry(index, updates, committee, spread.round().astype(int).tolist())


def tally(
    trained: Sequence[Trained],
    values: ArrayLike,
    labels: ArrayLike,
    rng: np.random.Generator,
    threshold: float = 0.5,
) -> Tally:
    """Count the answers to rows of shape (rows, features). `rng` breaks tied votes.

    A calibrated committee predicts the second of two classes above the probability `threshold`.
    """
    truth, classes = np.array(labels, np.int64), len(trained[0].committee.classes)
    if len(truth) != len(np.asarray(values)) or not ((truth >= 0) & (truth < classes)).all():
        raise ValueError("each row needs a label that is an index into the classes")
    offsets = tie_breaks((len(truth), classes), rng)
    threshold_shift = np.zeros_like(offsets)
    if classes == 2:
        threshold_shift[:, 1] = np.log((1 - threshold) / threshold)
    counts = []
    reliability = np.zeros((len(trained), RELIABILITY_BINS, 3))
    for treatment, _, committee, sizes in entries(trained):
        counts.append(np.zeros((len(sizes), 2, classes), np.int64))
        offset = threshold_shift if committee.calibrated else offsets
        for rows, size, totals in committee.running_totals(values, sizes):
            _count(np.ascontiguousarray(totals), offset[rows], truth[rows], counts[-1][size])
            if committee.calibrated and size == len(sizes) - 1:
                reliability[treatment] += _reliability(committee.shares(totals.T), truth[rows])
    hits, answers = np.concatenate(counts).transpose(1, 0, 2).copy()
    return Tally(np.bincount(truth, minlength=classes), hits, answers, reliability, threshold)


def _reliability(shares: NDArray[np.float64], labels: NDArray[np.int64]) -> NDArray[np.float64]:
    """Bin the second class's probability or, with more classes, the winner's."""
    named = np.ones(len(labels), np.intp) if shares.shape[1] == 2 else shares.argmax(axis=1)
    given = shares[np.arange(len(labels)), named]
    bins = np.minimum(given * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(np.intp)
    parts = None, given, named == labels
    return np.column_stack([np.bincount(bins, part, RELIABILITY_BINS) for part in parts])


@kernel(_nrt=False)
def _count(
    totals: NDArray[np.float32],
    offsets: NDArray[np.float32],
    labels: NDArray[np.int64],
    counts: NDArray[np.int64],
) -> None:
    for row in range(len(labels)):
        winner, best = 0, -np.inf
        for label in range(len(totals)):
            total = totals[label, row] + offsets[row, label]
            winner, best = label if total > best else winner, max(total, best)
        counts[0, winner] += winner == labels[row]
        counts[1, winner] += 1
