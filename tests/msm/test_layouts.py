"""Trajectories, counts and lumpings as programs write them: the clean result, or a refusal whose
advice leads to it."""

import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
from support.pipes import piped

from skerry import msm
from skerry.common.errors import InputError
from skerry.contacts.matrices import read_matrix


def walks(rng, count, frames):
    """Sticky runs over twelve labels, which start from 0 or 1."""
    moves = np.cumsum(rng.random((count, frames)) < rng.uniform(0.1, 0.7), axis=1)
    return np.take_along_axis(rng.integers(12, size=(count, frames + 1)), moves, 1) + rng.integers(
        2
    )


def as_r(table):
    """As R's write.table does: quoted names, and none above the row names."""
    lines = [" ".join(f'"{name}"' for name in table.columns)]
    lines += [
        f'"{name}" ' + " ".join(map(str, row))
        for name, row in zip(table.index, table.values, strict=False)
    ]
    return "\n".join(lines) + "\n"


def r_frame(values):
    rows, columns = np.shape(values)
    return pd.DataFrame(values, np.arange(rows) + 1, [f"V{i + 1}" for i in range(columns)])


def lines_of(*columns, form):
    return "".join(form.format(*cells) + "\n" for cells in zip(*columns, strict=True))


def long_form(runs):
    count, frames = runs.shape
    run, frame = np.divmod(np.arange(count * frames), frames)
    return pd.DataFrame({"run": run, "frame": frame, "state": runs.ravel()})


def trajectory_forms(runs):
    """Yield a file's content, and what its owner would answer if asked."""
    for layout, cells in (("rows", runs), ("columns", runs.T)):
        for header in (False, True):
            for index in (False, True):
                text = pd.DataFrame(cells).to_csv(header=header, index=index)
                yield text, {"layout": layout, "header": header, "index": index}
        yield cells, {"layout": layout}
        yield as_r(r_frame(cells)), {"layout": layout}
        yield r_frame(cells).to_csv(sep=";", quoting=2), {"layout": layout}
        yield pd.DataFrame(cells).rename_axis("n").to_csv(sep="\t"), {"layout": layout}
        yield pd.DataFrame(cells).rename(index="s{}".format).to_csv(), {"layout": layout}
    long = long_form(runs)
    times, states = long.frame * 0.2, long.state
    yield long.to_csv(), {}
    yield long.to_csv(index=False, header=False), {"layout": "columns", "columns": 3}
    yield long.sort_values("frame", kind="stable").to_csv(index=False), {}
    yield long[["state", "run"]].to_csv(index=False), {}
    yield long[["frame", "state"]].to_csv(), {}
    yield long.assign(run="sim" + long.run.astype(str)).to_csv(index=False), {}
    yield np.c_[times, states], {}
    yield np.array([long.frame, states]), {"header": True}
    yield '@ title "Clusters"\n@TYPE xy\n' + lines_of(times, states, form="{:10g} {:8}"), {}
    jumping = long.frame + long.run * 5000 + 1
    yield "#Frame  Cnum_00001\n" + lines_of(jumping, states, form="{:8} {:12}"), {}
    colvar = lines_of(times, np.sin(long.index), states, form=" {:f} {:f} {:f}")
    yield "#! FIELDS time phi state\n#! SET min_phi -pi\n" + colvar, {"columns": "state"}
    blocks = [lines_of(run, form="{}") for run in runs]
    for between in ("\n", "# next run\n", "&\n", "state\n", ",,\n"):
        yield "state\n" + between.join(blocks), {"blank_lines": "split"}


def answered(read, answers):
    """Read, giving only the settings that the refusals ask for."""
    given = {}
    while True:
        try:
            return read(**given)
        except InputError as error:
            asked = [key for key in answers if f"data.{key}" in str(error) and key not in given]
            assert asked, error
            given[asked[0]] = answers[asked[0]]


def saved(tmp_path, content, name="file"):
    if isinstance(content, str):
        (tmp_path / f"{name}.txt").write_text(content)
        return tmp_path / f"{name}.txt"
    with h5py.File(tmp_path / f"{name}.h5", "w") as file:
        file["dtrajs"] = content
    return tmp_path / f"{name}.h5"


@pytest.mark.parametrize(("count", "frames"), [(2, 60), (3, 200), (12, 40), (40, 25)])
def test_runs_written_in_any_way_are_the_same_runs(tmp_path, count, frames):
    runs = walks(np.random.default_rng(count), count, frames)
    for content, answers in trajectory_forms(runs):
        path = saved(tmp_path, content)
        found = answered(lambda path=path, **keys: msm.read_trajectories(path, **keys), answers)
        assert [run.tolist() for run in found.split()] == runs.tolist(), content[:200]


def test_no_transition_crosses_a_missing_frame(tmp_path):
    states = pd.Series([0, 1, 0, None, None, 2, 3, 2], name="state", dtype="Int64")
    for text in (
        states.to_csv(index=False),
        states.to_csv(),
        states.to_csv(index=False, na_rep="NA"),
        states.dropna().to_csv(),
        states.to_csv(sep="\t", header=False),
    ):
        counts = msm.count_transitions(msm.read_trajectories(saved(tmp_path, text)), 1)
        assert counts.matrix.sum() == 4 and counts.matrix[:2, 2:].sum() == 0


def test_times_stored_beside_the_labels_are_no_run(tmp_path):
    states = walks(np.random.default_rng(0), 1, 100)[0]
    np.savez(tmp_path / "run.npz", time=np.arange(100), states=states)
    assert msm.read_trajectories(tmp_path / "run.npz").frames.tolist() == states.tolist()


def test_an_array_in_memory_is_not_read_across_its_runs():
    runs = walks(np.random.default_rng(0), 3, 200)
    assert msm.count_transitions(pd.DataFrame(runs), 1).matrix.sum() == 597
    with pytest.raises(InputError, match=r"list\(array\.T\)"):
        msm.count_transitions(runs.T, 1)


def test_blank_lines_may_be_only_spacing(tmp_path):
    path = saved(tmp_path, "1\n2\n\n1\n1\n")
    assert msm.read_trajectories(path, blank_lines="skip").offsets.tolist() == [0, 4]


def test_frames_at_two_spacings_are_refused(tmp_path):
    text = lines_of(np.r_[0:100, 100:400:10], np.arange(130) // 7 % 3, form="{} {}")
    with pytest.raises(InputError, match="not evenly spaced"):
        msm.read_trajectories(saved(tmp_path, text))


def test_a_file_counts_once_however_it_is_reached(tmp_path):
    path = saved(tmp_path, lines_of(walks(np.random.default_rng(0), 1, 300)[0], form="{}"))
    (tmp_path / "soft.txt").symlink_to(path)
    (tmp_path / "hard.txt").hardlink_to(path)
    assert msm.read_trajectories([path, *tmp_path.iterdir()]).names == ["file.txt"]
    copy = saved(tmp_path, path.read_text(), "copy")
    assert msm.read_trajectories([path, copy]).copies() == [("file.txt", "copy.txt")]


@pytest.mark.parametrize("layout", ["auto", "rows", "columns"])
def test_uneven_rows_take_memory_in_proportion_to_the_file(tmp_path, layout):
    path = saved(tmp_path, "1 1 2 " * 3000 + "\n" + "1 1 1 2 2\n2 2 1 1 1\n" * 1000)
    tracemalloc.start()
    try:
        assert len(msm.read_trajectories(path, layout).frames) == 19_000
    except InputError:
        assert layout == "columns"
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 200 * path.stat().st_size


def test_every_reader_takes_a_pipe(tmp_path):
    with piped(saved(tmp_path, "state\n" + "1\n2\n" * 50_000)) as pipe:
        assert len(msm.read_trajectories(pipe).frames) == 100_000
    with piped(saved(tmp_path, "9;1\n2;8\n")) as pipe:
        assert msm.read_counts(pipe, 1, "sliding").matrix.sum() == 20
    with piped(saved(tmp_path, "# microstate, state\n1,5\n2,0\n")) as pipe:
        assert msm.read_lumping(pipe, np.array([1, 2])).labels.tolist() == [1, 0]


def matrix_forms(matrix, labels):
    """Yield a file's content, the labels that it gives, and its owner's answers."""
    table, positions = pd.DataFrame(matrix, labels, labels), np.arange(len(labels))
    for header in (False, True):
        for index in (False, True):
            text = table.to_csv(header=header, index=index)
            yield text, labels if header or index else positions, {"header": header, "index": index}
    yield table.rename_axis("from").to_csv(sep="\t"), labels, {}
    yield table.to_string(), labels, {}
    yield "0" + table.to_csv(), labels, {"header": True}
    yield as_r(table), labels, {}
    yield as_r(r_frame(matrix)), positions + 1, {}
    yield r_frame(matrix).to_csv(index=False), positions, {}
    yield table.rename(index="S{}".format, columns="S{}".format).to_csv(), positions, {}


@pytest.mark.parametrize("labels", [range(4), range(1, 13), [3, 8, 9, 20, 21]], ids=str)
def test_counts_written_in_any_way_are_the_same_counts(tmp_path, labels):
    rng = np.random.default_rng(0)
    matrix = rng.integers(30, size=(len(labels),) * 2) + 200 * np.eye(len(labels), dtype=int)
    for text, states, answers in matrix_forms(matrix, np.array(labels)):
        path = saved(tmp_path, text)
        counts = answered(
            lambda at=path, **keys: msm.read_counts(at, 1, "sliding", **keys), answers
        )
        assert counts.matrix.toarray().tolist() == matrix.tolist(), text
        assert counts.states.tolist() == states.tolist(), text


@pytest.mark.parametrize("first", [0, 1, 24])
def test_scores_of_residue_pairs_written_in_any_way_are_the_same(tmp_path, first):
    matrix = np.random.default_rng(0).random((6, 6)).round(3)
    matrix = np.triu(matrix, 1) + np.triu(matrix, 1).T
    for text, _, _ in matrix_forms(matrix, np.arange(6) + first):
        np.testing.assert_allclose(
            read_matrix(saved(tmp_path, text), 6), matrix, 1e-6, err_msg=text
        )
        with pytest.raises(InputError, match="7 residues"):
            read_matrix(saved(tmp_path, text), 7)


@pytest.mark.parametrize("decimals", [0, 1, 4])
@pytest.mark.parametrize("axis", [0, 1])
def test_percentages_are_not_counts(tmp_path, decimals, axis):
    counts = np.random.default_rng(0).integers(50, size=(12, 12))
    shares = (100 * counts / counts.sum(axis, keepdims=True)).round(decimals)
    path = saved(tmp_path, pd.DataFrame(shares).to_csv())
    with pytest.raises(InputError, match=r"data\.percentages: false"):
        msm.read_counts(path, 1, "effective")
    assert msm.read_counts(path, 1, "effective", percentages=False).matrix.sum() > 1150


def test_totals_are_not_counts(tmp_path):
    counts = np.random.default_rng(0).integers(50, size=(4, 4))
    counts = np.c_[counts, counts.sum(axis=1)]
    text = pd.DataFrame(np.r_[counts, [counts.sum(axis=0)]]).to_csv(header=False, index=False)
    with pytest.raises(InputError, match="are totals"):
        msm.read_counts(saved(tmp_path, text), 1, "sliding")


@pytest.mark.parametrize("microstates", [range(6), range(1, 7), [0, 2, 3, 5, 6, 9]], ids=str)
def test_a_lumping_is_never_shifted(tmp_path, microstates):
    microstates, macrostates = np.array(microstates), [1, 0, 0, 2, 1, 2]
    series = pd.Series(macrostates, microstates)
    pairs = pd.DataFrame({"microstate": microstates, "macrostate": macrostates})
    plain = [
        series.to_csv(index=False, header=False),
        series.rename("set").to_csv(index=False),
        series.to_csv(header=False),
        pairs.to_csv(),
        as_r(pairs),
        "# " + pairs.to_csv(index=False, sep=" ", columns=["macrostate", "microstate"]),
        pairs.set_axis(["from", "to"], axis=1).to_csv(),
    ]
    doubtful = [
        series.to_csv(),
        series.to_csv(index=False),
        pd.Series(macrostates).to_csv(),
        as_r(r_frame(np.c_[macrostates])),
    ]
    for text in plain + doubtful:
        try:
            lumping = msm.read_lumping(saved(tmp_path, text), microstates)
        except InputError as error:
            assert text in doubtful and "microstate,macrostate" in str(error)
        else:
            assert lumping.assign(microstates).tolist() == macrostates, text
