"""The stages that train again without each fold of the training table, and score on that fold."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.seeds import stream
from ...engine.circuits import Committee
from ...engine.circuits.examples import Examples
from ...engine.circuits.trained import Trained
from ...engine.driver import InMemory, Stages
from ...engine.driver.stages import Renamed
from ...engine.folds import assign_folds
from ...engine.measures import Measures, measure
from ...engine.runtime import Runner, Stored
from ...engine.table_checks import leaked_rows
from ..circuits.training import train
from .dealt import Digests, StoredTable
from .results import CrossValidation
from .settings import ClassifySettings

USUAL_FOLDS = 5
LARGE_ROWS = 50_000  # One fold of such a table gives a narrow interval.
PARTS = 5  # A lone fold is cut into parts, whose spread gives its interval.


@dataclass(frozen=True)
class Split:
    """Which rows each fold holds out."""

    folds: NDArray[np.int8]  # [rows]
    parts: NDArray[np.int8]  # [rows], within their folds
    count: int
    repeats: bool  # whether copies of a row were taken as a group


@dataclass(frozen=True)
class FoldScores:
    """The `MEASURES` on some held-out rows, for each model that was trained without them."""

    treatments: dict[str, NDArray[np.float64]]
    sizes: list[NDArray[np.float64]]


@dataclass(frozen=True)
class FoldShard:
    """One shard of the rows outside a fold."""

    table: StoredTable
    split: Stored[Split]
    fold: int
    number: int

    def load(self) -> Examples:
        rows = self.table.load().shards[self.number]
        return self.table.take(rows[self.split.load().folds[rows] != self.fold])


def check_folds(settings: ClassifySettings, groups: int) -> None:
    """Refuse more folds than the table has groups, or rows if it has no groups."""
    if (settings.folds or 0) > groups:
        units = "groups" if settings.data.group else "different rows"
        raise InputError(f"folds is {settings.folds}, but the table has only {groups} {units}")


def validate(
    settings: ClassifySettings, runner: Runner, table: StoredTable
) -> CrossValidation | None:
    """Cross-validate if the job asks for it, or if nothing else would score the default learner."""
    data, asked = settings.data, settings.folds
    unscored = not (data.test or settings.preset or settings.pooled_files())
    if asked == 0 or (asked is None and not unscored):
        return None
    digests = None if data.group else Digests.of(table, runner)
    deal_out = partial(_split, table, digests, asked or USUAL_FOLDS, settings.seed)
    stored = runner.call("folds", deal_out)
    split = stored.load()
    check_folds(settings, split.count)
    large = len(split.folds) > LARGE_ROWS
    folds, parts = split.count, [None]
    if large and not asked:
        folds, parts = 1, np.unique(split.parts[split.folds == 0]).tolist()
    if settings.preset or large:  # These take long, so each fold's islands are tasks of their own.
        scores = []
        for fold in range(folds):
            name = f"fold {fold + 1}"
            trained = _train(Renamed(runner, name), table, stored, fold, settings)
            score = partial(_score, trained, table, stored, fold, settings.seed)
            tasks = {str(at): partial(score, part) for at, part in enumerate(parts)}
            scores += [one.load() for one in runner.map(f"{name} scores", tasks)]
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
        {name: np.array([one.treatments[name] for one in scores]) for name in names},
        list(map(np.array, zip(*(one.sizes for one in scores), strict=True))),
    )


def measure_committee(
    committee: Committee, values: NDArray[np.float32], labels: NDArray[np.int64], seed: int
) -> Measures:
    """Score a committee on labelled rows."""
    totals = committee.totals(values)
    chosen = committee.decide(totals, stream(seed, "ties"))
    return measure(committee.shares(totals), chosen, labels, committee.calibrated)


def _split(table: StoredTable, stored_digests: Digests | None, wanted: int, seed: int) -> Split:
    rows = table.load().examples
    groups, repeats = rows.groups, False
    if stored_digests:  # A row with a copy in another fold would flatter the score.
        digests = stored_digests.load()
        held = stream(seed, "repeats").random(len(groups)) < 1 / USUAL_FOLDS
        if held.any() and not held.all() and leaked_rows(digests, held, table).any():
            groups, repeats = np.unique(digests, return_inverse=True)[1], True
    count = min(wanted, int(groups.max()) + 1)
    dealt = assign_folds(rows.labels, groups, count * PARTS, seed).astype(np.int16)
    return Split((dealt % count).astype(np.int8), (dealt // count).astype(np.int8), count, repeats)


def _train(
    stages: Stages,
    table: StoredTable,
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
    table: StoredTable, split: Stored[Split], fold: int, settings: ClassifySettings
) -> FoldScores:
    trained = _train(InMemory(), table, split, fold, settings)
    return _score(trained, table, split, fold, settings.seed, None)


def _score(
    trained: list[Trained],
    table: StoredTable,
    stored_split: Stored[Split],
    fold: int,
    seed: int,
    part: int | None,
) -> FoldScores:
    """Score on a fold, or on one `part` of it."""
    split = stored_split.load()
    inside = split.folds == fold
    held = table.take(np.flatnonzero(inside if part is None else inside & (split.parts == part)))

    def scores(committee: Committee) -> NDArray[np.float64]:
        found = measure_committee(committee, held.values, held.labels, seed)
        return np.array([found.area, found.accuracy, found.log_loss])

    sized = trained[0].by_size() if trained and trained[0].short else []
    return FoldScores(
        {one.name: scores(one.committee) for one in trained}, [scores(one) for _, one in sized]
    )
