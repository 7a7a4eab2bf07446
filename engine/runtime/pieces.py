"""Handing out a stage's last long tasks in pieces, so that all ranks finish together.

Three equal islands on two ranks take two islands' time if each runs whole, and one and a half if
one is set aside halfway. A sliced task can be set aside at any pause, because that is the same as
a stop and a resume. So this changes when work is done, and never its result.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import NamedTuple

_LEAST_GAIN_SECONDS = 0.2
_MOST_PIECES = 6
_URGENT_SHARE = 0.8  # Below 1, because forecasts err. Any lower, tasks change ranks too often.


class Forecast(NamedTuple):
    """A sliced task's report on itself."""

    number: int
    fraction: float
    seconds_left: float  # at its recent pace
    seconds_to_start: float  # until its first pause, which another piece would cost again


@dataclass
class _Begun:
    """What the root knows of a task that has begun."""

    rank: int = 0
    since: float = 0.0  # when this piece was handed out
    seconds: float = 0.0  # of the earlier pieces
    pieces: int = 0
    latest: Forecast | None = None  # of this piece
    recalled: bool = False
    reports: list[tuple[float, float, float]] = field(default_factory=list)  # age, fraction, left

    def age(self, now: float) -> float:
        return self.seconds + now - self.since


class Pieces:
    """The root's estimates for one stage on so many `ranks`. Tasks are known by their numbers."""

    def __init__(self, ranks: int) -> None:
        self.ranks = ranks
        self._running: dict[int, _Begun] = {}
        self._set_aside: dict[int, _Begun] = {}
        self._wholes: deque[float] = deque(maxlen=max(4, ranks // 2))
        self._usual = 0.0  # seconds for a whole task
        # For each tenth of a task: the seconds that finished tasks still took, and had expected.
        self._took, self._expected = [0.0] * 11, [0.0] * 11

    def handed_out(self, number: int, rank: int, now: float) -> None:
        task = self._running[number] = self._set_aside.pop(number, _Begun())
        task.rank, task.since, task.latest, task.recalled = rank, now, None, False
        task.pieces += 1

    def heard(self, forecast: Forecast, now: float) -> None:
        task = self._running[forecast.number]
        task.latest = forecast
        task.reports.append((task.age(now), forecast.fraction, forecast.seconds_left))

    def came_back(self, number: int, now: float, *, finished: bool) -> None:
        """The task has ended, or else has been set aside."""
        task = self._running.pop(number)
        task.seconds = task.age(now)
        if not finished:
            self._set_aside[number] = task
        elif task.reports:
            self._wholes.append(task.seconds)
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
        """Return a rank, its task to set aside and the task to take its place, if it is time.

        It is time when a waiting task may need about as long as the whole stage would if the work
        were spread evenly: a further wait could delay the end.
        """
        if not self.is_near_the_end(waiting):
            return None
        # A task that has not begun should be like those that ended last, or else those that run.
        reports = [task.reports[-1] for task in self._running.values() if task.reports]
        wholes = self._wholes or [age + left for age, _, left in reports]
        if not wholes:
            return None
        self._usual = usual = fmean(wholes)
        longest = max(wholes)
        work = sum(self._needs(number, usual) for number in waiting)
        busy, tasks = [0.0] * self.ranks, [list[_Begun]() for _ in range(self.ranks)]
        for task in self._running.values():
            left = self._left(task, task.age(now))
            work += left
            busy[task.rank] += 0 if task.recalled else left
            tasks[task.rank].append(task)

        queue = self.longest_first(waiting)
        for rank in sorted(range(self.ranks), key=busy.__getitem__):
            if not queue or self._needs(queue[0], longest) < _URGENT_SHARE * work / self.ranks:
                return None
            latest = tasks[rank][0].latest if len(tasks[rank]) == 1 else None
            least_gain = _LEAST_GAIN_SECONDS + (latest.seconds_to_start if latest else 0)
            if busy[rank] <= least_gain:  # This rank will be free for it in a moment anyway.
                del queue[0]
            elif latest and tasks[rank][0].pieces < _MOST_PIECES:
                if busy[rank] + least_gain >= self._needs(queue[0], longest):
                    return None
                tasks[rank][0].recalled = True
                return rank, latest.number, queue[0]
        return None

    def _needs(self, number: int, if_new: float) -> float:
        """Return the seconds that a waiting task is expected to take."""
        task = self._set_aside.get(number)
        if task is None or task.latest is None:
            return if_new
        return self._left(task, task.seconds) + task.latest.seconds_to_start

    def _left(self, task: _Begun, age: float) -> float:
        """Return the seconds that `task` should still take, once it has run for `age` of them."""
        if not task.reports:
            return max(self._usual - age, 0)
        then, fraction, left = task.reports[-1]
        if expected := self._expected[_tenth(fraction)]:
            # A task's pace changes on the way, much as that of the finished ones did.
            left *= self._took[_tenth(fraction)] / expected
        else:  # With nothing to correct it, an early forecast is often too low.
            left = max(left, (1 - fraction) * self._usual)
        return max(left - (age - then), 0)


def _tenth(fraction: float) -> int:
    return min(max(int(10 * fraction), 0), 10)
