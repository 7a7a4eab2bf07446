import shutil
import threading
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from skerry.common.errors import InputError
from skerry.engine.runtime import Runner, checkpoints

calls = []


def square(x) -> float:
    calls.append(x)
    return float(np.sum(x) ** 2)


def total(parts) -> float:
    calls.append("total")
    return sum(part.load() for part in parts)


def sum_of_squares(folder, count, inputs=""):
    """Return the job's result, and the tasks that it had to run."""
    calls.clear()
    runner = Runner(folder, inputs=inputs)
    parts = runner.map("squares", {str(i): partial(square, i) for i in range(count)})
    return runner.call("total", partial(total, parts)).load(), list(calls)


def test_only_missing_work_is_done(tmp_path):
    assert sum_of_squares(tmp_path / "a", 3) == (5, [0, 1, 2, "total"])
    assert sum_of_squares(tmp_path / "a", 4) == (14, [3, "total"])
    shutil.move(tmp_path / "a", tmp_path / "moved")
    assert sum_of_squares(tmp_path / "moved", 4) == (14, [])
    assert sum_of_squares(tmp_path / "moved", 2, inputs="other") == (1, [0, 1, "total"])


def test_a_damaged_checkpoint_is_named_and_only_its_work_is_redone(tmp_path, caplog):
    sum_of_squares(tmp_path, 3)
    damaged = tmp_path / "squares" / "1.h5"
    damaged.write_bytes(damaged.read_bytes()[:-1])
    assert sum_of_squares(tmp_path, 3) == (5, [1])
    assert f"{damaged} is damaged" in caplog.text


def test_other_arguments_never_get_an_old_result(tmp_path):
    arguments = [np.array([1, 2]), np.array([1, 3]), [1, 4], [[1], [5]], 7, 7.5]
    results = [Runner(tmp_path).call("one", partial(square, x)).load() for x in arguments]
    assert results == [9, 16, 25, 36, 49, 56.25]


@dataclass
class Twice:
    x: int

    def apply(self):
        return 2 * self.x


@dataclass
class Thrice:
    x: int

    def apply(self):
        return 3 * self.x


def applied(what) -> int:
    return what.apply()


def number_in(path) -> int:
    return int(path.read_text())


def frame_total(frame) -> int:
    return int(frame["a"].sum())


def test_other_code_classes_and_files_never_get_an_old_result(tmp_path):
    import pandas as pd

    def result(task):
        return Runner(tmp_path / "run").call("one", task).load()

    def adding(amount):
        return lambda: 1 + amount

    assert [result(task) for task in (lambda: 1, lambda: 2, adding(2), adding(3))] == [1, 2, 3, 4]
    assert [result(partial(applied, kind(1))) for kind in (Twice, Thrice)] == [2, 3]
    assert [result(Twice(x).apply) for x in (1, 2)] == [2, 4]
    assert [result(partial(frame_total, pd.DataFrame({"a": [x]}))) for x in (1, 2)] == [1, 2]
    for name, number in (("a", 1), ("b", 2), ("b", 30)):
        (tmp_path / name).write_text(str(number))
        assert result(partial(number_in, tmp_path / name)) == number
    with pytest.raises(InputError, match="include a generator"):
        result(partial(sum, (x for x in range(3))))


def test_a_result_that_this_host_sees_late_is_waited_for(tmp_path):
    stored = Runner(tmp_path).call("one", partial(square, 3))
    threading.Timer(0.2, stored.path.rename(tmp_path / "unseen").rename, [stored.path]).start()
    assert stored.load() == 9


def test_task_names_stay_inside_the_folder_and_apart(tmp_path):
    names = ["../../out", "1abcA", "1abca", "a/b", "a_b", "x" * 500]
    tasks = {name: partial(square, i) for i, name in enumerate(names)}
    results = Runner(tmp_path / "run").map("../stage", tasks)
    assert [result.load() for result in results] == [0, 1, 4, 9, 16, 25]
    assert len({str(path).lower() for path in (tmp_path / "run").glob("*/*.h5")}) == len(names)


@pytest.mark.parametrize(("period", "saved"), [(0, 7), (3600, None)])
def test_slices_save_when_due_for_the_same_identity_only(tmp_path, monkeypatch, period, saved):
    monkeypatch.setattr(checkpoints, "SAVE_EVERY_SECONDS", period)
    checkpoints.activity.begin_task()
    Runner(tmp_path).slices("island", 1).pause(lambda: 7, 0.5)
    assert Runner(tmp_path).slices("island", 1).restore(int) == saved
    assert Runner(tmp_path).slices("island", 2).restore(int) is None


def sliced(slices, keep) -> int:
    slices.restore(int)
    slices.pause(lambda: 1, 0.5)
    if keep:
        slices.save(2)
    return 0


@pytest.mark.parametrize(("keep", "left"), [(True, 2), (False, None)])
def test_a_state_outlives_its_task_only_if_saved(tmp_path, monkeypatch, keep, left):
    monkeypatch.setattr(checkpoints, "SAVE_EVERY_SECONDS", 0)
    runner = Runner(tmp_path)
    runner.call("long", partial(sliced, runner.slices("long"), keep))
    assert runner.slices("long").restore(int) == left
