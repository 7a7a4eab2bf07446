"""The command, as a user meets it."""

import os
import platform
import pty
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.ranks import SKERRY, finish, needs_mpi, on_ranks, skerry, start, tables_of

from skerry.jobs.demo import DATA

QUICK = [DATA / "lump.yaml", "--set", "methods=pcca", "--set", "bootstraps=2", "--no-report"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.yaml", "--out", "run"], "cannot read"),
        (["run", *QUICK], "--out"),
        (["run", *QUICK, "--out", "run", "-n", "0"], "invalid positive_number"),
        (["resume", "run"], "holds no run"),
        (["status", "run"], "holds no run"),
        (["report", "run"], "holds no run"),
        (["predict", "run", "a.csv", "--out", "b.csv"], "neither a run nor a shipped model"),
    ],
)
def test_bad_input_gets_one_line_and_code_2(tmp_path, arguments, message):
    result = skerry(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
    assert not any(tmp_path.iterdir())


@needs_mpi
@pytest.mark.parametrize("mistake", [["--set", "lags=x"], ["--bogus"], ["-n", "2"]])
def test_three_ranks_give_one_message(tmp_path, mistake):
    result = skerry("run", *QUICK, "--out", tmp_path, *mistake, ranks=3)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


@needs_mpi
def test_separate_copies_of_rank_0_are_refused(tmp_path):
    result = skerry(
        "run", *QUICK, "--out", tmp_path, env=os.environ | {"SLURM_STEP_NUM_TASKS": "4"}
    )
    assert result.returncode == 2
    assert "4 separate copies of rank 0" in result.stderr


def two_programs(first, second, **options):
    return finish(start([*on_ranks(1, first), ":", "-n", 1, *second], **options), timeout=45)


@needs_mpi
def test_a_rank_that_cannot_load_mpi_ends_the_job_and_names_its_host(tmp_path):
    command = [*SKERRY, "run", *QUICK, "--out", tmp_path]
    result = two_programs(command, ["env", "MPI4PY_LIBMPI=absent.so", *command])
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"rank 1 on {platform.node()}: no MPI library" in result.stderr
    assert "absent.so" in result.stderr


@needs_mpi
def test_a_rank_that_never_comes_is_not_waited_for(tmp_path):
    hurried = os.environ | {"SKERRY_START_SECONDS": "1"}
    result = two_programs([*SKERRY, "run", *QUICK, "--out", tmp_path], ["true"], env=hurried)
    assert result.returncode != 0
    assert "gave up waiting for the other ranks" in result.stderr


@needs_mpi
def test_a_task_farm_is_told_to_work_alone_and_then_each_failure_shows(tmp_path):
    good = [*SKERRY, "run", *QUICK, "--out", tmp_path / "good"]
    bad = [*SKERRY, "run", "absent.yaml", "--out", tmp_path / "bad"]
    result = two_programs(good, bad)
    assert (result.returncode, result.stderr.count("give it -n 1")) == (2, 1)
    result = two_programs([*good, "-n", 1], [*bad, "-n", 1])
    assert (result.returncode, result.stderr.count("cannot read")) == (2, 1)
    assert tables_of(tmp_path / "good")
    assert two_programs(["true"], [*SKERRY, "status", tmp_path / "bad"]).returncode == 2


def test_a_stop_at_once_leaves_a_run_to_resume_or_says_so(tmp_path):
    result = skerry("run", *QUICK, "--out", tmp_path, "--stop-after", 0.01)
    assert result.returncode == 75
    if "skerry resume" in result.stderr:
        assert ", stopped" in skerry("status", tmp_path).stdout
        assert skerry("resume", tmp_path, "--no-report").returncode == 0
    else:  # A machine so busy that the job file was not read in three seconds.
        assert skerry("run", *QUICK, "--out", tmp_path).returncode == 0
    assert tables_of(tmp_path)


def test_it_runs_with_no_mpi_and_no_writable_home(tmp_path):
    (tmp_path / "home").touch()  # Not even root can write under a file.
    bare = {"MPI4PY_LIBMPI": "absent", "HOME": tmp_path / "home", "TMPDIR": tmp_path}
    bare |= {"XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    result = skerry("run", *QUICK, "--out", tmp_path / "run", env=os.environ | bare)
    assert (result.returncode, result.stderr) == (0, "")
    assert any(tmp_path.glob("skerry-kernels-*/**/*.kernel"))


def test_light_commands_load_nothing_heavy():
    code = "import sys, skerry.jobs.cli, skerry.jobs.cli.status; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "h5py", "mpi4py"} & set(loaded)


@pytest.mark.parametrize("job", ["contacts", "classify", "lump", "evolve"])
def test_init_does_not_wait_for_the_compiler(job):
    result = skerry("init", job, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "pydantic" in result.stderr
    assert "numba" not in result.stderr


def test_a_home_that_cannot_be_written_causes_no_warning_and_no_litter(tmp_path):
    (home := tmp_path / "home").touch()  # A file, since permissions do not stop root.
    (scratch := tmp_path / "scratch").mkdir()
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL", "NUMBA_"))}
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/lump", tmp_path / "run")
    environment = kept | {"HOME": str(home), "TMPDIR": str(scratch)}
    for _ in range(2):
        result = skerry("report", tmp_path / "run", env=environment)
        assert (result.returncode, result.stderr) == (0, "")
    assert len(list(scratch.iterdir())) == 1


@needs_mpi
def test_a_failed_write_ends_the_job_and_leaves_it_resumable(tmp_path):
    assert skerry("run", *QUICK, "--out", tmp_path / "whole").returncode == 0

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    result = skerry("run", *QUICK, "--out", tmp_path / "run", preexec_fn=small_files)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"File too large: {tmp_path}/run/checkpoints" in result.stderr
    assert skerry("resume", "run", "-n", 2, "--no-report", cwd=tmp_path).returncode == 0
    assert "on 2 ranks" in skerry("status", tmp_path / "run").stdout
    assert tables_of(tmp_path / "run") == tables_of(tmp_path / "whole")


@needs_mpi
def test_a_terminal_gets_a_bar_and_a_log_does_not(tmp_path):
    endless = [DATA / "lump.yaml", "--set", "bootstraps=10000", "-n", "2", "--out"]
    screen, terminal = pty.openpty()
    process = subprocess.Popen([*SKERRY, "run", *endless, tmp_path / "a"], stdout=terminal)
    os.close(terminal)
    shown = b""
    while b" left" not in shown:
        shown += os.read(screen, 4096)
    process.terminate()
    assert process.wait(60) == 75
    assert b"\x1b[" in shown
    logged = skerry("run", *endless, tmp_path / "b", "--stop-after", 3)
    assert logged.returncode == 75
    assert "\x1b" not in logged.stdout
    assert f"skerry resume {tmp_path / 'b'}" in logged.stderr
