"""A lump job from MD files or features, to macrostates that have names and structures."""

import csv
import shutil
import sys

import mdtraj as md
import numpy as np
import pytest
from support.md import ALANINE, alanine, saved
from support.ranks import needs_mpi, skerry, tables_of

from skerry.common.errors import InputError
from skerry.jobs import demo
from skerry.jobs.api import check_job, predict, rebuild_report, run_job
from skerry.jobs.lump.md import frames
from skerry.jobs.lump.scan import scan_timescales
from skerry.msm.coordinates.holdout import hold_out

QUICK = {"methods": "pcca+", "bootstraps": 0, "lags": 2}


def table(run, name):
    with (run / "tables" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def arrays(path):
    with np.load(path) as file:
        return list(file.values())


def run(folder, data, name="run", **keys):
    job = {"job": "lump", "data": data, "lag": 2, "macrostates": 2, "md": {"cache": None}}
    return run_job(job | QUICK | keys, folder / name, report=False)


def angles(system):
    return np.degrees(np.c_[md.compute_phi(system)[1], md.compute_psi(system)[1]]).T


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("md")
    shutil.copytree(demo.DATA / "md", folder / "md")
    run_job(shutil.copy(demo.DATA / "md.yaml", folder), folder / "run", QUICK, report=False)
    return folder


def test_alanine_gets_its_timescale_and_rules_that_hold(folder):
    # 234 ps is from 200 k-means states of all 100 ns, of which the demo has half.
    assert float(table(folder / "run", "relaxations")[0]["timescale"]) == pytest.approx(
        234, rel=0.15
    )
    labels = np.concatenate(arrays(folder / "run" / "macrostates" / "pcca_plus.npz"))
    phi, psi = angles(md.join([alanine(at) for at in range(10)]))
    rows = table(folder / "run", "macrostate_rules")
    assert [row["tested_on"] for row in rows] == ["other runs"] * 3
    for state, row in enumerate(rows):
        code = compile(row["rule"].replace(" ALA2", ""), "rule", "eval")
        holds = np.array([eval(code, {"phi": x, "psi": y}) for x, y in zip(phi, psi, strict=True)])
        scores = [(labels[holds] == state).mean(), holds[labels == state].mean()]
        assert [float(row["precision"]), float(row["recall"])] == pytest.approx(scores, abs=0.03)
        assert min(scores) > 0.85


def test_structures_are_frames_of_their_macrostate(folder):
    labels = arrays(folder / "run" / "macrostates" / "pcca_plus.npz")
    ensembles = [md.load(folder / "run" / "structures" / f"macrostate-{k}.pdb") for k in range(3)]
    runs, rows = [alanine(at) for at in range(10)], table(folder / "run", "structures")
    assert len(rows) == 30
    for row in rows:
        state, number, frame = int(row["macrostate"]), int(row["file"][3]), int(row["frame"])
        assert labels[number][frame] == state
        assert md.rmsd(ensembles[state][int(row["model"]) - 1], runs[number][frame])[0] < 1e-3
    for script in ("macrostates.pml", "macrostates.cxc"):
        assert "macrostate-2.pdb" in (folder / "run" / "structures" / script).read_text()


def test_the_report_opens_with_the_macrostates_and_needs_no_mdtraj(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "mdtraj", None)
    rebuild_report(folder / "run")
    html = (folder / "run" / "report.html").read_text()
    assert html.index("psi ALA2") < html.index("passage_network") < html.index("figures/size_clues")
    with pytest.raises(InputError, match="md extra"):
        check_job(folder / "md.yaml", folder / "other")


def test_predict_gives_the_runs_own_frames_their_macrostates(folder, tmp_path):
    predict(folder / "run", [saved(alanine(3), tmp_path / "new.dcd")], tmp_path / "out")
    expected = arrays(folder / "run" / "macrostates" / "pcca_plus.npz")[3]
    assert np.mean(np.load(tmp_path / "out" / "new.npy") == expected) > 0.998


def test_another_lag_or_size_measures_nothing_again(folder, monkeypatch):
    monkeypatch.setattr("skerry.msm.coordinates.featuriser.moments_of", None)
    run_job(folder / "md.yaml", folder / "two", QUICK | {"lag": 4, "macrostates": 2}, report=False)
    assert scan_timescales(folder / "md.yaml", None, {"lags": 1}).frame_time == 5


@needs_mpi
def test_two_ranks_give_the_same_tables(folder):
    options = [word for key, value in QUICK.items() for word in ("--set", f"{key}={value}")]
    options += ["--set", "md.cache=null", "--no-report"]
    done = skerry("run", folder / "md.yaml", "--out", folder / "ranks", *options, ranks=2)
    assert done.returncode == 0, done.stderr
    assert tables_of(folder / "ranks") == tables_of(folder / "run")


def test_restarts_and_pieces_give_the_unbroken_runs_microstates(tmp_path, monkeypatch):
    system, keys = alanine(), {"microstates": {"count": 20}}
    whole = {"coordinates": str(saved(system, tmp_path / "a.xtc")), "topology": str(ALANINE)}
    expected = run(tmp_path, whole, **keys)
    saved(system[:400], tmp_path / "md.part1.xtc")
    saved(system[np.r_[399:700, 699:1000]], tmp_path / "md.part2.xtc")
    monkeypatch.setattr(frames, "_PIECE_BYTES", 30_000)
    parts = whole | {"coordinates": str(tmp_path / "md.part*.xtc")}
    found = run(tmp_path, parts, "parts", frame_time="1 ns", **keys)
    assert np.array_equal(found.trajectories.frames, expected.trajectories.frames)
    assert found.trajectories.names == ["md.part1.xtc"]
    assert (expected.frame_time, expected.time_unit, found.time_unit) == (5, "ps", "ns")


def test_the_papers_route_is_k_centers(folder, tmp_path):
    data = {"coordinates": str(folder / "md" / "run[0-3].xtc"), "topology": str(ALANINE)}
    results = run(tmp_path, data, preset="paper", macrostates=2)
    assert results.frames.labeller.centres.points.shape[1:] == (10, 3)
    assert all("psi" in rule.text and rule.fits for rule in results.frames.portraits.rules)


def test_microstates_from_elsewhere_get_the_same_rules(folder, tmp_path):
    data = {"coordinates": str(folder / "md" / "*.xtc"), "topology": str(ALANINE)}
    run(tmp_path, data | {"trajectories": str(folder / "run" / "microstates.npz")}, macrostates=3)
    for name in ("macrostate_rules", "relaxations", "structures"):
        assert table(tmp_path / "run", name) == table(folder / "run", name)


def two_states(random):
    """Nine runs that switch between two states, each in two microstates."""
    states = (random.random((9, 300)) < 0.02).cumsum(axis=1) % 2
    return states, 2 * states + random.integers(2, size=states.shape)


def test_features_are_clustered_and_predicted(tmp_path):
    random = np.random.default_rng(1)
    states, _ = two_states(random)
    noise = random.normal(size=(2, *states.shape))
    values = np.stack([(180 * states + 15 * noise[0] + 180) % 360 - 180, noise[1]], axis=2)
    np.savez(tmp_path / "f.npz", *values, names=["psi", "=noise"])
    results = run(tmp_path, {"features": str(tmp_path / "f.npz")})
    for rule in results.frames.portraits.rules:
        assert (" and " in rule.text, rule.precision, rule.recall) == (False, 1, 1)
    np.savez(tmp_path / "new.npz", **{"=noise": values[2, :, 1], "psi": values[2, :, 0]})
    predict(tmp_path / "run", [tmp_path / "new.npz"], tmp_path / "new.npy")
    assert abs(np.corrcoef(np.load(tmp_path / "new.npy"), states[2])[0, 1]) == pytest.approx(1)


def test_frames_that_test_a_rule_never_steer_it(tmp_path):
    """A feature that tells the states apart only in some runs must not win by those runs."""
    random = np.random.default_rng(1)
    states, microstates = two_states(random)
    np.savez(tmp_path / "d.npz", *microstates)
    data = {"trajectories": str(tmp_path / "d.npz"), "features": str(tmp_path / "f.npz")}
    values = np.stack([states + random.normal(0, 0.4, states.shape), 0 * states], axis=2)
    np.savez(tmp_path / "f.npz", *values)
    first = run(tmp_path, data)
    labels = first.lumpings["pcca+"].assign(first.trajectories.frames)
    runs, positions = np.divmod(np.arange(states.size), 300)
    held = hold_out(labels == 0, runs, positions).holds(runs, positions).reshape(states.shape)
    values[held] = np.stack([1 - values[..., 0], states], axis=2)[held]
    np.savez(tmp_path / "f.npz", *values)
    before, after = (
        first.frames.portraits.rules[0],
        run(tmp_path, data, "b").frames.portraits.rules[0],
    )
    assert (after.text, before.fits, after.fits) == (before.text, True, False)
    assert table(tmp_path / "b", "macrostate_rules")[0]["rule"] == "no short rule fits"


def test_the_demo_starts_from_coordinates_only_with_the_extra(tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(demo, "run_job", lambda job, *_, **__: started.append(job.name))
    demo.run_demo(tmp_path)
    monkeypatch.setitem(sys.modules, "mdtraj", None)
    demo.run_demo(tmp_path)
    assert started[:: len(demo.STUDIES)] == ["md.yaml", "lump.yaml"]
