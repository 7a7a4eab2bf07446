"""Scoring ranked contact predictions: all guesses, and the top L, L/2, L/5 or L/10."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .residues import MIN_SEPARATION, Flags, Floats32, Indices
from .truth import Truth

Reals = NDArray[np.float64]


@dataclass(frozen=True)
class Cut:
    """Pairs `nearest` to `farthest` apart, and the top L / `divisor` of them (0: all guesses)."""

    nearest: int
    farthest: int | None
    divisor: int

    @property
    def separation(self) -> str:
        """Name the range: ``24+`` or ``6 to 11``."""
        return f"{self.nearest}+" if self.farthest is None else f"{self.nearest} to {self.farthest}"

    @property
    def guesses(self) -> str:
        """Name the number of guesses: ``all``, ``L`` or ``L/5``."""
        return {0: "all", 1: "L"}.get(self.divisor, f"L/{self.divisor}")


ALL_GUESSES = [Cut(nearest, None, 0) for nearest in (6, 12, 24)]
TOP_L = [Cut(nearest, None, 1) for nearest in (6, 12, 24)]
CASP_RANGES = [Cut(a, b, k) for a, b in ((6, 11), (12, 23), (24, None)) for k in (10, 5, 2)]
PAPER_RANGES = [Cut(a, b, k) for a, b in ((6, 12), (13, 24), (25, None)) for k in (10, 5, 2)]


class Ranking(NamedTuple):
    """The pairs that may be guessed, best first, and how many of them are called contacts."""

    order: Indices
    called: Flags  # For each entry of `order`.


class HitCounts(NamedTuple):
    """Counts of pairs, as arrays of any one shape.

    Attributes
    ----------
    guessed, correct, contacts : ndarray of float
        The pairs that were predicted, those of them that are contacts, and all true contacts.
    random_guessed, random_correct : ndarray of float
        The expected counts if the pairs had been drawn at random.
    """

    guessed: Reals
    correct: Reals
    contacts: Reals
    random_guessed: Reals
    random_correct: Reals

    @property
    def precision(self) -> Reals:
        """The share of the predicted pairs that are contacts."""
        return _ratio(self.correct, self.guessed)

    @property
    def recall(self) -> Reals:
        """The share of the contacts that are predicted."""
        return _ratio(self.correct, self.contacts)

    @property
    def specificity(self) -> Reals:
        """The name for precision in Chapman et al. 2017."""
        return self.precision

    @property
    def sensitivity(self) -> Reals:
        """The name for recall in Chapman et al. 2017."""
        return self.recall

    @property
    def f1(self) -> Reals:
        """The harmonic mean of precision and recall."""
        return 2 * self.fmax

    @property
    def fmax(self) -> Reals:
        """The score of Chapman et al. 2017, which is half of F1."""
        return _ratio(self.correct, self.guessed + self.contacts)

    @property
    def random(self) -> "HitCounts":
        """What guessing at random would get."""
        return self._replace(guessed=self.random_guessed, correct=self.random_correct)


def rank(scores: NDArray[np.floating], called: Flags, random: np.random.Generator) -> Ranking:
    """Order pairs by falling score, and ties at random.

    Parameters
    ----------
    scores : ndarray of float, shape (pairs,)
        Higher is more likely to be a contact.
    called : ndarray of bool, shape (pairs,)
        The pairs that count among "all guesses".
    random : numpy.random.Generator
        Breaks the ties.

    Returns
    -------
    Ranking
    """
    shuffled = random.permutation(len(scores))
    order = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    return Ranking(order, called[order])


def count_hits(
    ranking: Ranking, separations: Indices, contacts: Flags, length: int, cuts: Sequence[Cut]
) -> Reals:
    """Count one protein's right guesses.

    A job's "all guesses" are the pairs with a probability above 0.15, five times the usual share
    of contacts. With ``preset: paper`` they are the pairs that win the vote, and only those can
    enter the top L. The random baseline takes as many top pairs, or for all guesses tosses a coin
    for each pair. Short, medium and long range are CASP's 6-11, 12-23 and 24 up, or with the
    preset the paper's 6-12, 13-24 and 25 up.

    Parameters
    ----------
    ranking : Ranking
        The order of the pairs, from `rank`.
    separations : ndarray of int, shape (pairs,)
        How many residues apart each pair is.
    contacts : ndarray of bool, shape (pairs,)
        Which pairs truly touch.
    length : int
        The L of "top L".
    cuts : sequence of Cut
        The ranges and numbers of guesses, such as `TOP_L`.

    Returns
    -------
    ndarray of float, shape (5, cuts)
        The fields of `HitCounts`.
    """
    ranked_separations, ranked_contacts = separations[ranking.order], contacts[ranking.order]
    pairs_within = np.bincount(separations)
    contacts_within = np.bincount(separations[contacts])
    columns = []
    for cut in cuts:
        span = slice(cut.nearest, None if cut.farthest is None else cut.farthest + 1)
        pairs, true = pairs_within[span].sum(), contacts_within[span].sum()
        inside = (ranked_separations >= span.start) & (ranked_separations < (span.stop or np.inf))
        if cut.divisor:
            allowed = min(max(length // cut.divisor, 1), pairs)
            hits = ranked_contacts[inside][:allowed]
        else:
            allowed, hits = pairs / 2, ranked_contacts[inside & ranking.called]
        columns.append((len(hits), hits.sum(), true, allowed, allowed * true / max(pairs, 1)))
    return np.array(columns, np.float64).T


def score_map(
    scores: Floats32, truth: Truth, cuts: Sequence[Cut], random: np.random.Generator
) -> tuple[HitCounts, Indices, Indices]:
    """Score a (length, length) map on the pairs that a structure resolves.

    Return the counts of each cut, the top L pairs and the true contacts. A pair whose score is NaN
    is never guessed, so a contact there counts as missed.
    """
    pairs = np.stack(truth.pairs(), axis=1)
    pairs = pairs[pairs[:, 1] - pairs[:, 0] >= MIN_SEPARATION]
    i, j = pairs.T
    contacts, length = truth.in_contact(i, j), int(truth.resolved.sum())
    seen = np.flatnonzero(~np.isnan(values := scores[i, j]))
    order, called = rank(values[seen], values[seen] > 0.5, random)
    separations = truth.positions[j] - truth.positions[i]
    counts = count_hits(Ranking(seen[order], called), separations, contacts, length, cuts)
    return HitCounts(*counts), pairs[seen[order[:length]]], pairs[contacts]


def _ratio(above: Reals, below: Reals) -> Reals:
    """Divide, with 0 where there is nothing to count."""
    return np.asarray(above / np.where(below > 0, below, 1))
