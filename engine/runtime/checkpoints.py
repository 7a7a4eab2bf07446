"""What a task sees of checkpoints: earlier tasks' results, and its own state."""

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


class SetAsideError(Exception):
    """The root has asked for this task back, and its state is saved."""


@dataclass
class Activity:
    """What this process's compute thread and its message thread tell each other."""

    stopping: threading.Event = field(default_factory=threading.Event)
    sliced: bool = False
    fraction: float = 0.0
    saved_at: float = 0.0
    paused_at: float = 0.0
    saving_seconds: float = 0.0
    last_saving: float = 0.0  # in seconds
    #: Saved states that the task's result will make useless.
    interim: set[Path] = field(default_factory=set)
    #: Set by the message thread: the number of a task that the root wants back.
    recalled: int | None = None
    _number: int | None = None
    _tell: Callable[[Forecast], None] | None = None
    _began: float = 0.0
    _forecast_due: float = 0.0
    _marks: deque[tuple[float, float]] = field(default_factory=deque)  # (time, fraction)
    _seconds_to_start: float = 0.0

    def begin_task(
        self, number: int | None = None, tell: Callable[[Forecast], None] | None = None
    ) -> None:
        """Start afresh. A task that may be set aside has a `number`, and can `tell` the root."""
        self.sliced, self.fraction, self.saving_seconds = False, 0.0, 0.0
        self.saved_at, self.interim = time.monotonic(), set()
        self.paused_at, self.last_saving = self.saved_at, 0.0
        self._number, self._tell, self._began = number, tell, self.saved_at
        self._marks = deque(maxlen=3)  # A task's pace drifts, so only the latest count.

    @property
    def is_recalled(self) -> bool:
        return self._number is not None and self._number == self.recalled

    def progress(self, fraction: float, now: float) -> None:
        """Note how far the task is, and now and then tell the root when it should end."""
        self.fraction = fraction
        if self._tell is None or self._number is None:
            return
        if not self._marks:
            self._marks.append((now, fraction))
            self._seconds_to_start = now - self._began
            self._forecast_due = now + _FIRST_FORECAST_SECONDS
        elif now >= self._forecast_due and fraction > self._marks[-1][1]:
            then, done = self._marks[0]
            left = (1 - fraction) * (now - then) / (fraction - done)
            self._tell(Forecast(self._number, fraction, left, self._seconds_to_start))
            self._marks.append((now, fraction))
            self._forecast_due = now + _FORECAST_EVERY_SECONDS


activity = Activity()
_loaded: OrderedDict[tuple[Path, str], tuple[Any, int]] = OrderedDict()
_verified: set[tuple[Path, str]] = set()


def holds(path: Path, key: str) -> bool:
    """Tell whether `path` is a sound checkpoint of the work that `key` digests."""
    try:
        label = verified_label(path)
    except FileNotFoundError:
        return False
    except DamagedError as error:
        log.warning("%s. Its work is done again.", error)
        return False
    _verified.add((path, label))
    return label == key


@dataclass(frozen=True)
class Stored(Generic[T_co]):
    """A task's result. Passing it to another task sends its name, not its content."""

    path: Path
    checkpoint_key: str
    kind: Any

    def load(self) -> T_co:
        """Return the result. It is shared with other callers: do not write to it."""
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
        """Return the result without keeping it in memory, as a pass over many results needs."""
        name = self.path, self.checkpoint_key
        await_file(self.path, self._is_in if launcher_size() != 1 else Path.exists)
        if not self._is_in(self.path):
            raise RuntimeError(f"{self.path} now holds the result of another task")
        value = read_record(self.path, self.kind, verify=name not in _verified)
        _verified.add(name)
        return cast(T_co, value)

    def _is_in(self, path: Path) -> bool:
        return label_of(path) == self.checkpoint_key


@dataclass(frozen=True)
class Slices:
    """The place where a long task keeps its state between slices of work."""

    path: Path
    checkpoint_key: str

    def restore(self, kind: type[T]) -> T | None:
        """Return the state last saved, if any. It is the caller's own to change."""
        activity.interim.add(self.path)
        if not holds(self.path, self.checkpoint_key):
            return None
        return read_record(self.path, kind, verify=False)

    def pause(self, snapshot: Callable[[], object], fraction_done: float) -> None:
        """End a slice of about 0.1 s. Saves ``snapshot()`` if it is time to, or the job stops.

        Near the end of a stage, the task may end here and carry on from that state on another rank.
        """
        stopping, recalled, now = activity.stopping.is_set(), activity.is_recalled, time.monotonic()
        activity.progress(fraction_done, now)
        # The next slice may be as slow as this one, so leave a stop nothing to wait for.
        is_slow = now - activity.paused_at > max(_SLOW_SLICE_SECONDS, 20 * activity.last_saving)
        if stopping or recalled or is_slow or now - activity.saved_at >= SAVE_EVERY_SECONDS:
            state = snapshot()
            activity.saving_seconds += time.monotonic() - now
            self.save(state)
            activity.interim.add(self.path)
            activity.last_saving = activity.saved_at - now
        activity.sliced, activity.paused_at = not is_slow, time.monotonic()
        if stopping:
            raise EndedError(Ending(STOPPED))
        if recalled:
            raise SetAsideError

    def save(self, state: object) -> None:
        """Keep `state` for a later stage or a longer run. Else it goes when the task is done."""
        activity.interim.discard(self.path)
        start = time.monotonic()
        write_record(self.path, state, self.checkpoint_key)
        activity.saved_at = time.monotonic()
        activity.saving_seconds += activity.saved_at - start
