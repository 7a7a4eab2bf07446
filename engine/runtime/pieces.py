"""Handing out a stage's last long tasks in pieces, so that all ranks finish together.

Three equal islands on two ranks take two islands' time if each runs whole, and one and a half if
one is set aside halfway. A sliced task can be set aside at any pause, because that is the same as
a stop and a resume. So this changes when work is done, and never its result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from math import inf
from statistics import fmean
from typing import NamedTuple

_LEAST_GAIN_SECONDS = 0.2
_MOST_PIECES = 5
_URGENT_SHARE = 0.8  # Below 1, because forecasts err. Lower still, tasks change ranks more often.


class Forecast(NamedTuple):
    """What a sliced task expects of itself, going by its progress so far."""

    number: int
    seconds_done: float  # in this piece
    seconds_left: float
    seconds_to_start: float  # until its first pause, which another piece would cost again


@dataclass
class _Running:
    rank: int
    since: float
    forecast: Forecast | None = None
    recalled: bool = False


@dataclass
class Pieces:
    """The root's estimates for one stage on so many `ranks`. Tasks are known by their numbers."""

    ranks: int
    _running: dict[int, _Running] = field(default_factory=dict)
    _whole: dict[int, float] = field(default_factory=dict)  # seconds, as its first piece expects
    _left: dict[int, float] = field(default_factory=dict)  # seconds, of those that were set aside
    _pieces: dict[int, int] = field(default_factory=dict)

    def handed_out(self, number: int, rank: int, now: float) -> None:
        self._running[number] = _Running(rank, now)
        self._pieces[number] = self._pieces.get(number, 0) + 1

    def heard(self, forecast: Forecast, now: float) -> None:
        task = self._running[forecast.number]
        task.forecast, task.since = forecast, now
        if self._pieces[forecast.number] == 1:
            self._whole[forecast.number] = forecast.seconds_done + forecast.seconds_left

    def came_back(self, number: int, now: float) -> None:
        """The task has ended, or has been set aside."""
        task = self._running.pop(number)
        if task.forecast:
            cost = task.forecast.seconds_to_start
            self._left[number] = max(task.forecast.seconds_left - (now - task.since), 0) + cost

    def is_near_the_end(self, waiting: Sequence[int]) -> bool:
        """Tell whether so few tasks are `waiting` that their order matters, and can be judged."""
        return bool(self._whole) and 0 < len(waiting) <= 2 * self.ranks

    def longest_first(self, waiting: Sequence[int]) -> list[int]:
        """Return the order in which to hand out the `waiting` tasks, near the end."""
        return sorted(waiting, key=lambda number: -self._left.get(number, inf))

    def exchange(self, waiting: Sequence[int], now: float) -> tuple[int, int, int] | None:
        """Return a rank, its task to set aside and the task to take its place, if it is time.

        It is time when a waiting task may need about as long as the whole stage would if the work
        were spread evenly: a further wait could delay the end.
        """
        if not self.is_near_the_end(waiting):
            return None
        # A task that has not begun should be like the latest that have.
        latest = [self._whole[number] for number in nlargest(max(4, self.ranks // 2), self._whole)]
        usual, longest = fmean(latest), max(latest)
        work = sum(self._left.get(number, usual) for number in waiting)
        busy, tasks = [0.0] * self.ranks, [list[_Running]() for _ in range(self.ranks)]
        for number, task in self._running.items():
            seconds = task.forecast.seconds_left if task.forecast else self._left.get(number, usual)
            left = max(seconds - (now - task.since), 0)
            work += left
            busy[task.rank] += 0 if task.recalled else left
            tasks[task.rank].append(task)

        queue = self.longest_first(waiting)
        for rank in sorted(range(self.ranks), key=busy.__getitem__):
            needed = self._left.get(queue[0], longest) if queue else 0.0
            if not queue or needed < _URGENT_SHARE * work / self.ranks:
                return None
            forecast = tasks[rank][0].forecast if len(tasks[rank]) == 1 else None
            least_gain = _LEAST_GAIN_SECONDS + (forecast.seconds_to_start if forecast else 0)
            if busy[rank] <= least_gain:  # This rank will be free for it in a moment anyway.
                del queue[0]
            elif forecast and self._pieces[forecast.number] < _MOST_PIECES:
                if busy[rank] + least_gain >= needed:
                    return None
                tasks[rank][0].recalled = True
                return rank, forecast.number, queue[0]
        return None
