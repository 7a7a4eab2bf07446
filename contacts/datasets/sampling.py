"""Choosing the pairs to train on: every contact, and a share of the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..features import FeatureSet, PairFeatures, Sample
from ..residues import Flags, Floats32
from ..traits import TraitNetwork, predict_traits
from .proteins import Protein


@dataclass(frozen=True)
class SampledChain:
    """One chain's contacts and a share of its other pairs."""

    sample: Sample
    contacts: Flags


def sampling_rate(proteins: Sequence[Protein], contact_share: float) -> float:
    """Return the share of non-contacts to keep, so that contacts are `contact_share` of all."""
    contacts, pairs = sum(one.contacts for one in proteins), sum(one.pairs for one in proteins)
    return min(1.0, contacts * (1 / contact_share - 1) / max(pairs - contacts, 1))


def sample_chain(
    protein: Protein,
    matrices: Mapping[str, Floats32],
    network: TraitNetwork,
    features: FeatureSet,
    rate: float,
    random: np.random.Generator,
) -> SampledChain:
    """Compute the features of every contact and of a share `rate` of the other pairs."""
    i, j = protein.truth.pairs()
    contacts = protein.truth.in_contact(i, j)
    kept = contacts | (random.random(len(i)) < rate)
    pairs = PairFeatures(
        features, protein.query, predict_traits([network], protein.query), matrices
    )
    return SampledChain(pairs.sample(i[kept], j[kept]), contacts[kept])
