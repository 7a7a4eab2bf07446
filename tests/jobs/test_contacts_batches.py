"""``skerry predict`` on long proteins, on batches with bad records, and on stopped batches."""

import csv
import re

import gemmi
import numpy as np
import pytest
from support.proteins import number, pdb_lines, pdb_path, random_sequence, write_lines

from skerry.common.errors import InputError
from skerry.contacts.alignments import Alignment
from skerry.contacts.language_model.windows import score_in_windows, windows
from skerry.contacts.structures import read_structure
from skerry.jobs.api import predict
from skerry.jobs.contacts.predictor import Predictor, load_predictor

SEQUENCES = {name: read_structure(pdb_path(name)).sequence for name in ("2cviA", "1i8nA", "3a4rA")}
STRUCTURES = pdb_path("2cviA").parent


def fasta(folder, sequences):
    return write_lines(folder / "in.fasta", [f">{name}\n{x}" for name, x in sequences.items()])


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def rr_pairs(path):
    cells = [line.split() for line in path.read_text().splitlines() if line[0].isdigit()]
    return {(int(i) - 1, int(j) - 1): float(score) for i, j, _, _, score in cells}


@pytest.fixture
def predicted(monkeypatch):
    """The proteins that are predicted, in order. One that is named in `stop_at` is interrupted."""

    class Names(list):
        stop_at = None

    names, original = Names(), Predictor.predict

    def spy(self, alignment, *others):
        if alignment.name == names.stop_at:
            raise KeyboardInterrupt
        names.append(alignment.name)
        return original(self, alignment, *others)

    monkeypatch.setattr(Predictor, "predict", spy)
    return names


@pytest.mark.parametrize("length", [5, 20, 21, 30, 31, 77])
def test_windows_put_each_score_in_its_place_and_leave_the_unseen_out(length):
    whole = np.random.default_rng(length).random((length, length), np.float32)
    joined = score_in_windows(lambda part: whole[part, part], length, 20)
    inside = np.array(
        [[w.start <= at < w.stop for at in range(length)] for w in windows(length, 20)]
    )
    seen = inside.T @ inside
    assert inside.sum(1).max() <= 20
    assert seen[abs(np.subtract.outer(range(length), range(length))) <= 10].all()
    np.testing.assert_allclose(joined, np.where(seen, whole, np.nan), rtol=1e-5)


def test_a_long_protein_lists_only_the_pairs_that_a_window_saw(tmp_path, monkeypatch):
    sequence = SEQUENCES["2cviA"]
    start = load_predictor("contacts").predict(Alignment.of_sequence("start", sequence[:56]))
    inputs, options = [fasta(tmp_path, {"2cviA": sequence})], {"structures": STRUCTURES}
    predict("contacts", inputs, tmp_path / "whole", no_pictures=True, **options)
    monkeypatch.setattr(Predictor, "_window", lambda *_: 56)
    predict("contacts", inputs, tmp_path / "parts", **options)
    pairs = rr_pairs(tmp_path / "parts" / "2cviA.rr")
    assert set(pairs) == {(i, j) for i in range(83) for j in range(i + 6, 83) if j < 56 or i >= 27}
    assert pairs[3, 40] == pytest.approx(start[3, 40], abs=1e-6)
    whole, parts = (rows_of(tmp_path / name / "scores.csv")[0] for name in ("whole", "parts"))
    assert parts["contacts"] == whole["contacts"]  # Those that no window saw count as missed.
    assert load_predictor("contacts").notes("x", 83)


def test_only_the_language_model_needs_windows():
    assert not load_predictor("contacts").notes("x", 3000)
    assert not load_predictor("contacts-esm").notes("x", 1022)
    assert "windows of 1,022" in load_predictor("contacts-esm").notes("x", 1023)[0]


def test_bad_records_are_listed_and_the_rest_written(tmp_path, predicted):
    bad = {
        "gene": "ATGGCTAGCTTAGGCC",
        "pair": "MKVLE:MKV",
        "huge": random_sequence(3001),
        "none": "",
    }
    bad |= {"unsolved": "MKVLATGHEE", "1lpbA": random_sequence(80)}
    broken = write_lines(tmp_path / "2xcjA.a3m", [">q", "MKVLATGH", ">r", "MK"])
    out, options = tmp_path / "out", {"structures": STRUCTURES, "no_pictures": True}
    with pytest.raises(InputError, match="7 of 10 proteins could not be predicted"):
        predict("contacts", [broken, fasta(tmp_path, bad | SEQUENCES)], out, **options)
    causes = {row["protein"]: row["cause"] for row in rows_of(out / "failures.csv")}
    words = ["columns", "DNA", "complex", "limit", "no residues", "no structure", "not the query's"]
    assert list(causes) == ["2xcjA", *bad]
    assert all(word in cause for word, cause in zip(words, causes.values(), strict=True))
    assert {path.stem for path in out.glob("*.rr")} == set(SEQUENCES)
    assert {row["protein"] for row in rows_of(out / "scores.csv")} == set(SEQUENCES)
    predict("contacts", [fasta(tmp_path, SEQUENCES)], out, **options)
    assert not (out / "failures.csv").exists()
    assert predicted == list(SEQUENCES)


def test_a_stopped_batch_carries_on_to_the_same_files(tmp_path, predicted):
    inputs, options = [fasta(tmp_path, SEQUENCES)], {"structures": STRUCTURES, "no_pictures": True}
    predicted.stop_at = "3a4rA"
    with pytest.raises(KeyboardInterrupt):
        predict("contacts", inputs, tmp_path / "stopped", **options)
    predicted.stop_at = None
    predict("contacts", inputs, tmp_path / "stopped", **options)
    assert predicted == list(SEQUENCES)
    predict("contacts", inputs, tmp_path / "whole", **options)
    assert files_in(tmp_path / "stopped") == files_in(tmp_path / "whole")


def test_a_changed_protein_is_redone_and_nothing_stale_stays(tmp_path, predicted):
    out, one = tmp_path / "out", {"2cviA": SEQUENCES["2cviA"]}
    predict("contacts", [fasta(tmp_path, one)], out, structures=STRUCTURES)
    one["2cviA"] += "WW"
    predict("contacts", [fasta(tmp_path, one)], out, no_pictures=True)
    assert (predicted, list(files_in(out))) == (["2cviA"] * 2, ["2cviA.rr"])
    assert max(rr_pairs(out / "2cviA.rr")) == (78, 84)


@pytest.mark.parametrize("numbers", [lambda n: n - 10, lambda n: min(n, 50)], ids=["own", "shared"])
def test_the_viewers_scripts_draw_the_top_pairs_on_the_right_atoms(tmp_path, numbers):
    lines = [f"{x[:22]}{numbers(number(x)):4}{x[26:]}" for x in pdb_lines("2cviA")]
    inputs = [fasta(tmp_path, {"a;b": "GSH" + SEQUENCES["2cviA"]})]
    structure = write_lines(tmp_path / "x.pdb", lines)
    predict("contacts", inputs, tmp_path, structures=structure, no_pictures=True)
    chain = gemmi.read_structure(str(tmp_path / "a_b.view.pdb"))[0][0]
    assert chain[0].seqid.num == (-9 if numbers(1) < 0 else 4)
    places = {str(residue.seqid): at for at, residue in enumerate(chain)}
    pymol = (tmp_path / "a_b.pml").read_text().replace("\\", "")
    found = re.findall(
        r"distance \w+_(\w+), .*resi (\S+) and name (\w+), .*resi (\S+) and name (\w+)", pymol
    )
    chimerax = re.findall(
        r":(\S+)@(\w+) :(\S+)@(\w+) .*name (\w+)", (tmp_path / "a_b.cxc").read_text()
    )
    assert [(kind, *ends) for *ends, kind in chimerax] == found
    for kind, i, first, j, second in found:
        apart = chain[places[i]][first][0].pos.dist(chain[places[j]][second][0].pos)
        assert (apart < 8) == (kind == "right")
    ranked = [pair for pair in rr_pairs(tmp_path / "a_b.rr") if pair[0] >= 3]
    assert {(places[i] + 3, places[j] + 3) for _, i, _, j, _ in found} == set(ranked[:83])
