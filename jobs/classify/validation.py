"""The stages that train again without each fold of the training table, and score on that fold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.seeds import stream
from ...engine.circuits import Committee
from ...engine.circuits.examples import Examples
from ...engine.circuits.trained import Trained
from ...engine.driver import Handle, InMemory, Stages
from ...engine.driver.stages import Saved
from ...engine.folds import assign_folds
from ...engine.measures import Measures, measure
from ...engine.runtime import Runner, Stored
from ...engine.table_checks import leaked_rows, row_digests
from ..circuits.training import train
from .dealt import Dealt
from .results import CrossValidation
from .settings import ClassifySettings

T = TypeVar("T")

USUAL_FOLDS = 5
LARGE_ROWS = 50_000  # One fold of such a table gives a narrow interval.


@dataclass(frozen=True)
class Split:
    """Which rows each fold holds out."""

    folds: NDArray[np.int64]  # [rows]
    groups: NDArray[np.int64]  # [rows]
    count: int
    repeats: bool  # whether copies of a row were taken as a group


@dataclass(frozen=True)
class FoldScores:
    """Scores of shape (parts of the fold, `MEASURES`), for each model trained without it."""

    treatments: dict[str, NDArray[np.float64]]
    sizes: list[NDArray[np.float64]]


@dataclass(frozen=True)
class FoldShard:
    """One shard of the rows outside a fold."""

    table: Stored[Dealt]
    split: Stored[Split]
    fold: int
    number: int

    def load(self) -> Examples:
        dealt, split = self.table.load(), self.split.load()
        rows = dealt.shards[self.number]
        return dealt.examples.take(rows[split.folds[rows] != self.fold])


@dataclass(frozen=True)
class FoldStages:
    """A run's stages and checkpoints, under the name of one fold."""

    runner: Runner
    prefix: str

    def map(
        self, stage: str, tasks: Mapping[str, Callable[[], T]], returns: Any = None
    ) -> Sequence[Handle[T]]:
        return self.runner.map(self.prefix + stage, tasks, returns)

    def slices(self, name: str, *identity: object) -> Saved:
        return self.runner.slices(self.prefix + name, *identity)


def check_folds(settings: ClassifySettings, groups: int) -> None:
    """Refuse more folds than the table has groups, or rows if it has no groups."""
    if (settings.folds or 0) > groups:
        units = "groups" if settings.data.group else "different rows"
        raise InputError(f"folds is {settings.folds}, but the table has only {groups} {units}")


def validate(
    settings: ClassifySettings, runner: Runner, table: Stored[Dealt]
) -> CrossValidation | None:
    """Cross-validate if the job asks for it, or if nothing else would score the default learner."""
    data, asked = settings.data, settings.folds
    unscored = not (data.test or settings.preset or settings.pooled_files())
    if asked == 0 or (asked is None and not unscored):
        return None
    deal_out = partial(_split, table, asked or USUAL_FOLDS, bool(data.group), settings.seed)
    stored = runner.call("folds", deal_out)
    split = stored.load()
    check_folds(settings, split.count)
    large = len(split.folds) > LARGE_ROWS
    folds, parts = (1, split.count) if large and not asked else (split.count, 1)
    if settings.preset or large:  # These take long, so each fold's islands are tasks of their own.
        scores = []
        for fold in range(folds):
            name = f"fold {fold + 1} "
            trained = _train(FoldStages(runner, name), table, stored, fold, settings)
            score = partial(_score, trained, table, stored, fold, parts, settings.seed)
            scores.append(runner.call(name + "scores", score).load())
    else:
        tasks = {
            str(fold + 1): partial(_train_and_score, table, stored, fold, settings)
            for fold in range(folds)
        }
        scores = [one.load() for one in runner.map("cross-validation", tasks)]
    names = [name for name in scores[0].treatments if all(name in s.treatments for s in scores)]
    if not names:
        runner.say("The table is too small to cross-validate.")
        return None
    return CrossValidation(
        folds,
        int((split.folds < folds).sum()),
        "groups" if data.group else "copies of a row" if split.repeats else "",
        {name: np.concatenate([one.treatments[name] for one in scores]) for name in names},
        list(map(np.concatenate, zip(*(one.sizes for one in scores), strict=True))),
    )


def measure_committee(
    committee: Committee, values: NDArray[np.float32], labels: NDArray[np.int64], seed: int
) -> Measures:
    """Score a committee on labelled rows."""
    totals = committee.totals(values)
    chosen = committee.decide(totals, stream(seed, "ties"))
    return measure(committee.shares(totals), chosen, labels, committee.calibrated)


def _split(table: Stored[Dealt], wanted: int, grouped: bool, seed: int) -> Split:
    rows = table.load().examples
    groups, repeats = rows.groups, False
    if not grouped:  # A row with a copy in another fold would flatter the score.
        held = stream(seed, "repeats").random(len(groups)) < 1 / USUAL_FOLDS
        sides = rows.values[~held], rows.labels[~held], rows.values[held], rows.labels[held]
        if repeats := bool(held.any() and not held.all() and leaked_rows(*sides).any()):
            groups = row_digests(rows.values, rows.labels).view(np.int64)
    groups = np.unique(groups, return_inverse=True)[1]
    count = min(wanted, int(groups.max()) + 1)
    return Split(assign_folds(rows.labels, groups, count, seed), groups, count, repeats)


def _train(
    stages: Stages,
    table: Stored[Dealt],
    split: Stored[Split],
    fold: int,
    settings: ClassifySettings,
) -> list[Trained]:
    dealt = table.load()
    shards = [FoldShard(table, split, fold, number) for number in range(len(dealt.shards))]
    try:
        return train(stages, shards, dealt.schema, settings)
    except InputError as error:
        if settings.folds:
            raise InputError(f"folds: without fold {fold + 1}, {error}") from None
        return []


def _train_and_score(
    table: Stored[Dealt], split: Stored[Split], fold: int, settings: ClassifySettings
) -> FoldScores:
    trained = _train(InMemory(), table, split, fold, settings)
    return _score(trained, table, split, fold, 1, settings.seed)


def _score(
    trained: list[Trained],
    table: Stored[Dealt],
    stored_split: Stored[Split],
    fold: int,
    parts: int,
    seed: int,
) -> FoldScores:
    """Score on a fold. A lone fold is cut into `parts`, whose spread gives its interval."""
    split = stored_split.load()
    rows = np.flatnonzero(split.folds == fold)
    groups = np.unique(split.groups[rows], return_inverse=True)[1]
    examples = table.load().examples
    part_of = assign_folds(examples.labels[rows], groups, parts, seed)
    held = [examples.take(rows[part_of == part]) for part in np.unique(part_of)]

    def scores(committee: Committee) -> NDArray[np.float64]:
        found = (measure_committee(committee, one.values, one.labels, seed) for one in held)
        return np.array([(one.area, one.accuracy, one.log_loss) for one in found])

    sized = trained[0].by_size() if trained and trained[0].short else []
    return FoldScores(
        {one.name: scores(one.committee) for one in trained}, [scores(one) for _, one in sized]
    )
