"""The stages that turn training chains into rows for the learner."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...common.seeds import stream
from ...contacts.features import FeatureSet, PairFeatures, Sample
from ...contacts.residues import Flags, Indices
from ...contacts.traits import TraitNetwork, fit_traits, predict_traits
from ...engine.circuits.examples import Examples
from ...engine.runtime import Runner, Stored
from .proteins import Chains, Protein, read_matrices

_FOLDS = 5


@dataclass(frozen=True)
class SampledChain:
    """One chain's contacts and a share of its other pairs."""

    sample: Sample
    contacts: Flags


@dataclass(frozen=True)
class PairShard:
    """A batch of chains as the learners' rows."""

    chains: Stored[list[SampledChain]]
    families: Indices
    rate: float  # The share of non-contacts that was kept.

    def load(self) -> Examples:
        """Rebuild the rows."""
        chains = self.chains.load()
        sizes = [len(chain.contacts) for chain in chains]
        values = np.empty((sum(sizes), chains[0].sample.width), np.float32)
        for chain, rows in zip(chains, np.split(values, np.cumsum(sizes)[:-1]), strict=True):
            chain.sample.values(rows)
        contacts = np.concatenate([chain.contacts for chain in chains])
        weights = np.where(contacts, 1, 1 / self.rate).astype(np.float32)
        return Examples(values, contacts.astype(np.int64), weights, np.repeat(self.families, sizes))


def fit_fold(train: Chains, members: Indices, seed: int, fold: int) -> TraitNetwork:
    """Fit one trait network on the chains in `members`."""
    everyone = train.load()
    proteins = [everyone[at] for at in members]
    traits = [protein.traits for protein in proteins if protein.traits is not None]
    return fit_traits([p.query for p in proteins], traits, stream(seed, "traits", fold))


def fit_trait_networks(
    runner: Runner, train: Chains, families: Indices, seed: int
) -> list[Stored[TraitNetwork]]:
    """Fit networks of which number ``family % count`` has seen nothing of that family."""
    folds = min(_FOLDS, families.max() + 1)
    tasks = {
        str(fold): partial(fit_fold, train, np.flatnonzero(families % folds != fold), seed, fold)
        for fold in range(folds)
    }
    return runner.map("secondary-structure", tasks)


def sample_batch(
    batch: Stored[list[Protein]],
    matrices: list[dict[str, Path]],
    networks: list[Stored[TraitNetwork]],
    features: FeatureSet,
    rate: float,
    seed: int,
) -> list[SampledChain]:
    """Compute the features of every contact and of a share `rate` of the other pairs."""
    sampled = []
    for protein, paths, network in zip(batch.load(), matrices, networks, strict=True):
        query, (i, j) = protein.query, protein.truth.pairs()
        contacts = protein.truth.in_contact(i, j)
        kept = contacts | (stream(seed, "pairs", query.name).random(len(i)) < rate)
        traits = predict_traits([network.load()], query)
        pairs = PairFeatures(features, query, traits, read_matrices(paths, query.length))
        sampled.append(SampledChain(pairs.sample(i[kept], j[kept]), contacts[kept]))
    return sampled


def make_shards(
    runner: Runner,
    train: Chains,
    families: Indices,
    networks: list[Stored[TraitNetwork]],
    features: FeatureSet,
    contact_share: float,
    seed: int,
) -> list[PairShard]:
    """Sample each training chain's pairs, with traits from the network that has not seen it."""
    contacts, pairs = np.sum([(p.contacts, p.pairs) for p in train.load()], axis=0).tolist()
    rate = min(1.0, contacts * (1 / contact_share - 1) / max(pairs - contacts, 1))
    count = len(train.batches)
    tasks = {
        str(at): partial(
            sample_batch,
            batch,
            [files.matrices for files in train.files[at::count]],
            [networks[family % len(networks)] for family in families[at::count]],
            features,
            rate,
            seed,
        )
        for at, batch in enumerate(train.batches)
    }
    stored = runner.map("features", tasks)
    return [PairShard(chains, families[at::count], rate) for at, chains in enumerate(stored)]
