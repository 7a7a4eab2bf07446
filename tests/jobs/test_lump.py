import csv
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import io
from support.slow_lumping import WORKED, planted_trajectories, same_partition

from skerry import msm
from skerry.common.errors import InputError
from skerry.engine.runtime import Slices
from skerry.jobs.api import check_job, predict, rebuild_report, resume, run_job
from skerry.jobs.lump.headline import headline
from skerry.jobs.lump.page import page
from skerry.jobs.lump.scan import scan_timescales
from skerry.jobs.lump.settings import LumpSettings
from skerry.msm.methods import pcca

OWN = "<b>=mine $1$"
# Labels from 1 with gaps, and microstate 500, which is left and never returned to.
RUNS = [2 * run + 1 for run in planted_trajectories(members=6, frames=1500)]
RUNS[0] = np.r_[500, RUNS[0]]
STATES = np.arange(1, 48, 2)
PLANTED = STATES // 2 % 4


def job_in(folder, **keys):
    np.savez(folder / "runs.npz", *RUNS)
    data = {"trajectories": str(folder / "runs.npz")}
    job = {"job": "lump", "data": data, "lag": 2, "macrostates": 4, "bootstraps": 2, "lags": [4]}
    return job | {"hneg": {"levels": [0.3, 0.9]}} | keys


def run(folder, name="run", **keys):
    return run_job(job_in(folder, **keys), folder / name, report=False)


def table(folder, name, **where):
    with (folder / "tables" / f"{name}.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if where.items() <= row.items()]


def numbers(rows, column):
    return np.array([float(row[column]) for row in rows])


def table_bytes(folder):
    return {path.name: path.read_bytes() for path in (folder / "tables").iterdir()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lump")
    np.savetxt(folder / "own.txt", np.c_[STATES, STATES // 16], fmt="%d")
    keys = {"bootstraps": 7, "hneg": {"grid": "alanine"}, "frame_time": "0.5 ps", "lags": []}
    results = run(folder, lumpings={OWN: str(folder / "own.txt")}, **keys)
    return folder / "run", results


def test_lumpings_keep_the_users_labels(finished):
    rows = table(finished[0], "lumpings")
    assert list(rows[0]) == ["microstate", *msm.METHODS, OWN]
    assert numbers(rows, "microstate").tolist() == [*STATES, 500]
    assert set(rows[-1].values()) == {"500", "-1"}
    for method in ("bace", "pcca+", "refined"):
        assert same_partition(numbers(rows[:-1], method), PLANTED)
    assert any("drops 1 of the 25 microstates" in line for line in headline(finished[1]))


def test_evidence_is_the_librarys_and_bayes_factors_are_paired(finished):
    folder, model = finished[0], msm.estimate(RUNS, 2)
    evidence = {row["method"]: row for row in table(folder, "evidence")}
    assert list(evidence["bace"])[:3] == ["method", "macrostates", "log_evidence"]
    expected = msm.log_evidence(model, msm.Lumping(STATES, PLANTED))
    assert float(evidence["bace"]["log_evidence"]) == pytest.approx(expected)
    assert evidence[OWN]["macrostates"] == "3"

    ours, theirs = (
        numbers(table(folder, "replicates", method=x), "log_evidence") for x in ("bace", OWN)
    )
    (row,) = table(folder, "bayes_factors", method="bace", against=OWN)
    found = [float(row[column]) for column in ("log_bayes_factor", "low", "high", "full_data")]
    full = expected - float(evidence[OWN]["log_evidence"])
    np.testing.assert_allclose(
        found, [*np.percentile(ours - theirs, [50, 16, 84]), full], rtol=1e-6
    )
    assert float(evidence["bace"]["mean"]) == pytest.approx(ours.mean())
    assert len(set(ours)) == 7


def test_correlations_are_pearsons(finished):
    replicates = [table(finished[0], "replicates", replicate=str(i)) for i in range(7)]
    expected = [
        np.corrcoef(numbers(x, "entropy"), numbers(x, "log_evidence"))[0, 1] for x in replicates
    ]
    (row,) = table(finished[0], "correlations", measure="entropy")
    assert float(row["mean"]) == pytest.approx(np.mean(expected), abs=1e-5)


def test_a_tie_is_called_a_tie(finished):
    first = headline(finished[1])[0]
    assert "The same lumping also comes from" in first
    assert all(name in first for name in ("BACE", "PCCA+", "refined"))
    assert OWN not in first


def test_macrostate_outputs_agree_with_each_other(finished):
    folder, results = finished
    lumping = results.lumpings["refined"]
    with np.load(folder / "macrostates" / "refined.npz") as saved:
        assert [x.tolist() for x in saved.values()] == [lumping.assign(x).tolist() for x in RUNS]
    matrix = np.zeros((4, 4))
    for row in table(folder, "transitions", method="refined"):
        matrix[int(row["from"]), int(row["to"])] = row["probability"]
    populations = numbers(table(folder, "macrostates", method="refined"), "population")
    np.testing.assert_allclose(matrix.sum(axis=1), 1)
    np.testing.assert_allclose(populations @ matrix, populations)
    for row in table(folder, "representatives", method="refined"):
        label = RUNS[int(row["trajectory"])][int(row["frame"])]
        assert (label, lumping.assign([label])[0]) == (
            int(row["microstate"]),
            int(row["macrostate"]),
        )
    (slowest,) = table(folder, "timescales", model="refined", lag="2", process="1")
    assert float(slowest["timescale"]) == pytest.approx(
        -1 / np.log(np.sort(np.linalg.eigvals(matrix))[-2])
    )
    with np.load(folder / "memberships" / "pcca_plus.npz") as saved:
        assert same_partition(saved["memberships"].argmax(axis=1), PLANTED)


def test_the_report_has_every_figure_and_keeps_names_as_text(finished):
    rebuild_report(finished[0])
    kinds = "ranking network evidence overlap mutual_information metastability timescales flux"
    kinds += " chapman_kolmogorov bace_tree mpp_tree"
    assert set(kinds.split()) <= {path.stem for path in (finished[0] / "figures").iterdir()}
    text = (finished[0] / "report.html").read_text()
    assert "&lt;b&gt;=mine" in text
    assert "<b>=mine" not in text


def test_the_headline_names_the_winner_and_how_surely(tmp_path):
    np.savetxt(tmp_path / "poor.txt", np.c_[STATES, STATES // 12], fmt="%d")
    own = {"poor": str(tmp_path / "poor.txt")}
    results = run(tmp_path, methods="bace", lumpings=own, bootstraps=5, keep_slow_processes=False)
    assert "recommended lumping is that of BACE" in headline(results)[0]
    assert 'better than the runner-up, "poor", in 5 of 5' in headline(results)[1]


@pytest.mark.parametrize(
    ("name", "out", "written"),
    [
        ("new.txt", "out", "out/new.txt"),
        ("new.npy", "out", "out/new.npy"),
        ("new.txt", "m.npy", "m.npy"),
    ],
)
def test_predict(finished, tmp_path, name, out, written):
    new = np.array([3, 500, 47, -1, 2, 9000])
    np.save(tmp_path / name, new) if name.endswith("npy") else np.savetxt(tmp_path / name, new)
    predict(finished[0], [tmp_path / name], tmp_path / out, method="MPP")
    labels = dict(zip(STATES, finished[1].lumpings["mpp"].labels, strict=True))
    assert msm.read_trajectories(tmp_path / written).frames.tolist() == [
        labels.get(x, -1) for x in new
    ]


def test_predict_refuses_what_would_mislead_or_overwrite(finished, tmp_path):
    (tmp_path / "new.txt").write_text("1\n3\n")
    (tmp_path / "other.txt").write_text("2\n4\n")
    for name, out, method, message in [
        ("new.txt", tmp_path, None, "would overwrite an input"),
        ("new.txt", tmp_path / "out", "kmeans", "it has bace"),
        ("other.txt", tmp_path / "out", None, "none of these labels"),
    ]:
        with pytest.raises(InputError, match=message):
            predict(finished[0], [tmp_path / name], out, method=method)
    with pytest.raises(InputError, match="--treatment does not apply"):
        predict(finished[0], [tmp_path / "new.txt"], tmp_path / "out", treatment="main")
    assert (tmp_path / "new.txt").read_text() == "1\n3\n"


def test_raising_bootstraps_extends_a_run(tmp_path):
    run(tmp_path, "short", bootstraps=4, methods=["bace", "mpp"])
    first = tmp_path / "short" / "checkpoints" / "replicates" / "0.h5"
    written = first.stat().st_mtime_ns
    resume(tmp_path / "short", {"bootstraps": 8}, report=False)
    run(tmp_path, "long", bootstraps=8, methods=["bace", "mpp"])
    assert table_bytes(tmp_path / "short") == table_bytes(tmp_path / "long")
    assert first.stat().st_mtime_ns == written


def test_a_replicate_stopped_midway_carries_on_to_the_same_tables(tmp_path, monkeypatch):
    class StoppedError(Exception):
        pass

    run(tmp_path, "whole")
    pauses = iter(range(10**6))

    def pause(self, snapshot, fraction):
        if next(pauses) % 9 == 8:
            self.save(snapshot())
            raise StoppedError

    monkeypatch.setattr(Slices, "pause", pause)
    with pytest.raises(StoppedError):
        run(tmp_path)
    stops = 0
    while not (tmp_path / "run" / "tables").exists():
        try:
            resume(tmp_path / "run", report=False)
        except StoppedError:
            stops += 1
    assert stops > 2
    assert table_bytes(tmp_path / "run") == table_bytes(tmp_path / "whole")


@pytest.mark.parametrize("on_full_data", [False, True])
def test_one_methods_failure_does_not_lose_the_run(tmp_path, monkeypatch, on_full_data):
    total = msm.estimate(RUNS, 2).chain.counts.matrix.sum()

    @dataclass(frozen=True)
    class Brittle(pcca.Pcca):
        def partition(self, model, macrostates):
            if (model.chain.counts.matrix.sum() == total) == on_full_data:
                raise np.linalg.LinAlgError("singular")
            return super().partition(model, macrostates)

    monkeypatch.setattr(pcca, "Pcca", Brittle)
    results = run(tmp_path, methods=["pcca", "bace", "refined"])
    failed = table(tmp_path / "run", "notes", method="pcca", outcome="failed", note="singular")
    assert [row["replicate"] for row in failed] == (["full"] if on_full_data else ["0", "1"])
    assert table(tmp_path / "run", "evidence", method="refined")[0]["replicates"] == "2"
    assert "failed" in " ".join(page(results).headline)


@pytest.mark.parametrize("bug", [KeyError, IndexError, ValueError, ZeroDivisionError])
@pytest.mark.parametrize("method", ["pcca", "refined"])
def test_a_bug_in_a_method_is_not_taken_for_its_failure(tmp_path, monkeypatch, bug, method):
    def partition(*_):
        raise bug("a slip")

    monkeypatch.setattr(pcca.Pcca, "partition", partition)
    with pytest.raises(bug, match="a slip"):
        run(tmp_path, methods=[method])


@pytest.mark.parametrize(
    "rule", ["eigenvalue_gap", "bace_jump", {"bace_threshold": 60}, {"q_min": 0.8}]
)
def test_rules_for_the_size(tmp_path, rule):
    assert run(tmp_path, macrostates=rule, methods="mpp", bootstraps=0).size == 4


def test_hneg_sets_the_size_in_the_papers_preset(tmp_path):
    job = job_in(tmp_path, preset="paper", methods=["pcca"], bootstraps=0)
    job |= {"hneg": {"grid": "alanine", "resolution": 0.005}, "prior": {"chain": "dirichlet"}}
    del job["macrostates"]
    results = run_job(job, tmp_path / "run", report=False)
    assert results.size == msm.size_by_hneg(msm.estimate(RUNS, 2), msm.Hneg(grid="alanine"))


def test_the_eigenvalue_gap_stands_in_when_hneg_finds_one_basin(tmp_path):
    results = run(
        tmp_path, macrostates="hneg", hneg={"levels": [0.01]}, methods="mpp", bootstraps=0
    )
    assert results.size == 4
    assert "HNEG finds only one basin" in results.remarks["size"][0]


def test_a_list_of_sizes_reports_the_planted_one(tmp_path):
    results = run(tmp_path, macrostates=[12, 1, 4], methods=["bace", "pcca"])
    rows = table(tmp_path / "run", "evidence", method="bace")
    assert (results.size, numbers(rows, "macrostates").tolist()) == (4, [1, 4, 12])
    assert numbers(table(tmp_path / "run", "lumpings_by_size"), "pcca_12").max() == 11


def test_fixed_lumpings_vary_only_in_their_scores(tmp_path):
    results = run(tmp_path, relump=False, methods=["pcca", "mpp"])
    assert (results.measure("entropy")[1] == results.measure("entropy")[0]).all()
    assert np.ptp(results.measure("log_evidence")[1], axis=0).all()
    assert "may have seen the held-out data" in " ".join(headline(results))


def test_a_count_matrix_gives_the_trajectories_evidence(tmp_path):
    io.mmwrite(tmp_path / "counts.mtx", msm.count_transitions(RUNS, 2).matrix)
    data = {"counts": str(tmp_path / "counts.mtx"), "counting": "sliding"}
    bare, full = run(tmp_path, "bare", data=data), run(tmp_path)
    np.testing.assert_array_equal(bare.measure("log_evidence")[0], full.measure("log_evidence")[0])
    assert "ignore correlation" in bare.remarks["bootstrap"][0]


@pytest.mark.parametrize(("size", "bootstraps"), [(1, 0), (5, 4)])
def test_the_smallest_jobs_still_have_a_report(tmp_path, size, bootstraps):
    np.savetxt(tmp_path / "counts.txt", WORKED)
    data = {"counts": str(tmp_path / "counts.txt"), "counting": "effective"}
    run_job(job_in(tmp_path, data=data, macrostates=size, bootstraps=bootstraps), tmp_path / "run")
    assert f"At {size} macrostates" in (tmp_path / "run" / "report.html").read_text()


def test_the_paper_preset_yields_to_given_keys(tmp_path):
    job = job_in(tmp_path, preset="paper", prior={"emissions": 0.5})
    settings = LumpSettings.model_validate({key: job[key] for key in job.keys() - {"job"}})
    assert settings.methods == ["bace", "hneg", "pcca", "pcca+", "mpp"]
    assert (settings.prior.chain, settings.prior.emissions) == ("reversible", 0.5)
    assert (settings.overlap, settings.hneg.resolution) == ("stable_marriage", 0)
    results = run_job(job, tmp_path / "run", report=False)
    expected = msm.log_evidence(
        msm.estimate(RUNS, 2), results.lumpings["mpp"], msm.Priors(1, 0.5, True)
    )
    assert results.measure("log_evidence")[0][-1] == pytest.approx(expected)


def test_the_scan_needs_no_lag(tmp_path):
    job = job_in(tmp_path, lags=[1, 2, 4], frame_time="2 ns")
    del job["lag"]
    scan_timescales(job, tmp_path / "scan")
    found = numbers(table(tmp_path / "scan", "timescales"), "timescale_1")
    np.testing.assert_allclose(found, 2 * msm.implied_timescales(RUNS, [1, 2, 4])[:, 0])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lag": 2000}, "longest unbroken trajectory has 1,501 frames"),
        ({"macrostates": 25}, r"from 24 connected microstates \(1 more were trimmed"),
        ({"macrostates": "many"}, "give a number from 1 to 1,000"),
        ({"macrostates": True}, "give a number from 1 to 1,000"),
        ({"methods": ["bace", "ward"]}, "no method 'ward'"),
        ({"frame_time": 0.2}, "with its unit"),
        ({"data": {}}, "either trajectories or counts"),
        ({"data": {"counts": __file__}}, "counts need counting"),
        ({"lumpings": {"BACE": __file__}}, "is taken"),
    ],
)
def test_a_dry_run_names_the_fault(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        check_job(job_in(tmp_path, **keys), tmp_path / "run")
