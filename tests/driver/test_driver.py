"""The driver and the recorder, against a slow island model that remembers every birth."""

import contextlib
from dataclasses import dataclass, replace

import numpy as np
import pytest

from skerry.common.errors import InputError
from skerry.common.seeds import stream
from skerry.engine.driver import Archipelago, InMemory, IslandFactory, Migration, evolve_islands
from skerry.engine.driver.history import (
    Census,
    LineOfDescent,
    PopulationStatistics,
    Recorder,
    Records,
    next_census,
)
from skerry.engine.runtime import Runner, checkpoints

MEMBERS = 6
births = []


def draws(index, update):
    rng = stream(1, index, update)
    return *rng.integers(MEMBERS, size=2).tolist(), rng.normal()


@dataclass(frozen=True)
class State:
    update: int
    values: np.ndarray
    records: Records


@dataclass(frozen=True)
class Outcome:
    statistics: PopulationStatistics
    line: LineOfDescent


class Drift:
    """Each update, a random member's child replaces another. A genome is its own fitness."""

    def __init__(self, index, state):
        self.index, self.update = index, state.update if state else 0
        self.values = state.values.copy() if state else np.arange(MEMBERS) / 10
        self.recorder = Recorder(index, MEMBERS, state and state.records)
        if not state:
            self.recorder.record(self.census())

    def census(self):
        genomes = self.values[:, None]
        return Census(self.update, self.values, np.ones(MEMBERS, int), self.values.std(), genomes)

    def advance(self, goal):
        while self.update < goal:
            yield  # Before any work, just after receiving: the driver must not save here.
            parent, child, step = draws(self.index, self.update)
            self.values[child] = self.values[parent] + step
            self.recorder.marks[child] = self.recorder.marks[parent] + 1
            births.append(self.index)
            self.update += 1
            if self.update == next_census(self.update - 1):
                self.recorder.record(self.census())

    def snapshot(self):
        return State(self.update, self.values.copy(), self.recorder.snapshot())

    def result(self):
        now = self.census()
        return Outcome(self.recorder.statistics(now), self.recorder.line(self.values.argmax(), now))

    def emigrants(self, count):
        best = np.argsort(-self.values, kind="stable")[:count]
        return [self.recorder.line(member, self.census()) for member in best]

    def receive(self, lines):
        for member, line in zip(np.argsort(self.values, kind="stable"), lines, strict=False):
            self.values[member] = line.fitness[-1]
            self.recorder.adopt(member, line)


@dataclass(frozen=True)
class Drifts(IslandFactory):
    state_type, result_type, migrants_type = State, Outcome, list[LineOfDescent]

    def island(self, index, state):
        return Drift(index, state)


def slow_lines(group):
    """Every member carries its whole past, as rows of (update, island, generation, value)."""

    def noted(member, update, index):
        value, generation, past = member
        row = update, index, generation, value
        return value, generation, [*(old for old in past if old[0] < update), row]

    islands = [
        [noted((member / 10, 0, []), 0, index) for member in range(MEMBERS)]
        for index in range(group.islands)
    ]
    for update in range(1, group.updates + 1):
        for index, members in enumerate(islands):
            parent, child, step = draws(index, update - 1)
            value, generation, past = members[parent]
            members[child] = value + step, generation + 1, past
            if len(str(update).rstrip("0")) <= 2:
                members[:] = [noted(member, update, index) for member in members]
        if group.migration and update % group.migration.interval == 0 and update < group.updates:
            ranked = [sorted(members, key=lambda member: -member[0]) for members in islands]
            for index, members in enumerate(islands):
                worst = sorted(range(MEMBERS), key=lambda member: members[member][0])
                routes = group.migration.routes(group.islands, group.seed, update, index)
                for member, (source, rank) in zip(worst, routes, strict=False):
                    members[member] = noted(ranked[source][rank], update, source)
    return [
        noted(max(members, key=lambda member: member[0]), group.updates, index)[2]
        for index, members in enumerate(islands)
    ]


def lines(stages, group):
    found = []
    for outcome in evolve_islands(stages, {"drift": group})["drift"]:
        line = outcome.load().line
        assert [line.genome(k)[0] for k in range(len(line.updates))] == line.fitness.tolist()
        assert outcome.load().statistics.best[-1] == line.fitness[-1]
        columns = line.updates, line.islands, line.generations, line.fitness
        found.append(list(zip(*columns, strict=True)))
    return found


MIGRATIONS = [
    None,
    Migration(interval=37, count=2),
    Migration(topology="full", interval=50, count=3),
]


@pytest.mark.parametrize("migration", MIGRATIONS)
def test_memory_threads_and_checkpoints_give_the_slow_models_lines(migration, tmp_path):
    group = Archipelago(Drifts(), 3, 153, migration, seed=4)
    expected = slow_lines(group)
    assert migration is None or any(len({row[1] for row in line}) > 1 for line in expected)
    for stages in (InMemory(), InMemory(2), Runner(tmp_path)):
        assert lines(stages, group) == expected


@pytest.mark.parametrize("migration", MIGRATIONS)
def test_a_longer_run_repeats_no_birth(migration, tmp_path):
    group = Archipelago(Drifts(), 3, 153, migration)
    births.clear()
    for updates in (50, 111):
        lines(Runner(tmp_path), replace(group, updates=updates))
    assert lines(Runner(tmp_path), group) == slow_lines(group)
    assert len(births) == 3 * 153


def test_a_run_stopped_at_every_pause_ends_the_same(tmp_path, monkeypatch):
    pause, seen = checkpoints.Slices.pause, set()

    def stop_once(self, snapshot, fraction):
        if (place := (self.path, snapshot().update)) not in seen:
            seen.add(place)
            self.save(snapshot())
            raise InterruptedError
        pause(self, snapshot, fraction)

    monkeypatch.setattr(checkpoints.Slices, "pause", stop_once)
    group, found = Archipelago(Drifts(), 2, 10, Migration(interval=3, count=2)), None
    while found is None:
        with contextlib.suppress(InterruptedError):
            found = lines(Runner(tmp_path), group)
    assert len(seen) > 10
    assert found == slow_lines(group)


def test_lost_migrants_are_made_again(tmp_path):
    group = Archipelago(Drifts(), 3, 120, MIGRATIONS[1])
    lines(Runner(tmp_path), replace(group, updates=100))
    (tmp_path / "migration-2" / "drift-2.h5").unlink()
    assert lines(Runner(tmp_path), group) == slow_lines(group)


def test_another_migration_does_not_reuse_the_checkpoints(tmp_path):
    group = Archipelago(Drifts(), 2, 60, MIGRATIONS[1])
    lines(Runner(tmp_path), group)
    wider = replace(group, islands=3)
    assert lines(Runner(tmp_path), wider) == slow_lines(wider)


def test_the_family_tree_stays_small():
    rng, recorder, update = np.random.default_rng(0), Recorder(0, 100), 0
    while update < 10**9:
        recorder.marks[:] = recorder.marks[rng.integers(100, size=100)] + 1
        recorder.record(Census(update, np.zeros(100), np.ones(100, int), 0.0))
        update = next_census(update)
    records = recorder.snapshot()
    assert len(records.statistics) == 100 + 7 * 90
    assert len(records.ancestors) < 2500  # of 73,000 that were recorded


def test_routes():
    ring, full = Migration(interval=10, count=2), Migration(topology="full", count=2)
    assert list(ring.updates(30)) == [10, 20]
    assert ring.routes(4, 1, 10, 0) == [(3, 0), (3, 1)]
    waves = [full.routes(4, 1, update, 2) for update in range(100)]
    assert {len(set(wave)) for wave in waves} == {2}
    assert set().union(*waves) == {(source, rank) for source in (0, 1, 3) for rank in (0, 1)}


def test_bad_input_in_mid_run_loses_no_birth(tmp_path, monkeypatch):
    def failing(index, update, draws=draws):
        if update == 45:
            raise InputError("the user's function failed")
        return draws(index, update)

    group = Archipelago(Drifts(), 2, 60, MIGRATIONS[1])
    births.clear()
    with monkeypatch.context() as patch, pytest.raises(InputError):
        patch.setitem(globals(), "draws", failing)
        lines(Runner(tmp_path), group)
    assert lines(Runner(tmp_path), group) == slow_lines(group)
    assert len(births) == 2 * 60
