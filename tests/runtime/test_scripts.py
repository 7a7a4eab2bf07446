"""A user's own script that shares the ranks of an mpirun."""

import sys
from pathlib import Path

import pytest
from support.ranks import finish, needs_mpi, on_ranks, start

pytestmark = needs_mpi
SCRIPT = Path(__file__).parents[1] / "support" / "toy_script.py"


def script(folder, scenario, ranks=2):
    return finish(start(on_ranks(ranks, [sys.executable, "-P", SCRIPT, folder, scenario])), 50)


@pytest.mark.parametrize(
    ("scenario", "ranks", "lines"),
    [
        ("plain", None, ["0 1"]),
        ("own MPI", 2, ["0 2", "0 theirs", "1 None", "1 theirs"]),
        ("error", 2, ["0 2", "0 2", "0 bad line 3", "1 None", "1 None", "1 bad line 3"]),
    ],
)
def test_every_rank_computes_and_then_carries_on(tmp_path, scenario, ranks, lines):
    result = script(tmp_path, scenario, ranks)
    said = sorted(line for line in result.stdout.splitlines() if line[0].isdigit())
    assert (result.returncode, result.stderr, said) == (0, "", lines)


@pytest.mark.parametrize(
    ("scenario", "code", "message"),
    [("root leaves", 1, "ended before it called"), ("error beside a long task", 2, "bad line 3")],
)
def test_no_rank_waits_for_ever(tmp_path, scenario, code, message):
    result = script(tmp_path, scenario)
    assert (result.returncode, result.stderr.count(message) > 0) == (code, True)
