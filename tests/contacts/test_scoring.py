import numpy as np
import pytest

from skerry.contacts.scoring import ALL_GUESSES, CASP_RANGES, TOP_L, HitCounts, count_hits, rank
from skerry.contacts.truth import distant_pairs


@pytest.mark.parametrize("length", [8, 27, 60])
def test_counts_equal_a_plain_sort(length):
    random = np.random.default_rng(length)
    i, j = distant_pairs(np.arange(length))
    scores = random.random(len(i))
    contacts = random.random(len(i)) < scores / 2
    cuts = [*TOP_L, *ALL_GUESSES, *CASP_RANGES]
    counts = HitCounts(
        *count_hits(rank(scores, scores > 0.7, random), j - i, contacts, length, cuts)
    )
    for at, cut in enumerate(cuts):
        pairs = zip(scores, contacts, j - i, strict=True)
        inside = sorted(p[:2] for p in pairs if cut.nearest <= p[2] <= (cut.farthest or 999))[::-1]
        guesses = [p for p in inside if p[0] > 0.7]
        if cut.divisor:
            guesses = inside[: max(1, length // cut.divisor)]
        expected = len(guesses), sum(p[1] for p in guesses), sum(p[1] for p in inside)
        assert (counts.guessed[at], counts.correct[at], counts.contacts[at]) == expected


def test_fmax_is_the_papers():
    # Table 4: specificity 0.144 and sensitivity 0.349 give 0.102.
    counts = HitCounts(*np.array([[3664 / 0.144], [3664], [10498], [0], [0]]))
    assert (counts.sensitivity.round(3), counts.fmax.round(3)) == (0.349, 0.102)


def test_tied_scores_do_as_well_as_the_random_baseline():
    i, j = distant_pairs(np.arange(60))
    contacts, random = i < 10, np.random.default_rng(0)  # Row order would find only contacts.
    rankings = [rank(np.zeros(len(i)), random.random(len(i)) < 0.5, random) for _ in range(200)]
    cuts = [*TOP_L, *ALL_GUESSES]
    counts = HitCounts(
        *np.mean([count_hits(r, j - i, contacts, 60, cuts) for r in rankings], axis=0)
    )
    assert counts.fmax == pytest.approx(counts.random.fmax, rel=0.05)
