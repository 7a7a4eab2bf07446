"""What the driver needs of a place to run tasks, and such a place within one process."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, cast

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Handle(Protocol[T_co]):
    """A light stand-in for something large, such as a task's result."""

    def load(self) -> T_co: ...


class Saved(Protocol):
    """Where an island keeps its state, as the runtime's ``Slices`` does."""

    def restore(self, kind: type[T]) -> T | None: ...
    def pause(self, snapshot: Callable[[], object], fraction_done: float) -> None: ...
    def save(self, state: object) -> None: ...


class Stages(Protocol):
    """What runs the tasks, as the runtime's ``Runner`` does."""

    def map(
        self, stage: str, tasks: Mapping[str, Callable[[], T]], returns: Any = None
    ) -> Sequence[Handle[T]]: ...
    def slices(self, name: str, *identity: object) -> Saved: ...


@dataclass(frozen=True)
class Held(Generic[T]):
    """A `Handle` on something in memory."""

    value: T

    def load(self) -> T:
        return self.value


@dataclass(frozen=True)
class InMemory:
    """`Stages` on so many `threads` of this process, with no checkpoints."""

    threads: int = 1

    def map(
        self, stage: str, tasks: Mapping[str, Callable[[], T]], returns: Any = None
    ) -> list[Held[T]]:
        if min(self.threads, len(tasks)) <= 1:
            return [Held(task()) for task in tasks.values()]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(lambda task: Held(task()), tasks.values()))

    def slices(self, name: str, *identity: object) -> Saved:
        return _SavedInMemory()


class _SavedInMemory:
    """Holds a state from one stage to the next."""

    _state: object = None

    def restore(self, kind: type[T]) -> T | None:
        state, self._state = self._state, None
        return cast(T | None, state)

    def pause(self, snapshot: Callable[[], object], fraction_done: float) -> None:
        """Nothing stops a run in memory."""

    def save(self, state: object) -> None:
        self._state = state
