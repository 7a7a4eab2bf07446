"""Checkpoints as a task uses them: the results of earlier tasks, and its own saved state."""

import logging
import os
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from ...common.files import await_file
from .endings import STOPPED, EndedError, Ending
from .launch import launcher_size
from .pieces import Forecast
from .records import DamagedError, label_of, read_record, verified_label, write_record

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

SAVE_EVERY_SECONDS = float(os.environ.get("SKERRY_CHECKPOINT_SECONDS", 30))
_SLOW_SLICE_SECONDS = 1.0
_CACHE_BYTES = 1 << 28
_CACHE_ENTRIES = range(4, 1024)
_FIRST_FORECAST_SECONDS, _FORECAST_EVERY_SECONDS = 0.25, 0.5

log = logging.getLogger("skerry")


class SuspendedError(Exception):
    """Ends a task that has saved its state because the root asked it to make way for another."""


@dataclass
class Activity:
    """The state of this rank's current task, shared by its compute and message threads."""

    stopping: threading.Event = field(default_factory=threading.Event)
    sliced: bool = False  # Whether the task pauses often enough for a stop to wait for it.
    fraction: float = 0.0
    saved_at: float = 0.0
    paused_at: float = 0.0
    saving_seconds: float = 0.0
    last_saving: float = 0.0  # in seconds
    #: Saved states to delete once the task's result has been written.
    interim: set[Path] = field(default_factory=set)
    #: Set by the message thread: the number of a task that the root wants suspended.
    suspend_number: int | None = None
    _number: int | None = None
    _send_forecast: Callable[[Forecast], None] | None = None
    _began: float = 0.0
    _forecast_due: float = 0.0
    _samples: deque[tuple[float, float]] = field(default_factory=deque)  # (time, fraction)
    _seconds_to_start: float = 0.0

    def begin_task(
        self, number: int | None = None, send_forecast: Callable[[Forecast], None] | None = None
    ) -> None:
        """Reset for a new task. Only one that the root may suspend has a `number`."""
        self.sliced, self.fraction, self.saving_seconds = False, 0.0, 0.0
        self.saved_at, self.interim = time.monotonic(), set()
        self.paused_at, self.last_saving = self.saved_at, 0.0
        self._number, self._send_forecast, self._began = number, send_forecast, self.saved_at
        self._samples = deque(maxlen=3)  # A task's speed drifts, so use recent samples only.

    @property
    def must_suspend(self) -> bool:
        return self._number is not None and self._number == self.suspend_number

    def progress(self, fraction: float, now: float) -> None:
        """Record the task's progress, and periodically send the root a forecast of its end."""
        self.fraction = fraction
        if self._send_forecast is None or self._number is None:
            return
        if not self._samples:
            self._samples.append((now, fraction))
            self._seconds_to_start = now - self._began
            self._forecast_due = now + _FIRST_FORECAST_SECONDS
        elif now >= self._forecast_due and fraction > self._samples[-1][1]:
            then, done = self._samples[0]
            left = (1 - fraction) * (now - then) / (fraction - done)
            self._send_forecast(Forecast(self._number, fraction, left, self._seconds_to_start))
            self._samples.append((now, fraction))
            self._forecast_due = now + _FORECAST_EVERY_SECONDS


activity = Activity()
_loaded: OrderedDict[tuple[Path, str], tuple[Any, int]] = OrderedDict()
_verified: set[tuple[Path, str]] = set()


def holds(path: Path, key: str) -> bool:
    """Return whether `path` is an undamaged checkpoint of the task whose digest is `key`."""
    try:
        label = verified_label(path)
    except FileNotFoundError:
        return False
    except DamagedError as error:
        log.warning("%s. Its task will be run again.", error)
        return False
    _verified.add((path, label))
    return label == key


@dataclass(frozen=True)
class Stored(Generic[T_co]):
    """A reference to a task's result in a checkpoint file.

    Pass it to a later task, which calls `load`. Only the file's name travels between ranks.

    Attributes
    ----------
    path : Path
        The checkpoint file.
    checkpoint_key : str
        The digest of the task that wrote the file.
    kind : type
        The type of the result.
    """

    path: Path
    checkpoint_key: str
    kind: Any

    def load(self) -> T_co:
        """Read the result, and cache it in this process.

        Returns
        -------
        object
            The result. Other callers get the same object, so do not modify it.
        """
        name = self.path, self.checkpoint_key
        entry = _loaded.pop(name, None)
        if entry is None:
            entry = self.read(), self.path.stat().st_size
            held = entry[1] + sum(size for _, size in _loaded.values())
            while len(_loaded) >= _CACHE_ENTRIES.start and (
                held > _CACHE_BYTES or len(_loaded) >= _CACHE_ENTRIES.stop
            ):
                held -= _loaded.popitem(last=False)[1][1]
        _loaded[name] = entry
        return cast(T_co, entry[0])

    def read(self) -> T_co:
        """Read the result without caching it, which saves memory in a pass over many results.

        Returns
        -------
        object
            The result.
        """
        name = self.path, self.checkpoint_key
        await_file(self.path, self._is_current if launcher_size() != 1 else Path.exists)
        if not self._is_current(self.path):
            raise RuntimeError(f"{self.path} now holds the result of another task")
        value = read_record(self.path, self.kind, verify=name not in _verified)
        _verified.add(name)
        return cast(T_co, value)

    def _is_current(self, path: Path) -> bool:
        return label_of(path) == self.checkpoint_key


@dataclass(frozen=True)
class Slices:
    """Saves a long task's state between short slices of work. `Runner.slices` makes one.

    Attributes
    ----------
    path : Path
        The file that holds the state.
    checkpoint_key : str
        A digest of what the state depends on. A file with another digest is ignored.

    Examples
    --------
    >>> def count(slices: Slices, goal: int) -> int:
    ...     done = slices.restore(int) or 0
    ...     while done < goal:
    ...         done += 1
    ...         slices.pause(lambda: done, done / goal)
    ...     return done
    """

    path: Path
    checkpoint_key: str

    def restore(self, kind: type[T]) -> T | None:
        """Read the state that was saved last.

        Parameters
        ----------
        kind : type
            The type of the state.

        Returns
        -------
        object or None
            The state, which the caller may modify, or None if none has been saved.
        """
        activity.interim.add(self.path)
        if not holds(self.path, self.checkpoint_key):
            return None
        return read_record(self.path, kind, verify=False)

    def pause(self, snapshot: Callable[[], object], fraction_done: float) -> None:
        """Mark a point at which the task can be interrupted. Call it about every 0.1 s.

        The state is saved every 30 s. It is also saved when the job is stopping, or when the root
        moves the task to another rank. In those two cases this call raises an exception, which the
        task must not catch.

        Parameters
        ----------
        snapshot : callable
            Returns the task's state as plain data. It is called only when the state is saved.
        fraction_done : float
            The task's progress, from 0 to 1.
        """
        stopping, suspend, now = activity.stopping.is_set(), activity.must_suspend, time.monotonic()
        activity.progress(fraction_done, now)
        # After a slow slice, save at once. A stop can then abandon the next slice and lose little.
        is_slow = now - activity.paused_at > max(_SLOW_SLICE_SECONDS, 20 * activity.last_saving)
        if stopping or suspend or is_slow or now - activity.saved_at >= SAVE_EVERY_SECONDS:
            state = snapshot()
            activity.saving_seconds += time.monotonic() - now
            self.save(state)
            activity.interim.add(self.path)
            activity.last_saving = activity.saved_at - now
        activity.sliced, activity.paused_at = not is_slow, time.monotonic()
        if stopping:
            raise EndedError(Ending(STOPPED))
        if suspend:
            raise SuspendedError

    def save(self, state: object) -> None:
        """Save a state now, and keep it after the task ends, for a later stage or a longer run.

        A state that only `pause` saved is deleted when the task ends.

        Parameters
        ----------
        state : object
            Plain data, as for `write_record`.
        """
        activity.interim.discard(self.path)
        start = time.monotonic()
        write_record(self.path, state, self.checkpoint_key)
        activity.saved_at = time.monotonic()
        activity.saving_seconds += activity.saved_at - start
