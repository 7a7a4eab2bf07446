import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

from skerry.common.errors import InputError
from skerry.engine.circuits import feature_usage
from skerry.engine.classifier import CircuitClassifier

PAPER = {
    "preset": "paper",
    "islands": 12,
    "population": 40,
    "updates": 1500,
    "evolution": {"gates": 4, "sites": 1000, "site_rate": 0.005},
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("options", [{}, PAPER], ids=["default", "paper"])
def test_it_is_a_scikit_learn_estimator(options):
    # As in scikit-learn's own forests, rows are drawn at random, so a weight is not quite a repeat.
    excused = {"check_sample_weight_equivalence_on_dense_data": "rows are drawn at random"}
    model = CircuitClassifier(**options)
    if "preset" in options:
        names = (check.func.__name__ for _, check in estimator_checks_generator(model))
        excused = {name: "the preset takes no weights" for name in names if "weight" in name}
    check_estimator(model, expected_failed_checks=excused)


@pytest.mark.parametrize("options", [{}, PAPER | {"updates": 3000}], ids=["default", "paper"])
def test_select_from_model_keeps_the_features_that_matter(options):
    values = np.random.default_rng(0).random((1500, 40))
    labels = (values[:, 7] > 0.25) & (values[:, 21] < 0.75)
    selector = SelectFromModel(CircuitClassifier(**options), max_features=2).fit(values, labels)
    assert selector.get_support(indices=True).tolist() == [7, 21]


def test_it_beats_a_tree():
    table = make_classification(900, 20, n_informative=8, n_classes=3, random_state=0)
    ours, tree = (
        cross_val_score(model, *table, cv=3, scoring="roc_auc_ovr").mean()
        for model in (CircuitClassifier(), DecisionTreeClassifier(min_samples_leaf=10))
    )
    assert ours > tree + 0.05


def test_usage_puts_planted_features_and_a_parity_pair_above_the_noise():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((2000, 3000), np.float32)
    parity = (values[:, 1500] > 0) ^ (values[:, 2900] > 0)
    labels = rng.logistic(size=2000) < values[:, 10] - values[:, 700] + 3 * parity - 1.5
    usage = feature_usage(CircuitClassifier().fit(values, labels).committee_).wired
    assert set(np.argsort(-usage)[:4]) == {10, 700, 1500, 2900}


def test_influence_is_the_change_that_shuffling_makes():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 4)).astype(np.float32)
    model = CircuitClassifier().fit(values, rng.logistic(size=3000) < values @ [2, 1, 0.5, 0])
    changes = []
    for feature in range(4):
        shuffled = values.copy()
        shuffled[:, feature] = rng.permutation(values[:, feature])
        moved = model.committee_.totals(shuffled) - model.committee_.totals(values)
        changes.append(np.abs(moved[:, 1]).mean())
    assert model.feature_importances_ == pytest.approx(changes / np.sum(changes), abs=0.02)


@pytest.mark.parametrize("options", [{}, PAPER | {"updates": 3000}], ids=["default", "paper"])
def test_categories_and_missing_values_in_a_data_frame(options):
    pandas = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    table = pandas.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue", None], 600),
            "size": np.where(rng.random(600) < 0.3, np.nan, rng.random(600)),
            "site": rng.integers(5, size=600),
        }
    )
    labels = np.where((table.colour == "green") | table["size"].isna(), "ill", "well")
    before = table.copy()
    model = CircuitClassifier(categorical_features=["site"], **options).fit(table, labels)
    assert model.committee_.categories == {"colour": ["blue", "green", "red"], "site": [*"01234"]}
    assert (pickle.loads(pickle.dumps(model)).predict(table) == labels).all()
    assert table.equals(before)


def test_an_array_of_objects_with_a_level_that_training_never_saw():
    table = np.array([["a", 0.5], ["b", 0.5], [None, 0.5]] * 40, object)
    model = CircuitClassifier(categorical_features=[0]).fit(table, [0, 1, 2] * 40)
    assert model.predict(table[:3]).tolist() == [0, 1, 2]
    assert np.isfinite(model.predict_proba(np.array([["new", 0.5]], object))).all()


def test_threads_change_nothing_and_the_seed_does():
    table = load_iris(return_X_y=True)
    one, two, other = (
        CircuitClassifier(**options).fit(*table).predict_proba(table[0])
        for options in ({}, {"n_jobs": 2}, {"random_state": 2})
    )
    assert np.array_equal(one, two)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "best"}, "preset must be"),
        ({"islands": 0}, "islands: "),
        ({"evolution": {"encoding": "binary-4"}}, "encoding: "),
        ({"categorical_features": ["petal"]}, "no column 'petal'"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(InputError, match=message):
        CircuitClassifier(**options).fit(*load_iris(return_X_y=True))
