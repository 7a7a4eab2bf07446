"""Growing one class's series of networks, each of which corrects the ones before."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..circuits import Networks
from ..circuits.bits import Bits, read_only
from .blocks import FOLDS, RowBlock, TrainingPlan
from .founders import find_founders
from .network import GATES, UNIFORMS, Gates, Residuals, add_network, evolve_network
from .settings import Boosting
from .truth_tables import OUTPUTS
from .wiring import ARITY, empty_sample

JUDGING_BLOCKS = 2  # Stopping and calibration use the held-out rows of this many blocks.
_LEAST_GAIN = 4e-4  # What a network must be worth, as a share of the held-out loss at the start.
_PATIENCE = 4


@dataclass(frozen=True)
class NetworkSeries:
    """An island's networks for one class against the rest, in the order of their making."""

    inputs: NDArray[np.int32]  # [networks, gates, 4]
    tables: NDArray[np.uint64]  # [networks, gates, outputs]
    weights: NDArray[np.float32]  # [networks, gates, outputs]; 0 marks an unused output
    losses: NDArray[np.float64]  # [networks + 1]: summed held-out log loss, from no network on
    founders: NDArray[np.int32]
    promise: NDArray[np.float32]
    prior: float  # the log-odds before any network

    def columns(self, size: int, target: int) -> tuple[Networks, NDArray[np.float32]]:
        """Return the first `size` networks, firing the class `target`, and their weights."""
        used = self.weights[:size] != 0
        network, gate, _ = used.nonzero()
        networks = Networks(
            self.inputs[network, gate],
            self.tables[:size][used],
            np.full(len(gate), 2 * target, np.int32),
            network.searchsorted(np.arange(len(used) + 1)),
            np.ones(len(used), np.int32),
        )
        return networks, self.weights[:size][used]


def useful_size(losses: NDArray[np.float64], islands: int) -> int:
    """Return how many networks to keep, given the held-out losses from no network on.

    Up to twice as many are kept as would be best for one island, because much of the noise in the
    later networks differs between the `islands`, and averages out.
    """
    return _widened(int(np.argmin(_charged(losses, losses[0], np.arange(len(losses))))), islands)


def _charged(loss: Any, first_loss: float, networks: Any) -> Any:
    return loss + _LEAST_GAIN * first_loss * networks


def _widened(best: int, islands: int) -> int:
    return best + best * islands // FOLDS


class Growth:
    """Grows a `NetworkSeries`, or continues `series`. The result depends only on the arguments."""

    def __init__(
        self,
        blocks: Sequence[RowBlock],
        plan: TrainingPlan,
        settings: Boosting,
        seed: int,
        island: int,
        target: int,
        series: NetworkSeries | None = None,
    ) -> None:
        self._blocks, self._seed, self._island, self._target = blocks, seed, island, target
        self._fold = plan.fold_of(island)
        self._settings, self._islands, features = settings, plan.usual_islands, plan.features
        self._population = settings.population or min(3 * features, max(features, 1024))
        self._sample = empty_sample()
        held = [np.flatnonzero(block.folds == self._fold) for block in blocks[:JUDGING_BLOCKS]]
        self._judges = [
            (rows, _signs(block.labels[rows] == target), block.balanced[rows])
            for block, rows in zip(blocks, held, strict=False)
        ]
        series = series or self._start(plan)
        self._series = series
        self._founders, self._promise = series.founders.copy(), series.promise.copy()
        self._bits = [read_only(block.bits) for block in blocks]
        self._block_residuals = lru_cache(1)(partial(_block_residuals, blocks, target, self._fold))
        self._networks = [
            Gates(*map(np.array, one))
            for one in zip(series.inputs, series.tables, series.weights, strict=True)
        ]
        self._scores = [np.full((1, len(one.labels)), series.prior, np.float32) for one in blocks]
        for gates in self._networks:
            self._add(gates)
        self._losses = list(series.losses) or [self._held_out_loss()]
        self._best = useful_size(np.array(self._losses), 0)

    def _start(self, plan: TrainingPlan) -> NetworkSeries:
        block = self._blocks[self._island % len(self._blocks)]
        founders = find_founders(
            block.bits,
            plan.encoding.features,
            block.labels == self._target,
            (block.folds != self._fold) & (block.balanced > 0),
            stream(self._seed, "founders", self._island, self._target),
        )
        masses = plan.class_weights * plan.scales
        members = masses[self._target]
        return NetworkSeries(
            np.empty((0, GATES, ARITY), np.int32),
            np.empty((0, GATES, OUTPUTS), np.uint64),
            np.empty((0, GATES, OUTPUTS), np.float32),
            np.empty(0),
            founders,
            np.full(len(founders), 1e30, np.float32),
            float(np.log((members + 0.5) / (masses.sum() - members + 0.5))),
        )

    @property
    def finished(self) -> bool:
        """Whether the held-out rows have stopped gaining, or the updates are used up."""
        made = len(self._networks)
        enough = max(_widened(self._best, self._islands), self._best + _PATIENCE)
        return made >= enough or made * GATES >= self._settings.updates

    def grow(self) -> None:
        """Add one network, evolved on the next block in turn."""
        number = len(self._networks)
        turn = (self._island + number) % len(self._blocks)
        bits, chunks, signs, residuals = self._block_residuals(turn)
        odds = np.multiply(self._scores[turn][0], signs, residuals.odds)
        np.exp(np.minimum(np.maximum(odds, -20, out=odds), 20, out=odds), odds)
        gates = Gates(
            np.empty((GATES, ARITY), np.int32),
            np.empty((GATES, OUTPUTS), np.uint64),
            np.empty((GATES, OUTPUTS), np.float32),
        )
        evolve_network(
            bits,
            chunks,
            residuals,
            self._sample,
            self._population,
            self._settings.rate,
            stream(self._seed, "network", self._island, self._target, number).random(UNIFORMS),
            self._founders,
            self._promise,
            gates,
        )
        self._networks.append(gates)
        self._add(gates)
        losses, best = self._losses, self._best
        losses.append(self._held_out_loss())
        if _charged(losses[-1], losses[0], number + 1) < _charged(losses[best], losses[0], best):
            self._best = number + 1

    def series(self) -> NetworkSeries:
        """Return all that is needed to use the networks so far, or to carry on from them."""
        inputs, tables, weights = map(np.array, zip(*self._networks, strict=True))
        start = self._series
        return NetworkSeries(
            inputs,
            tables,
            weights,
            np.array(self._losses),
            start.founders,
            self._promise.copy(),
            start.prior,
        )

    def _add(self, gates: Gates) -> None:
        for bits, scores in zip(self._bits, self._scores, strict=True):
            add_network(gates, bits, scores)

    def _held_out_loss(self) -> float:
        loss = 0.0
        for (rows, signs, weights), scores in zip(self._judges, self._scores, strict=False):
            wrong = np.exp(np.minimum(scores[0].take(rows) * signs, 40))
            loss += float((weights * np.log1p(wrong)).sum())
        return loss


def _block_residuals(
    blocks: Sequence[RowBlock], target: int, fold: int, turn: int
) -> tuple[Bits, Bits, NDArray[np.float32], Residuals]:
    """Return a block's bits, its chunks, its rows' `_signs`, and room for their residuals."""
    block = blocks[turn]
    members = block.labels == target
    odds, sizes = np.empty((2, len(members)), np.float32)
    weights, cells = block.balanced * (block.folds != fold), np.empty(len(members), np.uint8)
    residuals = Residuals(members.view(np.uint8), weights, odds, sizes, cells)
    return read_only(block.bits), read_only(block.chunks), _signs(members), residuals


def _signs(members: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return the factors that turn a class's log-odds into those of the wrong answer."""
    return 1 - 2 * members.astype(np.float32)
