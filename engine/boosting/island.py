"""The default learner's islands, as the driver sees them: a series of networks for each class."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ..driver import Handle, IslandFactory
from ..driver.islands import Arrivals, finish_island
from ..driver.stages import Saved
from .blocks import RowBlock, TrainingPlan
from .growth import Growth, NetworkSeries
from .settings import Boosting


@dataclass(frozen=True)
class IslandSeries:
    """An island's state and its result: a series for each of the `modelled_classes` so far."""

    series: list[NetworkSeries]


def modelled_classes(classes: int) -> range:
    """Return the classes that get a series: all of them, or just the second of two."""
    return range(1 if classes == 2 else 0, classes)


@dataclass(frozen=True)
class BoostingIslands(IslandFactory[IslandSeries]):
    """Makes the islands. Each decides itself when a series is long enough."""

    blocks: Sequence[Handle[RowBlock]]
    plan: Handle[TrainingPlan]
    settings: Boosting
    seed: int

    state_type = result_type = IslandSeries
    extendable = False

    def island(self, index: int, state: IslandSeries | None) -> "BoostingIsland":
        return BoostingIsland(self, index, state or IslandSeries([]))

    # Stored runs know their checkpoints by these names and keys.

    def identity(self, links: tuple[object, ...]) -> tuple[object, ...]:
        return self.blocks, self.plan, self.settings, self.seed

    def checkpoint_names(self, treatment: str, index: int) -> tuple[str, str]:
        return str(index), f"{treatment} {index}"

    def last_task(
        self, index: int, goal: int, arrivals: Arrivals, saved: Saved, keep: bool
    ) -> Callable[[], IslandSeries]:
        return partial(
            evolve_island, self.blocks, self.plan, self.settings, self.seed, index, saved
        )


def evolve_island(
    blocks: Sequence[Handle[RowBlock]],
    plan: Handle[TrainingPlan],
    settings: Boosting,
    seed: int,
    index: int,
    saved: Saved,
) -> IslandSeries:
    """The driver's last task, under the name and arguments that stored runs' keys digest."""
    goal = len(modelled_classes(len(plan.load().class_sizes)))
    factory = BoostingIslands(blocks, plan, settings, seed)
    return finish_island(factory, index, goal, Arrivals(), saved, keep=False)


class BoostingIsland:
    """Grows one class's series after another. To the driver, an update is a finished class."""

    def __init__(self, factory: BoostingIslands, index: int, state: IslandSeries) -> None:
        self._factory, self._index = factory, index
        self._finished = state.series[:-1]
        self._begun = state.series[-1] if state.series else None
        self._growth: Growth | None = None

    @property
    def update(self) -> int:
        return len(self._finished)

    def advance(self, goal: int) -> Iterator[None]:
        settings, seed = self._factory.settings, self._factory.seed
        blocks, plan = [block.load() for block in self._factory.blocks], self._factory.plan.load()
        for target in modelled_classes(len(plan.class_sizes))[self.update : goal]:
            self._growth = Growth(blocks, plan, settings, seed, self._index, target, self._begun)
            while not self._growth.finished:
                self._growth.grow()
                yield
            self._finished.append(self._growth.series())
            self._growth = self._begun = None

    def snapshot(self) -> IslandSeries:
        growing = self._growth.series() if self._growth else self._begun
        return IslandSeries([*self._finished, growing] if growing else [*self._finished])

    def result(self) -> IslandSeries:
        return self.snapshot()
