"""The paper's learner, run over the ranks: each island is a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_

import numpy as np

from ...common.seeds import stream
from ...engine.circuits import Committee, Encoding, Networks, Usage, feature_usage
from ...engine.circuits.binning import Ranges, binned_encoding
from ...engine.circuits.examples import Schema, Shard
from ...engine.circuits.trained import History, Stage, Trained
from ...engine.islands import Evolution
from ...engine.islands.genomes import GenomeLayout, Genomes
from ...engine.islands.island import Chronicle, Island, IslandState
from ...engine.islands.migration import migration_updates, routes
from ...engine.islands.samples import Batch, TrainingSet
from ...engine.runtime import Runner, Slices, Stored

USAGE_EXAMPLES = 200_000  # The training rows on which an input is tried for an effect.
USAGE_NETWORKS = 10  # The networks that one task tries.


@dataclass(frozen=True)
class Habitat:
    """All that shapes an island's course but its number. A longer run has the same habitat."""

    evolution: Evolution
    encoding: Stored[Encoding]
    batches: list[Stored[Batch]]
    columns: list[int] | None
    seed: int

    def training(self) -> TrainingSet:
        features = self.encoding.load().features
        offered = np.isin(features, features if self.columns is None else self.columns)
        return TrainingSet([batch.load() for batch in self.batches], np.flatnonzero(offered))


@dataclass(frozen=True)
class Arrivals:
    """An island's immigrants so far, by update: all of them, so that it can relive its past."""

    waves: dict[int, list[tuple[Stored[Genomes], int]]]
    checkpoint_key = "arrivals"  # They follow from the habitat, so a task's key can skip them.


def evolve(
    runner: Runner,
    treatments: Mapping[str, Evolution],
    shards: Sequence[Shard],
    schema: Schema,
    seed: int,
    columns: list[int] | None = None,
) -> list[Trained]:
    """Train the treatments, on just `columns` if they are given. Their islands share the ranks."""
    encodings, batches = _encode(runner, treatments, shards, schema, seed)
    islands: dict[str, tuple[str, int]] = {}
    habitats, slices = {}, {}
    for name, evolution in treatments.items():
        count = evolution.islands if evolution.migration else 1
        lasting = evolution.model_copy(update={"updates": 1, "islands": count})
        kind = evolution.encoding
        habitats[name] = Habitat(lasting, encodings[kind], batches[kind], columns, seed)
        for index in range(evolution.islands):
            islands[task := f"{name}-{index + 1}"] = name, index
            slices[task] = runner.slices(task, habitats[name], index)
    arrivals = {task: Arrivals({}) for task in islands}

    def journey(task: str, goal: int) -> tuple[Habitat, int, int, Arrivals, Slices]:
        name, index = islands[task]
        return habitats[name], index, goal, arrivals[task], slices[task]

    schedules = {name: migration_updates(evolution) for name, evolution in treatments.items()}
    prefix = "" if columns is None else "reduced-"
    for epoch in range(max(map(len, schedules.values()))):
        goals = {t: schedules[n][epoch] for t, (n, _) in islands.items() if schedules[n][epoch:]}
        tasks = {task: partial(_emigrants, *journey(task, goal)) for task, goal in goals.items()}
        sent = runner.map(f"{prefix}migration-{epoch + 1}", tasks)
        left = dict(zip(map(islands.get, goals), sent, strict=True))
        for task, goal in goals.items():
            name, index = islands[task]
            route = routes(treatments[name], seed, goal, index)
            arrivals[task].waves[goal] = [(left[name, source], rank) for source, rank in route]

    # Wider encodings take longer. They go first, so that the ranks finish together.
    bits = {name: len(habitat.encoding.load()) for name, habitat in habitats.items()}
    ends = {
        task: partial(_chronicle, *journey(task, treatments[islands[task][0]].updates))
        for task in sorted(islands, key=lambda task: -bits[islands[task][0]])
    }
    chronicles: dict[str, list[Stored[Chronicle]]] = {name: [] for name in treatments}
    for task, chronicle in zip(ends, runner.map(f"{prefix}islands", ends), strict=True):
        chronicles[islands[task][0]].append(chronicle)
    groups = {
        name: [mine[at : at + USAGE_NETWORKS] for at in range(0, len(mine), USAGE_NETWORKS)]
        for name, mine in chronicles.items()
    }
    counts = {
        f"{name} {number}": partial(_usage, habitats[name], group, schema)
        for name in treatments
        for number, group in enumerate(groups[name])
    }
    usages = iter(runner.map(f"{prefix}usage", counts))
    assemblies = {
        name: partial(
            _assemble, name, habitats[name], mine, [next(usages) for _ in groups[name]], schema
        )
        for name, mine in chronicles.items()
    }
    return [trained.load() for trained in runner.map(f"{prefix}committees", assemblies)]


def _encode(
    runner: Runner,
    treatments: Mapping[str, Evolution],
    shards: Sequence[Shard],
    schema: Schema,
    seed: int,
) -> tuple[dict[str, Stored[Encoding]], dict[str, list[Stored[Batch]]]]:
    """Encode every shard in each encoding that some treatment uses."""
    ranges = runner.map("ranges", {str(i): partial(_ranges, one) for i, one in enumerate(shards)})
    kinds = sorted({evolution.encoding for evolution in treatments.values()})
    made = runner.map("encodings", {k: partial(_encoding, k, ranges, schema) for k in kinds})
    encodings = dict(zip(kinds, made, strict=True))
    for evolution in treatments.values():  # Refuses too many bits before they are made.
        GenomeLayout.of(evolution, len(encodings[evolution.encoding].load()), len(schema.classes))
    tasks = {
        f"{kind}-{i}": partial(_batch, shard, encodings[kind], len(schema.classes), seed, i)
        for i, shard in enumerate(shards)
        for kind in kinds
    }
    batches = runner.map("bits", tasks)
    return encodings, {kind: batches[at :: len(kinds)] for at, kind in enumerate(kinds)}


def _ranges(shard: Shard) -> Ranges:
    return Ranges.of(shard.load().values)


def _encoding(kind: str, ranges: list[Stored[Ranges]], schema: Schema) -> Encoding:
    whole = reduce(or_, (part.load() for part in ranges))
    return binned_encoding(kind, whole, schema.features, schema.categories)


def _batch(shard: Shard, encoding: Stored[Encoding], classes: int, seed: int, index: int) -> Batch:
    rows, rng = shard.load(), stream(seed, "shuffle", index)
    return Batch.encode(rows.values, rows.labels, classes, encoding.load(), rng)


def _emigrants(
    habitat: Habitat, index: int, goal: int, arrivals: Arrivals, slices: Slices
) -> Genomes:
    return _live(habitat, index, goal, arrivals, slices).emigrants()


def _chronicle(
    habitat: Habitat, index: int, goal: int, arrivals: Arrivals, slices: Slices
) -> Chronicle:
    return _live(habitat, index, goal, arrivals, slices).chronicle()


def _live(habitat: Habitat, index: int, goal: int, arrivals: Arrivals, slices: Slices) -> Island:
    """Bring an island to update `goal` from wherever its checkpoint left it, and save it."""
    state = slices.restore(IslandState)
    if state is not None and state.update > goal:  # An earlier task's result was lost.
        state = None
    island = Island(habitat.evolution, habitat.training(), habitat.seed, index, state)
    for stop in [*arrivals.waves, goal]:
        if island.update < stop:
            if wave := arrivals.waves.get(island.update):
                island.receive([genomes.load().sites()[rank] for genomes, rank in wave])
            for _ in island.advance(stop):
                slices.pause(island.snapshot, island.update / goal)
    slices.save(island.snapshot())
    return island


def _committee(champions: Sequence[Networks], habitat: Habitat, schema: Schema) -> Committee:
    return Committee(Networks.join(champions), habitat.encoding.load(), **vars(schema))


def _usage(habitat: Habitat, islands: list[Stored[Chronicle]], schema: Schema) -> Usage:
    committee = _committee([island.load().champions[-1] for island in islands], habitat, schema)
    inputs = committee.networks.inputs
    read = replace(habitat.training(), offered=np.unique(inputs[inputs >= 0]))
    return feature_usage(committee.compact(), read.sample(USAGE_EXAMPLES, habitat.seed, 0, 0).bits)


def _assemble(
    name: str,
    habitat: Habitat,
    islands: list[Stored[Chronicle]],
    usages: list[Stored[Usage]],
    schema: Schema,
) -> Trained:
    chronicles = [island.load() for island in islands]
    updates, stage_updates = chronicles[0].updates, habitat.evolution.stage_updates
    stages = []
    for stage, champions in enumerate(zip(*(one.champions for one in chronicles), strict=True)):
        committee = _committee(champions, habitat, schema).compact()
        stages.append(Stage(min(updates[-1], (stage + 1) * stage_updates), committee))

    usage = Usage.join([part.load() for part in usages])
    best = np.array([one.best for one in chronicles], np.float32)
    history = History("Best fitness", np.array(updates), best)
    return Trained(name, committee, history, stages, usage, len(habitat.columns or schema.features))
