"""The classify job's stages: read the tables, train, and score on the test rows."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ...engine.boosting.blocks import deal
from ...engine.boosting.influence import influence
from ...engine.circuits import Committee
from ...engine.circuits.examples import Examples, Schema
from ...engine.circuits.scores import tally
from ...engine.circuits.trained import Trained
from ...engine.measures import Measures, measure
from ...engine.runtime import Runner, Stored
from ...engine.table_checks import leaked_rows
from ..circuits.training import train
from .new_rows import NewRows, count_unknown_levels, read_test_table, unknown_levels
from .results import Assessment, ClassifyResults, Leak
from .settings import ClassifySettings, Data
from .training_table import Conventions, read_training_table


@dataclass(frozen=True)
class Dealt:
    """The training table, and the rows of each of its shards."""

    examples: Examples
    shards: list[NDArray[np.intp]]
    schema: Schema
    notes: list[str]
    conventions: Conventions = field(default_factory=Conventions)


@dataclass(frozen=True)
class Vetting:
    """Which test rows repeat training rows, and what to tell the user about the test table."""

    leaked: NDArray[np.bool_]
    notes: list[str]


@dataclass(frozen=True)
class TableShard:
    """One shard of a stored table."""

    table: Stored[Dealt]
    number: int

    def load(self) -> Examples:
        dealt = self.table.load()
        return dealt.examples.take(dealt.shards[self.number])


def run(settings: ClassifySettings, runner: Runner) -> ClassifyResults:
    """Train the committees, and score them if there is a test table."""
    data, seed = settings.data, settings.seed
    stored = runner.call("training table", partial(_read_training, data, seed))
    table = stored.load()
    for note in table.notes:
        runner.say(note)
    # The test table is read first, so that a fault in it does not cost the training.
    rows = vetting = None
    if data.test:
        # The usual conventions are left unsaid, which keeps the key that stored runs have.
        unusual = [table.conventions] if table.conventions != Conventions() else []
        read = partial(_read_test, data.test, table.schema, data.label, *unusual)
        rows = runner.call("test table", read)
        vetting = runner.call("test table checks", partial(_vet_stored, stored, rows)).load()
    shards = [TableShard(stored, number) for number in range(len(table.shards))]
    trained = train(runner, shards, table.schema, settings)
    results = ClassifyResults(trained, seed, table.notes, None, None, table.conventions)
    if (committee := trained[0].committee).calibrated:
        changes = runner.call("influence", partial(_influence, committee, stored, seed)).load()
        results = replace(results, influence=changes)
    if rows and vetting:
        test = runner.call("scores", partial(_assess, trained, rows, seed)).load()
        results = replace(results, test=test, test_notes=vetting.notes)
        if vetting.leaked.any():
            rescore = partial(_assess_others, trained, rows, vetting.leaked, seed)
            results = replace(results, leak=runner.call("scores of fresh rows", rescore).load())
    return results


def check(settings: ClassifySettings) -> list[str]:
    """Read both tables, and describe them."""
    data = settings.data
    table = read_training_table(data)
    if data.test is None:
        return table.notes
    rows = read_test_table(data.test, table.schema, data.label, table.conventions)
    size = f"{data.test.name} has {len(rows.labels):,} rows."
    return [*table.notes, size, *_vet(table.schema, table.values, table.labels, rows).notes]


def _read_training(data: Data, seed: int) -> Dealt:
    table = read_training_table(data)
    groups, shards = deal(table.labels, seed)
    groups = groups if table.groups is None else table.groups
    examples = Examples(table.values, table.labels, np.ones(len(groups), np.float32), groups)
    return Dealt(examples, shards, table.schema, table.notes, table.conventions)


def _read_test(
    path: Path, schema: Schema, label: str, conventions: Conventions | None = None
) -> NewRows:
    return read_test_table(path, schema, label, conventions or Conventions())


def _vet_stored(table: Stored[Dealt], rows: Stored[NewRows]) -> Vetting:
    dealt = table.load()
    return _vet(dealt.schema, dealt.examples.values, dealt.examples.labels, rows.load())


def _vet(
    schema: Schema, values: NDArray[np.float32], labels: NDArray[np.int64], test: NewRows
) -> Vetting:
    leaked = leaked_rows(values, labels, test.values, test.labels)
    notes = unknown_levels(schema, count_unknown_levels(schema, test.values), "test rows")
    if leaked.any():
        notes.append(
            f"{leaked.sum():,} of the {len(leaked):,} test rows repeat a training row, which is "
            "far more than chance explains, so scores that include them are too good."
        )
    return Vetting(leaked, notes)


def _influence(committee: Committee, table: Stored[Dealt], seed: int) -> NDArray[np.float64]:
    return influence(committee, table.load().examples.values, seed)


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
    measures = []
    for one in trained:
        committee = one.committee
        totals = committee.totals(rows.values)
        chosen = committee.decide(totals, stream(seed, "ties"))
        measures.append(
            measure(committee.shares(totals), chosen, rows.labels, committee.calibrated)
        )
    return measures
