"""What protects a run: from being overwritten, changed under its feet, moved or damaged."""

import json
import os
import shutil
import time

import numpy as np
import pytest
from support.ranks import tables_of

from skerry.common.errors import InputError
from skerry.engine.runtime import folder as run_folder
from skerry.jobs import api
from skerry.jobs.cli.status import describe
from skerry.jobs.lump import settings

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
        ({"bootstraps": 2}, "can only increase bootstraps"),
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


def test_an_input_that_changes_during_the_run_is_refused_and_leaves_no_trace(project, monkeypatch):
    expected, trajectory = tables_of(run(project, "fresh")), project / "a.txt"
    original, write_manifest = trajectory.read_bytes(), run_folder.RunFolder.write_manifest

    def then_change(*arguments):
        write_manifest(*arguments)
        trajectory.write_bytes(original[: len(original) // 2])

    with monkeypatch.context() as patch:
        patch.setattr(run_folder.RunFolder, "write_manifest", then_change)
        with pytest.raises(InputError, match=r"a\.txt changed while"):
            run(project)
    trajectory.write_bytes(original)
    api.resume(project / "run", report=False)
    assert tables_of(project / "run") == expected


def test_a_pipe_is_no_input_for_a_run(project):
    os.mkfifo(project / "pipe")
    with pytest.raises(InputError, match="is a pipe"):
        run(project, **{"data.trajectories": "pipe"})


def test_a_run_keeps_its_settings_when_defaults_change_and_keys_are_added(project, monkeypatch):
    expected = tables_of(run(project, seed=5, **{"prior.emissions": 0.5}))
    manifest = json.loads((project / "run" / "run.json").read_text())
    del manifest["job_file"]["seed"], manifest["job_file"]["prior"]
    del manifest["settings"]["prior.emissions"], manifest["settings"]["frame_time"]
    (project / "run" / "run.json").write_text(json.dumps(manifest))
    monkeypatch.setattr(settings, "AS_RELEASED", {"prior.emissions": 0.5}, raising=False)
    for _ in range(2):
        api.resume(project / "run", report=False)
        assert tables_of(project / "run") == expected
    with pytest.raises(InputError, match="seed would change from 5 to 1"):
        api.resume(project / "run", {"seed": 1})


@pytest.mark.parametrize("released", [False, True])
def test_no_output_outlives_its_results(project, released):
    folder = run(project)
    api.rebuild_report(folder)
    if released:
        (folder / ".skerry-outputs").unlink()
    (folder / "figures" / "mine.svg").write_text("mine")
    api.resume(folder, report=False)
    assert (folder / "report.html").exists()
    api.resume(folder, {"bootstraps": 4}, report=False)
    assert [path.name for path in (folder / "figures").iterdir()] == ["mine.svg"]
    assert "report.html" not in describe(folder)


def test_an_edited_table_and_a_whole_run_go_only_by_force(project):
    expected = tables_of(folder := run(project))
    (folder / "tables" / "lumpings.csv").write_text("my notes")
    for command in (api.resume, api.rebuild_report):
        with pytest.raises(InputError, match=r"lumpings\.csv exists.*--force"):
            command(folder)
    api.resume(folder, report=False, force=True)
    assert tables_of(folder) == expected
    api.run_job(project / "job.yaml", folder, {"lag": 2}, report=False, force=True)
    assert tables_of(folder) == tables_of(run(project, "fresh", lag=2))


def test_predict_replaces_its_own_predictions_alone(project):
    folder, raw = run(project), project / "raw"
    raw.mkdir()
    shutil.copy(project / "a.txt", raw)
    for _ in range(2):
        api.predict(folder, [project / "a.txt"], project / "mapped")
    for out in (raw, folder / "run.json", folder / "tables" / "lumpings.csv"):
        with pytest.raises(InputError, match="--force"):
            api.predict(folder, [project / "a.txt"], out)
    assert (raw / "a.txt").read_bytes() == (project / "a.txt").read_bytes()
    with pytest.raises(InputError, match="overwrite an input"):
        api.predict(folder, [project / "a.txt"], project, force=True)
    api.predict(folder, [project / "a.txt"], raw, force=True)
    assert (raw / "a.txt").read_bytes() == (project / "mapped" / "a.txt").read_bytes()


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
