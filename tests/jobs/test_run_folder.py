"""What protects a run: from being overwritten, changed under its feet, moved or damaged."""

import json
import shutil
import time

import numpy as np
import pytest
from support.ranks import tables_of

from skerry.common.errors import InputError
from skerry.engine.runtime import folder as run_folder
from skerry.jobs import api
from skerry.jobs.cli.status import describe

JOB = "job: lump\ndata: {trajectories: a.txt}\nlag: 1\nmacrostates: 2\nmethods: pcca\nbootstraps: 3"


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    rng = np.random.default_rng(0)
    np.savetxt(folder / "a.txt", np.arange(2000) // 25 % 2 * 3 + rng.integers(3, size=2000), "%d")
    (folder / "job.yaml").write_text(JOB)
    return folder


def run(project, name="run", **overrides):
    api.run_job(project / "job.yaml", project / name, overrides, report=False)
    return project / name


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("checkpoints/*/*.h5")}


def test_run_overwrites_neither_a_run_nor_other_files(project):
    before = written(run(project))
    for name, message in (("run", "skerry resume"), (".", "not empty"), ("a.txt", "is a file")):
        with pytest.raises(InputError, match=message):
            run(project, name)
    assert written(project / "run") == before


def test_a_dry_run_writes_nothing(project):
    api.check_job(project / "job.yaml", project / "run")
    assert not (project / "run").exists()
    with pytest.raises(InputError, match="lag"):
        api.check_job(project / "job.yaml", project / "run", {"lag": 5000})


def test_a_corrected_job_takes_the_place_of_a_refused_one(project):
    with pytest.raises(InputError):
        run(project, macrostates=50)
    assert "refused" in describe(project / "run")
    assert tables_of(run(project)) == tables_of(run(project, "fresh"))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"lag": 2}, "lag would change from 1 to 2"),
        ({"prior.emissions": 0.5}, "prior.emissions would change from 1"),
        ({"bootstraps": 2}, "can only raise bootstraps"),
    ],
)
def test_a_resume_with_other_settings_is_refused(project, overrides, message):
    with pytest.raises(InputError, match=message):
        api.resume(run(project), overrides)
    assert ", done" in describe(project / "run")


def test_a_resume_with_other_inputs_is_refused(project):
    run(project)
    with (project / "a.txt").open("a") as file:
        file.write("1\n")
    with pytest.raises(InputError, match=r"a\.txt has changed"):
        api.resume(project / "run")


def test_raising_bootstraps_gives_a_fresh_run_of_that_size(project):
    before = written(run(project))
    api.resume(project / "run", {"bootstraps": 40}, report=False)
    assert tables_of(project / "run") == tables_of(run(project, "fresh", bootstraps=40))
    kept = before.items() & written(project / "run").items()
    assert len(kept) > len(before) / 2


@pytest.mark.parametrize("moved", ["the run", "both", "the inputs"])
def test_things_can_move(project, tmp_path, moved):
    expected, overrides = tables_of(run(project)), {}
    if moved == "the run":
        folder = shutil.move(project / "run", tmp_path / "elsewhere")
    elif moved == "both":
        folder = shutil.move(project, tmp_path / "elsewhere") / "run"
    else:
        folder = project / "run"
        overrides["data.trajectories"] = str(shutil.move(project / "a.txt", tmp_path))
    shutil.rmtree(folder / "tables")
    before = written(folder)
    api.resume(folder, overrides, report=False)
    assert (tables_of(folder), written(folder)) == (expected, before)


def test_each_damaged_checkpoint_is_redone_alone(project, caplog):
    folder = run(project)
    expected = tables_of(folder)
    for path in written(folder):
        path.write_bytes(path.read_bytes()[:600])
        before = written(folder)
        api.resume(folder, report=False)
        assert [p for p, when in written(folder).items() if when != before[p]] == [path]
        assert f"{path} is damaged" in caplog.text
    assert tables_of(folder) == expected


def test_the_report_needs_only_the_results(project, tmp_path):
    expected = tables_of(run(project))
    (tmp_path / "copy").mkdir()
    shutil.copy(project / "run" / "results.h5", tmp_path / "copy")
    api.rebuild_report(tmp_path / "copy", "pdf")
    assert tables_of(tmp_path / "copy") == expected
    figures = list((tmp_path / "copy").glob("figures/*.pdf"))
    assert (tmp_path / "copy" / "report.html").read_text().count("<img") == len(figures) > 5


@pytest.mark.parametrize("alive", [True, False])
def test_a_job_on_another_host_is_known_by_its_status(project, monkeypatch, alive):
    """Cluster file systems may not share locks between hosts."""
    status = run(project) / "status.json"

    def beat(_=0):
        elsewhere = {"state": "running", "host": "node7", "updated": time.time()}
        status.write_text(json.dumps(json.loads(status.read_text()) | elsewhere))

    beat()
    monkeypatch.setattr(run_folder.time, "sleep", beat if alive else lambda _: None)
    if alive:
        with pytest.raises(InputError, match="on node7"):
            api.resume(project / "run", report=False)
    else:
        api.resume(project / "run", report=False)
        assert ", done" in describe(project / "run")
