"""The committee that corrects the first one's map."""

from pathlib import Path

import numpy as np
import pytest
from support.contact_jobs import TEST, TRAIN, make_job, rows_of, sequence_of
from support.proteins import number, pdb_lines, write_lines

from skerry.common.errors import InputError
from skerry.contacts.alignments import Alignment
from skerry.engine.runtime import Runner
from skerry.jobs.api import check_job, run_job
from skerry.jobs.contacts import second_stage
from skerry.jobs.contacts.job import prepare
from skerry.jobs.contacts.predictor import load_predictor
from skerry.jobs.contacts.settings import AS_RELEASED, ContactSettings


def test_a_run_and_its_predictor_agree_on_the_corrected_map(tmp_path):
    job = make_job(tmp_path, second_stage=True)
    (tmp_path / "msa").mkdir()
    job["data"]["alignments"] = str(tmp_path / "msa")
    for name in TRAIN + TEST:
        write_lines(tmp_path / "msa" / f"{name}.fasta", [f">{name}", sequence_of(name)])
    for name in (TRAIN[1], TEST[0]):  # Residues that the query has and the structure lacks.
        (tmp_path / "pdb" / f"{name}.pdb.gz").unlink()
        kept = [line for line in pdb_lines(name) if number(line) < number(pdb_lines(name)[-1]) - 9]
        write_lines(tmp_path / "pdb" / f"{name}.pdb", kept)
    run_job(job, run := tmp_path / "run")

    predictor, protein = load_predictor(run), Alignment.of_sequence("x", sequence_of(TEST[0]))
    final, first = predictor.predict(protein), predictor.predict(protein, treatment="main")
    changed = np.triu(final != first, 6)
    assert changed.sum() == 6 * len(final)
    assert first[changed].min() >= first[np.triu(~changed, 6)].max()
    top = rows_of(run / "tables" / "top_l.csv")
    own = [row for row in top if row["protein"] == TEST[0]]
    assert len(own) == len(final) - 10
    for row in own:
        assert final[int(row["i"]) - 1, int(row["j"]) - 1] == pytest.approx(
            float(row["score"]), 1e-5
        )
    scores = rows_of(run / "tables" / "separation_scores.csv")
    right = {r["treatment"]: r for r in scores if (r["guesses"], r["separation"]) == ("L", "6+")}
    assert list(right) == ["second stage", "main"]
    assert int(right["second stage"]["correct"]) == sum(row["contact"] == "1" for row in top)
    assert rows_of(run / "tables" / "accuracy_by_size.csv")[-1]["fmax_6"] == right["main"]["fmax"]
    assert "The second stage" in (run / "report.html").read_text()


@pytest.mark.parametrize(("chains", "folds"), [(3, 2), (100, 4)])
def test_no_chains_map_comes_from_a_committee_that_saw_its_family(
    tmp_path, monkeypatch, chains, folds
):
    settings = ContactSettings(data=make_job(tmp_path)["data"], evolution={"updates": 16})
    runner = Runner(tmp_path / "run")
    prepared, taught, seen = prepare(settings, runner), {}, []
    boost, pair_totals = second_stage.boost, second_stage.pair_totals

    def noted(stages, shards, *arguments, **options):
        made = boost(stages, shards, *arguments, **options)
        taught[made.committee.weights.tobytes()] = set(shards[0].load().groups)
        return made

    def spied(committee, *arguments):
        seen.append(taught[committee.weights.tobytes()])
        return pair_totals(committee, *arguments)

    monkeypatch.setattr(second_stage, "boost", noted)
    monkeypatch.setattr(second_stage, "pair_totals", spied)
    features = prepared.recipe.features()
    second_stage.train_second_stage(runner, prepared, features, settings.evolution, chains, 1)
    mapped = [family for family in prepared.relatives.families if family % 4 < folds]
    for family, others in zip(mapped, seen, strict=True):
        assert len(others) == 6
        assert family not in others


@pytest.mark.parametrize(
    ("keys", "families", "trained"),
    [
        ({}, 100, True),
        ({}, 99, False),
        ({"preset": "paper"}, 500, False),
        ({"max_rules": 10}, 500, False),
        ({"second_stage": AS_RELEASED["second_stage"]}, 500, False),
    ],
)
def test_when_a_second_stage_is_trained(tmp_path, keys, families, trained):
    settings = ContactSettings(data=make_job(tmp_path)["data"], **keys)
    assert (settings.second_learner(families) is not None) == trained


def test_a_short_model_cannot_have_a_second_stage(tmp_path):
    with pytest.raises(InputError, match="cannot be combined"):
        check_job(make_job(tmp_path, second_stage=True, max_rules=5), tmp_path / "run")


def test_a_model_trained_by_the_release_predicts_what_it_did():
    run = Path(__file__).parents[1] / "stored" / "format-1" / "contacts"
    scores = load_predictor(run).predict(Alignment.of_sequence("x", sequence_of("1i8nA")))
    then = rows_of(run / "top_l.csv")
    now = [scores[int(row["i"]) - 1, int(row["j"]) - 1] for row in then]
    assert now == pytest.approx([float(row["score"]) for row in then], abs=1e-5)
