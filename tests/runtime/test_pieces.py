"""The plan for a stage's last tasks, on a simulated clock, against the least possible time."""

import numpy as np
import pytest

from skerry.engine.runtime.pieces import Forecast, Pieces

TICK, START = 0.05, 0.1


def simulate(seconds, ranks, error=0.0):
    """Return when the last task ends, and how often one was set aside."""
    rng, plan = np.random.default_rng(0), Pieces(ranks)
    left, waiting = list(seconds), list(range(len(seconds)))
    running, now, exchanges = {}, 0.0, 0  # rank: [task, ticks so far]

    def assign(rank, number):
        waiting.remove(number)
        plan.note_assignment(number, rank, now)
        running[rank] = [number, 0]
        left[number] += START

    while waiting or running:
        for rank in range(ranks):
            if rank not in running and waiting:
                assign(
                    rank,
                    (plan.longest_first(waiting) if plan.is_near_the_end(waiting) else waiting)[0],
                )
        now += TICK
        for rank, (number, ticks) in list(running.items()):
            running[rank][1] += 1
            left[number] -= TICK
            if left[number] <= 0:
                plan.note_return(running.pop(rank)[0], now, finished=True)
            elif ticks % 20 == 7:
                guess = left[number] * rng.lognormal(0, error)
                plan.note_forecast(
                    Forecast(number, 1 - left[number] / seconds[number], guess, START), now
                )
        while exchange := plan.exchange(waiting, now):
            rank, number, urgent = exchange
            assert running[rank][0] == number
            assign(rank, urgent)
            plan.note_return(number, now, finished=False)
            waiting.append(number)
            exchanges += 1
    return now, exchanges


@pytest.mark.parametrize(("tasks", "ranks"), [(3, 2), (13, 12), (30, 12), (60, 12)])
@pytest.mark.parametrize("error", [0, 0.1])
def test_ranks_finish_together(tasks, ranks, error):
    seconds = 10 * np.random.default_rng(1).lognormal(0, 0.1, tasks)
    least = max(seconds.max(), (seconds + START).sum() / ranks)
    end, exchanges = simulate(seconds, ranks, error)
    assert end < least + 1.5  # Whole tasks would end up to 10 s later.
    assert exchanges <= 4 * ranks


def test_tasks_that_already_fit_lose_little():
    assert simulate([10] * 4, 4)[1] == 0
    assert simulate([10] * 8, 4)[0] < 2 * (10 + START) + 0.5
