"""Runs of Skerry 0.1.0 carry on from their saved islands, to the tables that it gave.

The archive holds three classify jobs of two islands each, both finished and stopped within the
second island, with their tables and those of larger runs. Never remake it.
"""

import csv
import tarfile
from pathlib import Path

import pytest

from skerry.engine.boosting.growth import Growth
from skerry.engine.islands.island import Island
from skerry.jobs import api

ARCHIVE = Path(__file__).parents[1] / "stored" / "format-1" / "checkpoints.tar.xz"


@pytest.fixture
def runs(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("job", "state", "larger", "updates_left"),
    [
        ("paper", "finished", {}, 0),
        ("paper", "stopped", {}, 27),
        ("paper", "finished", {"evolution.updates": 90, "evolution.islands": 3}, 30 + 30 + 90),
        ("paper", "stopped", {"evolution.updates": 90, "evolution.islands": 3}, 30 + 57 + 90),
        ("migration", "finished", {}, 0),
        ("migration", "stopped", {}, 20 + 27),
        ("migration", "finished", {"evolution.updates": 90}, 30 + 30),
        ("migration", "stopped", {"evolution.updates": 90}, 50 + 57),
    ],
)
def test_the_papers_islands_repeat_no_update(runs, monkeypatch, job, state, larger, updates_left):
    done, advance = [], Island.advance

    def counted(island, goal):
        done.append(goal - island.update)
        return advance(island, goal)

    monkeypatch.setattr(Island, "advance", counted)
    run = runs / f"{job}-{state}"
    api.resume(run, {"data.train": str(runs / "train.csv"), **larger}, report=False)
    assert sum(done) == updates_left
    for table in (runs / f"{job}{'-extended' * bool(larger)}-tables").iterdir():
        for old, new in zip(rows(table), rows(run / "tables" / table.name), strict=True):
            assert old.items() <= new.items()
    last = str(larger.get("evolution.updates", 60))
    descent = rows(run / "tables" / "line_of_descent.csv")
    assert sum(row["update"] == last for row in descent) == larger.get("evolution.islands", 2)


@pytest.mark.parametrize(
    ("state", "larger", "begun"),
    [("finished", {}, []), ("stopped", {}, [2]), ("finished", {"evolution.islands": 3}, [0])],
)
def test_the_default_learner_repeats_no_network(runs, monkeypatch, state, larger, begun):
    """`begun` lists how many networks each island that still has to grow starts with."""
    found, start = [], Growth.__init__

    def noted(growth, *arguments):
        found.append(len(arguments[-1].inputs) if arguments[-1] else 0)
        start(growth, *arguments)

    monkeypatch.setattr(Growth, "__init__", noted)
    run = runs / f"default-{state}"
    api.resume(run, {"data.train": str(runs / "train.csv"), **larger}, report=False)
    assert found == begun
    # Its last bits differ between processors, so only the start of the curve must agree.
    old = rows(runs / f"default{'-extended' * bool(larger)}-tables" / "fitness.csv")
    new = rows(run / "tables" / "fitness.csv")
    assert float(new[1]["mean"]) == pytest.approx(float(old[1]["mean"]), rel=0.02)
