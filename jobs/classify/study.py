"""The classify job's stages: read the tables, train, and score on the test rows."""

from dataclasses import dataclass, replace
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
from ...engine.runtime import Runner, Stored
from ..circuits.training import train
from .measures import measure
from .new_rows import NewRows, read_rows
from .results import Assessment, ClassifyResults
from .settings import ClassifySettings, Data
from .training_table import check_cells, read_training_table


@dataclass(frozen=True)
class Dealt:
    """The training table, and the rows of each of its shards."""

    examples: Examples
    shards: list[NDArray[np.intp]]
    schema: Schema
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
    rows = data.test and runner.call(
        "test table", partial(_read_test, data.test, table.schema, data.label)
    )
    shards = [TableShard(stored, number) for number in range(len(table.shards))]
    trained = train(runner, shards, table.schema, settings)
    results = ClassifyResults(trained, seed, table.notes, None, None)
    if (committee := trained[0].committee).calibrated:
        changes = runner.call("influence", partial(_influence, committee, stored, seed)).load()
        results = replace(results, influence=changes)
    if rows:
        test = runner.call("scores", partial(_assess, trained, rows, seed)).load()
        results = replace(results, test=test)
    return results


def check(settings: ClassifySettings) -> list[str]:
    """Read both tables, and describe them."""
    data = settings.data
    table = read_training_table(data)
    if data.test is None:
        return table.notes
    rows = len(_read_test(data.test, table.schema, data.label).labels)
    return [*table.notes, f"{data.test.name} has {rows:,} rows."]


def _read_training(data: Data, seed: int) -> Dealt:
    table = read_training_table(data)
    groups, shards = deal(table.labels, seed)
    groups = groups if table.groups is None else table.groups
    examples = Examples(table.values, table.labels, np.ones(len(groups), np.float32), groups)
    return Dealt(examples, shards, table.schema, table.notes)


def _read_test(path: Path, schema: Schema, label: str) -> NewRows:
    values, labels, cells = [], [], 0
    for batch in read_rows(path, schema, range(len(schema.features)), label):
        values.append(np.ascontiguousarray(batch.values))
        labels.append(batch.labels)
        check_cells(path, cells := cells + batch.values.size)
    return NewRows(np.concatenate(values), np.concatenate(labels))


def _influence(committee: Committee, table: Stored[Dealt], seed: int) -> NDArray[np.float64]:
    return influence(committee, table.load().examples.values, seed)


def _assess(trained: list[Trained], stored: Stored[NewRows], seed: int) -> Assessment:
    rows = stored.load()
    measures = []
    for one in trained:
        committee = one.committee
        totals = committee.totals(rows.values)
        chosen = committee.decide(totals, stream(seed, "ties"))
        measures.append(
            measure(committee.shares(totals), chosen, rows.labels, committee.calibrated)
        )
    return Assessment(tally(trained, rows.values, rows.labels, stream(seed, "ties")), measures)
