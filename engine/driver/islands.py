"""The loop that drives all islands. Each island is a task, and each migration ends a stage."""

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
    """One population. It must evolve identically whether or not it is saved and restored.

    An island that migrates has two more methods. ``emigrants(count)`` returns copies of its fittest
    members, best first. ``receive(migrants)`` takes a list of other islands' emigrants.
    """

    @property
    def update(self) -> float:
        """The number of updates done. It may be a fraction, in the middle of an update."""

    def advance(self, goal: int) -> Iterator[None]:
        """Evolve the population.

        If this raises `InputError`, the island must be left in a valid state, because the driver
        saves it before ending the run.

        Parameters
        ----------
        goal : int
            The update to stop at. An island that does not migrate may stop sooner.

        Yields
        ------
        None
            Whenever a snapshot may be taken, which should be several times a second.
        """

    def snapshot(self) -> object:
        """Copy the island's state.

        Returns
        -------
        object
            Everything needed to continue, as plain data. Later updates must not change it.
        """

    def result(self) -> Result_co:
        """Summarise the run so far, without changing the island.

        Returns
        -------
        object
            The island's result if the run ends now, as plain data.
        """


@dataclass(frozen=True)
class Arrivals:
    """All of an island's immigrants so far. Earlier ones are needed if a checkpoint is lost."""

    count: int = 0  # immigrants in each wave, which is one migration
    #: For each update: every immigrant, as the group of emigrants that it is in and its index
    #: there.
    waves: dict[int, list[tuple[Handle[Any], int]]] = field(default_factory=dict)
    checkpoint_key = "arrivals"  # A constant: a task's other arguments determine the arrivals.


@dataclass(frozen=True)
class IslandFactory(ABC, Generic[Result]):
    """Makes the islands of one treatment. Subclass it as a frozen dataclass.

    Its fields are sent to the ranks, and checkpoints stay valid while the fields are unchanged.
    They must therefore hold every setting that affects an island's evolution. Leave out the length
    of the run and the number of islands, so that a larger run can reuse the work of a smaller one.

    Attributes
    ----------
    state_type, result_type, migrants_type : type
        What an island's ``snapshot``, ` `result`` and ``emigrants`` return, so that they can be
        read back from checkpoints. Emigrants are a list, or anything else that takes an index.
    extendable : bool
        Whether a finished island's state is kept, so that a longer run can continue from it.
    """

    state_type: ClassVar[Any]
    result_type: ClassVar[Any]
    migrants_type: ClassVar[Any] = None
    extendable: ClassVar[bool] = True

    @abstractmethod
    def island(self, index: int, state: Any) -> IslandProtocol[Result]:
        """Make an island.

        Parameters
        ----------
        index : int
            The island's number, from 0. Derive its random numbers from this.
        state : object or None
            A snapshot to continue from, or None for a new island.

        Returns
        -------
        IslandProtocol
            The island.
        """

    # Override the next three methods only to stay compatible with an earlier release's checkpoints.

    def identity(self, links: tuple[object, ...]) -> tuple[object, ...]:
        """List what a saved state depends on.

        Parameters
        ----------
        links : tuple
            The migration settings, the number of islands and the seed. Empty without migration.

        Returns
        -------
        tuple
            The values whose digest labels the saved state.
        """
        return self, *links

    def checkpoint_names(self, treatment: str, index: int) -> tuple[str, str]:
        """Name an island's checkpoint files.

        Parameters
        ----------
        treatment : str
            The name of its archipelago.
        index : int
            The island's number, from 0.

        Returns
        -------
        task, state : str
            The name of its tasks, and that of its saved state.
        """
        return (f"{treatment}-{index + 1}",) * 2

    def last_task(
        self, index: int, goal: int, arrivals: Arrivals, saved: Saved, keep: bool
    ) -> Callable[[], Result]:
        """Make the task that finishes an island.

        Parameters
        ----------
        index, goal : int
            The island's number, and its last update.
        arrivals : Arrivals
            Its immigrants.
        saved : Slices
            Where it saves its state.
        keep : bool
            Whether to keep its final state.

        Returns
        -------
        callable
            A task that returns the island's result.
        """
        return partial(finish_island, self, index, goal, arrivals, saved, keep)


@dataclass(frozen=True)
class Archipelago(Generic[Result]):
    """A set of islands of one kind, and the length of their run.

    Parameters
    ----------
    factory : IslandFactory
        Makes each island.
    islands : int
        How many there are.
    updates : int
        The update at which they end.
    migration : Migration, optional
        By default, the islands are independent.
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
    """Evolve every island to its last update, continuing from its checkpoint if it has one.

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
    runs = {name: _island_runs(stages, name, one) for name, one in archipelagos.items()}
    every = [run for mine in runs.values() for run in mine]
    if not every:
        return {name: [] for name in runs}
    types = every[0].archipelago.factory

    for number in count(1):
        moving = [run for run in every if run.migrates(number)]
        if not moving:
            break
        tasks = {run.task_name: run.emigration(number) for run in moving}
        sent = stages.map(f"{prefix}migration-{number}", tasks, types.migrants_type)
        emigrants = {
            (one.treatment, one.index): group for one, group in zip(moving, sent, strict=True)
        }
        for run in moving:
            if not on_disk:  # Earlier immigrants are only needed after a lost checkpoint.
                run.arrivals.waves.clear()
            run.add_immigrants(number, emigrants)

    last = {run.task_name: run.last_task(on_disk) for run in every}
    results = iter(stages.map(f"{prefix}{stage}", last, types.result_type))
    return {name: [next(results) for _ in mine] for name, mine in runs.items()}


@dataclass(frozen=True)
class _IslandRun:
    """The root rank's record of one island, from which it makes that island's tasks."""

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

    def add_immigrants(self, number: int, emigrants: Mapping[tuple[str, int], Handle[Any]]) -> None:
        group = self.archipelago
        assert group.migration is not None
        update = number * group.migration.interval
        routes = group.migration.routes(group.islands, group.seed, update, self.index)
        self.arrivals.waves[update] = [(emigrants[self.treatment, at], rank) for at, rank in routes]

    def last_task(self, on_disk: bool) -> Callable[[], Any]:
        factory, goal = self.archipelago.factory, self.archipelago.updates
        keep = on_disk and factory.extendable
        return factory.last_task(self.index, goal, self.arrivals, self.saved, keep)


def _island_runs(stages: Stages, treatment: str, group: Archipelago[Any]) -> list[_IslandRun]:
    links = (group.migration, group.islands, group.seed) if group.migration else ()
    identity, runs = group.factory.identity(links), []
    for index in range(group.islands):
        task_name, state_name = group.factory.checkpoint_names(treatment, index)
        saved = stages.slices(state_name, *identity, index)
        arrivals = Arrivals(group.migration.count if group.migration else 0)
        runs.append(_IslandRun(treatment, group, index, task_name, saved, arrivals))
    return runs


def _emigrants(
    factory: IslandFactory[Any], index: int, goal: int, arrivals: Arrivals, saved: Saved
) -> Any:
    """Evolve to a migration. Keep the name and arguments: stored runs' checkpoints hash them."""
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
    """Evolve an island to its last update, and return its result. With `keep`, save its state."""
    island = _advance(factory, index, goal, arrivals, saved)
    if keep:
        saved.save(island.snapshot())
    return island.result()


def _advance(
    factory: IslandFactory[Result], index: int, goal: int, arrivals: Arrivals, saved: Saved
) -> IslandProtocol[Result]:
    island: Any = factory.island(index, saved.restore(factory.state_type))
    if island.update > goal:  # An earlier migration's checkpoint was lost: start again.
        island = factory.island(index, None)
    for stop in [*(update for update in arrivals.waves if update > island.update), goal]:
        start = island.update
        wave = arrivals.waves.get(start) if start < stop else None
        if wave:
            island.receive([group.load()[rank] for group, rank in wave])
        try:
            for _ in island.advance(stop):
                # A state saved before any progress would get the same immigrants again on a resume.
                if not wave or island.update > start:
                    saved.pause(island.snapshot, island.update / max(goal, 1))
        except InputError:
            if not wave or island.update > start:
                saved.save(island.snapshot())
            raise
    return cast(IslandProtocol[Result], island)
