"""What the contact benchmarks measure. Counts have the shape (HitCounts' fields, chains, cuts)."""

import numpy as np
from timing import print_header, print_row

from skerry.contacts.scoring import CASP_RANGES, TOP_L, HitCounts, count_hits, rank

CUTS = [*TOP_L, *CASP_RANGES]


def hits(protein, scores):
    """Count one chain's right guesses, given the scores of its `truth.pairs`."""
    (i, j), positions = protein.truth.pairs(), protein.query.positions
    ranking = rank(scores, scores > 0.5, np.random.default_rng(0))
    contacts, length = protein.truth.in_contact(i, j), int(protein.truth.resolved.sum())
    return count_hits(ranking, positions[j] - positions[i], contacts, length, CUTS)


def top_l(counts, chains=slice(None)):
    """Pool the top-L counts over the chains."""
    return HitCounts(*counts[:, chains, : len(TOP_L)].sum(-2))


def precision(counts):
    """CASP's mean precision over the chains that have pairs in each range."""
    each = HitCounts(*counts[:, :, len(TOP_L) :])
    return each.precision.sum(0) / (each.guessed > 0).sum(0)


def paired(ours, theirs):
    """Our lead in F1 (and so in Fmax) in per cent, with 95% intervals from paired resampling."""
    count = ours.shape[1]
    draws = np.random.default_rng(0).integers(count, size=(10_000, count))
    ratios = (top_l(ours, at).f1 / top_l(theirs, at).f1 for at in (slice(None), draws))
    lead, spread = (100 * (ratio - 1) for ratio in ratios)
    bounds = np.percentile(spread, [2.5, 97.5], axis=0)
    cells = zip(lead, *bounds, strict=True)
    return " / ".join(f"{a:+.1f} ({b:+.1f} to {c:+.1f})" for a, b, c in cells)


def print_reliability(label, probabilities, contacts):
    bins = np.digitize(probabilities, [0.05, 0.15, 0.3, 0.45, 0.55, 0.7, 0.9])
    print_header(f"{label}: pairs", "Mean probability", "Share of contacts")
    for chosen in (bins == at for at in np.unique(bins)):
        means = probabilities[chosen].mean(), contacts[chosen].mean()
        print_row(f"{chosen.sum():,}", *(f"{mean:.3f}" for mean in means))


def slashed(values):
    return " / ".join(f"{value:.3f}" for value in values)
