"""Training the second stage: a committee that corrects the first one's map.

It must learn from maps as flawed as those of new proteins, so each training chain's map comes from
a committee that has seen nothing of its family.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...contacts.datasets.proteins import Protein, read_matrices
from ...contacts.features import FeatureSet, PairFeatures, first_map
from ...contacts.residues import Indices
from ...contacts.traits import TraitNetwork, predict_traits
from ...contacts.truth import distant_pairs
from ...engine.boosting import Boosting
from ...engine.boosting.training import train as boost
from ...engine.circuits import Committee, feature_usage
from ...engine.circuits.examples import Examples, Schema, Shard
from ...engine.circuits.trained import Trained
from ...engine.driver.stages import Renamed
from ...engine.runtime import Runner, Stored
from .predictor import CLASSES, pair_totals
from .settings import SECOND_STAGE
from .training_rows import PreparedChains

FOLDS = 4
_FOLD_ISLANDS = 2


@dataclass(frozen=True)
class _OtherFolds:
    """A shard's rows, less the families of one fold."""

    shard: Shard
    fold: int

    def load(self) -> Examples:
        rows = self.shard.load()
        return rows.take(np.flatnonzero(rows.groups % FOLDS != self.fold))


def train_second_stage(
    runner: Runner,
    prepared: PreparedChains,
    features: FeatureSet,
    learner: Boosting,
    chains: int,
    seed: int,
) -> Trained:
    """Map whole folds until they hold so many `chains`, and train the second stage on the maps.

    Each fold needs a committee of its own, which is trained with the first stage's `learner`.
    """
    families, networks = prepared.relatives.families, prepared.networks
    folds = []
    mapped = np.bincount(families % FOLDS).cumsum()
    for fold in range(min(len(mapped), int(np.searchsorted(mapped, chains)) + 1)):
        stages = Renamed(runner, f"fold {fold + 1}")
        shards = [_OtherFolds(shard, fold) for shard in prepared.shards]
        few = learner.model_copy(update={"islands": _FOLD_ISLANDS})
        committee = boost(stages, shards, prepared.schema, few, seed, trends=False).committee
        folds.append(runner.call(f"fold {fold + 1}", partial(keep_committee, committee)))
    count = len(prepared.train.batches)
    tasks = {
        str(at): partial(
            map_rows,
            batch,
            [files.matrices for files in prepared.train.files[at::count]],
            families[at::count],
            networks,
            folds,
            features,
        )
        for at, batch in enumerate(prepared.train.batches)
        if (families[at::count] % FOLDS < len(folds)).any()
    }
    rows = runner.map("out-of-fold maps", tasks)
    schema = Schema(first_map.NAMES, CLASSES)
    second = boost(Renamed(runner, SECOND_STAGE), rows, schema, learner, seed, trends=False)
    usage = feature_usage(second.committee)
    return Trained(SECOND_STAGE, second.committee, None, [], usage, len(schema.features))


def keep_committee(committee: Committee) -> Committee:
    """Checkpoint a committee, so that each task need not be sent it."""
    return committee


def map_rows(
    batch: Stored[list[Protein]],
    matrices: list[dict[str, Path]],
    families: Indices,
    networks: list[Stored[TraitNetwork]],
    folds: list[Stored[Committee]],
    features: FeatureSet,
) -> Examples:
    """Map the chains whose fold has a committee, and describe their resolved candidates."""
    values, labels, names = [], [], features.names()
    for protein, paths, family in zip(batch.load(), matrices, families, strict=True):
        if family % FOLDS >= len(folds):
            continue
        query, truth = protein.query, protein.truth
        traits = predict_traits([networks[family % len(networks)].load()], query)
        pairs = PairFeatures(features, query, traits, read_matrices(paths, query.length))
        i, j = distant_pairs(query.positions)
        totals = pair_totals(folds[family % FOLDS].load(), pairs, names, i, j)
        log_odds = totals[:, 1] - totals[:, 0]
        chosen, rows = first_map.describe_candidates(query, i, j, log_odds)
        known = truth.resolved[i[chosen]] & truth.resolved[j[chosen]]
        values.append(rows[known])
        labels.append(truth.in_contact(i[chosen], j[chosen])[known])
    # One fold's families share their remainder, and would fill few of the learner's own folds.
    groups = np.repeat(families[families % FOLDS < len(folds)] // FOLDS, list(map(len, labels)))
    weights = np.ones(len(groups), np.float32)
    return Examples(np.vstack(values), np.concatenate(labels).astype(np.int64), weights, groups)
