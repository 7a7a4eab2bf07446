"""The training table as the tasks see it. The ranks read a large file in parts."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables.formats import table_spans
from ...common.tables.stream import Span
from ...engine.boosting.blocks import deal
from ...engine.circuits.examples import Examples, Schema
from ...engine.runtime import Runner, Stored
from ...engine.table_checks import row_digests
from .settings import ClassifySettings, TableData
from .training_table import (
    Assembly,
    Conventions,
    TablePart,
    TrainingTable,
    join_parts,
    parts_agree,
    read_part,
    read_training_table,
)


@dataclass(frozen=True)
class Dealt:
    """The training table, and the rows of each of its shards."""

    examples: Examples
    shards: list[NDArray[np.intp]]
    schema: Schema
    notes: list[str]
    conventions: Conventions = field(default_factory=Conventions)
    assembly: Assembly | None = None  # only if the values are in the parts, and not in `examples`


@dataclass(frozen=True)
class StoredTable:
    """A light handle on the training table. Indexing it with rows gives their values."""

    dealt: Stored[Dealt]
    parts: list[Stored[TablePart | None]]

    @property
    def checkpoint_key(self) -> str:
        return self.dealt.checkpoint_key

    def load(self) -> Dealt:
        return self.dealt.load()

    def take(self, rows: NDArray[np.intp]) -> Examples:
        """Return the examples in these ascending `rows`."""
        dealt = self.load()
        examples = dealt.examples.take(rows)
        if (assembly := dealt.assembly) is None:
            return examples
        rows = rows if assembly.kept is None else assembly.kept[rows]
        bounds, pieces = pairwise(rows.searchsorted(assembly.starts)), []
        for stored, start, (low, high) in zip(self.parts, assembly.starts, bounds, strict=False):
            part = stored.load()
            assert part is not None
            pieces.append(part.features.values.take(rows[low:high] - start, axis=0))
        return replace(examples, values=assembly.recoding.apply(np.concatenate(pieces), rows))

    def __len__(self) -> int:
        return len(self.load().examples.labels)

    def __getitem__(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        ascending, places = np.unique(rows, return_inverse=True)
        return self.take(ascending).values[places]


@dataclass(frozen=True)
class TableShard:
    """One shard of a stored table."""

    table: StoredTable
    number: int

    def load(self) -> Examples:
        return self.table.take(self.table.load().shards[self.number])


@dataclass(frozen=True)
class Digests:
    """The `row_digests` of a stored table, one shard at a time."""

    table: StoredTable
    shards: list[Stored[NDArray[np.uint64]]]

    @staticmethod
    def of(table: StoredTable, runner: Runner) -> "Digests":
        shards = range(len(table.load().shards))
        tasks = {str(at): partial(_digest_shard, TableShard(table, at)) for at in shards}
        return Digests(table, runner.map("search for repeated rows", tasks))

    def load(self) -> NDArray[np.uint64]:
        digests = np.empty(len(self.table), np.uint64)
        for rows, stored in zip(self.table.load().shards, self.shards, strict=True):
            digests[rows] = stored.read()
        return digests


def store_training_table(settings: ClassifySettings, runner: Runner) -> StoredTable:
    """Read ``data.train``, and deal its rows into shards."""
    data, seed = settings.data, settings.seed
    # The preset spends little time reading, and a new key here would discard its stored islands.
    spans = [] if settings.preset else table_spans(data.train)
    if not spans:
        return StoredTable(runner.call("training table", partial(_read_training, data, seed)), [])
    tasks = {str(at): partial(_try_part, data, span) for at, span in enumerate(spans)}
    parts = runner.map("parts of the training table", tasks)
    return StoredTable(runner.call("training table", partial(_join, parts, data, seed)), parts)


def _read_training(data: TableData, seed: int) -> Dealt:
    return _dealt(read_training_table(data), seed)


def _try_part(data: TableData, span: Span) -> TablePart | None:
    try:
        return read_part(data, span)
    except InputError:
        return None


def _join(stored: list[Stored[TablePart | None]], data: TableData, seed: int) -> Dealt:
    parts = [part for one in stored if (part := one.load())]
    if len(parts) < len(stored) or not parts_agree(parts):
        # One pass through the file either settles the doubt or names the faulty line.
        return _read_training(data, seed)
    table, assembly = join_parts(parts, data)
    return replace(_dealt(table, seed), assembly=assembly)


def _dealt(table: TrainingTable, seed: int) -> Dealt:
    groups, shards = deal(table.labels, seed)
    groups = groups if table.groups is None else table.groups
    examples = Examples(table.values, table.labels, table.weights, groups)
    return Dealt(examples, shards, table.schema, table.notes, table.conventions)


def _digest_shard(shard: TableShard) -> NDArray[np.uint64]:
    rows = shard.load()
    return row_digests(rows.values, rows.labels)
