"""The evolve job: sweeps, extension, stops, mistakes, and what never runs the user's file."""

import csv
import os
import signal
import time

import numpy as np
import pytest
import yaml
from scipy import stats
from support.ranks import SKERRY, finish, is_alive, skerry, start, tables_of, wait_until

from skerry.common.errors import InputError
from skerry.engine.worlds import MarkovNetwork
from skerry.jobs import api
from skerry.jobs.cli.status import describe

PROBLEM = """import ctypes, os, pathlib, numpy as np
HERE = pathlib.Path(__file__).parent
(HERE / "executed").touch()
TARGET = 3
def create(rng):
    return rng.normal(size=4)
def mutate(genome, rng):
    genome[rng.integers(4)] += rng.normal()
    return genome
def fitness(genome, rng):
    if genome[0] > 2.9 and (HERE / "broken").exists():
        raise ValueError("no licence")
    if (HERE / "slow").exists():
        with (HERE / "calls").open("a") as calls:
            print(os.getpid(), file=calls)
        ctypes.PyDLL(None).sleep(1 if len((HERE / "calls").read_text().split()) == 1 else 600)
    return -abs(genome - TARGET).sum()
"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "mine.py").write_text("\ufeff" + PROBLEM, newline="\r\n")
    evolution = {"islands": 3, "population": 10, "updates": 20}
    keys = {"job": "evolve", "problem": "mine.py", "evolution": evolution}
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(keys))
    return tmp_path / "job.yaml"


def rows(run, table):
    with (run / "tables" / f"{table}.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_sweep_of_a_world(tmp_path):
    job = {
        "job": "evolve",
        "world": "n_back",
        "parameters": {"delays": [1]},
        "evolution": {"islands": 4, "population": 30, "updates": 120, "retests": 10},
        "sweep": {"evolution.hidden": [0, 2]},
    }
    results = api.run_job(job, tmp_path)
    champions = rows(tmp_path, "champions")
    assert list(champions[0])[:3] == ["treatment", "island", "fitness"]
    chosen, fresh = (
        np.reshape([float(row[key]) for row in champions], (2, 4))
        for key in ("fitness", "fresh_fitness")
    )
    # Without memory it can only guess, whatever it scored on the episodes that it knew.
    assert abs(fresh[0].mean() - 0.5) < 0.01 < chosen[0].mean() - 0.5
    (difference,) = rows(tmp_path, "differences")
    assert (difference["treatment"], difference["against"]) == ("hidden=2", "hidden=0")
    interval = stats.ttest_rel(fresh[1], fresh[0]).confidence_interval()
    assert [float(difference[end]) for end in ("low", "high")] == pytest.approx(interval)

    bits = np.random.default_rng(0).integers(2, size=50).tolist()
    network = MarkovNetwork.from_json((tmp_path / champions[fresh.argmax()]["file"]).read_text())
    assert results.best.network.run(bits)[1:] == network.run(bits)[1:] == bits[:-1]
    assert results.best.ancestor(0).tables.shape == (12, 16, 4)
    assert (tmp_path / "figures" / "network.svg").exists()


def test_extension_gives_the_tables_of_a_longer_run(job, tmp_path):
    keys = {"evolution.migration": {"interval": 6, "count": 2}, "sweep.parameters.target": [1, 2]}
    longer = {"evolution.updates": 30, "replicates": 2}
    api.run_job(job, tmp_path / "whole", keys | longer, report=False)
    api.run_job(job, tmp_path / "parts", keys | {"evolution.updates": 12}, report=False)
    assert rows(tmp_path / "parts", "differences")[0]["low"] == ""  # One set is one replicate.
    results = api.resume(tmp_path / "parts", longer, report=False)
    assert tables_of(tmp_path / "parts") == tables_of(tmp_path / "whole")
    assert [row["replicates"] for row in rows(tmp_path / "parts", "treatments")] == ["2", "2"]
    for champion, row in zip(results.champions, rows(tmp_path / "parts", "champions"), strict=True):
        genome = np.load(tmp_path / "parts" / row["file"])
        assert champion.fitness == -abs(genome - int(champion.treatment[-1])).sum()
        assert set(champion.descent.islands // 3) == {int(row["replicate"]) - 1}


def test_a_mistake_loses_nothing_and_reading_runs_nothing(job, tmp_path):
    run = tmp_path / "run"
    (tmp_path / "broken").touch()
    result = skerry("run", job, "--out", run)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "mine.py, line 12: fitness raised ValueError: no licence" in result.stderr
    assert list(run.glob("checkpoints/states/*.h5"))
    (tmp_path / "broken").unlink()
    api.resume(run, report=False)
    api.run_job(job, tmp_path / "whole", report=False)
    assert tables_of(run) == tables_of(tmp_path / "whole")

    (tmp_path / "executed").unlink()
    (tmp_path / "mine.py").write_text(PROBLEM + "# Another text would be run afresh.\n")
    assert "evolve job, done" in describe(run)
    api.rebuild_report(run)
    assert len(api.load_results(run).champions) == 3
    with pytest.raises(InputError, match=r"mine\.py has changed"):
        api.resume(run)
    assert not (tmp_path / "executed").exists()


def test_a_corrected_file_discards_no_earlier_evolution(job, tmp_path):
    run, file = tmp_path / "run", tmp_path / "mine.py"
    (tmp_path / "broken").touch()
    with pytest.raises(InputError, match="no licence"):
        api.run_job(job, run)
    file.write_text(PROBLEM + "# Edited.\n")
    with pytest.raises(InputError, match=r"mine\.py has changed"):
        api.resume(run)
    with pytest.raises(InputError, match="no licence"):  # A quick failure may be replaced.
        api.run_job(job, run)
    (run / "status.json").unlink()  # As if it had been killed after a long time.
    with pytest.raises(InputError, match="no licence"):
        api.resume(run)
    with pytest.raises(InputError, match="already holds a run"):
        api.run_job(job, run, {"seed": 2})


def test_a_fitness_that_holds_the_gil_for_minutes_does_not_delay_a_stop(job, tmp_path):
    run, calls = tmp_path / "run", tmp_path / "calls"
    (tmp_path / "slow").touch()
    process = start([*SKERRY, "run", job, "--out", run])
    wait_until(lambda: calls.exists() and len(calls.read_text().split()) == 2)
    os.kill(process.pid, signal.SIGTERM)
    began = time.monotonic()
    assert finish(process, 60).returncode == 75
    assert time.monotonic() - began < 2.5
    wait_until(lambda: not is_alive(int(calls.read_text().split()[0])), 10)
    assert list(run.glob("checkpoints/states/*.h5"))
    (tmp_path / "slow").unlink()
    api.resume(run, report=False)
    api.run_job(job, tmp_path / "whole", report=False)
    assert tables_of(run) == tables_of(tmp_path / "whole")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"world": "n_back"}, "give either the key 'world' or the key 'problem'"),
        ({"problem": None, "world": "blocks"}, "the built-in worlds are block_catch, n_back"),
        ({"evolution.hidden": 2}, "evolution.hidden does not apply to a problem"),
        ({"sweep": {"hidden": [1]}}, "must start with 'evolution.' or 'parameters.'"),
        ({"sweep.evolution.size": [1]}, "evolution.size: unknown key"),
        ({"sweep.evolution.population": [5, 1]}, "in the treatment population=1"),
        ({"sweep.evolution.population": [5, 5]}, "a list of different values"),
        ({"sweep.parameters.goal": [1]}, "parameters.goal: .* no top-level variable"),
        ({"problem": None, "world": "block_catch", "evolution.hidden": 60}, "limited to 64"),
    ],
)
def test_bad_keys(job, tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        api.check_job(job, tmp_path / "run", keys)
