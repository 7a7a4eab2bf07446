"""The paper's learner as stages, the same over MPI ranks and in one process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_

import numpy as np

from ...common.seeds import stream
from ..circuits import Committee, Encoding, Networks, Usage, feature_usage
from ..circuits.binning import Ranges, binned_encoding
from ..circuits.examples import Schema, Shard
from ..circuits.trained import History, IslandTables, Stage, Trained
from ..driver import Archipelago, Handle, IslandFactory, Stages, evolve_islands
from ..driver.history import by_island
from .genomes import GenomeLayout
from .island import Island, IslandResult, IslandState, NetworkEmigrants
from .samples import Batch, TrainingSet
from .settings import Evolution

USAGE_EXAMPLES = 200_000  # Training rows used to test whether an input affects the answer.
USAGE_NETWORKS = 5  # Networks tested in one task.


@dataclass(frozen=True)
class NetworkIslands(IslandFactory[IslandResult]):
    """Makes one treatment's islands. Keep these fields: stored runs' checkpoints hash them."""

    evolution: Evolution
    encoding: Handle[Encoding]
    batches: Sequence[Handle[Batch]]
    columns: list[int] | None
    seed: int

    state_type, result_type, migrants_type = IslandState, IslandResult, NetworkEmigrants

    def island(self, index: int, state: IslandState | None) -> Island:
        return Island(self.evolution, self.training(), self.seed, index, state)

    def identity(self, links: tuple[object, ...]) -> tuple[object, ...]:
        return (self,)  # `evolution` holds the migration already.

    def training(self) -> TrainingSet:
        features = self.encoding.load().features
        offered = np.isin(features, features if self.columns is None else self.columns)
        return TrainingSet([batch.load() for batch in self.batches], np.flatnonzero(offered))

    def committee(self, champions: Sequence[Networks], schema: Schema) -> Committee:
        """Return the committee of these champions, on the whole encoding."""
        return Committee(Networks.join(champions), self.encoding.load(), **vars(schema))


def train(
    stages: Stages,
    treatments: Mapping[str, Evolution],
    shards: Sequence[Shard],
    schema: Schema,
    seed: int,
    columns: list[int] | None = None,
) -> list[Trained]:
    """Train the treatments, on just `columns` if they are given. Their islands share the ranks."""
    prefix = "" if columns is None else "reduced-"
    factories = island_factories(stages, treatments, shards, schema, seed, columns)
    # Wider encodings take longer. They go first, so that the ranks finish together.
    names = sorted(treatments, key=lambda name: -len(factories[name].encoding.load()))
    archipelagos = {name: archipelago(factories[name], treatments[name]) for name in names}
    islands = evolve_islands(stages, archipelagos, prefix)

    firsts = {name: range(0, len(islands[name]), USAGE_NETWORKS) for name in treatments}
    counts = {
        f"{name} {number}": partial(
            _usage, factories[name], islands[name][first : first + USAGE_NETWORKS], schema
        )
        for name in treatments
        for number, first in enumerate(firsts[name])
    }
    usages = iter(stages.map(f"{prefix}usage", counts))
    assemblies = {
        name: partial(
            _assemble, name, factory, islands[name], [next(usages) for _ in firsts[name]], schema
        )
        for name, factory in factories.items()
    }
    return [trained.load() for trained in stages.map(f"{prefix}committees", assemblies)]


def archipelago(factory: NetworkIslands, evolution: Evolution) -> Archipelago[IslandResult]:
    """Return the run of `factory`'s islands that `evolution` asks for."""
    size = evolution.islands, evolution.updates
    return Archipelago(factory, *size, evolution.migration, factory.seed)


def island_factories(
    stages: Stages,
    treatments: Mapping[str, Evolution],
    shards: Sequence[Shard],
    schema: Schema,
    seed: int,
    columns: list[int] | None = None,
) -> dict[str, NetworkIslands]:
    """Encode every shard in each encoding that some treatment uses; return each one's factory."""
    ranges = stages.map("ranges", {str(i): partial(_ranges, one) for i, one in enumerate(shards)})
    kinds = sorted({evolution.encoding for evolution in treatments.values()})
    made = stages.map("encodings", {k: partial(_encoding, k, ranges, schema) for k in kinds})
    encodings, classes = dict(zip(kinds, made, strict=True)), len(schema.classes)
    for evolution in treatments.values():  # Refuses too many bits before they are made.
        GenomeLayout.of(evolution, len(encodings[evolution.encoding].load()), classes)
    tasks = {
        f"{kind}-{i}": partial(_batch, shard, encodings[kind], classes, seed, i)
        for i, shard in enumerate(shards)
        for kind in kinds
    }
    batches = stages.map("bits", tasks)

    factories = {}
    for name, evolution in treatments.items():
        # A larger run has the same factory, and so carries on from the same checkpoints.
        count = evolution.islands if evolution.migration else 1
        unsized = evolution.model_copy(update={"updates": 1, "islands": count})
        mine = batches[kinds.index(evolution.encoding) :: len(kinds)]
        factories[name] = NetworkIslands(unsized, encodings[unsized.encoding], mine, columns, seed)
    return factories


def _ranges(shard: Shard) -> Ranges:
    return Ranges.of(shard.load().values)


def _encoding(kind: str, ranges: Sequence[Handle[Ranges]], schema: Schema) -> Encoding:
    whole = reduce(or_, (part.load() for part in ranges))
    return binned_encoding(kind, whole, schema.features, schema.categories)


def _batch(shard: Shard, encoding: Handle[Encoding], classes: int, seed: int, index: int) -> Batch:
    rows, rng = shard.load(), stream(seed, "shuffle", index)
    return Batch.encode(rows.values, rows.labels, classes, encoding.load(), rng)


def _usage(factory: NetworkIslands, islands: list[Handle[IslandResult]], schema: Schema) -> Usage:
    committee = factory.committee([island.load().champion for island in islands], schema)
    inputs = committee.networks.inputs
    read = replace(factory.training(), offered=np.unique(inputs[inputs >= 0]))
    return feature_usage(committee.compact(), read.sample(USAGE_EXAMPLES, factory.seed, 0, 0).bits)


def _assemble(
    name: str,
    factory: NetworkIslands,
    islands: list[Handle[IslandResult]],
    usages: list[Handle[Usage]],
    schema: Schema,
) -> Trained:
    results = [island.load() for island in islands]
    chronicles = [result.chronicle for result in results]
    updates, stage_updates = chronicles[0].updates, factory.evolution.stage_updates
    stages = []
    for stage, champions in enumerate(zip(*(one.champions for one in chronicles), strict=True)):
        committee = factory.committee(champions, schema).compact()
        stages.append(Stage(min(updates[-1], (stage + 1) * stage_updates), committee))

    best = np.array([one.best for one in chronicles], np.float32)
    history = History("Best fitness", np.array(updates), best)
    tables = IslandTables(
        by_island([result.statistics.table() for result in results]),
        by_island([result.line.table() for result in results]),
        by_island([vars(result.knockouts) for result in results]),
    )
    usage = Usage.join([part.load() for part in usages])
    offered = len(factory.columns or schema.features)
    return Trained(name, committee, history, stages, usage, offered, tables)
