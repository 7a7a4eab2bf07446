"""A table that the ranks read in parts is the table that one pass reads."""

import numpy as np
import pytest

from skerry.common.errors import InputError
from skerry.common.tables import formats, stream
from skerry.engine.runtime import Runner
from skerry.jobs.classify.dealt import Digests, store_training_table
from skerry.jobs.classify.settings import ClassifySettings
from skerry.jobs.classify.training_table import read_training_table

ROWS = 900
KEYS = {"group": "patient", "weight": "weight", "log10": "evalue"}


@pytest.fixture(autouse=True)
def small_spans(monkeypatch):
    monkeypatch.setattr(formats, "_SPAN_BYTES", 8000)
    monkeypatch.setattr(formats, "_FEWEST_SPAN_ROWS", 10)
    monkeypatch.setattr(stream, "_OPENING_CHARACTERS", 100)


def lines():
    """Some levels, classes and columns turn up only late in the file."""
    rng = np.random.default_rng(0)
    rows = [
        f"{i};{rng.normal():.3f};{rng.choice(list('zyxwv'[: 2 + i // 250]))};"
        f"{rng.choice(['p', 'q']) if i > 600 else ''};{rng.integers(99)}%;1e-{rng.integers(90)};"
        f"P{rng.integers(40)};{rng.integers(4)};{rng.choice(list('cba'[: 2 + i // 700]))}"
        for i in range(ROWS)
    ]
    return ["\ufeffA title", "id;size;site;late;share;evalue;patient;weight;y", *rows]


def stored(tmp_path, rows, end="\n"):
    (tmp_path / "table.csv").write_bytes(end.join(rows).encode())
    settings = ClassifySettings(data={"train": tmp_path / "table.csv", **KEYS})
    return store_training_table(settings, Runner(tmp_path / "checkpoints")), settings.data


def line_breaks_in_cells(rows):
    return [*rows[:2], *(row.replace(";z;", ';"z' + "\nz" * 99 + '";') for row in rows[2:])]


@pytest.mark.parametrize(
    ("change", "end", "in_parts"),
    [(list, "\n", True), (list, "\r\n", True), (line_breaks_in_cells, "\n", False)],
)
def test_parts_give_the_whole_table(tmp_path, change, end, in_parts):
    table, data = stored(tmp_path, change(lines()), end)
    whole, dealt = read_training_table(data), table.load()
    assert len(table.parts) > 2
    assert (dealt.assembly is not None) == in_parts
    for name in ("schema", "notes", "conventions"):
        assert getattr(dealt, name) == getattr(whole, name)
    examples = table.take(np.arange(len(table)))
    for name in ("values", "labels", "weights", "groups"):
        np.testing.assert_array_equal(getattr(examples, name), getattr(whole, name))
    rows = np.random.default_rng(1).integers(len(table), size=50)
    np.testing.assert_array_equal(table[rows], whole.values[rows])
    digests = Digests.of(table, Runner(tmp_path / "checkpoints")).load()
    assert len(set(digests)) == len(table)


def test_a_fault_in_a_later_part_is_named_by_its_line(tmp_path):
    rows = lines()
    rows[800] += ";extra"
    with pytest.raises(InputError, match="line 801: 10 cells"):
        stored(tmp_path, rows)


@pytest.mark.parametrize(("old", "new"), [(".", ","), ("%", " "), (";1e-", ";no-")])
def test_parts_that_are_each_sound_must_also_agree(tmp_path, old, new):
    rows = lines()
    stored(tmp_path, rows)
    content = (tmp_path / "table.csv").read_bytes()
    cut = content[: formats.table_spans(tmp_path / "table.csv")[1][0]].count(b"\n")
    with pytest.raises(InputError, match=f"line {cut + 1},"):
        stored(tmp_path, [*rows[:cut], *(row.replace(old, new) for row in rows[cut:])])
