"""A task, what comes of it, and the thread that computes a rank's tasks."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from .checkpoints import activity
from .endings import Ending
from .records import record_image, write_image


@dataclass(frozen=True)
class Task:
    """A call whose result goes to the checkpoint `path` or, without one, back to the root."""

    call: Callable[[], Any]
    path: Path | None = None
    key: str = ""


@dataclass(frozen=True)
class Outcome:
    """A finished task. `seconds` includes `saving_seconds`."""

    value: Any
    seconds: float
    saving_seconds: float


def compute(task: Task) -> tuple[Outcome, Callable[[], None]]:
    """Run `task`. Its checkpoint exists once the function returned has been called."""
    activity.begin_task()
    start = time.monotonic()
    try:
        value = task.call()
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


class Computer:
    """Computes tasks beside the message thread, and waits for the disk beside both."""

    def __init__(self, report: Callable[[tuple[int, Outcome] | Ending], None]) -> None:
        self._report = report
        self._inbox: SimpleQueue[tuple[int | None, Task] | None] = SimpleQueue()
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] = self._writer.submit(lambda: None)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, number: int | None, task: Task) -> None:
        """Queue `task`. Without a number, its outcome is not reported."""
        self._inbox.put((number, task))

    @property
    def has_work_to_save(self) -> bool:
        return activity.sliced or not self._writing.done()

    def close(self, seconds: float | None) -> bool:
        """Take no more tasks, wait so long for the one at hand, and tell whether it has ended."""
        self._inbox.put(None)
        self._thread.join(seconds)
        return not self._thread.is_alive() and not wait([self._writing], seconds).not_done

    def _work(self) -> None:
        try:
            while (given := self._inbox.get()) and not activity.stopping.is_set():
                number, task = given
                outcome, write = compute(task)
                self._writing.result()  # A slow disk holds one result in memory, not all.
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
