"""`Runner`, through which a job runs its tasks."""

import functools
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar, get_type_hints

from ...common.errors import InputError
from ...common.names import file_name
from .checkpoints import Slices, Stored, holds
from .fingerprints import Fingerprints
from .launch import launcher_size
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
    """A pool that runs every task in the calling thread."""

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
    """Runs a job's stages, and skips the tasks that already have a checkpoint in `folder`.

    A task is a `functools.partial` of a module-level function whose return type is annotated. Its
    checkpoint stays valid while the function's code and the arguments are unchanged. For an
    argument that is a path, the file's size and modification time must be unchanged too.

    Parameters
    ----------
    folder : Path
        Where the checkpoints are kept. All ranks must see it.
    pool : Pool, optional
        The ranks, as `on_all_ranks` gives them. By default, tasks run in this process.
    inputs : str, optional
        A digest of anything else that the tasks depend on.
    check_inputs : callable, optional
        Raises `InputError` if an input file has changed. If it is given, paths among the arguments
        are not compared, so the files may move.
    """

    def __init__(
        self,
        folder: Path,
        pool: Pool | None = None,
        inputs: str = "",
        check_inputs: Callable[[], None] | None = None,
    ) -> None:
        self._folder = Path(folder).absolute()
        self._pool = pool or InProcess()
        self._inputs = inputs
        self._in_run = check_inputs is not None
        self._check_inputs = check_inputs or (lambda: None)
        if pool is None and launcher_size() != 1:
            logging.getLogger("skerry").warning(
                "This Runner has no pool, so this rank runs all of its tasks alone. "
                "To share them among the ranks, use skerry.engine.runtime.on_all_ranks."
            )

    @property
    def ranks(self) -> int:
        """The number of ranks. Use it to divide work for `each`, but let no result depend on it."""
        return self._pool.size

    def map(
        self, stage: str, tasks: Mapping[str, Callable[[], T]], returns: Any = None
    ) -> list[Stored[T]]:
        """Run a stage of tasks, and save each result as a checkpoint.

        Parameters
        ----------
        stage : str
            The stage's name, which is unique within the job. It names the checkpoints' folder.
        tasks : mapping of str to callable
            The tasks by name. They are handed out in this order, so put the slowest first.
        returns : type, optional
            The type of the results, if the function's annotation does not give it.

        Returns
        -------
        list of Stored
            The results, in the order of `tasks`.
        """
        fingerprints = Fingerprints(in_run=self._in_run)
        keys = [fingerprints.of((self._inputs, call)) for call in tasks.values()]
        paths = [self._path(stage, name) for name in tasks]
        return self._run(stage, [*map(Task, tasks.values(), paths, keys)], fingerprints, returns)

    def shared(
        self, stage: str, tasks: Sequence[Callable[[], T]], folder: Path | None
    ) -> list[Stored[T]]:
        """Run a stage as `map` does, but keep the results in a cache that other runs can reuse.

        Parameters
        ----------
        stage : str
            The stage's name.
        tasks : sequence of callable
            The tasks. A result is reused while the code, the arguments, and the size and
            modification time of any file among them are the same.
        folder : Path or None
            The cache. If it is None or is not writable, the results stay with this run.

        Returns
        -------
        list of Stored
            The results, in the order of `tasks`.
        """
        if folder:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
        if not (folder and folder.is_dir() and os.access(folder, os.W_OK)):
            return self.map(stage, {str(at): call for at, call in enumerate(tasks)})
        fingerprints = Fingerprints(in_run=False)
        keys = [fingerprints.of(call) for call in tasks]
        paths = [folder.absolute() / f"{key}.h5" for key in keys]
        return self._run(stage, [*map(Task, tasks, paths, keys)], fingerprints, None)

    def _run(
        self, stage: str, tasks: list[Task], fingerprints: Fingerprints, returns: Any
    ) -> list[Stored[Any]]:
        results: list[Stored[Any]] = []
        missing = []
        for task in tasks:
            assert task.path is not None
            results.append(
                Stored(task.path, task.key, returns or _return_type(_function(task.call)))
            )
            if not holds(task.path, task.key):
                missing.append(task)
        if missing:
            self._check_inputs()
            try:
                self._pool.run(stage, missing, len(tasks) - len(missing))
            finally:
                if fingerprints.saw_paths:
                    self._discard_if_inputs_changed(missing)
        return results

    def _discard_if_inputs_changed(self, tasks: list[Task]) -> None:
        try:
            self._check_inputs()
        except InputError:
            for path in filter(None, (task.path for task in tasks)):
                path.unlink(missing_ok=True)  # Its task may have read the changed file.
            raise

    def call(self, stage: str, task: Callable[[], T]) -> Stored[T]:
        """Run a stage of one task, and save its result as a checkpoint.

        Parameters
        ----------
        stage : str
            The stage's name.
        task : callable
            The task, as for `map`.

        Returns
        -------
        Stored
            Its result.
        """
        return self.map(stage, {"all": task})[0]

    def each(self, stage: str, tasks: Iterable[Callable[[], T]]) -> list[T]:
        """Run a stage without checkpoints. A resume runs its tasks again.

        Parameters
        ----------
        stage : str
            The name that the progress display shows.
        tasks : iterable of callable
            The tasks. Their values are sent to the root in messages, so keep them small.

        Returns
        -------
        list
            The values, in the order of `tasks`.
        """
        return self._pool.run(stage, [Task(call) for call in tasks], 0)

    def slices(self, name: str, *identity: object) -> Slices:
        """Make a place for one long task to save its state.

        Parameters
        ----------
        name : str
            A name that is unique within the job.
        *identity
            Everything that the state depends on. If any of it changes, the saved state is ignored.

        Returns
        -------
        Slices
            Pass it to the task as an argument.
        """
        key = Fingerprints(in_run=self._in_run).of((self._inputs, name, identity))
        return Slices(self._path("states", name), key)

    def warm_up(self, call: Callable[[], object]) -> None:
        """Start a call on every other rank, and return without waiting for it.

        Parameters
        ----------
        call : callable
            Takes no arguments. It might import modules or load kernels while the root reads inputs.
        """
        self._pool.warm_up(call)

    def say(self, text: str) -> None:
        """Show the user a message, through the logger ``skerry``.

        Parameters
        ----------
        text : str
            The message.
        """
        logging.getLogger("skerry").info("%s", text)

    def _path(self, stage: str, name: str) -> Path:
        return self._folder / file_name(stage) / f"{file_name(name)}.h5"


def _function(call: Callable[..., Any]) -> Callable[..., Any]:
    return _function(call.func) if isinstance(call, functools.partial) else call


def _return_type(function: Callable[..., Any]) -> Any:
    return _annotated(function if hasattr(function, "__name__") else type(function).__call__)


@functools.cache
def _annotated(function: Callable[..., Any]) -> Any:
    return get_type_hints(function).get("return", Any)
