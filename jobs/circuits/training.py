"""Training every committee that a job file asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...engine.boosting.training import train as boost
from ...engine.circuits import feature_usage
from ...engine.circuits.examples import Schema, Shard
from ...engine.circuits.trained import History, Trained
from ...engine.islands import Evolution
from ...engine.runtime import Runner, read_record
from .settings import POOLED, CircuitSettings, Learner


@dataclass(frozen=True)
class _OtherRun:
    trained: list[Trained] | None = None


def train(
    runner: Runner, shards: Sequence[Shard], schema: Schema, settings: CircuitSettings
) -> list[Trained]:
    """Return the pooled committee if there is one, then the treatments, then the rerun."""
    guests = [_guest(path, schema, settings) for path in settings.pooled_files()]
    learners = settings.learners()
    trained = _learn(runner, learners, shards, schema, settings.seed, None)
    pooled = [Trained.pool(POOLED, trained + guests, schema.features)] if settings.pool else []
    if settings.rerun:
        source, least = settings.rerun_source, settings.rerun.networks
        usage = trained[list(learners).index(source)].usage
        if columns := np.flatnonzero(usage.wired >= least).tolist():
            again = {settings.rerun_name: learners[source]}
            trained += _learn(runner, again, shards, schema, settings.seed, columns)
        else:
            runner.say(f"No rerun: no feature is used by {least} networks of {source}.")
    return pooled + trained


def _learn(
    runner: Runner,
    learners: Mapping[str, Learner],
    shards: Sequence[Shard],
    schema: Schema,
    seed: int,
    columns: list[int] | None,
) -> list[Trained]:
    trained = []
    for name, learner in learners.items():
        if not isinstance(learner, Evolution):
            boosted = boost(runner, shards, schema, learner, seed, columns, name)
            committee, offered = boosted.committee, len(columns or schema.features)
            label = "Held-out log loss (share of the first)"
            history = History(label, boosted.updates, boosted.losses)
            trained.append(Trained(name, committee, history, [], feature_usage(committee), offered))
    if paper := {name: one for name, one in learners.items() if isinstance(one, Evolution)}:
        from ...engine.islands.training import train as evolve

        trained += evolve(runner, paper, shards, schema, seed, columns)
    return trained


def _guest(path: Path, schema: Schema, settings: CircuitSettings) -> Trained:
    """Read another run's main committee, and refuse it now if it could not join later."""
    trained = read_record(path, _OtherRun).trained
    if not trained:
        raise InputError(f"pool.runs: {path.parent} holds no committee")
    committee, known = trained[0].committee, set(schema.features)
    problems = {
        "another preset": committee.calibrated == bool(settings.preset),
        "other classes": committee.classes != schema.classes,
        "features that this job lacks": not known.issuperset(committee.features),
        "other categories": any(
            committee.categories.get(name) != schema.categories.get(name)
            for name in committee.features
        ),
    }
    for problem, found in problems.items():
        if found:
            raise InputError(f"pool.runs: {path.parent} was trained with {problem}")
    return trained[0]
