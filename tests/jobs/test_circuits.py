"""Training over tasks: treatments, resumes, longer runs, migration, pooling and the tables."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from matplotlib.figure import Figure
from pydantic import ValidationError
from sklearn import metrics
from support.toy_islands import small_evolution, toy_table

from skerry.common.errors import InputError
from skerry.engine.circuits.examples import Examples, Schema
from skerry.engine.circuits.scores import tally
from skerry.engine.islands.evolve import evolve_committee
from skerry.engine.islands.island import Island
from skerry.engine.runtime import Runner, Slices, write_record
from skerry.engine.runtime.fingerprints import Fingerprints
from skerry.jobs.circuits.report import circuit_sections
from skerry.jobs.circuits.settings import CircuitSettings
from skerry.jobs.circuits.tables import circuit_tables
from skerry.jobs.circuits.training import train
from skerry.jobs.contract import Plot

SCHEMA = Schema(list("abcde"), ["no", "yes"])
LINKS = [None, {"interval": 25, "count": 2}, {"interval": 40, "topology": "full"}]


@dataclass(frozen=True)
class ToyShard:
    seed: int

    def load(self):
        values, labels = toy_table(seed=self.seed)
        return Examples(values, labels, np.ones(len(labels), np.float32), np.arange(len(labels)))


def run(folder, evolution=None, shards=2, schema=SCHEMA, **keys):
    evolution = small_evolution(**evolution or {})
    settings = CircuitSettings(preset="paper", evolution=evolution, **keys)
    return train(Runner(folder), [ToyShard(seed) for seed in range(shards)], schema, settings)


def same(one, other):
    return Fingerprints(in_run=True).of(one) == Fingerprints(in_run=True).of(other)


@pytest.fixture
def updates_done(monkeypatch):
    done, advance = [], Island.advance

    def counted(island, goal):
        done.append(goal - island.update)
        return advance(island, goal)

    monkeypatch.setattr(Island, "advance", counted)
    return done


@pytest.mark.parametrize("migration", LINKS)
def test_tasks_give_what_one_process_gives(tmp_path, migration):
    evolution = small_evolution(migration=migration)
    alone = evolve_committee(*toy_table(), SCHEMA.features, SCHEMA.classes, evolution, 1)
    assert same(run(tmp_path, {"migration": migration}, shards=1)[0].committee, alone)


def test_migration_changes_the_result(tmp_path):
    trained = run(tmp_path, treatments={str(i): {"migration": m} for i, m in enumerate(LINKS)})
    assert len({Fingerprints(in_run=True).of(one.committee) for one in trained}) == 3
    assert same(trained[1].stages, run(tmp_path / "alone", {"migration": LINKS[1]})[0].stages)


@pytest.mark.parametrize("migration", LINKS)
@pytest.mark.parametrize("first", [50, 80, 113])
def test_more_updates_carry_on_to_a_fresh_runs_result(tmp_path, migration, first, updates_done):
    run(tmp_path, {"migration": migration, "updates": first})
    longer = run(tmp_path, {"migration": migration, "updates": 135})
    assert sum(updates_done) == 3 * 135
    assert [stage.updates for stage in longer[0].stages] == [40, 80, 120, 135]
    assert same(longer, run(tmp_path / "fresh", {"migration": migration, "updates": 135}))


def test_more_islands_keep_the_old_ones(tmp_path, updates_done):
    run(tmp_path)
    wider = run(tmp_path, {"islands": 5})
    assert sum(updates_done) == 5 * 90
    assert same(wider, run(tmp_path / "fresh", {"islands": 5}))
    linked = CircuitSettings(preset="paper", treatments={"ring": {"migration": {}}})
    assert linked.extendable() == {"updates"}


@pytest.mark.parametrize("migration", LINKS[:2])
def test_stops_in_mid_island_lose_nothing(tmp_path, monkeypatch, migration):
    whole = run(tmp_path / "whole", {"migration": migration})
    pause, pauses = Slices.pause, itertools.count(1)

    def stopping(slices, snapshot, fraction):
        if next(pauses) % 23 == 0:
            slices.save(snapshot())
            raise InterruptedError
        pause(slices, snapshot, fraction)

    monkeypatch.setattr(Slices, "pause", stopping)
    for _ in range(3 * 90 // 23):
        with pytest.raises(InterruptedError):
            run(tmp_path, {"migration": migration})
    assert same(run(tmp_path, {"migration": migration}), whole)


@pytest.mark.parametrize("lost", ["states", "migration-3"])
def test_an_island_relives_its_migrations_after_damage(tmp_path, lost, updates_done):
    run(tmp_path, {"migration": LINKS[1]})
    min(tmp_path.glob(f"{lost}/*.h5")).write_bytes(b"damaged")
    longer = run(tmp_path, {"migration": LINKS[1], "updates": 99})
    assert sum(updates_done) == 3 * 99 + 90  # Only the one island's work is done again.
    assert same(longer, run(tmp_path / "fresh", {"migration": LINKS[1], "updates": 99}))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    treatments = {"two": {}, "_$ten": {"encoding": "onehot-10", "hidden": 2, "steps": 2}}
    evolution = {"islands": 5, "gates": 1, "updates": 400, "stage_updates": 200, "population": 30}
    keys = {"treatments": treatments, "rerun": {"networks": 5}, "pool": {}}
    return run(tmp_path_factory.mktemp("study"), evolution, **keys)


def test_the_rerun_reads_only_much_used_features(study):
    pooled, two, ten, reduced = study
    assert [one.name for one in study] == ["pooled", "two", "_$ten", "two reduced"]
    kept = np.flatnonzero(two.usage.wired >= 5)
    assert 0 < len(kept) == reduced.offered < 5
    assert set(reduced.committee.features_read) <= set(kept)
    values = toy_table()[0]
    both = two.committee.totals(values) + ten.committee.totals(values)
    assert np.array_equal(pooled.committee.totals(values), both)
    assert np.array_equal(pooled.usage.wired, two.usage.wired + ten.usage.wired)


def test_another_runs_committee_joins_the_pool(study, tmp_path):
    write_record(tmp_path / "results.h5", {"trained": study[1:], "other": 1}, "classify")
    pooled, main = run(tmp_path / "new", pool={"runs": tmp_path})
    values = toy_table()[0]
    both = main.committee.totals(values) + study[1].committee.totals(values)
    assert np.array_equal(pooled.committee.totals(values), both)
    with pytest.raises(InputError, match="features that this job lacks"):
        run(tmp_path / "bad", schema=Schema(list("vwxyz"), SCHEMA.classes), pool={"runs": tmp_path})


def test_scores_equal_scikit_learns(study):
    values, labels = toy_table(seed=9)
    rng = np.random.default_rng(0)
    counts = tally(study, values[:500], labels[:500], rng) + tally(
        study, values[500:], labels[500:], rng
    )
    table = circuit_tables(study, counts)["committee_scores"]
    row = list(zip(table["treatment"], table["updates"], table["networks"], strict=True)).index(
        ("two", 200, 4)
    )
    committee = study[1].stages[0].committee.first(4)
    said = committee.decide(committee.totals(values), np.random.default_rng(0))
    assert table["specificity"][row] == pytest.approx(metrics.precision_score(labels, said))
    assert table["sensitivity"][row] == pytest.approx(metrics.recall_score(labels, said))
    assert table["fmax"][row] == pytest.approx(metrics.f1_score(labels, said) / 2)
    for name in ("precision", "recall", "f1"):
        assert table[name][row] == pytest.approx(getattr(metrics, f"{name}_score")(labels, said))
    assert table["accuracy"][row] == pytest.approx(metrics.accuracy_score(labels, said))


@pytest.mark.filterwarnings("error")
def test_every_figure_draws_even_for_networks_with_no_wires(study, tmp_path):
    wide = {"gates": 1, "gate_outputs": 1, "encoding": "onehot-256", "updates": 1, "population": 2}
    empty = run(tmp_path, wide)
    assert not empty[0].usage.wired.any()
    for trained, expected in [(study, 10), (empty, 7)]:
        counts = tally(trained, *toy_table(), np.random.default_rng(0))
        for table in circuit_tables(trained, counts).values():
            assert len({len(column) for column in table.values()}) == 1
        blocks = [block for part in circuit_sections(trained, counts) for block in part.blocks]
        plots = [block for block in blocks if isinstance(block, Plot)]
        assert len(plots) == expected
        for plot in plots:
            plot.draw(Figure(plot.size))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"evolution": {"encoding": "onehot-4"}}, "needs `preset: paper`"),
        ({"preset": "paper", "treatments": {"a": {"stepz": 2}}}, "treatments.a.stepz"),
        ({"rerun": {"treatment": "b"}}, "one of main"),
        ({"pool": {}}, "several treatments"),
        ({"pool": {}, "treatments": {"pooled": {}, "b": {}}}, "is taken"),
    ],
)
def test_mistaken_keys_are_named(keys, message):
    with pytest.raises(ValidationError, match=message):
        CircuitSettings(**keys)
