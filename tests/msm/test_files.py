import gzip

import h5py
import hdf5plugin
import numpy as np
import pytest
from scipy import io, sparse
from support.slow_lumping import WORKED

from skerry import msm
from skerry.common.errors import InputError
from skerry.msm import trajectories

ONE = [3, 3, 1, 1, 1, 12, 12, 3]
TWO = [ONE, [1, 1, 12, 3, 3]]
PADDED = [ONE, TWO[1] + [-1] * 3]


def joined(rows, cell=" ", line="\n"):
    return "".join(cell.join(map(str, row)) + line for row in rows)


def column(line="\n", form="{}"):
    return "".join(form.format(label, i) + line for i, label in enumerate(ONE))


def saved(tmp_path, text, name="file.txt"):
    data = text.encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return tmp_path / name


def read(path, layout="auto"):
    return [run.tolist() for run in msm.read_trajectories(path, layout).split()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (column(), [ONE]),
        ("# made in 2023\n#\n#@ radius = 0.1\n" + column(), [ONE]),
        ("\ufeffMicrostate\r\n" + column("\r\n"), [ONE]),
        ("Run 7 of villin\n\n" + column("\n\n"), [ONE]),
        (column(form="{:.18e}"), [ONE]),
        (column(form='"{}"'), [ONE]),
        (column(form="{},,"), [ONE]),
        ("frame,state\n" + column(form="{1},{0}"), [ONE]),
        ('@ title "states"\n' + column(form="{1}.5\t{0}"), [ONE]),
        (",0\n" + column(form="{1},{0}"), [ONE]),
        ("state,frame\n" + column(form="{0},{1}"), [ONE]),
        (joined([ONE]), [ONE]),
        (joined([ONE], ", "), [ONE]),
        (joined(TWO), TWO),
        ("# two runs\n" + joined(TWO, ","), TWO),
        ("sep=;\n" + joined(TWO, ";", ";;\r\n"), TWO),
        (joined(TWO, "\t"), TWO),
        (joined(PADDED), PADDED),
        ("3,3,,1,1\n1,1,3,3,3\n", [[3, 3, -1, 1, 1], [1, 1, 3, 3, 3]]),
    ],
)
def test_text_forms(tmp_path, text, expected):
    assert read(saved(tmp_path, text)) == expected
    assert read(saved(tmp_path, text, "FILE.DAT.gz")) == expected


def test_a_tall_table_is_read_only_when_its_direction_is_plain(tmp_path):
    runs = np.random.default_rng(0).integers(20, size=(30, 4)).repeat(3, axis=1)
    assert read(saved(tmp_path, joined(runs))) == runs.tolist()
    path = saved(tmp_path, "a,b,c,d,e\n" + joined(runs[:5].T, ","))
    with pytest.raises(InputError, match=r"layout: rows; .*layout: columns"):
        read(path)
    assert read(path, "columns") == runs[:5].tolist()
    assert read(path, "rows") == runs[:5].T.tolist()


def test_numpy_forms(tmp_path):
    np.save(tmp_path / "one.npy", np.array(ONE, np.uint8)[:, None])
    np.save(tmp_path / "rows.npy", PADDED)
    np.savez(tmp_path / "two.npz", *TWO)
    assert read([tmp_path / name for name in ("one.npy", "rows.npy", "two.npz")]) == [
        ONE,
        *PADDED,
        *TWO,
    ]
    assert msm.read_trajectories(tmp_path / "two.npz").names == ["two.npz:arr_0", "two.npz:arr_1"]


def test_msmbuilder_hdf5_with_blosc_and_padding(tmp_path):
    table = np.tile(np.array(PADDED, np.int32), (200, 1))
    with h5py.File(tmp_path / "Assignments.h5", "w") as file:
        file.create_dataset("arr_0", data=table, **hdf5plugin.Blosc())
        file["completed_trajs"] = np.ones(400, bool)
    assert read(tmp_path / "Assignments.h5") == table.tolist()


def test_enspara_hdf5_has_a_dataset_per_trajectory(tmp_path):
    with h5py.File(tmp_path / "new.h5", "w") as file:
        for i in range(12):
            file[f"arr_{i:02}"] = [i] * (i + 2)
    with h5py.File(tmp_path / "old.h5", "w") as file:
        file["array"], file["lengths"] = np.concatenate(TWO), [8, 5]
    assert read(tmp_path / "new.h5") == [[i] * (i + 2) for i in range(12)]
    assert read(tmp_path / "old.h5") == TWO


def test_a_ragged_npy_is_refused_with_a_line_that_converts_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("ragged.npy", np.array([np.array(run) for run in TWO], object))
    with pytest.raises(InputError, match="is a pickle") as refusal:
        read("ragged.npy")
    exec(str(refusal.value).partition("convert it with: ")[2])
    assert read("trajectories.npz") == TWO


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "", "empty"),
        ("a.txt", "# nothing\nstate\n", "no rows of numbers"),
        ("a.txt", "1\n2\nx\n", "line 3: 'x' is not a number"),
        ("a.txt", "1 2 x 2\n1 2 2 1\n", "line 1: 'x' is not a number"),
        ("a.txt", "1\n2.5\n", "frame 1: 2.5 is no state label"),
        ("a.txt", "1\n1e300\n", "no state label"),
        ("a.txt", "3,0\n3,0\n1,0\n", "layout"),
        ("a.txt", "1\n1,204\n3\n", "layout"),
        ("a.txt", joined(WORKED), "layout"),
        ("a.csv", "#DIV/0!,2,2\n1,2,2\n", "line 1: '#DIV/0!' is not a number"),
        ("a.csv", "t,state\n#REF!,2\n1,2\n", "line 2: '#REF!' is not a number"),
        ("a.npy", "1 2 3", "cannot read"),
        ("a.npz", "1 2 3", "cannot read"),
        ("a.h5", "1 2 3", "cannot read"),
        ("a.xtc", "", "cluster them"),
        ("a.mtx", "", "give it as counts"),
    ],
)
def test_bad_trajectories(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, text, name))


def test_too_many_frames_are_refused_before_reading(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("arr_0", (10**6, 10**6), "i4", chunks=(100, 100))
    with pytest.raises(InputError, match=f"over the limit of {trajectories.MAX_FRAMES:,}"):
        read(tmp_path / "huge.h5")


def test_count_forms(tmp_path):
    io.mmwrite(tmp_path / "general.mtx", sparse.coo_array(WORKED), symmetry="general")
    io.mmwrite(tmp_path / "symmetric.mtx", sparse.coo_array(WORKED / 1))
    io.mmwrite(tmp_path / "dense.mtx", WORKED)
    saved(tmp_path, (tmp_path / "general.mtx").read_text().replace("\n", "\r\n"), "windows.MTX.gz")
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csr_array(WORKED))
    np.save(tmp_path / "dense.npy", WORKED)
    np.savetxt(tmp_path / "dense.dat", WORKED, header="counts")
    saved(tmp_path, "Counts\n" + joined(WORKED / 1, ";").replace(".", ","), "excel.csv")
    for path in tmp_path.iterdir():
        counts = msm.read_counts(path, 4, "sliding")
        np.testing.assert_array_equal(counts.effective.toarray(), WORKED / 4, path.name)
        assert counts.states.tolist() == [0, 1, 2, 3, 4]


def test_counts_with_labels_as_pandas_writes_them(tmp_path):
    counts = msm.read_counts(saved(tmp_path, ",4,9\n4,10,2\n9,3,20\n"), 1, "effective")
    assert (counts.states.tolist(), counts.matrix.toarray().tolist()) == (
        [4, 9],
        [[10, 2], [3, 20]],
    )


HEADER = "%%MatrixMarket matrix coordinate "


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "0.9 0.1\n0.2 0.8\n", "holds probabilities"),
        ("a.txt", "1.208;22\n25;950\n", "'1.208' is ambiguous"),
        ("a.txt", "9 1 3\n2 8 3\n", "must be square"),
        ("a.txt", "9 1\n2\n", "line 2: 1 values, after rows of 2"),
        ("a.txt", ",1,2\n1,9,1\n3,1,9\n", "row labels differ"),
        ("a.mtx", HEADER + "real general\n2 2 2\n1 2 3,5\n2 1 4\n", "'1 2 3,5' is not valid"),
        ("a.mtx", HEADER + "integer general\n2 2 2\n1 2 3.5\n2 1 4\n", "is not valid"),
        ("a.mtx", HEADER + "real general\n2 2 3\n1 2 3\n", "cannot read"),
        ("a.mtx", HEADER + "real general\n2 2 99999999999\n1 2 3\n", "cut short"),
        ("a.mtx", HEADER + "real general\n2 2 1\n0 1 3\n", "cannot read"),
        ("a.mtx", HEADER + "real general\n999999999 999999999 1\n1 1 3\n", "over the limit"),
        ("a.mtx", HEADER + "pattern general\n2 2 3\n1 2\n2 1\n1 1\n", "no values"),
    ],
)
def test_bad_counts(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        msm.read_counts(saved(tmp_path, text, name), 1, "sliding")


@pytest.mark.parametrize(
    "text",
    [
        "# microstate macrostate\n1 7\n2 7\n5 3\n",
        "Microstate;Macrostate\r\n5;3\r\n4;-1\r\n1;7\r\n2;7\r\n",
        "7\n7\n3\n",
        "-1\n7\n7\n-1\n-1\n3\n",
    ],
)
def test_lumping_forms(tmp_path, text):
    lumping = msm.read_lumping(saved(tmp_path, text), np.array([1, 2, 5]))
    assert (lumping.microstates.tolist(), lumping.labels.tolist()) == ([1, 2, 5], [1, 1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0\n1 1\n", "microstate 1 more than once"),
        ("0\n1\n", "two columns"),
        ("1 2 3\n" * 2, "or two"),
    ],
)
def test_bad_lumpings(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        msm.read_lumping(saved(tmp_path, text), np.array([1, 2, 5]))


def test_a_lumpings_header_says_which_column_is_which(tmp_path):
    text = "My states\n\nNote;MacroState;microstate\nok;2;0\nsee again;0;1\n;1;2\n"
    lumping = msm.read_lumping(saved(tmp_path, text), np.arange(3))
    assert (lumping.microstates.tolist(), lumping.labels.tolist()) == ([0, 1, 2], [2, 0, 1])
    for text, message in [
        ("microstate\n0\n1\n2\n", "needs the columns"),
        ("microstate,macrostate\n0,\n1,\n2,\n", "no state label"),
    ]:
        with pytest.raises(InputError, match=message):
            msm.read_lumping(saved(tmp_path, text), np.arange(3))
