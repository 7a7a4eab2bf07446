"""The default learner's stages, the same over MPI ranks and in one process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..circuits import Committee, Networks
from ..circuits.examples import Schema, Shard
from ..circuits.weighted import add_scores
from ..driver import Archipelago, Handle, Stages, evolve_islands
from .blocks import RowBlock, TrainingPlan, make_block, make_plan, survey
from .calibration import calibrate
from .growth import JUDGING_BLOCKS, useful_size
from .island import BoostingIslands, IslandSeries, modelled_classes
from .network import GATES
from .settings import Boosting
from .trends import best_share, fit_trends

T = TypeVar("T")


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
    trends: bool = True,
) -> Boosted:
    """Train a committee that reads only `columns` (default: all) of the `shards`' features.

    With `trends`, a small table's gates are averaged with a logistic regression.
    """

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
    factory = BoostingIslands(blocks, plan, settings_alike, seed)
    count = settings.islands or plan.load().usual_islands
    archipelago = Archipelago(factory, count, len(modelled_classes(classes)))
    islands = evolve_islands(stages, {name: archipelago}, stage=f"islands {name}")[name]
    judges = blocks[:JUDGING_BLOCKS]
    (boosted,) = run(
        f"committee {name}",
        [partial(assemble, islands, judges, plan, schema, trends)],
    )
    return boosted.load()


def assemble(
    stored_islands: Sequence[Handle[IslandSeries]],
    stored_blocks: Sequence[Handle[RowBlock]],
    stored_plan: Handle[TrainingPlan],
    schema: Schema,
    with_trends: bool,
) -> Boosted:
    """Cut the islands' series to the best held-out length, average them, and calibrate."""
    islands, plan = [one.load() for one in stored_islands], stored_plan.load()
    targets = modelled_classes(len(schema.classes))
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
    blocks = [block.load() for block in stored_blocks]
    scores, labels, balanced, rows = _held_out(parts, blocks, plan)
    scores += priors[:, None].astype(np.float32)
    real = 1 / plan.scales  # The islands saw each class's weights scaled.
    row_weights = balanced * real[labels]
    slope, bias = calibrate(scores, labels, row_weights, np.log(real))

    every = [part for island in parts for part in island]
    factors, share = np.full(len(every), slope / len(islands)), 0.0
    if with_trends and len(blocks) == 1 and (trends := fit_trends(blocks[0], plan)):
        gates, lines = slope * scores + bias[:, None], trends.held_out[:, rows]
        share = best_share(gates, lines, labels, row_weights)
    bias = bias + slope * priors
    if share and trends:
        mixed = (gates + share * (lines - gates)).astype(np.float32)
        slope, shift = calibrate(mixed, labels, row_weights, np.zeros(len(bias)))
        every.insert(0, (trends.networks, trends.weights))
        factors = slope * np.append(share, (1 - share) * factors)
        bias = slope * (bias + share * (trends.bias - bias)) + shift
    networks = Networks.join([networks for networks, _ in every])
    weights = np.concatenate(
        [one * np.float32(factor) for (_, one), factor in zip(every, factors, strict=True)]
    )
    bias32 = bias.astype(np.float32)
    whole = Committee(networks, plan.encoding, **vars(schema), weights=weights, bias=bias32)
    # Older networks come first, so that the start of a committee is a cruder model.
    ages = [np.arange(len(one)) for one, _ in every]
    if share:
        ages[0][:] = 0
    order = np.argsort(np.concatenate(ages), kind="stable")
    committee = whole.take(order[np.diff(networks.starts)[order] > 0]).compact()

    curves = losses.sum(axis=1) / np.maximum(losses[:, :, :1].sum(axis=1), 1e-30)
    return Boosted(committee, GATES * np.arange(longest), curves.astype(np.float32))


def _held_out(
    islands: list[list[tuple[Networks, NDArray[np.float32]]]],
    blocks: list[RowBlock],
    plan: TrainingPlan,
) -> tuple[NDArray[np.float32], NDArray[np.int16], NDArray[np.float32], NDArray[np.intp]]:
    """Return rows' mean scores from the islands that held them out, labels, weights and places."""
    scores, labels, balanced, places = [], [], [], []
    for fold in plan.folds[: len(islands)]:
        judges = [parts for number, parts in enumerate(islands) if plan.fold_of(number) == fold]
        for block in blocks:
            totals = np.zeros((len(plan.class_sizes), len(block.labels)), np.float32)
            for parts in judges:
                for networks, weights in parts:
                    add_scores(networks, weights, block.bits, totals)
            held = np.flatnonzero(block.folds == fold)
            scores.append(totals[:, held] / np.float32(len(judges)))
            labels.append(block.labels[held])
            balanced.append(block.balanced[held])
            places.append(held)
    join = np.concatenate
    return join(scores, axis=1), join(labels), join(balanced), join(places)
