import numpy as np
import pytest

from skerry import msm
from skerry.jobs.lump.contest import contest_of
from skerry.jobs.lump.settings import LumpSettings
from skerry.msm.methods.hneg import Candidate


@pytest.fixture
def settings_with(tmp_path):
    np.save(path := tmp_path / "run.npy", [0, 1, 0])
    keys = {"data": {"trajectories": [str(path)]}, "lag": 1}
    return lambda **more: LumpSettings.model_validate(keys | more, context={"folder": tmp_path})


def test_nothing_that_the_full_data_chose_reaches_a_replicates_evolved(settings_with):
    first, second = (
        contest_of(settings_with(), msm.Hneg(), [Candidate(x, 4, 0)], [4], msm.Priors()).methods[4]
        for x in [(0.2, 0.5), (0.25, 0.9)]
    )
    assert first["refined"] != second["refined"]
    assert first["evolved"] == second["evolved"]


def test_evolved_is_a_default_but_not_the_papers(settings_with):
    assert "evolved" in settings_with().methods
    assert "evolved" not in settings_with(preset="paper").methods
