"""The interface through which the driver runs tasks, and an in-memory implementation of it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, cast

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Handle(Protocol[T_co]):
    """A small reference to something large, such as a task's result."""

    def load(self) -> T_co:
        """Fetch the value.

        Returns
        -------
        object
            The value, which the caller must not modify.
        """


class Saved(Protocol):
    """Where an island keeps its state, as the runtime's ``Slices`` does."""

    def restore(self, kind: type[T]) -> T | None: ...
    def pause(self, snapshot: Callable[[], object], fraction_done: float) -> None: ...
    def save(self, state: object) -> None: ...


class Stages(Protocol):
    """Runs tasks for the driver. `Runner` and `InMemory` implement it; `Runner` describes it."""

    def map(
        self, stage: str, tasks: Mapping[str, Callable[[], T]], returns: Any = None
    ) -> Sequence[Handle[T]]:
        """Run a stage of tasks, as `Runner.map` does."""

    def slices(self, name: str, *identity: object) -> Saved:
        """Make a place for a task's state, as `Runner.slices` does."""


@dataclass(frozen=True)
class Held(Generic[T]):
    """A `Handle` on a value that is already in memory.

    Parameters
    ----------
    value : object
        What `load` returns.
    """

    value: T

    def load(self) -> T:
        """Fetch the value.

        Returns
        -------
        object
            `value` itself, not a copy.
        """
        return self.value


@dataclass(frozen=True)
class InMemory:
    """Runs the driver's tasks in this process, without checkpoints.

    Parameters
    ----------
    threads : int
        How many tasks run at once. This helps only if they release the GIL, as kernels do.
    """

    threads: int = 1

    def map(
        self, stage: str, tasks: Mapping[str, Callable[[], T]], returns: Any = None
    ) -> list[Held[T]]:
        """Run a stage of tasks.

        Parameters
        ----------
        stage, tasks, returns
            As for `Runner.map`. Only `tasks` is used.

        Returns
        -------
        list of Held
            The results, in the order of `tasks`.
        """
        if min(self.threads, len(tasks)) <= 1:
            return [Held(task()) for task in tasks.values()]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(lambda task: Held(task()), tasks.values()))

    def slices(self, name: str, *identity: object) -> Saved:
        """Make a place for an island to keep its state between stages.

        Parameters
        ----------
        name, *identity
            As for `Runner.slices`. They are not used.

        Returns
        -------
        object
            It has the methods of `Slices`, but writes no file.
        """
        return _SavedInMemory()


@dataclass(frozen=True)
class Renamed:
    """Other `stages` under a prefix, so that a repeated training keeps checkpoints of its own."""

    stages: Stages
    prefix: str

    def map(
        self, stage: str, tasks: Mapping[str, Callable[[], T]], returns: Any = None
    ) -> Sequence[Handle[T]]:
        return self.stages.map(f"{self.prefix} {stage}", tasks, returns)

    def slices(self, name: str, *identity: object) -> Saved:
        return self.stages.slices(f"{self.prefix} {name}", *identity)


class _SavedInMemory:
    """Holds a state from one stage to the next."""

    _state: object = None

    def restore(self, kind: type[T]) -> T | None:
        state, self._state = self._state, None
        return cast(T | None, state)

    def pause(self, snapshot: Callable[[], object], fraction_done: float) -> None:
        """Do nothing, because a run in memory cannot be resumed."""

    def save(self, state: object) -> None:
        self._state = state
