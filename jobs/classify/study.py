"""The classify job's stages: read the tables, train, and score on the test rows."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ...engine.boosting.influence import influence
from ...engine.circuits import Committee
from ...engine.circuits.contributions import pattern_shares
from ...engine.circuits.examples import Schema, ValueRows
from ...engine.circuits.scores import tally
from ...engine.circuits.trained import Trained
from ...engine.measures import Measures
from ...engine.runtime import Runner, Stored
from ...engine.table_checks import leaked_rows, row_digests
from ..circuits.training import train
from .dealt import Digests, StoredTable, TableShard, store_training_table
from .new_rows import NewRows, count_unknown_levels, read_test_table, unknown_levels
from .results import Assessment, ClassifyResults, Leak
from .settings import ClassifySettings
from .training_table import Conventions, read_training_table
from .validation import check_folds, measure_committee, validate


@dataclass(frozen=True)
class Vetting:
    """Which test rows repeat training rows, and what to tell the user about the test table."""

    leaked: NDArray[np.bool_]
    notes: list[str]


def run(settings: ClassifySettings, runner: Runner) -> ClassifyResults:
    """Train the committees, and score them on the test table or by cross-validation."""
    data, seed = settings.data, settings.seed
    stored = store_training_table(settings, runner)
    table = stored.load()
    for note in table.notes:
        runner.say(note)
    check_folds(settings, int(table.examples.groups.max()) + 1)
    # The test table is read first, so that a fault in it does not cost the training.
    rows = vetting = None
    if data.test:
        # Default conventions are not passed, so that the checkpoint keys of older runs still match.
        unusual = [table.conventions] if table.conventions != Conventions() else []
        read = partial(_read_test, data.test, table.schema, data.label, *unusual)
        rows = runner.call("test table", read)
        vet = partial(_vet_stored, Digests.of(stored, runner), rows)
        vetting = runner.call("test table checks", vet).load()
    shards = [TableShard(stored, number) for number in range(len(table.shards))]
    trained = train(runner, shards, table.schema, settings, runner.say)
    results = ClassifyResults(trained, seed, table.notes, None, None, table.conventions)
    if (committee := trained[0].committee).calibrated:
        changes = runner.call("influence", partial(_influence, committee, stored, seed)).load()
        shares = runner.call("backgrounds", partial(_backgrounds, trained, stored)).load()
        results = replace(results, influence=changes, backgrounds=shares)
    if rows and vetting:
        test = runner.call("scores", partial(_assess, trained, rows, seed)).load()
        results = replace(results, test=test, test_notes=vetting.notes)
        if vetting.leaked.any():
            rescore = partial(_assess_others, trained, rows, vetting.leaked, seed)
            results = replace(results, leak=runner.call("scores of fresh rows", rescore).load())
        if trained[0].short:
            by_size = partial(_assess_sizes, trained[0], rows, vetting.leaked, seed)
            results = replace(results, test_sizes=runner.call("scores by size", by_size).load())
    return replace(results, validation=validate(settings, runner, stored))


def check(settings: ClassifySettings) -> list[str]:
    """Read both tables, and describe them."""
    data = settings.data
    table = read_training_table(data)
    check_folds(settings, len(table.labels) if table.groups is None else table.groups.max() + 1)
    if data.test is None:
        return table.notes
    rows = read_test_table(data.test, table.schema, data.label, table.conventions)
    size = f"{data.test.name} has {len(rows.labels):,} rows."
    digests = row_digests(table.values, table.labels)
    return [*table.notes, size, *_vet(table.schema, table.values, digests, rows).notes]


def _read_test(
    path: Path, schema: Schema, label: str, conventions: Conventions | None = None
) -> NewRows:
    return read_test_table(path, schema, label, conventions or Conventions())


def _vet_stored(digests: Digests, rows: Stored[NewRows]) -> Vetting:
    return _vet(digests.table.load().schema, digests.table, digests.load(), rows.load())


def _vet(schema: Schema, values: ValueRows, digests: NDArray[np.uint64], test: NewRows) -> Vetting:
    both = np.append(digests, row_digests(test.values, test.labels))
    leaked = leaked_rows(both, np.arange(len(both)) >= len(digests), values)
    notes = unknown_levels(schema, count_unknown_levels(schema, test.values), "test rows")
    if leaked.any():
        notes.append(
            f"{leaked.sum():,} of the {len(leaked):,} test rows repeat a training row, which is "
            "far more than chance explains, so scores that include them are too optimistic."
        )
    return Vetting(leaked, notes)


def _influence(committee: Committee, table: StoredTable, seed: int) -> NDArray[np.float64]:
    return influence(committee, table, seed)


def _backgrounds(trained: list[Trained], table: StoredTable) -> list[NDArray[np.float32]]:
    return [pattern_shares(one.full, table) for one in trained]


def _assess(trained: list[Trained], stored: Stored[NewRows], seed: int) -> Assessment:
    rows = stored.load()
    votes = tally(trained, rows.values, rows.labels, stream(seed, "ties"))
    return Assessment(votes, _measures(trained, rows, seed))


def _assess_others(
    trained: list[Trained], stored: Stored[NewRows], leaked: NDArray[np.bool_], seed: int
) -> Leak:
    rows = stored.load()
    others = NewRows(rows.values[~leaked], rows.labels[~leaked])
    return Leak(int(leaked.sum()), [] if leaked.all() else _measures(trained, others, seed))


def _measures(trained: list[Trained], rows: NewRows, seed: int) -> list[Measures]:
    return [measure_committee(one.committee, rows.values, rows.labels, seed) for one in trained]


def _assess_sizes(
    main: Trained, stored: Stored[NewRows], leaked: NDArray[np.bool_], seed: int
) -> list[Measures]:
    rows = stored.load()
    fresh = ~leaked if 0 < leaked.sum() < len(leaked) else slice(None)
    values, labels = rows.values[fresh], rows.labels[fresh]
    return [measure_committee(committee, values, labels, seed) for _, committee in main.by_size()]
