"""The scheduler, under a real mpiexec."""

import os
import signal
import sys
from pathlib import Path

import pytest
from support.ranks import finish, is_alive, needs_mpi, on_ranks, start, wait_until

from skerry.engine.runtime.folder import RunFolder

pytestmark = needs_mpi
TOY = Path(__file__).parents[1] / "support" / "toy_job.py"


def toy(folder, scenario, ranks):
    return start(on_ranks(ranks, [sys.executable, "-P", TOY, folder, scenario]))


def answer(folder, scenario, ranks):
    result = finish(toy(folder, scenario, ranks))
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1]


def working(folder):
    """Start two endless sliced tasks on two ranks. Returns the launcher and the ranks' pids."""
    process = toy(folder, "sliced", 2)
    wait_until(lambda: len(list(folder.glob("working-*"))) == 2)
    return process, [int(path.name.split("-")[1]) for path in folder.glob("working-*")]


def test_every_rank_computes_the_root_too(tmp_path):
    assert answer(tmp_path, "share", 3) == "3 True"


def test_a_busy_root_still_hands_out_tasks(tmp_path):
    assert answer(tmp_path, "uneven", 2) == "True 1"


def test_two_ranks_share_the_last_of_three_tasks(tmp_path):
    steps, ranks_on_one_task, busiest = map(int, answer(tmp_path, "pieces", 2).split())
    assert (steps, ranks_on_one_task) == (300, 2)
    assert busiest < 200
    assert not list(tmp_path.glob("run/checkpoints/states/*"))


def test_waiting_ranks_do_not_spin(tmp_path):
    assert float(answer(tmp_path, "idle", 2)) < 0.3  # CPU seconds, over a wait of more than one.


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ranks_map_one_copy_of_a_large_result(tmp_path):
    assert answer(tmp_path, "mapped", 2) == "2"


@pytest.mark.parametrize(
    ("scenario", "code", "message", "state"),
    [("input", 2, "bad line 3", "refused"), ("bug", 1, "ZeroDivisionError: oops", "failed")],
)
def test_errors_on_other_ranks_end_the_job_with_one_message(
    tmp_path, scenario, code, message, state
):
    result = finish(toy(tmp_path, scenario, 3), timeout=40)  # The root's own task takes 60 s.
    assert (result.returncode, result.stderr) == (code, f"skerry: error: {message}\n")
    assert RunFolder(tmp_path / "run").status()["state"] == state


@pytest.mark.parametrize(
    ("number", "target"),
    [(signal.SIGUSR1, "launcher"), (signal.SIGTERM, "launcher"), (signal.SIGINT, "one rank")],
)
def test_a_signal_saves_every_task_mid_way(tmp_path, number, target):
    process, pids = working(tmp_path)
    os.kill(process.pid if target == "launcher" else max(pids), number)
    assert finish(process).returncode == 75
    assert RunFolder(tmp_path / "run").status()["state"] == "stopped"
    (tmp_path / "go").touch()
    assert int(answer(tmp_path, "sliced", None)) > 0


@pytest.mark.parametrize("target", ["launcher", "rank"])
def test_a_kill_leaves_nothing_that_blocks_a_resume(tmp_path, target):
    process, pids = working(tmp_path)
    os.kill(process.pid if target == "launcher" else max(pids), signal.SIGKILL)
    assert finish(process).returncode != 0
    wait_until(lambda: not any(map(is_alive, pids)), timeout=20)
    # A rank looks dead a moment before its last thread lets go of the lock.
    wait_until(lambda: RunFolder(tmp_path / "run").status()["state"] == "killed", timeout=5)
    (tmp_path / "go").touch()
    assert answer(tmp_path, "sliced", 3) == "0"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_kill_would_leave_no_shared_memory_behind(tmp_path):
    process, pids = working(tmp_path)
    maps = Path(f"/proc/{pids[0]}/maps").read_text().splitlines()
    (tmp_path / "go").touch()
    assert finish(process).returncode == 0
    assert [line for line in maps if "mpich_shm" in line and "(deleted)" not in line] == []


def test_a_second_job_on_a_live_run_is_refused(tmp_path):
    process, _ = working(tmp_path)
    assert RunFolder(tmp_path / "run").status()["state"] == "running"
    second = finish(toy(tmp_path, "sliced", None))
    (tmp_path / "go").touch()
    assert finish(process).returncode == 0
    assert second.returncode == 2
    assert "in use by a running job" in second.stderr
