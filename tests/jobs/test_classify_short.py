"""Short models, folds, weights and explanations in the classify job."""

import csv
import runpy

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from support.rule_text import holds

from skerry.common.errors import InputError
from skerry.engine.classifier import CircuitClassifier
from skerry.jobs import api
from skerry.jobs.classify import validation
from skerry.jobs.classify.page import page

NAMES = ["dose (mg)", "age and size", "=site", "sex"]


def patients(count, seed, classes=2, sites=("north", "not south", "west is far")):
    rng = np.random.default_rng(seed)
    dose, age = rng.random((2, count)).round(3)
    site, sex = rng.choice(sites, count), rng.choice(["F", "M"], count)
    unknown = rng.random(count) < 0.15
    level = dose + 0.4 * (site == "not south") + 0.4 * (sex == "F") * (age > 0.5) + 0.4 * unknown
    level += rng.normal(0, 0.2, count)
    outcome = np.digitize(level, np.quantile(level, np.arange(1, classes) / classes))
    site = np.where(rng.random(count) < 0.05, "", site)
    columns = dose, np.where(unknown, "", age.astype(str)), site, sex, outcome
    return dict(zip([*NAMES, "y"], columns, strict=True))


def write(path, columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def run(folder, columns, data=(), **keys):
    data = {"train": str(write(folder / "train.csv", columns)), **dict(data)}
    api.run_job({"job": "classify", "data": data, **keys}, folder / "run", report=False)
    return folder / "run"


def predict(done, table, **options):
    api.predict(done, [table], done.parent / "out.csv", **options)
    return read(done.parent / "out.csv")


def chances(rows):
    if "score 0" in rows[0]:
        return np.array([[float(row[f"score {k}"]) for k in range(3)] for row in rows])
    return np.array([[1 - float(row["score"]), float(row["score"])] for row in rows])


@pytest.fixture(scope="module", params=[(2, None), (3, 4)], ids=["default", "short"])
def finished(request, tmp_path_factory):
    folder, (classes, most) = tmp_path_factory.mktemp("short"), request.param
    done = run(folder, patients(500, 0, classes), max_rules=most, folds=5 if most else None)
    new = patients(60, 1, classes, ("north", "not south", "west is far", "unseen"))
    new["sex"] = np.append(["X", ""], new["sex"][2:])
    return done, write(folder / "new.csv", new), classes, most


def recomputed(rules, rows, classes, label):
    totals = np.zeros((len(rows), classes))
    for rule in rules:
        fired = [holds(rule["condition"], row) for row in rows]
        totals[:, int(rule[label].split()[-1])] += np.multiply(fired, float(rule["weight"]))
    return softmax(totals, axis=1)


def test_the_tables_of_rules_alone_give_the_predictions(finished):
    done, new, classes, most = finished
    for name, label, model in ("rules", "effect", None), ("scorecard", "class", "short"):
        rules = read(done / "tables" / f"{name}.csv")
        expected = chances(predict(done, new, treatment=model))
        assert recomputed(rules, read(new), classes, label) == pytest.approx(expected, abs=1e-4)
    assert len(rules) <= (3 * (most + 1) if most else 11)
    short, full = (chances(predict(done, new, treatment=one)) for one in ("short", "full"))
    assert (chances(predict(done, new)) == (short if most else full)).all()
    assert 0 < np.abs(short - full).mean() < 0.15


def test_the_exported_function_gives_the_predictions(finished):
    done, new, *_ = finished
    assert "import skerry" not in (done / "short_model.py").read_text()
    model, rows = runpy.run_path(done / "short_model.py"), predict(done, new, treatment="short")
    found = [list(model["probabilities"](row).values()) for row in read(new)]
    assert found == pytest.approx(chances(rows), abs=1e-5)
    assert [model["predict"](row) for row in read(new)] == [row["prediction"] for row in rows]


@pytest.mark.parametrize("model", ["short", "full"])
def test_explanations_add_up_to_the_log_odds(finished, model):
    done, new, classes, _ = finished
    rows = predict(done, new, treatment=model, explain=True)
    totals = np.zeros((len(rows), classes))
    for label in range(classes == 2, classes):
        prefix = f"{label}: " * (classes > 2)
        total, *parts = [
            key for key in list(rows[0])[3 + 3 * (classes > 2) :] if key.startswith(prefix)
        ]
        assert total == f"{prefix}log_odds" and len(parts) > 2
        totals[:, label] = [sum(float(row[key]) for key in parts) for row in rows]
        assert totals[:, label] == pytest.approx([float(row[total]) for row in rows], abs=1e-4)
    assert softmax(totals, axis=1) == pytest.approx(chances(rows), abs=1e-4)


def test_the_report_leads_with_the_scorecard_whose_coverage_is_true(finished):
    done, *_ = finished
    training = read(done.parent / "train.csv")
    for rule in read(done / "tables" / "scorecard.csv"):
        covered = [row["y"] == rule["class"] for row in training if holds(rule["condition"], row)]
        assert float(rule["coverage"]) == pytest.approx(len(covered) / len(training))
        if rule["rule"] != "0":
            assert float(rule["class_share"]) == pytest.approx(np.mean(covered))
    shown = page(api.load_results(done))
    assert shown.sections[0].title == "The short model" and "cross-validation" in shown.headline[0]
    areas = [float(row["auc"]) for row in read(done / "tables" / "accuracy_by_size.csv")]
    assert 0.6 < areas[0] < areas[-1] - 0.05


def test_the_interval_covers_the_score_on_new_rows(finished):
    done, _, classes, _ = finished
    fresh = patients(4000, 2, classes)
    found = chances(predict(done, write(done.parent / "fresh.csv", fresh)))
    truth = np.mean([roc_auc_score(fresh["y"] == k, one) for k, one in enumerate(found.T)])
    (row,) = read(done / "tables" / "cross_validation.csv")
    assert float(row["auc_low"]) < truth < float(row["auc_high"])
    assert float(row["auc"]) == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("kind", ["groups", "copies", "large", "paper"])
def test_rows_of_one_patient_cannot_flatter_the_score(tmp_path, monkeypatch, kind):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(150), 5)
    values = rng.normal(size=(150, 4))[who] + rng.normal(size=(750, 4)) * 1e-3 * (kind != "copies")
    columns = {**dict(zip("abcd", values.T, strict=True)), "y": rng.integers(2, size=150)[who]}
    data, keys = {}, {"scorecard": False}
    if kind != "copies":
        columns["who"], data = who, {"group": "who"}
    if kind == "large":
        monkeypatch.setattr(validation, "LARGE_ROWS", 500)
    if kind == "paper":
        small = {"islands": 2, "population": 20, "updates": 100, "gates": 4, "sites": 1000}
        keys = {"preset": "paper", "evolution": small, "folds": 2}
    done = run(tmp_path, columns, data, **keys)
    scores = api.load_results(done).validation
    assert scores.folds == {"large": 1, "paper": 2}.get(kind, 5) and scores.together
    assert 0.3 < np.nanmean(scores.treatments["main"][:, 0]) < 0.68


def test_a_job_weighs_rows_and_classes_as_the_estimator_does(tmp_path):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(400, 2)).round(2), rng.choice([0, 1, 5], 400)
    y = (x[:, 0] > rng.normal(size=400)).astype(int)
    data = {"weight": "w", "class_weights": {1: 3}}
    done = run(
        tmp_path, {"a": x[:, 0], "w": weights, "b": x[:, 1], "y": y}, data, folds=0, max_rules=3
    )
    model = CircuitClassifier(max_rules=3, class_weight={1: 3}).fit(x, y, sample_weight=weights)
    found = chances(predict(done, write(tmp_path / "new.csv", {"a": x[:, 0], "b": x[:, 1]})))
    assert found == pytest.approx(model.predict_proba(x), abs=1e-5)


def test_the_exported_function_takes_logarithms_itself(tmp_path):
    powers = np.random.default_rng(0).integers(200, size=100)
    evalues = ["0", "", *(f"1e-{power}" for power in powers[2:])]
    columns = {"evalue": evalues, "y": (powers > 90).astype(int)}
    done = run(tmp_path, columns, {"log10": "evalue"}, folds=0, max_rules=2, scorecard=False)
    exported = runpy.run_path(str(done / "short_model.py"))["probabilities"]
    found = [exported(row)["1"] for row in read(tmp_path / "train.csv")]
    assert found == pytest.approx(chances(predict(done, tmp_path / "train.csv"))[:, 1], abs=1e-5)
    assert np.ptp(found) > 0.5


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        ({"weight": "age and size"}, {}, "line .*must be a number"),
        ({"weight": "y"}, {}, "of its own"),
        ({"class_weights": {"ill": 2}}, {}, "the classes are 0, 1"),
        ({"class_weights": {"1": 0}}, {}, "above zero"),
        ({"class_weights": "balanced"}, {"preset": "paper"}, "default learner"),
        ({}, {"max_rules": 5, "preset": "paper"}, "default learner"),
        ({}, {"folds": 1}, "at least 2"),
        ({"group": "sex"}, {"folds": 3}, "only 2 groups"),
    ],
)
def test_bad_keys_are_refused(tmp_path, data, keys, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, patients(60, 0), data, **keys)


@pytest.mark.parametrize("labels", [[0, 1, 1, 1], [0, 0, 1, 1, 1, 2]])
def test_a_tiny_table_still_runs(tmp_path, labels):
    done = run(tmp_path, {"a": np.cos(np.arange(len(labels))), "y": labels})
    api.rebuild_report(done)
    assert len(predict(done, tmp_path / "train.csv", treatment="short", explain=True)) == len(
        labels
    )
