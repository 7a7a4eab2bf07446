"""One table, written in many ways or spoilt in many ways: the clean result, or a refusal."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from support.pipes import piped

from skerry.common.errors import InputError
from skerry.common.tables import delimited, source, stream
from skerry.engine.classifier import CircuitClassifier
from skerry.engine.table_checks import leaked_rows, row_digests
from skerry.jobs.classify.settings import TableData
from skerry.jobs.classify.training_table import read_training_table


def frame(rng, rows=120):
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 60, rows),
            "dose": rng.normal(0, 20, rows).round(2),
            "site": rng.choice(["north", "south", "far, west"], rows),
            "y": rng.choice(["ill", "well"], rows),
        }
    )
    table.loc[rng.random(rows) < 0.2, "dose"] = np.nan
    return table


def read(tmp_path, content, **keys):
    text = content if isinstance(content, str) else content.to_csv(index=False)
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_training_table(TableData(train=tmp_path / "table.csv", **keys))


def written_somehow(table, rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    separator = pick(",", ";", "\t", "|")
    number = pick("{}", "{}", "{}%", "{} %", "{:.6e}", " {} ")
    minus, point = pick("-", "-", "\u2212"), pick(".", ".", ",")
    missing = pick("", "NA", "-", "nan", "#N/A", "\u2013")
    cells = [number.format(x).replace("-", minus).replace(".", point) for x in table.dose]
    table = table.assign(dose=np.where(table.dose.isna(), missing, cells))
    index = pick(None, None, "", "Unnamed: 0", "id", "X", "without a heading")
    if index is not None:
        numbers = pick(np.arange(len(table)), rng.permutation(2 * len(table))[: len(table)])
        table.insert(0, index, numbers)
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC)
    lines = table.to_csv(sep=separator, index=False, quoting=quoting).splitlines()
    if index == "without a heading":
        lines[0] = lines[0].partition(separator)[2]
    if index is None:
        lines[0] = pick("", "", "# ") + lines[0]
    for _ in range(pick(0, 0, 3)):
        extra = pick("", "  ", separator * (table.shape[1] - 1), "# note, with; marks", lines[0])
        lines.insert(rng.integers(1, len(lines) + 1), extra)
    titles = pick([], [], ["My study"], ["# made by a script", ""], [f"Export{separator * 3}"])
    return pick("", "\ufeff") + pick("\n", "\r\n", "\r").join(titles + lines) + pick("", "\n")


def spoilt(text, rng):
    """Leave one or two quotes open."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    rows = [at for at, line in enumerate(lines) if "north" in line]
    for at in rng.choice(rows, rng.integers(1, 3), replace=False):
        line = lines[at]
        lines[at] = (
            line.replace('north"', "north")
            if '"north"' in line
            else line.replace("north", '"north')
        )
    return "\n".join(lines)


def same(table, clean):
    equal = np.array_equal(table.values, clean.values, equal_nan=True)
    return equal and table.schema == clean.schema and np.array_equal(table.labels, clean.labels)


def test_any_way_of_writing_gives_the_clean_table_and_a_slip_no_other(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(40):
        table = frame(rng)
        clean, text = read(tmp_path, table), written_somehow(table, rng)
        monkeypatch.setattr(delimited, "_BATCH_CHARACTERS", rng.choice([700, 1 << 20]))
        monkeypatch.setattr(stream, "_OPENING_CHARACTERS", rng.choice([100, 1 << 16]))
        assert same(read(tmp_path, text), clean), text
        try:
            assert same(read(tmp_path, spoilt(text, rng)), clean), text
        except InputError as error:
            refused += 1
            assert ", line " in str(error)
    assert refused > 20


@pytest.mark.parametrize("name", ["table.csv", "table.svm"])
def test_a_pipe_gives_the_files_table(tmp_path, name):
    rows = [f"{i % 2} 1:{i % 7} 3:{i % 11}\n" for i in range(20_000)]
    text = "".join(rows) if name == "table.svm" else frame(np.random.default_rng(0), 9000)
    table = read(tmp_path, text)
    with piped(tmp_path / "table.csv") as pipe:
        assert same(read_training_table(TableData(train=pipe)), table)


@pytest.mark.parametrize("label", ["y", "ill", "V4"])
def test_a_table_without_a_header_loses_no_row(tmp_path, label):
    table = frame(np.random.default_rng(0)).assign(y=["ill", "well"] * 60)
    text = table.to_csv(index=False, header=False)
    with pytest.raises(InputError, match=r"data\.header: false"):
        read(tmp_path, text, label=label)
    found = read(tmp_path, text, header=False, label="V4")
    np.testing.assert_array_equal(found.values, read(tmp_path, table).values)


def test_names_that_are_numbers_or_values_can_be_a_header(tmp_path):
    rows = "0.5,0.1,y\n0.3,0.2,n\n" * 4
    assert read(tmp_path, "a,b,y\n" + rows).schema.features == ["a", "b"]
    assert read(tmp_path, "400,410,class\n" + rows, label="class").schema.features == ["400", "410"]
    assert read(tmp_path, "0,1,2\n" + rows, label="2").schema.features == ["0", "1"]
    assert len(read(tmp_path, "400,410,y\n" + rows, header=True).labels) == 8


def test_numpys_header_names_the_columns(tmp_path):
    text = io.StringIO()
    np.savetxt(text, np.c_[np.arange(8) / 2, np.arange(8) % 3, np.arange(8) % 2], header="a,c,y")
    table = read(tmp_path, text.getvalue())
    assert (table.schema.features, table.schema.classes) == (["a", "c"], ["0", "1"])
    assert len(table.labels) == 8


@pytest.mark.parametrize(
    "spell",
    [
        lambda dose: f"{dose} mg",
        lambda dose: f"${abs(dose)}",
        lambda dose: dose if dose > 10 else "ND",
        lambda dose: dose if dose > 10 else "<10",
    ],
)
def test_numbers_never_become_categories_unasked(tmp_path, spell):
    table = frame(np.random.default_rng(0)).dropna()
    table["dose"] = table.dose.round().map(spell)
    with pytest.raises(InputError, match="'dose' looks like numbers"):
        read(tmp_path, table)
    with pytest.raises(InputError, match="'dose' looks like numbers"):
        CircuitClassifier().fit(table.drop(columns="y"), table.y)
    assert "dose" in read(tmp_path, table, categorical="dose").schema.categories


def test_a_dash_is_a_level_among_categories(tmp_path):
    table = read(tmp_path, "strand,y\n" + "-,a\n-,b\n+,a\n" * 2)
    assert table.schema.categories == {"strand": ["+", "-"]}


def test_values_that_float32_would_merge_are_refused(tmp_path):
    table = frame(rng := np.random.default_rng(0))
    powers = rng.uniform(-200, -20, len(table))
    for values in (1.7e9 + rng.uniform(0, 600, len(table)), 10**powers):
        table["dose"] = values
        with pytest.raises(InputError, match="values of 'dose' would become equal"):
            read(tmp_path, table)
        with pytest.raises(InputError, match="values of 'dose' would become equal"):
            CircuitClassifier().fit(table.drop(columns="y"), table.y)
    found = read(tmp_path, table, log10="dose")
    assert found.schema.features[1] == "log10(dose)"
    np.testing.assert_allclose(found.values[:, 1], powers, rtol=1e-6)
    assert read(tmp_path, table, numeric="dose").schema.features[1] == "dose"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(120) + 1000),
        ("n", np.r_[0:70, 0:50]),
        ("n", np.random.default_rng(0).permutation(200)[:120]),
        ("patient_id", np.random.default_rng(0).integers(10**6, size=120)),
        ("visit", pd.date_range("2020", periods=60).repeat(2)),
    ],
)
def test_row_numbers_and_dates_are_left_out_unless_named(tmp_path, name, values):
    table = frame(np.random.default_rng(0))
    found = read(tmp_path, table.assign(**{name: values}))
    assert same(found, read(tmp_path, table))
    assert found.notes[-1].startswith("Left out") and f": {name}." in found.notes[-1]
    key = "categorical" if name == "visit" else "numeric"
    assert name in read(tmp_path, table.assign(**{name: values}), **{key: name}).schema.features


def test_whole_measurements_are_no_row_numbers(tmp_path):
    rng = np.random.default_rng(0)
    for rows in (12, 40, 400):
        spans = np.geomspace(2, 10**6, 60).astype(int)
        table = pd.DataFrame(rng.integers(spans, size=(rows, 60))).add_prefix("gene")
        table = table.sort_values("gene59").assign(y=np.arange(rows) % 2)
        assert len(read(tmp_path, table).schema.features) == 60


def test_levels_that_differ_only_as_numbers_stay_apart(tmp_path):
    text = "code,y\n" + "250.0,a\n250.00,b\nV10,a\nV11,b\nV12,b\n" * 2
    with pytest.raises(InputError, match=r"both '250\.0' and '250\.00'"):
        read(tmp_path, text)
    levels = read(tmp_path, text, categorical="code").schema.categories["code"]
    assert levels[:2] == ["250.0", "250.00"]


def test_every_column_of_an_ignored_name_is_left_out(tmp_path):
    table = read(tmp_path, "a,b,b,y\n1,2,3,0\n4,5,6,1\n", ignore="b")
    assert table.schema.features == ["a"]


def test_a_measurement_is_no_label(tmp_path):
    values, target = load_diabetes(return_X_y=True)
    table = pd.DataFrame(values).add_prefix("x").assign(y=target)
    with pytest.raises(InputError, match="does not look like a column of classes"):
        read(tmp_path, table)
    with pytest.raises(InputError, match="214 different numbers"):
        CircuitClassifier().fit(values, target)
    assert len(read(tmp_path, table, categorical="y").schema.classes) == 214
    assert len(read(tmp_path, table.assign(y=np.arange(442) % 26)).schema.classes) == 26


def test_a_sparse_file_over_the_limit_is_refused_before_it_is_filled_in(tmp_path):
    rows = source.MOST_CELLS // 199_999 + 1
    with pytest.raises(InputError, match="over 2,000,000,000 cells"):
        read(tmp_path, "0 1:1 199999:1\n1 2:1\n" * rows)


@pytest.mark.parametrize("seed", range(5))
def test_repeats_are_a_leak_only_beyond_chance(seed):
    rng = np.random.default_rng(seed)

    def leaked(training, test):
        both = np.r_[training, test]
        return leaked_rows(row_digests(both, np.zeros(1200, int)), np.arange(1200) >= 600, training)

    for levels in (2, 6, 15, 10**6):
        training, test = rng.integers(levels, size=(2, 600, 3)).astype(np.float32)
        assert not leaked(training, test).any()
    copied = np.r_[training[:50], test[50:]]
    assert np.flatnonzero(leaked(training, copied)).tolist() == [*range(50)]
    # Rows that were oversampled before the split repeat as often within training.
    training, test = training[rng.integers(600, size=(2, 600))]
    assert leaked(training, test).mean() > 0.5


def test_the_classifier_follows_scikit_learns_conventions():
    table = frame(np.random.default_rng(0), 200)
    labels = (table.pop("y") == "ill") | (table.dose > 0)
    clean = CircuitClassifier().fit(table, labels).predict_proba(table)
    masked = CircuitClassifier(categorical_features=[False, False, True]).fit(table, labels)
    assert np.array_equal(masked.predict_proba(table), clean)
    objects = table.astype(object).where(table.notna(), None)
    assert np.array_equal(CircuitClassifier().fit(objects, labels).predict_proba(objects), clean)
    with pytest.raises(InputError, match="'visit' holds dates"):
        CircuitClassifier().fit(table.assign(visit=pd.date_range("2020", periods=200)), labels)
    with pytest.warns(UserWarning, match="row numbers or identifiers: index"):
        model = CircuitClassifier().fit(table.reset_index(), np.arange(200) < 100)
    assert model.feature_importances_[0] == 0
