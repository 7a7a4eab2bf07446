"""The default learner's stages, the same over MPI ranks and in one process."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..circuits import Committee, Networks
from ..circuits.examples import Schema, Shard
from ..circuits.weighted import add_scores
from .blocks import Block, Handle, Plan, make_block, make_plan, survey
from .calibration import calibrate
from .island import JUDGING_BLOCKS, Growth, Series, useful_size
from .network import GATES
from .settings import Boosting

T = TypeVar("T")


class Saved(Protocol):
    """Where an island keeps its state, as the runtime's ``Slices`` does."""

    def restore(self, kind: type[T]) -> T | None: ...
    def pause(self, snapshot: Callable[[], object], fraction_done: float) -> None: ...


class Stages(Protocol):
    """What runs the tasks, as the runtime's ``Runner`` does."""

    def map(self, stage: str, tasks: Mapping[str, Callable[[], T]]) -> Sequence[Handle[T]]: ...
    def slices(self, name: str, *identity: object) -> Saved | None: ...


@dataclass(frozen=True)
class Held(Generic[T]):
    """A `Handle` on something in memory."""

    value: T

    def load(self) -> T:
        return self.value


@dataclass(frozen=True)
class InMemory:
    """`Stages` on threads of this process, with no checkpoints."""

    threads: int = 1

    def map(self, stage: str, tasks: Mapping[str, Callable[[], T]]) -> list[Held[T]]:
        if min(self.threads, len(tasks)) == 1:
            return [Held(task()) for task in tasks.values()]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(lambda task: Held(task()), tasks.values()))

    def slices(self, name: str, *identity: object) -> None:
        return None


@dataclass(frozen=True)
class Island:
    """One series for each class, or just for the second of two."""

    series: list[Series]


@dataclass(frozen=True)
class Boosted:
    """A committee, and how its islands fared on their held-out rows."""

    committee: Committee
    updates: NDArray[np.int64]  # [times]
    losses: NDArray[np.float32]  # [islands, times], as a share of the first; level once stopped


def train(
    stages: Stages,
    shards: Sequence[Shard],
    schema: Schema,
    settings: Boosting,
    seed: int,
    columns: Sequence[int] | None = None,
    name: str = "main",
) -> Boosted:
    """Train a committee that reads only `columns` (default: all) of the `shards`' features."""

    def run(stage: str, tasks: Sequence[Callable[[], T]]) -> Sequence[Handle[T]]:
        return stages.map(stage, {str(number): task for number, task in enumerate(tasks)})

    features, classes = schema.features, len(schema.classes)
    surveys = run(
        "survey",
        [partial(survey, one, i, len(shards), classes, seed) for i, one in enumerate(shards)],
    )
    categorical = [index for index, feature in enumerate(features) if feature in schema.categories]
    offered = list(range(len(features)) if columns is None else columns)
    suffix = "" if columns is None else f" {name}"  # Treatments share the other stages.
    (plan,) = run(f"thresholds{suffix}", [partial(make_plan, surveys, offered, categorical)])
    blocks = run(
        f"blocks{suffix}",
        [partial(make_block, plan, [shards[i] for i in group]) for group in plan.load().blocks()],
    )
    # An island does not depend on how many there are, so a run with more can keep its checkpoint.
    settings_alike = settings.model_copy(update={"islands": None})
    tasks = []
    for island in range(settings.islands or plan.load().usual_islands):
        identity = blocks, plan, settings_alike, seed, island
        saved = stages.slices(f"{name} {island}", *identity)
        tasks.append(partial(evolve_island, *identity, saved))
    islands = run(f"islands {name}", tasks)
    judges = blocks[:JUDGING_BLOCKS]
    (boosted,) = run(
        f"committee {name}",
        [partial(assemble, islands, judges, plan, schema)],
    )
    return boosted.load()


def evolve_island(
    stored_blocks: Sequence[Handle[Block]],
    stored_plan: Handle[Plan],
    settings: Boosting,
    seed: int,
    island: int,
    saved: Saved | None,
) -> Island:
    """Grow each class's series until it is finished."""
    blocks, plan = [block.load() for block in stored_blocks], stored_plan.load()
    targets = _targets(len(plan.class_sizes))
    earlier = (saved and saved.restore(Island)) or Island([])
    done = earlier.series[:-1]
    for number in range(len(done), len(targets)):
        begun = earlier.series[number] if number < len(earlier.series) else None
        growth = Growth(blocks, plan, settings, seed, island, targets[number], begun)
        snapshot = partial(_snapshot, done, growth)
        while not growth.finished:
            growth.grow()
            if saved:
                saved.pause(snapshot, number / len(targets))
        done.append(growth.series())
    return Island(done)


def _snapshot(done: list[Series], growth: Growth) -> Island:
    return Island([*done, growth.series()])


def _targets(classes: int) -> range:
    return range(1 if classes == 2 else 0, classes)


def assemble(
    stored_islands: Sequence[Handle[Island]],
    stored_blocks: Sequence[Handle[Block]],
    stored_plan: Handle[Plan],
    schema: Schema,
) -> Boosted:
    """Cut the series where all held-out rows together did best, average them and calibrate."""
    islands, plan = [one.load() for one in stored_islands], stored_plan.load()
    targets = _targets(len(schema.classes))
    longest = max(len(series.losses) for island in islands for series in island.series)
    losses = np.array(
        [
            [np.pad(one.losses, (0, longest - len(one.losses)), "edge") for one in island.series]
            for island in islands
        ]
    )
    sizes = [max(1, useful_size(curve, plan.usual_islands)) for curve in losses.sum(axis=0)]
    parts = [
        [one.columns(*cut) for one, *cut in zip(island.series, sizes, targets, strict=True)]
        for island in islands
    ]
    priors = np.zeros(len(schema.classes))
    priors[targets] = [series.prior for series in islands[0].series]
    slope, bias = _calibration(parts, [block.load() for block in stored_blocks], plan, priors)

    every = [part for island in parts for part in island]
    networks = Networks.join([networks for networks, _ in every])
    weights = np.concatenate([weights for _, weights in every]) * np.float32(slope / len(islands))
    whole = Committee(networks, plan.encoding, **vars(schema), weights=weights, bias=bias)
    # Older networks come first, so that the start of a committee is a cruder model of the same.
    order = np.argsort(np.concatenate([np.arange(len(one)) for one, _ in every]), kind="stable")
    committee = whole.take(order[np.diff(networks.starts)[order] > 0]).compact()

    curves = losses.sum(axis=1) / np.maximum(losses[:, :, :1].sum(axis=1), 1e-30)
    return Boosted(committee, GATES * np.arange(longest), curves.astype(np.float32))


def _calibration(
    islands: list[list[tuple[Networks, NDArray[np.float32]]]],
    blocks: list[Block],
    plan: Plan,
    priors: NDArray[np.float64],
) -> tuple[float, NDArray[np.float32]]:
    """Return a slope and biases, fitted to each row's mean score from islands that held it out."""
    scores, labels, balanced = [], [], []
    for fold in plan.folds[: len(islands)]:
        judges = [parts for number, parts in enumerate(islands) if plan.fold_of(number) == fold]
        for block in blocks:
            totals = np.zeros((len(priors), len(block.labels)), np.float32)
            for parts in judges:
                for networks, weights in parts:
                    add_scores(networks, weights, block.bits, totals)
            held = block.folds == fold
            scores.append(totals[:, held] / np.float32(len(judges)))
            labels.append(block.labels[held])
            balanced.append(block.balanced[held])
    # The islands saw each class's weights scaled; the real ones shift the odds.
    real = 1 / plan.scales
    truth = np.concatenate(labels)
    slope, bias = calibrate(
        np.concatenate(scores, axis=1) + priors[:, None].astype(np.float32),
        truth,
        np.concatenate(balanced) * real[truth],
        np.log(real),
    )
    return slope, (bias + slope * priors).astype(np.float32)
