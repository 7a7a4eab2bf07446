"""The contacts job and prediction, as a user meets them."""

import gc
import pickle

import gemmi
import numpy as np
import pytest
from support.contact_jobs import TEST, TRAIN, make_job, rows_of, rr_pairs, sequence_of
from support.esm import smallest_esm
from support.proteins import (
    number,
    pdb_lines,
    pdb_path,
    random_sequence,
    relatives,
    write_a3m,
    write_lines,
)
from threadpoolctl import threadpool_info, threadpool_limits

from skerry.common.errors import InputError
from skerry.contacts.alignments import Alignment
from skerry.contacts.datasets.catalogue import Folder, locate
from skerry.contacts.datasets.lists import MAX_CHAINS, read_classes, read_ids
from skerry.contacts.features import FeatureSet, esm, first_map
from skerry.contacts.structures import read_structure
from skerry.contacts.traits import predict_traits
from skerry.contacts.truth import map_structure, squared_distances
from skerry.engine.runtime import Runner
from skerry.engine.runtime.runner import InProcess
from skerry.jobs.api import check_job, load_results, predict, run_job
from skerry.jobs.contacts.job import prepare
from skerry.jobs.contacts.predictor import Predictor, load_predictor
from skerry.jobs.contacts.settings import ContactSettings


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A default run with alignments, classes, and a further set of awkward chains."""
    folder = tmp_path_factory.mktemp("contacts")
    job = make_job(folder)
    for name in TRAIN + TEST:
        write_a3m(folder / "msa" / f"{name}.a3m", relatives(sequence_of(name), 6, change=0.2))
    broken = [line for line in pdb_lines("2cviA") if not 20 < number(line) < 30]
    other = [line[:21] + "B" + line[22:] for line in pdb_lines("1i8nA")]
    write_lines(folder / "more" / "1abc.pdb", [*other, "TER", *broken])
    write_lines(folder / "more" / "=twin<b>.pdb", pdb_lines("2xcjA")[:-60])
    further = {"structures": str(folder / "more")}
    further["test"] = str(write_lines(folder / "more.txt", ["1ABC_A", "=twin<b>"]))
    job["data"] |= {
        "alignments": str(folder / "msa"),
        "classes": str(write_lines(folder / "classes.csv", ["ID;Class", "2CVIA;alpha+beta"])),
        "test_sets": {"more": further},
    }
    run_job(job, folder / "run")
    return folder / "run"


def test_top_l_holds_the_true_contacts_and_the_authors_numbers(run):
    rows = rows_of(run / "tables" / "top_l.csv")
    assert list(rows[0])[:5] == ["protein", "i", "j", "score", "contact"]
    for name in TEST:
        chain = gemmi.read_structure(str(pdb_path(name)))[0][0]
        own = [row for row in rows if row["protein"] == name]
        assert len(own) == len(chain)
        assert sorted(own, key=lambda row: -float(row["score"])) == own
        for row in own:
            ends = [chain[int(row[end]) - 1] for end in "ij"]
            a, b = (one["CA" if one.name == "GLY" else "CB"][0].pos for one in ends)
            assert row["contact"] == str(int(a.dist(b) < 8))
            assert [row["residue_i"], row["residue_j"]] == [str(one.seqid) for one in ends]


def test_score_tables_add_up_from_top_l(run):
    top = rows_of(run / "tables" / "top_l.csv")
    row = next(r for r in rows_of(run / "tables" / "separation_scores.csv") if r["guesses"] == "L")
    right = sum(r["contact"] == "1" for r in top)
    assert (row["separation"], int(row["correct"]), int(row["guessed"])) == ("6+", right, len(top))
    assert float(row["fmax"]) == pytest.approx(right / (len(top) + int(row["contacts"])))
    assert float(row["fmax"]) > 2 * float(row["random_fmax"])
    classes = [r for r in rows_of(run / "tables" / "class_scores.csv") if r["separation"] == "6+"]
    assert [r["class"] for r in classes] == ["alpha+beta", "unknown"]
    assert sum(int(r["correct"]) for r in classes) == right


def test_homologs_are_flagged_and_scored_apart(run):
    proteins = {row["protein"]: row for row in rows_of(run / "tables" / "proteins.csv")}
    flagged = {name: row["training_homolog"] for name, row in proteins.items()}
    assert flagged == {"2cviA": "", "1i8nA": "", "1ABC_A": "", "'=twin<b>": "2xcjA"}
    assert proteins["1ABC_A"]["length"] == "74"
    subsets = {
        (r["set"], r["chains"], r["proteins"]) for r in rows_of(run / "tables" / "range_scores.csv")
    }
    assert subsets == {("test", "all", "2"), ("more", "all", "2"), ("more", "no homolog", "1")}
    page = (run / "report.html").read_text()
    assert "=twin&lt;b&gt;" in page
    assert "twin<b>" not in page


def test_predict_repeats_the_runs_scores_whatever_structure_is_given(run, tmp_path):
    alignment = run.parent / "msa" / "2cviA.a3m"
    predict(run, [alignment], tmp_path / "plain")
    predict(run, [alignment], tmp_path / "scored", structures=run.parent / "pdb")
    pairs = rr_pairs(tmp_path / "plain" / "2cviA.rr")
    assert pairs == rr_pairs(tmp_path / "scored" / "2cviA.rr")
    assert set(pairs) == {(i, j) for i in range(1, 84) for j in range(i + 6, 84)}
    assert list(pairs.values()) == sorted(pairs.values(), reverse=True)
    top = [row for row in rows_of(run / "tables" / "top_l.csv") if row["protein"] == "2cviA"]
    for row in top:
        assert pairs[int(row["i"]), int(row["j"])] == pytest.approx(float(row["score"]), abs=2e-6)
    scored = rows_of(tmp_path / "scored" / "scores.csv")[0]
    assert int(scored["correct"]) == sum(row["contact"] == "1" for row in top)
    assert (tmp_path / "plain" / "2cviA.png").read_bytes().startswith(b"\x89PNG")


def test_without_pictures_the_rr_file_is_the_same(run, tmp_path):
    fasta = write_lines(tmp_path / "x.fasta", [">x", sequence_of("2cviA")])
    for name, no_pictures in (("with", False), ("without", True)):
        predict(run, [fasta], tmp_path / name, no_pictures=no_pictures)
    assert {path.name for path in (tmp_path / "with").glob("x*")} == {"x.rr", "x.png"}
    (only,) = (tmp_path / "without").glob("x*")
    assert only.read_bytes() == (tmp_path / "with" / "x.rr").read_bytes()


def test_python_predicts_on_one_thread_and_puts_the_callers_settings_back(
    run, tmp_path, monkeypatch
):
    def settings():
        return {pool["num_threads"] for pool in threadpool_info()}, gc.get_threshold()

    seen, original = [], Predictor.predict
    monkeypatch.setattr(Predictor, "predict", lambda *a: seen.append(settings()) or original(*a))
    fasta = write_lines(tmp_path / "x.fasta", [">x", sequence_of("2cviA")])
    with threadpool_limits(2):
        before = settings()
        predict(run, [fasta], tmp_path / "out", no_pictures=True)
        assert (seen[0][0], settings()) == ({1}, before)
    assert 2 in before[0]


def test_conkit_reads_the_rr_file(run, tmp_path):
    conkit = pytest.importorskip("conkit.io")
    predict(run, [run.parent / "msa" / "2cviA.a3m"], tmp_path)
    contacts = conkit.read(str(tmp_path / "2cviA.rr"), "casprr").top_map
    assert contacts.sequence.seq == sequence_of("2cviA")
    assert {c.id: c.raw_score for c in contacts} == rr_pairs(tmp_path / "2cviA.rr")


def test_a_fasta_of_many_proteins_stays_inside_its_folder(run, tmp_path):
    fasta = write_lines(tmp_path / "x.fa", [">sp|P1|A_B name", "MKVLATGHEE", ">../$up", "MKV"])
    predict(run, [fasta], tmp_path / "out")
    written = {path.name: len(rr_pairs(path)) for path in tmp_path.rglob("*.rr")}
    assert written == {"sp_P1_A_B.rr": 10, "_.__up.rr": 0}


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([">a", "MKVLATGH", ">b", "MKVLATGG"], {}, "--as"),
        ([">a", "MKVLATGH", ">A", "MKVLATG"], {}, "rename one"),
        ([">a", "MKVLATGH"], {"treatment": "other"}, "choose from main"),
        ([">a", "MKVLATGH"], {"matrices": {"m": "x"}}, "no --matrix"),
        ([">a", random_sequence(80)], {"structures": pdb_path("2cviA")}, "not the query's"),
        ([">a", "MKVLATGH", ">b", "MKV"], {"structures": pdb_path("2cviA")}, "give a folder"),
    ],
)
def test_bad_predictions_write_nothing(run, tmp_path, lines, options, message):
    with pytest.raises(InputError, match=message):
        predict(run, [write_lines(tmp_path / "x.fasta", lines)], tmp_path / "out", **options)
    assert not list(tmp_path.glob("out/*"))


def test_the_preset_votes_on_688_features_and_alpha_carbons(tmp_path):
    evolution = {
        "islands": 4,
        "population": 40,
        "updates": 600,
        "examples": 2000,
        "stage_updates": 300,
    }
    results = run_job(
        make_job(tmp_path, preset="paper", evolution=evolution), tmp_path / "run", report=False
    )
    assert (results.recipe.atom, len(results.trained[0].committee.features)) == ("CA", 688)
    tables = tmp_path / "run" / "tables"
    ours = [
        r
        for r in rows_of(tables / "separation_scores.csv")
        if (r["guesses"], r["separation"]) == ("all", "6+")
    ]
    shared = [row for row in rows_of(tables / "committee_scores.csv") if row["networks"] == "4"]
    assert len(ours) == 2
    assert {r["updates"]: r["fmax"] for r in ours} == {r["updates"]: r["fmax"] for r in shared}
    assert {row["score"] for row in rows_of(tables / "top_l.csv")} <= {
        "0",
        "0.25",
        "0.5",
        "0.75",
        "1",
    }


def test_training_rows_stand_for_all_pairs_and_never_see_their_own_structure(tmp_path):
    job = make_job(tmp_path)
    settings = ContactSettings(data=job["data"])
    prepared = prepare(settings, Runner(tmp_path / "a"))
    (rows,), proteins = [shard.load() for shard in prepared.shards], prepared.train.load()
    assert rows.labels.sum() == sum(protein.contacts for protein in proteins)
    assert rows.labels.mean() == pytest.approx(0.35, abs=0.02)
    assert rows.weights.sum() == pytest.approx(sum(protein.pairs for protein in proteins), rel=0.05)
    helix = rows.values[rows.groups == 0, prepared.schema.features.index("i predicted helix")]
    network = prepared.recipe.trait_networks[0]
    assert set(helix) <= set(predict_traits([network], proteins[0].query)[:, 0])
    # Stretching the first training chain and a test chain changes every network but its own.
    for name in (TRAIN[0], TEST[0]):
        lines = [f"{x[:30]}{float(x[30:38]) * 1.1:8.3f}{x[38:]}" for x in pdb_lines(name)]
        (tmp_path / "pdb" / f"{name}.pdb.gz").unlink()
        write_lines(tmp_path / "pdb" / f"{name}.pdb", lines)
    again = prepare(settings, Runner(tmp_path / "b")).recipe.trait_networks
    pairs = zip(prepared.recipe.trait_networks, again, strict=True)
    assert [(a.window == b.window).all() for a, b in pairs] == [True, False, False, False, False]


def test_a_users_matrix_is_learnt_and_asked_for(tmp_path):
    job = make_job(tmp_path, features="coevolution")
    (tmp_path / "hints").mkdir()
    for name in TRAIN + TEST:
        truth = map_structure(read_structure(pdb_path(name)), sequence_of(name))
        np.save(tmp_path / "hints" / name, -squared_distances(truth.coordinates))
    job["data"]["matrices"] = {"hint": str(tmp_path / "hints")}
    run_job(job, tmp_path / "run", report=False)
    assert (
        rows_of(tmp_path / "run" / "tables" / "feature_usage.csv")[0]["feature"][:11]
        == "matrix hint"
    )
    ours, shared = (
        rows_of(tmp_path / "run" / "tables" / f"{name}_scores.csv")
        for name in ("separation", "committee")
    )
    assert ours[0]["fmax"] == shared[-1]["fmax"] != "0"
    fasta = write_lines(tmp_path / "x.fa", [">2cviA", sequence_of("2cviA")])
    with pytest.raises(InputError, match="--matrix hint=PATH"):
        predict(tmp_path / "run", [fasta], tmp_path / "out")
    given = {"matrices": {"hint": tmp_path / "hints"}, "structures": pdb_path("2cviA")}
    predict(tmp_path / "run", [fasta], tmp_path / "out", **given)
    assert float(rows_of(tmp_path / "out" / "scores.csv")[0]["specificity"]) > 0.95


def test_esm_needs_no_alignment_and_its_heads_are_named(tmp_path):
    job = make_job(tmp_path, features=["esm"], esm={"model": smallest_esm()})
    del job["data"]["test"]
    run_job(job, tmp_path / "run", report=False)
    usage = {row["feature"] for row in rows_of(tmp_path / "run" / "tables" / "feature_usage.csv")}
    assert "esm layer 6 head 20" in usage
    assert load_results(tmp_path / "run").sets == []
    write_a3m(tmp_path / "deep.a3m", relatives(sequence_of("2cviA"), 9))
    write_a3m(tmp_path / "alone.a3m", Alignment.of_sequence("x", sequence_of("2cviA")))
    predict(tmp_path / "run", [tmp_path / "deep.a3m", tmp_path / "alone.a3m"], tmp_path / "out")
    assert rr_pairs(tmp_path / "out" / "deep.rr") == rr_pairs(tmp_path / "out" / "alone.rr")


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (TRAIN, [TRAIN[1]], "same sequence as the training chain 1mr1D"),
        (TRAIN, ["2cviA", "9xyz"], r"line 2: .* no structure file for '9xyz'"),
        (TRAIN, ["1.00E+10"], "spreadsheet"),
        (TRAIN, ["2cviA_Q"], "no protein chain Q"),
        ([*TRAIN, "1LPBA"], TEST, "listed twice"),
        (TRAIN[:1], TEST, "at least two chains"),
    ],
)
def test_bad_lists_are_refused_by_a_run_and_a_dry_run(tmp_path, train, test, message):
    for action in (check_job, run_job):
        with pytest.raises(InputError, match=message):
            action(make_job(tmp_path, train, test), tmp_path / "run")


def test_a_dry_run_hands_its_work_to_the_ranks_and_writes_nothing(tmp_path, caplog):
    stages = []

    class Ranks(InProcess):
        def run(self, stage, tasks, skipped):
            stages.append(stage)
            return super().run(stage, pickle.loads(pickle.dumps(tasks)), skipped)

    job = make_job(tmp_path, test=[*TEST, "twin"])
    write_lines(tmp_path / "pdb" / "twin.pdb", pdb_lines("2xcjA")[:-60])
    with caplog.at_level("INFO", "skerry"):
        check_job(job, tmp_path / "run", pool=Ranks())
    assert stages == ["proteins", "homologs"]
    assert "test: 3 chains" in caplog.text
    assert "training homolog: 1" in caplog.text
    assert not (tmp_path / "run").exists()


def test_a_link_to_a_chain_counts_once(run, tmp_path):
    job = make_job(tmp_path, [*TRAIN, "soft", "hard"])
    (tmp_path / "pdb" / "soft.pdb.gz").symlink_to("1lpbA.pdb.gz")
    (tmp_path / "pdb" / "hard.pdb.gz").hardlink_to(tmp_path / "pdb" / "1mr1D.pdb.gz")
    lists = tmp_path / "train.txt", tmp_path / "pdb"
    assert [chain.name for chain in locate(*lists)] == TRAIN
    assert len(locate(*lists, accept=["repeated-files"])) == len(TRAIN) + 2
    assert len(prepare(ContactSettings(data=job["data"]), Runner(tmp_path / "a")).train) == 8
    alignment = run.parent / "msa" / "2cviA.a3m"
    (tmp_path / "link.a3m").symlink_to(alignment)
    predict(run, [alignment, tmp_path / "link.a3m", alignment], tmp_path / "out", no_pictures=True)
    assert [path.name for path in tmp_path.glob("out/*.rr")] == ["2cviA.rr"]


def test_following_the_advice_on_nanometres_gives_the_clean_scores(run, tmp_path):
    job = make_job(tmp_path)
    (tmp_path / "pdb" / "2cviA.pdb.gz").unlink()
    lines = [
        x[:30] + "".join(f"{float(x[at : at + 8]) / 10:8.3f}" for at in (30, 38, 46))
        for x in pdb_lines("2cviA")
    ]
    small = write_lines(tmp_path / "pdb" / "2cviA.pdb", lines)
    with pytest.raises(InputError, match=r"data\.accept"):
        check_job(job, tmp_path / "run")
    check_job(job, tmp_path / "run", {"data.accept": "nanometres"})
    inputs, options = [run.parent / "msa" / "2cviA.a3m"], {"no_pictures": True}
    predict(run, inputs, tmp_path / "a", structures=pdb_path("2cviA"), **options)
    predict(run, inputs, tmp_path / "b", structures=small, accept=["nanometres"], **options)
    clean, converted = (rows_of(tmp_path / name / "scores.csv")[0] for name in "ab")
    assert int(converted["contacts"]) == pytest.approx(int(clean["contacts"]), abs=1)


def test_one_family_is_refused_by_a_run_and_a_dry_run(tmp_path):
    job = make_job(tmp_path, ["2xcjA", "twin"])
    write_lines(tmp_path / "pdb" / "twin.pdb", pdb_lines("2xcjA")[:-60])
    for action in (check_job, run_job):
        with pytest.raises(InputError, match="not related to each other"):
            action(job, tmp_path / "run")


@pytest.mark.parametrize(
    "text",
    [
        "1abc_A\n2xyz",
        "\ufeff1abc_A \r\n\r\n2xyz\r\n",
        "My training set\n# comment\n1abc_A\n2xyz.pdb.gz\n",
        '"id" "length"\n"1" "1abc_A" 80\n"2" "2xyz" 90\n',
        ",id\n0,1abc_A\n1,2xyz\n",
        "Length,ID\n80,1abc_A\n90,2xyz\n",
        "sep=;\nPDB;Chain;\n1abc;A;\n;;\n2xyz;;\n",
        '"1abc_A",,\n"2xyz",,\n',
    ],
)
def test_every_form_gives_the_same_ids(tmp_path, text):
    (tmp_path / "ids.txt").write_bytes(text.encode())
    assert [name for _, name in read_ids(tmp_path / "ids.txt")] == ["1abc_A", "2xyz"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1abc,2xyz,3foo\n", "one id a line"),
        ("1abc A\n2xyz B\n", "one id a line"),
        ("1abc A\n2xyz\n3foo\n", "line 1"),
        ("a\n" * (MAX_CHAINS + 1), "20,000"),
    ],
    ids=lambda text: text[:12],
)
def test_ambiguous_id_lists_are_refused(tmp_path, text, message):
    (tmp_path / "ids.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_ids(tmp_path / "ids.txt")


def test_a_chain_is_never_skipped_as_a_title(tmp_path):
    for name in ("lysozyme", "other"):
        (tmp_path / f"{name}.pdb").touch()
    with pytest.raises(InputError, match="line 1"):
        locate(write_lines(tmp_path / "ids.txt", ["lysozyme A", "other"]), tmp_path)


def test_classes_follow_the_chain_and_may_not_conflict(tmp_path):
    lines = ["id,chain,class", "1abc,A,alpha", "1abc,B,beta", "2xyz,A,beta"]
    path = write_lines(tmp_path / "classes.csv", lines)
    names = ["1abc_A", "1abc_B", "2xyz", "3foo"]
    assert read_classes(path, names) == ["alpha", "beta", "beta", "unknown"]
    with pytest.raises(InputError, match="line 5: 1abc_A already"):
        read_classes(write_lines(path, [*lines, "1abc,A,beta"]), names)


def test_ids_find_their_files(tmp_path):
    for name in ("pdb1abc.ent.gz", "2XYZ.CIF", "3foo_B.pdb", "3foo.pdb", "4two.pdb", "4two.cif"):
        (tmp_path / name).touch()
    folder = Folder.of_structures(tmp_path)
    assert folder.find("1ABC_a") == (tmp_path / "pdb1abc.ent.gz", "a")
    assert folder.find("2xyz") == (tmp_path / "2XYZ.CIF", None)
    assert folder.find("3foo_B") == (tmp_path / "3foo_B.pdb", None)
    with pytest.raises(InputError, match="keep one"):
        folder.find("4two")


@pytest.mark.parametrize(
    ("model", "size", "layers"),
    [("contacts", "150M", 0), ("contacts-esm", "150M", 30), ("contacts-esm-650m", "650M", 33)],
)
def test_shipped_models_read_todays_features(model, size, layers):
    predictor = load_predictor(model)
    names = set(FeatureSet(["svmcon", "coevolution"]).names() + esm.names(layers, 20))
    assert predictor.recipe.atom == "CB"
    assert size in predictor.recipe.esm_model
    assert set(predictor.committee().features) <= names
    assert set(predictor.second_stage.committee.features) <= set(first_map.NAMES)


def test_the_shipped_model_finds_contacts_with_the_odds_that_it_gives():
    predictor, top, given, true = load_predictor("contacts"), [], 0, 0
    for name in TRAIN + TEST:
        sequence = sequence_of(name)
        truth = map_structure(read_structure(pdb_path(name)), sequence)
        scores = predictor.predict(Alignment.of_sequence(name, sequence))[truth.pairs()]
        contacts = truth.in_contact(*truth.pairs())
        top += contacts[np.argsort(-scores)[: len(sequence) // 2]].tolist()
        given, true = given + scores.sum(), true + contacts.sum()
    assert np.mean(top) > 0.2  # Guessing gets 0.04.
    assert given == pytest.approx(true, rel=0.25)
