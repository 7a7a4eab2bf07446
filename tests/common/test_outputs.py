import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from skerry.common.errors import InputError
from skerry.common.outputs import LEDGER, Outputs


def write(outputs, path, text, made_from=""):
    with outputs.written(path, made_from) as aside:
        aside.write_text(text)


def test_only_what_was_written_for_the_same_purpose_is_replaced(tmp_path):
    path, ours = tmp_path / "a", Outputs("one")
    path.touch()  # As mktemp leaves it: there is nothing to lose.
    write(ours, path, "first")
    write(ours, path, "second", "work")
    assert (ours.holds(path, "work"), ours.holds(path, "other work")) == (True, False)
    with pytest.raises(InputError, match="--force"):
        write(Outputs("another"), path, "third")
    path.write_text("edited")
    assert not ours.holds(path, "work")
    with pytest.raises(InputError, match="--force"):
        write(ours, path, "third")
    assert path.read_text() == "edited"
    write(Outputs("one", force=True), path, "third")
    assert path.read_text() == "third"


def test_links_and_pipes_are_written_through(tmp_path):
    link, target, pipe = (tmp_path / name for name in ("link", "target", "pipe"))
    link.symlink_to(target)
    for text in ("first", "second"):
        write(Outputs("one"), link, text)
    assert (link.is_symlink(), target.read_text()) == (True, "second")
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as threads:
        received = threads.submit(pipe.read_text)
        write(Outputs("one"), pipe, "through")
    assert (pipe.is_fifo(), received.result()) == (True, "through")


def test_a_line_cut_short_costs_no_other_line(tmp_path):
    (tmp_path / LEDGER).write_text('["b", "on')
    for text in ("first", "second"):
        write(Outputs("one"), tmp_path / "a", text)
    assert (tmp_path / "a").read_text() == "second"


def test_a_ledger_cannot_name_files_outside_its_folder(tmp_path):
    (folder := tmp_path / "run").mkdir()
    (folder / "up").symlink_to(tmp_path)
    (thesis := tmp_path / "thesis").write_text("years")
    names = ["../thesis", "up/thesis", str(thesis)]
    (folder / LEDGER).write_text("\n".join(json.dumps([name, "one", "", ""]) for name in names))
    Outputs("one", force=True, folder=folder).remove()
    assert thesis.exists()
