import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support.ranks import SKERRY, skerry, tables_of, wait_until

from skerry.common.errors import InputError
from skerry.engine.runtime.folder import RunFolder
from skerry.jobs import api
from skerry.jobs.cli.slurm import Allocation, render
from skerry.jobs.demo import DATA
from skerry.jobs.runs.plan import Plan, read_job

needs_slurm = pytest.mark.skipif(
    not os.environ.get("SKERRY_TEST_SLURM"),
    reason="no test SLURM: run pytest through scripts/with_local_slurm.sh",
)
JOB = DATA / "lump.yaml"


def allocation(**changes):
    unset = dict.fromkeys(["nodes", "partition", "account"])
    usual = {"tasks": 2, "memory": "2G", "time": "30:00", "launcher": "env", "warning": 30}
    return Allocation(**{**unset, **usual, "setup": []} | changes)


@pytest.mark.parametrize(
    "changes",
    [{"time": "1h"}, {"time": "0:20"}, {"memory": "2 GB"}, {"partition": "a\nls"}, {"nodes": 3}],
)
def test_what_slurm_would_misread_is_refused(changes):
    with pytest.raises(InputError, match=f"--{next(iter(changes))}"):
        allocation(**changes)


def test_a_typo_is_found_before_the_queue(tmp_path):
    result = skerry("slurm", JOB, "--out", tmp_path / "run", "--set", "lag=5000", "--submit")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("code", "progress", "state", "requeued"),
    [
        (75, True, "RUNNING", True),
        (75, False, "RUNNING", False),
        (75, True, "COMPLETING", False),
        (1, True, "RUNNING", False),
        (0, True, "RUNNING", False),
    ],
)
def test_the_script_requeues_only_a_stopped_job_that_made_progress(
    tmp_path, code, progress, state, requeued
):
    run = tmp_path / "it's $(touch oops) 100%; `ls`"
    (run / "checkpoints").mkdir(parents=True)
    (run / "checkpoints" / "old.h5").touch()
    save = 'sleep 0.05; touch "$5/checkpoints/new.h5"' * progress
    mocks = {"python": f"{save}\nexit {code}", "squeue": f"echo {state}", "scontrol": 'echo "$@"'}
    for name, body in mocks.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    result = subprocess.run(
        ["bash", "-c", render(run, allocation(setup=["echo ready"]), tmp_path / "python")],
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout) == (code, "ready\n" + "requeue 7\n" * requeued)
    assert not (tmp_path / "oops").exists()


@pytest.mark.parametrize(
    ("study", "changes", "usable"),
    [
        ("lump", {"bootstraps": 30}, 31),
        ("contacts", {}, 8),
        ("contacts", {"evolution.islands": 2}, 3),
        ("contacts", {"preset": "paper", "treatments": {"a": {}, "b": {"islands": 5}}}, 65),
        ("evolve", {"replicates": 3}, 48),
    ],
)
def test_spare_ranks_are_pointed_out(tmp_path, caplog, study, changes, usable):
    plan = Plan.of(read_job(DATA / f"{study}.yaml", changes), RunFolder(tmp_path))
    plan.note_spare_ranks(usable)
    assert not caplog.text
    plan.note_spare_ranks(usable + 1)
    assert f"at most {usable}," in caplog.text


def test_a_run_points_out_spare_ranks_at_its_start(tmp_path):
    options = "--set", "bootstraps=0", "--set", "methods=[pcca]", "--no-report"
    done = skerry("run", DATA / "lump.yaml", "--out", tmp_path / "run", *options, ranks=2)
    assert done.stdout.startswith("Note: this run has 2 ranks")


def test_the_example_script_is_current():
    example = allocation(
        nodes=2, tasks=60, time="04:00:00", partition="compute", setup=["module load openmpi"],
        launcher="srun --kill-on-bad-exit --mpi=pmix",
    )  # fmt: skip
    script = render(Path("/scratch/me/run"), example, Path("/home/me/skerry/.venv/bin/python"))
    assert (Path(__file__).parents[2] / "scripts" / "example.sbatch").read_text() == script


@pytest.mark.parametrize("launcher", [None, "mpirun"])
def test_intel_mpi_gets_its_mpiexec(monkeypatch, launcher):
    monkeypatch.setattr("skerry.jobs.cli.slurm.mpi_library", lambda: "Intel MPI")
    script = render(Path("/run"), allocation(launcher=launcher), Path("python"))
    assert 'mpiexec -n "$SLURM_NTASKS" python' in script


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def submit(run, *options):
    result = skerry("slurm", JOB, "--out", run, "--tasks", 2, "--submit", *options)
    assert result.returncode == 0, result.stderr
    return re.search(r"Submitted batch job (\d+)", result.stdout)[1]


@needs_slurm
def test_a_job_warned_twice_finishes_by_itself_with_the_same_tables(tmp_path):
    run, replicates = tmp_path / "run 100%", 120
    api.run_job(JOB, tmp_path / "whole", {"bootstraps": replicates}, report=False)
    job = submit(run, "--launcher", "mpiexec", "--set", f"bootstraps={replicates}")

    def saved():
        return len(list(run.glob("checkpoints/replicates/*.h5")))

    def log():
        return (run / f"slurm-{job}.log").read_text()

    for attempt in (1, 2):
        before = saved()
        wait_until(lambda before=before: saved() > before)
        slurm("scancel", "--batch", "--signal=USR1", job)  # What the time warning sends.
        wait_until(lambda attempt=attempt: log().count("Stopped with a checkpoint") == attempt)
    wait_until(lambda: RunFolder(run).status()["state"] == "done")
    wait_until(lambda: not slurm("squeue", "-h", "-j", job))
    assert re.search(r"JobState=COMPLETED.*Restarts=2", slurm("scontrol", "show", "job", "-o", job))
    assert tables_of(run) == tables_of(tmp_path / "whole")


@needs_slurm
@pytest.mark.parametrize("launcher", ["srun", "mpiexec"])
def test_a_cancelled_job_checkpoints_and_stays_cancelled(tmp_path, launcher):
    job = submit(tmp_path, "--launcher", launcher, "--set", "bootstraps=10000")
    wait_until(lambda: any(tmp_path.glob("checkpoints/replicates/*.h5")))
    slurm("scancel", job)
    wait_until(lambda: not slurm("squeue", "-h", "-j", job))
    assert "JobState=CANCELLED" in slurm("scontrol", "show", "job", job)
    assert RunFolder(tmp_path).status()["state"] == "stopped"


SMALL = ["--set", "methods=pcca", "--set", "bootstraps=2"]


@needs_slurm
def test_a_job_with_its_own_memory_and_cores_can_submit_one(tmp_path):
    command = [*SKERRY, "slurm", JOB, "--out", tmp_path / "run", "--tasks", 2, "--submit", *SMALL]
    outer = ["sbatch", "--mem=1G", "-c", "3", "-o", tmp_path / "log", "--wait", "--wrap"]
    subprocess.run([*outer, shlex.join(map(str, command))], check=True)
    job = re.search(r"Submitted batch job (\d+)", (tmp_path / "log").read_text())[1]
    wait_until(lambda: not slurm("squeue", "-h", "-j", job))
    assert "on 2 ranks" in skerry("status", tmp_path / "run").stdout
    assert "JobState=COMPLETED" in slurm("scontrol", "show", "job", job)


@needs_slurm
@pytest.mark.parametrize("plugin", ["none", "pmi2"])
def test_an_interactive_shell_is_no_launcher(tmp_path, plugin):
    run = shlex.join(map(str, [*SKERRY, "run", JOB, *SMALL, "--no-report", "--out"]))
    script = f"{run} plain; {run} own -n 2; srun --overlap --mpi=pmi2 -n 2 {run} step; true"
    screen, terminal = pty.openpty()
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    shell = ["srun", "-n", "2", f"--mpi={plugin}", "--pty", "bash", "-c", f"({script}) > log 2>&1"]
    shell[-1] = f"[ $SLURM_PROCID = 0 ] || exit 0; {shell[-1]}"
    subprocess.run(shell, cwd=tmp_path, timeout=120, check=True, **ends)
    os.close(terminal)
    os.close(screen)
    for name, ranks in {"plain": 1, "own": 2, "step": 2}.items():
        status = RunFolder(tmp_path / name).status()
        assert (status["state"], status["ranks"]) == ("done", ranks), (tmp_path / "log").read_text()
