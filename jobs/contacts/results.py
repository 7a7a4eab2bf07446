"""What a contacts run keeps in results.h5."""

from dataclasses import dataclass

import numpy as np

from ...contacts.features.recipe import Recipe
from ...contacts.residues import Flags, Floats32, Indices
from ...contacts.scoring import Cut, HitCounts, Reals
from ...engine.circuits.scores import Tally
from ...engine.circuits.trained import Trained


@dataclass(frozen=True)
class Scorer:
    """A treatment's final committee, or its champions after so many `updates`."""

    treatment: str
    updates: int | None
    final: bool


@dataclass(frozen=True)
class ScoredChain:
    """A test chain's counts, and the main committee's top L pairs (counted from 0)."""

    name: str
    length: int
    sequences: int
    residue_labels: list[str]  # The author's numbers; empty where unresolved.
    counts: Reals  # (HitCounts' fields, scorers, cuts)
    top_pairs: Indices  # (pairs, 2)
    top_scores: Floats32
    top_contacts: Flags
    contacts: Indices  # (true contacts, 2)
    size_counts: Reals | None = None  # (HitCounts' fields, the main `Trained.by_size`, TOP_L)


@dataclass(frozen=True)
class ScoredSet:
    """A test set's chains, with each one's class and training homolog (or empty text)."""

    name: str
    scorers: list[Scorer]
    chains: list[ScoredChain]
    classes: list[str]
    homologs: list[str]

    def counts(self) -> HitCounts:
        """Return counts of shape (chains, scorers, cuts)."""
        return HitCounts(*np.stack([chain.counts for chain in self.chains], axis=1))


@dataclass(frozen=True)
class ContactResults:
    """A finished contacts job. `trained[0]` is the main committee."""

    recipe: Recipe
    trained: list[Trained]
    training_chains: int
    training_families: int
    cuts: list[Cut]
    sets: list[ScoredSet]
    tally: Tally | None  # Over all pairs of the first test set.
    second_stage: Trained | None = None  # It corrects the main committee's map.
    second_tally: Tally | None = None  # Over the pairs of the first test set that it scores.
