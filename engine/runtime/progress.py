"""The job's progress, shown as a bar on a terminal and as periodic lines in a log."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from .endings import Ending
from .launch import terminal_columns

_LINE_EVERY_SECONDS = 30.0
_BAR_AFTER_SECONDS = 0.3


@dataclass
class StageTimes:
    """What a stage cost. The task times include the saving."""

    stage: str
    seconds: float = 0.0
    saving_seconds: float = 0.0
    task_seconds: list[float] = field(default_factory=list)


@dataclass
class Position:
    """The job's current stage and progress, which the root rank writes to ``status.json``."""

    stage: str = "starting"
    done: float = 0.0
    total: int = 0
    history: list[StageTimes] = field(default_factory=list)
    has_a_run: bool = False
    #: Writes how the attempt ended into the run's status.
    note_ending: Callable[[Ending], None] | None = None

    def reset(self) -> None:
        vars(self).update(vars(Position()))


position = Position()


class Display(logging.Handler):
    """Shows `position`, and the lines that the job logs."""

    def __init__(self) -> None:
        super().__init__()
        self._columns = terminal_columns()
        self._bar: Any = None
        self._started = self._shown = time.monotonic()
        self._last_line = self._started
        self._done_before = 0.0

    @contextmanager
    def showing_the_log(self) -> Iterator[None]:
        log = logging.getLogger("skerry")
        level, propagate = log.level, log.propagate
        log.addHandler(self)
        log.setLevel(logging.INFO)
        log.propagate = False
        try:
            yield
        finally:
            log.removeHandler(self)
            log.setLevel(level)
            log.propagate = propagate

    def emit(self, record: logging.LogRecord) -> None:
        if self._bar is None:
            _print(record.getMessage())
        else:
            self._bar.console.out(record.getMessage(), highlight=False)

    def begin(self) -> None:
        """Start timing a new stage."""
        self._started = self._shown = time.monotonic()
        self._done_before = position.done

    def refresh(self) -> None:
        """Show the stage's progress, if that is due."""
        now = time.monotonic()
        if self._columns and now - self._shown > _BAR_AFTER_SECONDS:
            self._shown = now
            self._bar = self._bar or self._new_bar()
            self._bar.update(0, completed=position.done, note=self._note(now), refresh=True)
        elif not self._columns and now - self._last_line > _LINE_EVERY_SECONDS:
            self._last_line = now
            _print(f"{position.stage}: {self._note(now)}")

    def end(self, *, finished: bool) -> None:
        """Remove the bar, and print a summary of the stage unless it took less than a second."""
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
        seconds = time.monotonic() - self._started
        if finished and seconds >= 1:
            self._last_line = time.monotonic()
            count = position.total - int(self._done_before)
            _print(f"{position.stage}: {count} task{'s' * (count > 1)} in {seconds:.1f} s")

    def _note(self, now: float) -> str:
        note = f"{int(position.done)} of {position.total}"
        if gained := position.done - self._done_before:
            left = (now - self._started) * (position.total - position.done) / gained
            note += f", {timedelta(seconds=round(left))} left"
        return note

    def _new_bar(self) -> Any:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[note]}"),
            console=Console(force_terminal=True, width=self._columns),
            auto_refresh=False,
            transient=True,
        )
        bar.add_task(position.stage, total=position.total, note="")
        bar.start()
        return bar


def _print(line: str) -> None:
    """Print a line. If the pipe has been closed, as by ``head``, discard further output."""
    try:
        print(line, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
