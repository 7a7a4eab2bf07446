"""Tables as people save them: the clean file's values, or a message that names the cause."""

import gzip

import h5py
import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from skerry.common.errors import InputError
from skerry.common.tables import arrays, delimited, source, stream, svmlight
from skerry.engine.circuits.examples import Schema
from skerry.jobs.classify.new_rows import read_new_rows
from skerry.jobs.classify.settings import TableData
from skerry.jobs.classify.training_table import Conventions, read_training_table

CLEAN = "size,colour,mass,y\n1.5,red,1200.5,yes\n2.25,blue,3,no\n,red,4,yes\n0.125,blue,5,no\n"
VALUES = np.float32([[1.5, 1, 1200.5], [2.25, 0, 3], [np.nan, 1, 4], [0.125, 0, 5]])
SCHEMA = Schema(["size", "colour", "mass"], ["no", "yes"], {"colour": ["blue", "red"]})
LINES = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def saved(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, **keys):
    return read_training_table(TableData(train=path, **keys))


def new_values(path, schema, conventions=None):
    batches = read_new_rows(path, schema, conventions or Conventions(), range(len(schema.features)))
    return np.concatenate([batch.values for batch in batches])


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace("\n,", "\nNA,").replace(",", "   ").replace("\n", " \n  "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "titles": "My data,,,\nExported,today,by,me\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "comment": CLEAN + "# the end\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below": "\n".join([LINES[0], *(f"{line}," for line in LINES[1:])]),
    "pandas index": "\n".join(f"{i - 1 if i else ''},{line}" for i, line in enumerate(LINES)),
    "R row names": "\n".join([LINES[0], *(f"{i},{line}" for i, line in enumerate(LINES[1:]))]),
    "identifiers": "\n".join(f"id{i},{line}" for i, line in enumerate(LINES)),
    "header of two lines": CLEAN.replace("mass", '"mass\n"'),
    "column named #": "\n".join(f"{'n' * i or '#'},{line}" for i, line in enumerate(LINES)),
    "numpy's header": "# made today\n# " + CLEAN,
    "plumed": "#! FIELDS "
    + CLEAN.replace("\n,", "\nnan,").replace(",", " ").replace("\n", "\n#! SET a 1\n", 1),
    "a row commented out": CLEAN + "# 7,red,8,no\n",
    "joined with cat": "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
    "spaces before quotes": CLEAN.replace(",red", ', "red"').replace("1200.5,yes", "1200.5,yes,,"),
    "a dash for missing": CLEAN.replace("\n,", "\n-,"),
    "index read back": "\n".join(f"{i or 'Unnamed: 0'},{line}" for i, line in enumerate(LINES)),
    "label's case": CLEAN.replace(",y\n", ",Y\n"),
    **{word: CLEAN.replace("\n,", f"\n{word},") for word in ("NA", "n/a", "NaN", "?", "#N/A")},
}


@pytest.mark.parametrize("batch", [1, 1 << 20])
@pytest.mark.parametrize("form", SAME)
def test_saved_forms_give_the_same_table(tmp_path, monkeypatch, form, batch):
    monkeypatch.setattr(delimited, "_BATCH_CHARACTERS", batch)
    monkeypatch.setattr(stream, "_OPENING_CHARACTERS", batch)
    path = saved(tmp_path, SAME[form])
    table = read(path)
    assert table.schema == SCHEMA
    assert table.labels.tolist() == [1, 0, 1, 0]
    np.testing.assert_array_equal(table.values, VALUES)
    np.testing.assert_array_equal(new_values(path, SCHEMA), VALUES)


def test_gzip(tmp_path):
    path = saved(tmp_path, gzip.compress(CLEAN.encode()), "table.CSV.GZ")
    np.testing.assert_array_equal(read(path).values, VALUES)


def test_a_batch_never_ends_inside_a_quoted_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_CHARACTERS", 1)
    table = read(saved(tmp_path, CLEAN.replace("red", '"red,\nnearly"')))
    assert table.schema.categories == {"colour": ["blue", "red,\nnearly"]}
    np.testing.assert_array_equal(table.values, VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (LINES[0], "no data rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace(",y\n", ",class\n"), "no column named 'y'; its columns are size, colour"),
        ("a,b,c\n1,y,0\n2,y,1\n3,n,0\n", "no column named 'y'; its columns are a, b, c"),
        ("a,y\n0.5,1,0\n1.5,0,1\n", "2 column names above rows of 3 cells"),
        (CLEAN.replace("mass", "size"), "2 columns named 'size'"),
        (CLEAN + "1,red\n", "line 6: 2 cells"),
        (CLEAN + "3.875,,1212.5,\n", "line 6: 'y' is missing"),
        (CLEAN.replace("2.25", "about 2"), "line 3, column 'size': 'about 2' is not a number"),
        (CLEAN.replace("2.25", "#DIV/0!"), "'#DIV/0!' is not a number"),
        (CLEAN.replace("1200.5", '"1,200.5"'), "'1,200.5' is among numbers with both"),
        (GERMAN.replace("1200,5", "1.200"), "is among numbers with both"),
        ("mass;y\n1.200;a\n35;b\n", "'1.200' is ambiguous"),
        ('mass,y\n"1,200",a\n3,b\n', "'1,200' is ambiguous"),
        (CLEAN.replace("\n", "\ncm,,kg,class\n", 1), "'cm' is not a number"),
        (CLEAN + "1,Red,1,no\n", "both 'red' and 'Red'"),
        (CLEAN + LINES[1] + "\n1,red,1,No\n", "both 'No' and 'no'"),
        (CLEAN.replace("no", "yes"), "'yes' in every row"),
        ("x,y\n" + "".join(f"1,{i}.5\n" for i in range(50)), "not look like a column of classes"),
        ("x,y\n" + "".join(f"1,{i}\n" for i in range(999)), "over 256 different values"),
        ("x,y\na,1\nb,0\n", "no feature columns"),
    ],
)
def test_doubtful_tables_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content))


def test_named_categories_are_taken_as_written(tmp_path):
    path = saved(tmp_path, "gene,site,y\n" + "AA,10,1\nAa,9,-1\naa,9,+1\n" * 2)
    table = read(path, categorical=["gene", "site"])
    categories = {"gene": ["AA", "Aa", "aa"], "site": ["9", "10"]}
    assert table.schema == Schema(["gene", "site"], ["-1", "1"], categories)
    assert new_values(path, table.schema)[:3].tolist() == [[0, 1], [1, 0], [2, 0]]


def test_ignored_and_group_columns_are_no_features(tmp_path):
    table = read(saved(tmp_path, CLEAN), ignore="MASS", group="colour")
    assert (table.schema.features, table.groups.tolist()) == (["size"], [1, 0, 1, 0])


def test_new_rows_are_matched_by_name(tmp_path):
    path = saved(tmp_path, "Mass;note;COLOUR;size\n1;x;RED;2\n3;x;green;4\n5;x;;6\n")
    np.testing.assert_array_equal(new_values(path, SCHEMA), [[2, 1, 1], [4, -1, 3], [6, np.nan, 5]])


def test_too_many_cells_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MOST_CELLS", 11)
    with pytest.raises(InputError, match="over 11 cells"):
        read(saved(tmp_path, CLEAN))


@pytest.mark.parametrize("zero_based", [True, False])
def test_svmlight_equals_what_scikit_learn_wrote(tmp_path, monkeypatch, zero_based):
    monkeypatch.setattr(svmlight, "_BATCH_CHARACTERS", 500)
    rng = np.random.default_rng(0)
    values = np.float32(rng.normal(size=(60, 9)) * (rng.random((60, 9)) < 0.25))
    labels = rng.integers(3, size=60)
    path = tmp_path / "table.txt"
    dump_svmlight_file(
        values, labels, str(path), zero_based=zero_based, comment="made", query_id=labels
    )
    table = read(path)
    assert table.schema.features == [str(i + 1 - zero_based) for i in range(9)]
    assert np.array_equal(table.values, values)
    assert np.array_equal(table.labels, labels)


def test_svmlight_keeps_the_base_and_width_of_training(tmp_path):
    schema = read(saved(tmp_path, "1 0:1 2:3\n0 1:2\n", "train.svm")).schema
    assert new_values(saved(tmp_path, "0 1:5\n1 2:6 7:1\n", "new.svm"), schema).tolist() == [
        [0, 5, 0],
        [0, 0, 6],
    ]


def test_svmcon_files_load_as_they_are(tmp_path):
    def example(label, value):
        return f"# 12 3\n{label} " + "".join(f"{i}:{value * (i < 689)} " for i in range(1, 710))

    table = read(saved(tmp_path, f"{example('+1', 0.5)}\n{example('-1', 0.25)}\n", "1abc.svm"))
    assert table.schema.classes == ["-1", "1"]
    assert table.values.shape == (2, 709)
    assert table.values.sum(axis=1).tolist() == [344, 172]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 3:1 2:1", "line 3: indices must ascend"),
        ("0 1:1,5 2:1", "line 3: expected a label and index:value"),
        ("0 1 2:1", "line 3: expected"),
        ("0 4000000000:1", "the limit is 200,000"),
    ],
)
def test_bad_svmlight_lines_are_named(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, f"1 1:1 3:1\n\n{line}\n", "table.svm"))


def write_arrays(path, **named):
    if path.suffix == ".npz":
        np.savez_compressed(path, **named)
    else:
        with h5py.File(path, "w", track_order=True) as file:
            for name, array in named.items():
                file[name] = array
    return path


@pytest.mark.parametrize("name", ["table.npz", "table.h5"])
@pytest.mark.parametrize("layout", ["columns", "records", "matrix"])
def test_arrays_give_the_same_table(tmp_path, monkeypatch, name, layout):
    monkeypatch.setattr(arrays, "BATCH_CELLS", 12)
    monkeypatch.setattr(arrays, "_LARGEST_IN_MEMORY", 150)
    columns = {
        "size": VALUES[:, 0],
        "colour": np.array([b"red", b"blue"] * 2),
        "mass": VALUES[:, 2],
        "y": np.array([b"yes", b"no"] * 2),
    }
    if layout == "records":
        columns = {"table": np.rec.fromarrays(columns.values(), names=list(columns))}
    if layout == "matrix":
        columns["X"] = np.asfortranarray([columns.pop("size"), columns.pop("mass")]).T
        columns["feature_names"] = np.array([b"size", b"mass"])
    path = write_arrays(tmp_path / name, **columns)
    table = read(path)
    order = [table.schema.features.index(feature) for feature in SCHEMA.features]
    np.testing.assert_array_equal(table.values[:, order], VALUES)
    np.testing.assert_array_equal(new_values(path, SCHEMA), VALUES)
    assert (table.schema.classes, table.labels.tolist()) == (SCHEMA.classes, [1, 0, 1, 0])


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"X": np.zeros((2, 4)), "y": np.arange(4)}, r"one entry for each row, but has X \(2, 4\)"),
        ({"X": np.array([{}, {}]), "y": np.arange(2)}, "Pickled"),
        ({"X": np.zeros((2, 2, 2)), "y": np.arange(2)}, "X is not a column or table"),
        (
            {"X": np.eye(2), "y": np.arange(2), "feature_names": ["a"]},
            "each of the 1 feature_names",
        ),
        ({}, "holds no arrays"),
    ],
)
def test_bad_arrays_name_the_cause(tmp_path, named, message):
    with pytest.raises(InputError, match=message):
        read(write_arrays(tmp_path / "table.npz", **named))


@pytest.mark.parametrize("name", ["table.npz", "table.h5", "table.xlsx", "table.csv.gz"])
def test_a_file_of_another_kind_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(saved(tmp_path, CLEAN, name))
