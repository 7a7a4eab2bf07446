"""What a job sees of the runtime."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeVar, get_type_hints

from ...common.names import file_name
from .checkpoints import Slices, Stored, holds
from .plain import fingerprint
from .tasks import Task, compute

T = TypeVar("T")


class Pool(Protocol):
    """Somewhere to run tasks."""

    @property
    def size(self) -> int: ...

    def run(self, stage: str, tasks: list[Task], skipped: int) -> list[Any]:
        """Run `tasks` and return their values in order. `skipped` others were done before."""

    def warm_up(self, call: Callable[[], object]) -> None:
        """Start `call` on every rank but the root."""


class InProcess:
    """A pool of one: the calling thread."""

    size = 1

    def run(self, stage: str, tasks: list[Task], skipped: int) -> list[Any]:
        values = []
        for task in tasks:
            outcome, write = compute(task)
            write()
            values.append(outcome.value)
        return values

    def warm_up(self, call: Callable[[], object]) -> None:
        """There are no other ranks."""


class Runner:
    """Runs a job's stages, skipping the tasks whose checkpoints `folder` already holds.

    A task is a `functools.partial` of a module-level function whose return type is annotated.
    Its checkpoint counts while the function, the arguments and `inputs`, a digest of the input
    files, are the same.
    """

    def __init__(self, folder: Path, pool: Pool | None = None, inputs: str = "") -> None:
        self._folder = folder.absolute()
        self._pool = pool or InProcess()
        self._inputs = inputs

    @property
    def ranks(self) -> int:
        """How many ranks there are. It may shape `each`, but never a result or a checkpoint."""
        return self._pool.size

    def map(
        self, stage: str, tasks: Mapping[str, Callable[[], T]], returns: Any = None
    ) -> list[Stored[T]]:
        """Run named tasks, first ones first, and return their results in the same order.

        `returns` is the results' type, for tasks whose function is generic.
        """
        known: dict[int, tuple[Any, str]] = {}
        results: list[Stored[T]] = []
        missing = []
        for name, call in tasks.items():
            path = self._path(stage, name)
            key = fingerprint((self._inputs, call), known)
            results.append(Stored(path, key, returns or _return_type(_function(call))))
            if not holds(path, key):
                missing.append(Task(call, path, key))
        if missing:
            self._pool.run(stage, missing, len(tasks) - len(missing))
        return results

    def call(self, stage: str, task: Callable[[], T]) -> Stored[T]:
        """Run a stage of one task."""
        return self.map(stage, {"all": task})[0]

    def each(self, stage: str, tasks: Iterable[Callable[[], T]]) -> list[T]:
        """Run tasks that need no checkpoint, and return their (small) values in order."""
        return self._pool.run(stage, [Task(call) for call in tasks], 0)

    def slices(self, name: str, *identity: object) -> Slices:
        """Return a place for one long task's state, which counts while `identity` is the same."""
        return Slices(self._path("states", name), fingerprint((self._inputs, name, identity), {}))

    def warm_up(self, call: Callable[[], object]) -> None:
        """Let the other ranks import modules or load kernels while the root prepares."""
        self._pool.warm_up(call)

    def say(self, text: str) -> None:
        """Tell the user something now."""
        logging.getLogger("skerry").info("%s", text)

    def _path(self, stage: str, name: str) -> Path:
        return self._folder / file_name(stage) / f"{file_name(name)}.h5"


def _function(call: Callable[..., Any]) -> Callable[..., Any]:
    return _function(call.func) if isinstance(call, functools.partial) else call


@functools.cache
def _return_type(function: Callable[..., Any]) -> Any:
    return get_type_hints(function)["return"]
