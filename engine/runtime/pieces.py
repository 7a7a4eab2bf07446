"""Load balancing at the end of a stage: long tasks are split so that all ranks finish together.

Suppose that three islands of one minute each run on two ranks. Run whole, they take two minutes. If
one is suspended halfway and continued on the other rank, they take a minute and a half.

Each task that calls `Slices.pause` sends the root forecasts of its remaining time. When a waiting
task would finish last, the root suspends a running task to make way for it. Suspending is the same
as a stop and a resume, so it never changes a result.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import NamedTuple

_MIN_GAIN_SECONDS = 0.2
_MAX_PIECES = 6
# A waiting task is urgent if it needs this share of the stage's remaining time. It is below 1 to
# allow for errors in the forecasts. Lower values move tasks too often.
_URGENT_SHARE = 0.8


class Forecast(NamedTuple):
    """A running task's estimate of its remaining time."""

    number: int
    fraction: float
    seconds_left: float  # at its recent pace
    seconds_to_start: float  # its set-up time, which is paid again after a suspension


@dataclass
class _StartedTask:
    """What the root knows about a task that has started. A piece is one uninterrupted run of it."""

    rank: int = 0
    since: float = 0.0  # when this piece was handed out
    seconds: float = 0.0  # of the earlier pieces
    pieces: int = 0
    latest: Forecast | None = None  # of this piece
    suspending: bool = False
    reports: list[tuple[float, float, float]] = field(default_factory=list)  # age, fraction, left

    def age(self, now: float) -> float:
        return self.seconds + now - self.since


class Pieces:
    """Decides when to suspend tasks, in one stage on `ranks` ranks. Tasks go by their numbers."""

    def __init__(self, ranks: int) -> None:
        self.ranks = ranks
        self._running: dict[int, _StartedTask] = {}
        self._suspended: dict[int, _StartedTask] = {}
        self._durations: deque[float] = deque(maxlen=max(4, ranks // 2))
        self._mean_duration = 0.0  # seconds for a whole task
        # For each tenth of progress: the actual and the forecast remaining seconds, summed over the
        # finished tasks. Their ratio corrects later forecasts.
        self._took, self._expected = [0.0] * 11, [0.0] * 11

    def note_assignment(self, number: int, rank: int, now: float) -> None:
        task = self._running[number] = self._suspended.pop(number, _StartedTask())
        task.rank, task.since, task.latest, task.suspending = rank, now, None, False
        task.pieces += 1

    def note_forecast(self, forecast: Forecast, now: float) -> None:
        task = self._running[forecast.number]
        task.latest = forecast
        task.reports.append((task.age(now), forecast.fraction, forecast.seconds_left))

    def note_return(self, number: int, now: float, *, finished: bool) -> None:
        """Record that a task has finished or has been suspended."""
        task = self._running.pop(number)
        task.seconds = task.age(now)
        if not finished:
            self._suspended[number] = task
        elif task.reports:
            self._durations.append(task.seconds)
            for age, fraction, left in task.reports:
                self._took[_tenth(fraction)] += task.seconds - age
                self._expected[_tenth(fraction)] += left

    def is_near_the_end(self, waiting: Sequence[int]) -> bool:
        """Tell whether so few tasks are `waiting` that their order matters."""
        return 0 < len(waiting) <= 2 * self.ranks

    def longest_first(self, waiting: Sequence[int]) -> list[int]:
        """Return the order in which to hand out the `waiting` tasks, near the end."""
        return sorted(waiting, key=lambda number: -self._needs(number, inf))

    def exchange(self, waiting: Sequence[int], now: float) -> tuple[int, int, int] | None:
        """Return a rank, the task to suspend there and the task to start instead; or else None.

        An exchange is due when a waiting task needs about as long as the rest of the stage would
        take if its work were spread evenly. Making that task wait longer would delay the end.
        """
        if not self.is_near_the_end(waiting):
            return None
        # Estimate a new task's duration from the latest finished tasks, or else from running ones.
        reports = [task.reports[-1] for task in self._running.values() if task.reports]
        durations = self._durations or [age + left for age, _, left in reports]
        if not durations:
            return None
        self._mean_duration = usual = fmean(durations)
        longest = max(durations)
        work = sum(self._needs(number, usual) for number in waiting)
        busy, tasks = [0.0] * self.ranks, [list[_StartedTask]() for _ in range(self.ranks)]
        for task in self._running.values():
            left = self._left(task, task.age(now))
            work += left
            busy[task.rank] += 0 if task.suspending else left
            tasks[task.rank].append(task)

        queue = self.longest_first(waiting)
        for rank in sorted(range(self.ranks), key=busy.__getitem__):
            if not queue or self._needs(queue[0], longest) < _URGENT_SHARE * work / self.ranks:
                return None
            latest = tasks[rank][0].latest if len(tasks[rank]) == 1 else None
            min_gain = _MIN_GAIN_SECONDS + (latest.seconds_to_start if latest else 0)
            if busy[rank] <= min_gain:  # This rank is about to become free anyway.
                del queue[0]
            elif latest and tasks[rank][0].pieces < _MAX_PIECES:
                if busy[rank] + min_gain >= self._needs(queue[0], longest):
                    return None
                tasks[rank][0].suspending = True
                return rank, latest.number, queue[0]
        return None

    def _needs(self, number: int, if_new: float) -> float:
        """Return the seconds that a waiting task is expected to take."""
        task = self._suspended.get(number)
        if task is None or task.latest is None:
            return if_new
        return self._left(task, task.seconds) + task.latest.seconds_to_start

    def _left(self, task: _StartedTask, age: float) -> float:
        """Return the expected remaining seconds of `task`, which has run for `age` seconds."""
        if not task.reports:
            return max(self._mean_duration - age, 0)
        then, fraction, left = task.reports[-1]
        if expected := self._expected[_tenth(fraction)]:
            # Tasks speed up or slow down as they run. Assume that this one does as the others did.
            left *= self._took[_tenth(fraction)] / expected
        else:  # With nothing to correct it, an early forecast is often too low.
            left = max(left, (1 - fraction) * self._mean_duration)
        return max(left - (age - then), 0)


def _tenth(fraction: float) -> int:
    return min(max(int(10 * fraction), 0), 10)
