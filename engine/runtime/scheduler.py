"""The root rank's message loop, which hands out tasks to all ranks and ends the job."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from .checkpoints import activity
from .endings import DONE, STOPPED, EndedError, Ending
from .mailbox import Mailbox
from .pieces import Forecast, Pieces
from .progress import Display, StageTimes, position
from .tasks import Outcome, Suspend, Task, TaskExecutor
from .worker import STOP, STOPPED_WORK, save_and_stop

_SECONDS_TO_START_A_RUN = 3.0
_SECONDS_BETWEEN_PLANS = 0.05


@dataclass
class _Stage:
    name: str
    tasks: list[Task]
    skipped: int
    pieces: Pieces
    result: Future[list[Any]] = field(default_factory=Future)
    values: dict[int, Any] = field(default_factory=dict)
    waiting: deque[int] = field(default_factory=deque)
    started: float = field(default_factory=time.monotonic)
    planned: float = 0.0


class Scheduler:
    """The `Pool` of all ranks. The job runs in a thread of its own, and calls `run` from there."""

    def __init__(self, mailbox: Mailbox, executor: TaskExecutor) -> None:
        self.size = mailbox.size
        self._mailbox = mailbox
        self._computer = executor
        self._job = threading.Thread()
        self._ending: Ending | None = None
        self._requests: deque[_Stage] = deque(maxlen=1)
        self._lock = threading.Lock()
        self._display = Display()
        self._stage: _Stage | None = None
        self._assigned = [0] * self.size
        self._fractions = [0.0] * self.size

    def run(self, stage: str, tasks: list[Task], skipped: int) -> list[Any]:
        if not tasks:
            return []
        if 1 < self.size < len(tasks):
            tasks = [replace(task, suspendable=task.path is not None) for task in tasks]
        request = _Stage(stage, tasks, skipped, Pieces(self.size))
        with self._lock:
            if self._ending is not None:
                raise EndedError(self._ending)
            self._requests.append(request)
        self._mailbox.post(request)
        return request.result.result()

    def warm_up(self, call: Callable[[], object]) -> None:
        self._mailbox.post(Task(call))

    def serve(self, job: Callable[["Scheduler"], None], *, starts_a_run: bool) -> Ending:
        """Run `job` until it ends, fails on any rank or is stopped; then stop every rank."""
        with self._display.showing_the_log():
            self._job = threading.Thread(target=self._run_job, args=[job], daemon=True)
            self._job.start()
            try:
                ending = self._dispatch()
            except Exception as error:
                ending = Ending.of(error)
            if ending.code == STOPPED and starts_a_run:
                self._await_a_run()
            ending = self._stop_ranks(ending)
            self._end_job(ending)
        for rank in range(1, self.size):
            self._mailbox.send(rank, ending)
        return ending

    def job_has_returned(self, seconds: float | None) -> bool:
        """Wait up to `seconds` for the job's thread, and return whether it has ended."""
        self._job.join(seconds)
        return not self._job.is_alive()

    def _await_a_run(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_START_A_RUN
        while not (position.has_a_run or self.job_has_returned(0.01)):
            if time.monotonic() > deadline:
                return

    def _end_job(self, ending: Ending) -> None:
        """Raise `EndedError` in the job's thread, which then records the ending in the status.

        If that thread is busy with a long computation, record the ending from here instead.
        """
        with self._lock:
            self._ending = ending
        self._display.end(finished=False)
        for request in self._requests:
            if not request.result.done():
                request.result.set_exception(EndedError(ending))
        if not self.job_has_returned(0.5) and position.note_ending:
            position.note_ending(ending)

    def _run_job(self, job: Callable[["Scheduler"], None]) -> None:
        try:
            job(self)
            self._mailbox.post(Ending(DONE))
        except BaseException as error:
            self._mailbox.post(Ending.of(error))

    def _dispatch(self) -> Ending:
        while True:
            rank, message = self._mailbox.receive() or (0, None)
            match message:
                case Ending():
                    return message
                case _Stage():
                    self._begin(message)
                case Task():
                    for other in range(1, self.size):
                        self._mailbox.send(other, (None, message))
                case (int(number), Outcome() as outcome):
                    self._collect(rank, number, outcome)
                case Forecast() if self._stage is not None:
                    self._stage.pieces.note_forecast(message, time.monotonic())
                case float(fraction):
                    self._fractions[rank] = fraction
            if self._stage is not None:
                self._balance_load(self._stage)
                self._fractions[0] = activity.fraction
                done = self._stage.skipped + len(self._stage.values) + sum(self._fractions)
                position.done = min(done, position.total)
                self._display.refresh()

    def _begin(self, stage: _Stage) -> None:
        self._stage = stage
        stage.waiting.extend(range(len(stage.tasks)))
        self._fractions = [0.0] * self.size
        position.stage, position.done = stage.name, stage.skipped
        position.total = stage.skipped + len(stage.tasks)
        position.history.append(StageTimes(stage.name, task_seconds=[0.0] * len(stage.tasks)))
        self._display.begin()
        for rank in [*range(self.size)] * 2:
            self._hand_out(stage, rank)

    def _hand_out(self, stage: _Stage, rank: int) -> None:
        # Queue a second task on each rank, so that it never waits for a message. Near the end of
        # the stage, do not: that task could have gone to an idle rank.
        wanted = 2 if len(stage.waiting) > 2 * self.size else 1
        if stage.waiting and self._assigned[rank] < wanted:
            if stage.pieces.is_near_the_end(stage.waiting):
                stage.waiting = deque(stage.pieces.longest_first(stage.waiting))
            self._assign(stage, rank, stage.waiting.popleft())

    def _assign(self, stage: _Stage, rank: int, number: int) -> None:
        self._assigned[rank] += 1
        stage.pieces.note_assignment(number, rank, time.monotonic())
        if rank == 0:
            self._computer.submit(number, stage.tasks[number])
        else:
            self._mailbox.send(rank, (number, stage.tasks[number]))

    def _balance_load(self, stage: _Stage) -> None:
        """Suspend running tasks in favour of waiting ones that would otherwise delay the stage."""
        now = time.monotonic()
        if now - stage.planned < _SECONDS_BETWEEN_PLANS:
            return
        while exchange := stage.pieces.exchange(stage.waiting, now):
            rank, running, urgent = exchange
            stage.waiting.remove(urgent)
            self._assign(stage, rank, urgent)
            if rank == 0:
                self._computer.suspend(Suspend(running))
            else:
                self._mailbox.send(rank, Suspend(running))
        stage.planned = time.monotonic()

    def _collect(self, rank: int, number: int, outcome: Outcome) -> None:
        stage, times = self._stage, position.history[-1]
        assert stage is not None
        self._assigned[rank] -= 1
        self._fractions[rank] = 0.0
        stage.pieces.note_return(number, time.monotonic(), finished=outcome.finished)
        times.task_seconds[number] = round(times.task_seconds[number] + outcome.seconds, 5)
        times.saving_seconds += outcome.saving_seconds
        if outcome.finished:
            stage.values[number] = outcome.value
            self._hand_out(stage, rank)
        else:
            stage.waiting.append(number)
            for other in range(self.size):  # An idle rank can continue the suspended task.
                self._hand_out(stage, other)
        if len(stage.values) == len(stage.tasks):
            times.seconds = time.monotonic() - stage.started
            position.done = position.total
            self._display.end(finished=True)
            self._stage = None
            stage.result.set_result([stage.values[i] for i in range(len(stage.tasks))])

    def _stop_ranks(self, ending: Ending) -> Ending:
        self._mailbox.sends_heartbeats = False
        for rank in range(1, self.size):
            self._mailbox.send(rank, STOP)
        save_and_stop(self._computer)
        self._mailbox.post(STOPPED_WORK)
        working = self.size
        while working:
            _, message = self._mailbox.receive() or (0, None)
            if isinstance(message, Ending):
                ending = ending.overruled_by(message)
            elif message == STOPPED_WORK:
                working -= 1
        return ending
