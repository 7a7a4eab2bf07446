import csv
from dataclasses import replace

import numpy as np
import pytest
from support.slow_lumping import planted_trajectories

from skerry import msm
from skerry.common.errors import InputError
from skerry.jobs.api import predict, resume, run_job
from skerry.jobs.lump.headline import headline
from skerry.jobs.lump.page import page


def run(folder, runs, **keys):
    np.savez(folder / "runs.npz", *runs)
    job = {"job": "lump", "data": {"trajectories": str(folder / "runs.npz")}, "lag": 1}
    job |= {"methods": ["bace", "pcca+"], "bootstraps": 6, "lags": [10]}
    return run_job(job | keys, folder / "run", report=False)


def table(folder, name):
    with (folder / "run" / "tables" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def with_a_rare_state():
    """Two large basins that exchange quickly, and microstates 8 and 9, which are rare and slow."""
    runs = planted_trajectories(blocks=2, members=4, runs=20, frames=1000, stay=0.9)
    for one in runs[:4]:
        one[400:500] = 8 + np.arange(100) // 2 % 2
    return runs


def test_the_recommendation_keeps_a_rare_slow_state(tmp_path):
    results = run(tmp_path, with_a_rare_state(), macrostates=2)
    assert results.recommended == "pcca+"
    lines = " ".join(headline(results))
    assert "the recommended lumping is that of PCCA+" in lines
    assert "BACE would win, but it loses process 1" in lines
    assert [row["keeps_slow_processes"] for row in table(tmp_path, "ranking")] == ["1", "0"]
    predict(tmp_path / "run", [tmp_path / "runs.npz"], tmp_path / "macro.npz")
    assert np.load(tmp_path / "macro.npz")["arr_0"].tolist() == [0] * 400 + [1] * 100 + [0] * 500


def test_the_papers_preset_goes_by_the_score_alone(tmp_path):
    assert run(tmp_path, with_a_rare_state(), macrostates=2, preset="paper").recommended == "bace"


@pytest.mark.parametrize(("keys", "size"), [({}, 3), ({"macrostates": [2, 4, 6]}, 4)])
def test_the_size_holds_the_slow_processes(tmp_path, keys, size):
    assert run(tmp_path, with_a_rare_state(), bootstraps=0, **keys).size == size


def test_the_tables_hold_the_planted_kinetics(tmp_path):
    runs = planted_trajectories(frames=10_000)
    results = run(tmp_path, runs, frame_time="2 ns", bootstraps=20)
    relaxations, passages = table(tmp_path, "relaxations"), table(tmp_path, "passage_times")
    assert list(relaxations[0])[:4] == ["process", "timescale", "low", "high"]
    assert list(passages[0])[:5] == ["source", "target", "time", "low", "high"]
    assert [float(row["timescale"]) for row in relaxations] == pytest.approx([49] * 3, rel=0.2)
    for column, noise in (("time", 0.2), ("counted", 0.35)):
        assert [float(row[column]) for row in passages] == pytest.approx([200] * 12, rel=noise)
    assert all(float(row["low"]) < float(row["high"]) for row in passages)
    library = msm.macro_kinetics(msm.estimate(runs, 1), results.lumpings["bace"], runs, 40, seed=1)
    np.testing.assert_allclose(results.macro_kinetics.passage_times, library.passage_times)

    for ends in ([2, 1], [0, 3]):
        resume(tmp_path / "run", {"pathways": ends}, report=False)
        assert table(tmp_path, "pathways")[0]["pathway"] == "{} > {}".format(*ends)
        assert table(tmp_path, "committors")[ends[1]]["committor"] == "1"
    assert "no macrostate 9" in " ".join(
        headline(resume(tmp_path / "run", {"pathways": [9, 0]}, report=False))
    )
    with pytest.raises(InputError, match="two different macrostates"):
        resume(tmp_path / "run", {"pathways": [1, 1]})


def test_a_sink_is_flagged_and_its_trimming_is_not_kinetics(tmp_path):
    runs = planted_trajectories(blocks=2, members=4, runs=20, frames=300, stay=0.9)
    # The only way out of the sink is too near the start of its run to show at a lag of 10.
    runs[0][100:] = 8 + np.arange(200) // 2 % 2
    runs[1] = np.r_[8, np.full(20, -1), 9, 0, -1, runs[1]]
    results = run(tmp_path, runs, macrostates=3)
    sink = results.lumpings[results.recommended].assign([8])[0]
    row = table(tmp_path, "populations")[sink]
    assert (row["population"], row["resolved"], row["entries"]) == ("", "0", "1")
    assert table(tmp_path, "relaxations")[0]["timescale"] == ""
    assert f"macrostate {sink}, so" in " ".join(page(results).headline)
    assert {row["lag"] for row in table(tmp_path, "chapman_kolmogorov")} == {"1"}
    assert {row["lag"] for row in table(tmp_path, "timescales")} == {"1"}
    checks = [x for x in table(tmp_path, "model_check") if x["macrostate"] == str(sink)]
    assert float(checks[-1]["observed"]) == 1


def test_the_headline_warns_only_of_times_that_disagree(tmp_path):
    results = run(tmp_path, planted_trajectories(frames=10_000))
    kinetics = results.macro_kinetics
    counted = kinetics.counted._replace(passage_times=kinetics.counted.passage_times.scaled(2))
    spoilt = replace(results, macro_kinetics=replace(kinetics, counted=counted))
    assert ["disagree" in " ".join(headline(x)) for x in (results, spoilt)] == [False, True]


def test_no_winner_is_named_from_a_handful_of_transitions(tmp_path):
    runs = planted_trajectories(blocks=3, members=2, runs=1, frames=3000)
    lines = page(run(tmp_path, runs, lag=400, macrostates=3)).headline
    assert "no lumping can be recommended" in lines[0]
    assert "best" not in " ".join(lines)


def test_no_winner_is_named_from_one_replicate(tmp_path):
    lines = headline(run(tmp_path, planted_trajectories(), bootstraps=1))
    assert "1 replicate cannot name a winner" in lines[0]


def test_the_pieces_between_gaps_go_into_deeptime(tmp_path):
    markov = pytest.importorskip("deeptime.markov")
    runs = planted_trajectories()
    runs[0][[0, 50]] = 99, -1
    run(tmp_path, runs, bootstraps=0)
    pieces = list(np.load(tmp_path / "run" / "macrostates" / "bace_pieces.npz").values())
    assert [len(piece) for piece in pieces] == [49, 2449, 2500, 2500, 2500]
    counts = markov.TransitionCountEstimator(1, "sliding").fit_fetch(pieces)
    assert counts.count_matrix.shape == (4, 4)
