"""Tasks, their outcomes, and the threads that compute and save them on a rank."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from .checkpoints import SuspendedError, activity
from .endings import Ending
from .pieces import Forecast
from .records import record_image, write_image


@dataclass(frozen=True)
class Task:
    """A call whose result goes to the checkpoint `path` or, without one, back to the root."""

    call: Callable[[], Any]
    path: Path | None = None
    key: str = ""
    suspendable: bool = False  # Whether the root may suspend it at a `Slices.pause`.


@dataclass(frozen=True)
class Outcome:
    """The report on a finished or suspended task. `seconds` includes `saving_seconds`."""

    value: Any
    seconds: float
    saving_seconds: float
    finished: bool = True


class Suspend(NamedTuple):
    """The root's request to suspend task `number` at its next pause."""

    number: int


def compute(
    task: Task, number: int | None = None, send_forecast: Callable[[Forecast], None] | None = None
) -> tuple[Outcome, Callable[[], None]]:
    """Run `task`. Return its outcome, and a function that writes its checkpoint."""
    activity.begin_task(number if task.suspendable else None, send_forecast)
    start = time.monotonic()
    try:
        value = task.call()
    except SuspendedError:
        seconds = time.monotonic() - start
        return Outcome(None, seconds, activity.saving_seconds, finished=False), lambda: None
    finally:
        activity.sliced, activity.fraction = False, 0.0
    computed = time.monotonic()
    if task.path is None:
        return Outcome(value, computed - start, activity.saving_seconds), lambda: None
    path, image, interim = task.path, record_image(value, task.key), activity.interim

    def write() -> None:
        write_image(path, image)
        for state in interim:
            state.unlink(missing_ok=True)

    end = time.monotonic()
    return Outcome(None, end - start, activity.saving_seconds + end - computed), write


class TaskExecutor:
    """Runs tasks in one thread and writes checkpoints in another, leaving the main thread free."""

    def __init__(self, report: Callable[[tuple[int, Outcome] | Forecast | Ending], None]) -> None:
        self._report = report
        self._inbox: SimpleQueue[tuple[int | None, Task] | None] = SimpleQueue()
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] = self._writer.submit(lambda: None)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, number: int | None, task: Task) -> None:
        """Queue `task`. Without a number, its outcome is not reported."""
        activity.suspend_number = None  # Drop a request that arrived after its task had ended.
        self._inbox.put((number, task))

    def suspend(self, request: Suspend) -> None:
        """Ask the current task to save its state and end, so that the next one can start."""
        activity.suspend_number = request.number

    @property
    def has_work_to_save(self) -> bool:
        return activity.sliced or not self._writing.done()

    def close(self, seconds: float | None) -> bool:
        """Take no more tasks. Wait up to `seconds` for the current one; return whether it ended."""
        self._inbox.put(None)
        self._thread.join(seconds)
        return not self._thread.is_alive() and not wait([self._writing], seconds).not_done

    def _work(self) -> None:
        try:
            while (given := self._inbox.get()) and not activity.stopping.is_set():
                number, task = given
                outcome, write = compute(task, number, self._report)
                self._writing.result()  # Keeps results from piling up behind a slow disk.
                self._writing = self._writer.submit(self._finish, number, outcome, write)
                del write
        except BaseException as error:
            self._report(Ending.of(error))

    def _finish(self, number: int | None, outcome: Outcome, write: Callable[[], None]) -> None:
        try:
            write()
            if number is not None:
                self._report((number, outcome))
        except BaseException as error:
            self._report(Ending.of(error))
