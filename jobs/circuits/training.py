"""Training every committee that a job file asks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...engine.boosting.training import train as boost
from ...engine.circuits import feature_usage
from ...engine.circuits.examples import Schema, Shard
from ...engine.circuits.trained import History, Trained
from ...engine.driver import Stages
from ...engine.islands import Evolution
from ...engine.rules import shorten
from ...engine.runtime import read_record
from .settings import POOLED, CircuitSettings, Learner

SCORECARD_SIZE = 10
CURVE_SIZES = 20, 10, 5, 3, 2, 1


@dataclass(frozen=True)
class _OtherRun:
    trained: list[Trained] | None = None


def train(
    stages: Stages,
    shards: Sequence[Shard],
    schema: Schema,
    settings: CircuitSettings,
    say: Callable[[str], None] = lambda line: None,
) -> list[Trained]:
    """Return the pooled committee if there is one, then the treatments, then the rerun."""
    guests = [_guest(path, schema, settings) for path in settings.pooled_files()]
    learners = settings.learners()
    trained = _learn(stages, learners, shards, schema, settings, None)
    pooled = [Trained.pool(POOLED, trained + guests, schema.features)] if settings.pool else []
    if settings.rerun:
        source, least = settings.rerun_source, settings.rerun.networks
        usage = trained[list(learners).index(source)].usage
        if columns := np.flatnonzero(usage.wired >= least).tolist():
            again = {settings.rerun_name: learners[source]}
            trained += _learn(stages, again, shards, schema, settings, columns)
        else:
            say(f"No rerun: no feature is used by {least} networks of {source}.")
    return [
        _shortened(stages, one, shards, settings, main=not place)
        for place, one in enumerate(pooled + trained)
    ]


def _learn(
    stages: Stages,
    learners: Mapping[str, Learner],
    shards: Sequence[Shard],
    schema: Schema,
    settings: CircuitSettings,
    columns: list[int] | None,
) -> list[Trained]:
    trained, seed = [], settings.seed
    for name, learner in learners.items():
        if not isinstance(learner, Evolution):
            boosted = boost(stages, shards, schema, learner, seed, columns, name, settings.trends)
            committee, offered = boosted.committee, len(columns or schema.features)
            label = "Held-out log loss (share of the first)"
            history = History(label, boosted.updates, boosted.losses)
            trained.append(Trained(name, committee, history, [], feature_usage(committee), offered))
    if paper := {name: one for name, one in learners.items() if isinstance(one, Evolution)}:
        from ...engine.islands.training import train as evolve

        trained += evolve(stages, paper, shards, schema, seed, columns)
    return trained


def _shortened(
    stages: Stages, trained: Trained, shards: Sequence[Shard], settings: CircuitSettings, main: bool
) -> Trained:
    """Add the short models that the job asks for. With `max_rules`, the first of them predicts."""
    curve = CURVE_SIZES if main and settings.scorecard else ()
    if settings.preset or not (curve or settings.max_rules):
        return trained
    sizes = list(dict.fromkeys([settings.max_rules or SCORECARD_SIZE, *curve]))
    short = shorten(
        stages, shards, trained.committee, sizes, settings.seed, f"short {trained.name}"
    )
    if not settings.max_rules:
        return replace(trained, short=short)
    model, teacher = short[0].committee, trained.committee
    return replace(
        trained, committee=model, usage=feature_usage(model), short=short, teacher=teacher
    )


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
