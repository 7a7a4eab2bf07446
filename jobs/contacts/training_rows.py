"""The stages that turn training chains into rows for the learner."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...common.seeds import stream
from ...contacts.datasets.proteins import Protein, read_matrices
from ...contacts.datasets.relatives import Relatives
from ...contacts.datasets.sampling import SampledChain, sample_chain, sampling_rate
from ...contacts.features import FeatureSet
from ...contacts.features.recipe import Recipe
from ...contacts.residues import Indices
from ...contacts.traits import TraitNetwork, fit_traits
from ...engine.circuits.examples import Examples, Schema
from ...engine.runtime import Runner, Stored
from .proteins import Chains

_FOLDS = 5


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


@dataclass(frozen=True)
class PreparedChains:
    """The chains and training rows, before any committee is trained."""

    train: Chains
    tests: dict[str, Chains]
    relatives: Relatives
    recipe: Recipe
    schema: Schema
    shards: list[PairShard]
    networks: list[Stored[TraitNetwork]]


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
        own = read_matrices(paths, protein.query.length)
        random = stream(seed, "pairs", protein.query.name)
        sampled.append(sample_chain(protein, own, network.load(), features, rate, random))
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
    rate = sampling_rate(train.load(), contact_share)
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
