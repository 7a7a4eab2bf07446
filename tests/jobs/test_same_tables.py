"""Neither the rank count nor a kill changes a byte of the tables, under a real mpiexec."""

import pytest
import stress
from support.ranks import needs_mpi

pytestmark = needs_mpi
STUDIES = ["lump", "contacts", "classify", "migration"]


@pytest.mark.parametrize("name", STUDIES)
def test_on_1_2_and_5_ranks(tmp_path, name):
    job = stress.write_jobs(tmp_path)[name]
    one, two, five = (stress.complete(job, tmp_path / str(n), n) for n in (1, 2, 5))
    assert len(one) >= 3
    assert one == two == five


def test_after_kills_and_resumes_on_other_rank_counts(tmp_path):
    kills, different = stress.stress(tmp_path, kills=8, seed=1, names=STUDIES)
    assert {name for name, _, _ in kills} >= {"lump", "contacts", "classify"}
    assert different == []


def test_an_evolve_job_after_kills(tmp_path):
    kills, different = stress.stress(tmp_path, kills=2, seed=2, names=["problem", "world"])
    assert {name for name, _, _ in kills} == {"problem", "world"}
    assert different == []
