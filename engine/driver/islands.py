"""The one loop that drives islands: a task for each island, and a stage for each migration."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, ClassVar, Generic, Protocol, TypeVar, cast

from ...common.errors import InputError
from .migration import Migration
from .stages import Handle, InMemory, Saved, Stages

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)


class IslandProtocol(Protocol[Result_co]):
    """One population. Its course must not depend on where it was saved and restored.

    An island that migrates also has ``emigrants(count)``, which returns copies of its fittest
    members, best first, and ``receive(migrants)``, which takes a list of other islands' emigrants.
    """

    @property
    def update(self) -> float:
        """How far it has come. An island that yields within an update may count a fraction."""

    def advance(self, goal: int) -> Iterator[None]:
        """Evolve until update `goal`, and yield whenever a snapshot may be taken.

        An island that does not migrate may stop sooner. One that raises `InputError` must still
        be whole, because it is saved before the run ends.
        """

    def snapshot(self) -> object:
        """Return all that it needs to carry on, as plain data that later updates leave alone."""

    def result(self) -> Result_co:
        """Return the outcome of a run that ends now, without changing the island."""


@dataclass(frozen=True)
class Arrivals:
    """An island's immigrants so far: all of them, so that it can repeat work that was lost."""

    count: int = 0  # in each wave
    #: By update: each immigrant's fellow emigrants, and its rank among them.
    waves: dict[int, list[tuple[Handle[Any], int]]] = field(default_factory=dict)
    checkpoint_key = "arrivals"  # They follow from the rest of a task's key.


@dataclass(frozen=True)
class IslandFactory(ABC, Generic[Result]):
    """Makes the islands of one treatment. Subclass it as a frozen dataclass.

    Its fields are sent to the ranks, and a checkpoint counts while they are the same. So they
    hold all that shapes an island's course, but not the length of the run or, unless an island
    depends on it, the number of islands: a larger run then reuses the work of a smaller one.

    Attributes
    ----------
    state_type, result_type, migrants_type : type
        What an island's ``snapshot``, ``result`` and ``emigrants`` return, so that they can be
        read back from checkpoints. Emigrants are a list, or anything else that takes an index.
    extendable : bool
        Whether a finished island's state is kept, for a longer run to carry on from.
    """

    state_type: ClassVar[Any]
    result_type: ClassVar[Any]
    migrants_type: ClassVar[Any] = None
    extendable: ClassVar[bool] = True

    @abstractmethod
    def island(self, index: int, state: Any) -> IslandProtocol[Result]:
        """Return island number `index` (from 0): a new one, or the one that `state` describes."""

    # A client whose checkpoints are already on users' disks overrides these to keep finding them.

    def identity(self, links: tuple[object, ...]) -> tuple[object, ...]:
        """Return what a saved state depends on. `links` describes the migration, if any."""
        return self, *links

    def checkpoint_names(self, treatment: str, index: int) -> tuple[str, str]:
        """Return the names of an island's tasks and of its saved state."""
        return (f"{treatment}-{index + 1}",) * 2

    def last_task(
        self, index: int, goal: int, arrivals: Arrivals, saved: Saved, keep: bool
    ) -> Callable[[], Result]:
        """Return the task that finishes an island."""
        return partial(finish_island, self, index, goal, arrivals, saved, keep)


@dataclass(frozen=True)
class Archipelago(Generic[Result]):
    """So many islands of one kind.

    Parameters
    ----------
    factory : IslandFactory
        Makes each island.
    islands : int
        How many there are.
    updates : int
        The update at which they end.
    migration : Migration, optional
        Left out, the islands are independent.
    seed : int
        Picks the migrants' routes where the topology is ``full``.
    """

    factory: IslandFactory[Result]
    islands: int
    updates: int
    migration: Migration | None = None
    seed: int = 0


def evolve_islands(
    stages: Stages,
    archipelagos: Mapping[str, Archipelago[Result]],
    prefix: str = "",
    stage: str = "islands",
) -> dict[str, list[Handle[Result]]]:
    """Evolve every island to its last update, from wherever its checkpoint left it.

    Parameters
    ----------
    stages : Runner or InMemory
        Runs the tasks. The results are the same with either, on any number of ranks or threads.
    archipelagos : mapping of str to Archipelago
        The treatments by name. They share the ranks, and are handed out in this order, so put the
        slowest first. Their factories must have the same result and migrant types.
    prefix : str
        Goes before the names of the stages, for a job that calls this more than once. The
        treatments' names must differ between the calls too.
    stage : str
        The name of the last stage. Those before it are ``migration-1`` and so on.

    Returns
    -------
    dict of str to list of Handle
        For each treatment, its islands' results in order. ``load()`` reads one.
    """
    on_disk = not isinstance(stages, InMemory)
    courses = {name: _courses(stages, name, one) for name, one in archipelagos.items()}
    every = [course for mine in courses.values() for course in mine]
    if not every:
        return {name: [] for name in courses}
    types = every[0].archipelago.factory

    for number in count(1):
        moving = [course for course in every if course.migrates(number)]
        if not moving:
            break
        tasks = {course.task_name: course.emigration(number) for course in moving}
        sent = stages.map(f"{prefix}migration-{number}", tasks, types.migrants_type)
        left = {(one.treatment, one.index): group for one, group in zip(moving, sent, strict=True)}
        for course in moving:
            if not on_disk:  # Nothing can be lost, so earlier immigrants need not stay in memory.
                course.arrivals.waves.clear()
            course.expect(number, left)

    last = {course.task_name: course.last_task(on_disk) for course in every}
    results = iter(stages.map(f"{prefix}{stage}", last, types.result_type))
    return {name: [next(results) for _ in mine] for name, mine in courses.items()}


@dataclass(frozen=True)
class _Course:
    """One island's way through the stages, as the root rank sees it."""

    treatment: str
    archipelago: Archipelago[Any]
    index: int
    task_name: str
    saved: Saved
    arrivals: Arrivals

    def migrates(self, number: int) -> bool:
        migration = self.archipelago.migration
        return migration is not None and number <= len(migration.updates(self.archipelago.updates))

    def emigration(self, number: int) -> Callable[[], Any]:
        migration = self.archipelago.migration
        assert migration is not None
        arguments = self.index, number * migration.interval, self.arrivals, self.saved
        return partial(_emigrants, self.archipelago.factory, *arguments)

    def expect(self, number: int, left: Mapping[tuple[str, int], Handle[Any]]) -> None:
        group = self.archipelago
        assert group.migration is not None
        update = number * group.migration.interval
        routes = group.migration.routes(group.islands, group.seed, update, self.index)
        self.arrivals.waves[update] = [(left[self.treatment, at], rank) for at, rank in routes]

    def last_task(self, on_disk: bool) -> Callable[[], Any]:
        factory, goal = self.archipelago.factory, self.archipelago.updates
        keep = on_disk and factory.extendable
        return factory.last_task(self.index, goal, self.arrivals, self.saved, keep)


def _courses(stages: Stages, treatment: str, group: Archipelago[Any]) -> list[_Course]:
    links = (group.migration, group.islands, group.seed) if group.migration else ()
    identity, courses = group.factory.identity(links), []
    for index in range(group.islands):
        task_name, state_name = group.factory.checkpoint_names(treatment, index)
        saved = stages.slices(state_name, *identity, index)
        arrivals = Arrivals(group.migration.count if group.migration else 0)
        courses.append(_Course(treatment, group, index, task_name, saved, arrivals))
    return courses


def _emigrants(
    factory: IslandFactory[Any], index: int, goal: int, arrivals: Arrivals, saved: Saved
) -> Any:
    """Its name and arguments are part of the keys of stored runs' checkpoints."""
    island: Any = _advance(factory, index, goal, arrivals, saved)
    if island.update != goal:
        raise RuntimeError(f"an island that migrates stopped at update {island.update} of {goal}")
    saved.save(island.snapshot())
    return island.emigrants(arrivals.count)


def finish_island(
    factory: IslandFactory[Result],
    index: int,
    goal: int,
    arrivals: Arrivals,
    saved: Saved,
    keep: bool,
) -> Result:
    """Bring an island to its last update, and `keep` its state or not."""
    island = _advance(factory, index, goal, arrivals, saved)
    if keep:
        saved.save(island.snapshot())
    return island.result()


def _advance(
    factory: IslandFactory[Result], index: int, goal: int, arrivals: Arrivals, saved: Saved
) -> IslandProtocol[Result]:
    island: Any = factory.island(index, saved.restore(factory.state_type))
    if island.update > goal:  # An earlier task's result was lost, so it starts again.
        island = factory.island(index, None)
    for stop in [*(update for update in arrivals.waves if update > island.update), goal]:
        start = island.update
        wave = arrivals.waves.get(start) if start < stop else None
        if wave:
            island.receive([group.load()[rank] for group, rank in wave])
        try:
            for _ in island.advance(stop):
                if not wave or island.update > start:  # Else a resume would receive them twice.
                    saved.pause(island.snapshot, island.update / max(goal, 1))
        except InputError:
            if not wave or island.update > start:
                saved.save(island.snapshot())
            raise
    return cast(IslandProtocol[Result], island)
