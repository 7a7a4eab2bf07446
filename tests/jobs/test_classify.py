"""The classify job, from tables to predictions."""

import csv

import numpy as np
import pytest
from sklearn import metrics
from support.pipes import piped

from skerry.common.errors import InputError
from skerry.common.tables import delimited
from skerry.engine.boosting import blocks
from skerry.engine.classifier import CircuitClassifier
from skerry.engine.measures import measure
from skerry.jobs import api
from skerry.jobs.classify.page import page

HEADER = ["dose", "age", "<i>site</i>", "outcome"]
PAPER = {
    "preset": "paper",
    "evolution": {"islands": 5, "population": 40, "updates": 2000, "gates": 4, "sites": 1000},
}


def patients(count, seed, classes=("=ill", "well, so far")):
    rng = np.random.default_rng(seed)
    dose, age = rng.random((2, count)).round(3)
    site = rng.choice(["north", "south", "west"], count)
    level = (dose + 0.5 * (site == "west") + rng.normal(0, 0.1, count)) / 1.35
    outcome = np.array(classes)[(level * len(classes)).astype(int).clip(0, len(classes) - 1)]
    age = np.where(rng.random(count) < 0.1, np.nan, age)
    return np.array([*zip(dose.tolist(), age.tolist(), site, outcome, strict=True)], object)


def write(path, rows, header=HEADER, **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def read(path):
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def job(folder, train, test=None, **keys):
    data = {"train": str(write(folder / "train.csv", train)), "label": "outcome"}
    if test is not None:
        data["test"] = str(write(folder / "test.csv", test))
    return {"job": "classify", "data": data, **keys}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classify")
    api.run_job(job(folder, patients(800, 0), patients(400, 1)), folder / "run")
    return folder


def test_predictions_agree_with_the_tables(finished, tmp_path):
    api.predict(finished / "run", [finished / "test.csv"], tmp_path / "out.csv")
    out, scores = read(tmp_path / "out.csv"), read(finished / "run/tables/scores.csv")
    well = patients(400, 1)[:, 3] == "well, so far"
    assert list(out) == ["prediction", "score", "line"]
    assert set(out["prediction"]) == {"'=ill", "well, so far"}
    given = np.array(out["score"], float)
    assert np.array_equal(given > 0.5, np.array(out["prediction"]) == "well, so far")
    assert float(scores["auc"][0]) == pytest.approx(metrics.roc_auc_score(well, given), abs=1e-4)
    assert float(scores["accuracy"][0]) == ((given > 0.5) == well).mean() > 0.88
    assert float(scores["log_loss"][0]) == pytest.approx(metrics.log_loss(well, given), rel=1e-3)


def test_the_report_leads_with_what_matters_and_keeps_names_as_text(finished):
    html = (finished / "run/report.html").read_text()
    assert "most important: dose, &lt;i&gt;site&lt;/i&gt;" in html
    assert "<i>site" not in html
    assert list(read(finished / "run/tables/feature_usage.csv"))[:2] == ["feature", "networks"]


def test_prediction_matches_columns_by_name_in_any_batches(finished, tmp_path, monkeypatch):
    api.predict(finished / "run", [finished / "test.csv"], tmp_path / "plain.csv")
    monkeypatch.setattr(delimited, "_BATCH_CHARACTERS", 1000)
    rows, header = patients(400, 1)[:, [2, 0, 1]], ["<I>SITE</I>", "Dose", "age"]
    halves = [
        write(tmp_path / f"{i}.tsv", rows[i : i + 200], header, delimiter="\t") for i in (0, 200)
    ]
    api.predict(finished / "run", halves, tmp_path / "other.csv")
    plain, other = read(tmp_path / "plain.csv"), read(tmp_path / "other.csv")
    assert (other["prediction"], other["score"]) == (plain["prediction"], plain["score"])
    assert (other["file"][199:201], other["line"][199:201]) == (("0.tsv", "200.tsv"), ("201", "2"))


def test_predictions_say_which_row_they_are_for(finished, tmp_path):
    text = (
        'who,dose,age,<i>site</i>\nNA,0.9,1,west\n,,,\n"b,\nc",0.1,1,north\n# no\n=d,0.9,1,west\n'
    )
    (tmp_path / "new.csv").write_text(text)
    api.predict(finished / "run", [tmp_path / "new.csv"], tmp_path / "out.csv", id_column="who")
    out = read(tmp_path / "out.csv")
    assert (out["line"], out["who"]) == (("2", "4", "7"), ("NA", "b,\nc", "'=d"))
    assert out["prediction"] == ("well, so far", "'=ill", "well, so far")


def test_a_pipe_gives_every_row(finished, tmp_path):
    header, body = (finished / "test.csv").read_text().split("\n", 1)
    (tmp_path / "long.csv").write_text(f"{header}\n{body * 20}")
    api.predict(finished / "run", [tmp_path / "long.csv"], tmp_path / "file.csv")
    with piped(tmp_path / "long.csv") as pipe:
        api.predict(finished / "run", [pipe], tmp_path / "pipe.csv")
    assert read(tmp_path / "pipe.csv") == read(tmp_path / "file.csv")
    assert len(read(tmp_path / "pipe.csv")["line"]) == 8000


def test_test_rows_that_repeat_training_rows_are_scored_apart(finished, tmp_path):
    training, fresh = patients(800, 0), patients(400, 1)
    fresh[:, 0] += 1e-4  # Else a few are the same by chance.
    keys = job(tmp_path, training, np.concatenate([training[:150], fresh]))
    results = api.run_job(keys, tmp_path / "run", report=False)
    assert "150 of the 550 test rows repeat" in " ".join(page(results).headline)
    api.run_job(job(tmp_path, training, fresh), tmp_path / "fresh", report=False)
    rescored = read(tmp_path / "run/tables/scores_without_repeats.csv")
    assert rescored == read(tmp_path / "fresh/tables/scores.csv")
    assert api.load_results(finished / "run").leak is None


def test_a_model_reads_new_rows_as_it_read_the_training_table(tmp_path):
    rng = np.random.default_rng(0)
    power, share = rng.uniform(50, 200, 300), rng.uniform(0, 100, 300)
    hit = np.where((power > 100) & (share > 30), "hit", "miss")
    rows = [(y, f"{10.0**-a:.3g}", f"{b:.1f}%") for y, a, b in zip(hit, power, share, strict=True)]
    data = {"train": str(write(tmp_path / "a.csv", rows[1:], rows[0])), "header": False}
    data |= {"label": "V1", "log10": "V2"}
    api.run_job({"job": "classify", "data": data}, tmp_path / "run", report=False)
    api.predict(tmp_path / "run", [tmp_path / "a.csv"], tmp_path / "out.csv")
    assert (np.array(read(tmp_path / "out.csv")["prediction"]) == hit).mean() > 0.98
    for text, message in [(",1e-99,0.5\n", "with and without %"), ("1e-99,5%\n", "has 2 columns")]:
        (tmp_path / "new.csv").write_text(text)
        with pytest.raises(InputError, match=message):
            api.predict(tmp_path / "run", [tmp_path / "new.csv"], tmp_path / "new-out.csv")


def test_a_failed_prediction_keeps_the_old_output(finished, tmp_path):
    out = tmp_path / "out.csv"
    api.predict(finished / "run", [finished / "test.csv"], out)
    earlier = out.read_text()
    with pytest.raises(InputError, match="no column named 'dose'"):
        api.predict(finished / "run", [write(tmp_path / "a.csv", [[1, 2]], ["age", "x"])], out)
    assert out.read_text() == earlier


@pytest.mark.parametrize("keys", [{}, PAPER], ids=["default", "paper"])
def test_three_classes_as_the_classifier_learns_them(tmp_path, keys):
    train, test = (patients(600, seed, ("a", "b", "c")) for seed in (0, 1))
    api.run_job(job(tmp_path, train, test, **keys), tmp_path / "run", report=False)
    api.predict(tmp_path / "run", [tmp_path / "test.csv"], tmp_path / "out.csv")
    out = read(tmp_path / "out.csv")
    shares = np.array([out[f"score {name}"] for name in "abc"], float).T
    model = CircuitClassifier(categorical_features=[2], **keys)
    model.fit(train[:, :3], train[:, 3].astype(str))
    assert shares == pytest.approx(model.predict_proba(test[:, :3]), abs=1e-6)
    assert np.array(out["score"], float) == pytest.approx(shares.max(axis=1))
    assert (np.array(out["prediction"]) == test[:, 3]).mean() > 0.7


def test_a_sorted_table_in_several_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 700)
    rows = sorted(patients(2000, 0), key=lambda row: row[3])
    results = api.run_job(job(tmp_path, rows, patients(400, 1)), tmp_path / "run", report=False)
    assert results.test.measures[0].accuracy > 0.88


def test_treatments_a_rerun_and_a_pool(tmp_path):
    keys = {"treatments": {"slow": {"rate": 0.1}, "fast": {}}, "rerun": {}, "pool": {}}
    api.run_job(
        job(tmp_path, patients(300, 0), patients(200, 1), **keys), tmp_path / "run", report=False
    )
    scores = read(tmp_path / "run/tables/scores.csv")
    assert scores["treatment"] == ("pooled", "slow", "fast", "slow reduced")
    assert min(map(float, scores["auc"])) > 0.9
    with pytest.raises(InputError, match="no treatment 'quick'"):
        api.predict(
            tmp_path / "run", [tmp_path / "test.csv"], tmp_path / "o.csv", treatment="quick"
        )


def test_more_islands_extend_a_run(tmp_path):
    keys = job(tmp_path, patients(300, 0))
    api.run_job(keys, tmp_path / "grown", {"evolution.islands": 3}, report=False)
    api.resume(tmp_path / "grown", {"evolution.islands": 10}, report=False)
    api.run_job(keys, tmp_path / "fresh", {"evolution.islands": 10}, report=False)
    grown, fresh = (read(tmp_path / name / "tables/rules.csv") for name in ("grown", "fresh"))
    assert grown == fresh


def test_two_rows_are_enough_to_finish(tmp_path):
    rows = [[0.1, 1, "north", "a"], [0.9, 2, "north", "b"]]
    results = api.run_job(job(tmp_path, rows, rows[:1]), tmp_path / "run")
    assert results.test.measures[0].confusion.sum() == 1


def test_a_test_class_that_training_lacks_is_refused_by_the_dry_run(tmp_path):
    keys = job(tmp_path, patients(100, 0), patients(100, 1, ("=ill", "dead")))
    with pytest.raises(InputError, match="has no class 'dead'"):
        api.check_job(keys, tmp_path / "run")


@pytest.mark.parametrize("seed", range(3))
def test_measures_equal_scikit_learns_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    labels, shares = rng.integers(3, size=300), rng.multinomial(6, [1 / 3] * 3, 300) / 6
    found = measure(shares, shares.argmax(axis=1), labels, calibrated=False)
    assert found.area == pytest.approx(metrics.roc_auc_score(labels, shares, multi_class="ovr"))
    assert np.array_equal(found.confusion, metrics.confusion_matrix(labels, shares.argmax(axis=1)))
