"""A task, what comes of it, and the thread that computes a rank's tasks."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from .checkpoints import SetAsideError, activity
from .endings import Ending
from .pieces import Forecast
from .records import record_image, write_image


@dataclass(frozen=True)
class Task:
    """A call whose result goes to the checkpoint `path` or, without one, back to the root."""

    call: Callable[[], Any]
    path: Path | None = None
    key: str = ""
    divisible: bool = False  # Whether the root may want it in pieces, if it is sliced.


@dataclass(frozen=True)
class Outcome:
    """A task that is finished, or else set aside. `seconds` includes `saving_seconds`."""

    value: Any
    seconds: float
    saving_seconds: float
    finished: bool = True


class Recall(NamedTuple):
    """The root's request to set task `number` aside at its next pause."""

    number: int


def compute(
    task: Task, number: int | None = None, tell: Callable[[Forecast], None] | None = None
) -> tuple[Outcome, Callable[[], None]]:
    """Run `task`. Its checkpoint exists once the function returned has been called."""
    activity.begin_task(number if task.divisible else None, tell)
    start = time.monotonic()
    try:
        value = task.call()
    except SetAsideError:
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


class Computer:
    """Computes tasks beside the message thread, and waits for the disk beside both."""

    def __init__(self, report: Callable[[tuple[int, Outcome] | Forecast | Ending], None]) -> None:
        self._report = report
        self._inbox: SimpleQueue[tuple[int | None, Task] | None] = SimpleQueue()
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] = self._writer.submit(lambda: None)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, number: int | None, task: Task) -> None:
        """Queue `task`. Without a number, its outcome is not reported."""
        activity.recalled = None  # An earlier request may have come too late.
        self._inbox.put((number, task))

    def recall(self, request: Recall) -> None:
        """Ask the task at hand to save its state and make way for the one submitted last."""
        activity.recalled = request.number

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
                outcome, write = compute(task, number, self._report)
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
