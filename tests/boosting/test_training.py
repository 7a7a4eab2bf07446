"""What the default learner promises, on data whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skerry.common.errors import InputError
from skerry.engine.boosting import Boosting, blocks
from skerry.engine.boosting.calibration import calibrate
from skerry.engine.boosting.thresholds import choose_encoding
from skerry.engine.boosting.training import train
from skerry.engine.circuits.bits import unpack
from skerry.engine.circuits.examples import Examples, Schema
from skerry.engine.driver import Held, InMemory
from skerry.engine.runtime import Runner


def examples(values, labels, weights=None, groups=None):
    return Examples(
        np.asarray(values, np.float32),
        np.asarray(labels, np.int64),
        np.ones(len(labels), np.float32) if weights is None else np.asarray(weights, np.float32),
        np.arange(len(labels)) if groups is None else groups,
    )


def fit(*shards, stages=None, columns=None, **settings):
    features = [f"x{i}" for i in range(shards[0].values.shape[1])]
    classes = [str(i) for i in range(max(2, shards[0].labels.max() + 1))]
    held = [Held(shard) for shard in shards]
    return train(
        stages or InMemory(), held, Schema(features, classes), Boosting(**settings), 1, columns
    )


def logistic(rows, seed, offset=0.0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 6))
    truth = expit(offset + 1.5 * values[:, 0] + values[:, 1] * values[:, 2])
    return values, rng.random(rows) < truth, truth


def same(a, b):
    return np.array_equal(a.weights, b.weights) and np.array_equal(
        a.networks.inputs, b.networks.inputs
    )


def test_probabilities_come_close_to_the_true_ones():
    committee = fit(examples(*logistic(20_000, 0)[:2])).committee
    values, _, truth = logistic(5000, 1)
    assert np.abs(committee.probabilities(values)[:, 1] - truth).mean() < 0.035


def test_weights_undo_the_sampling_of_a_class():
    values, labels, _ = logistic(150_000, 0, offset=-4)
    kept = labels | (np.arange(len(labels)) % 10 == 0)
    committee = fit(examples(values[kept], labels[kept], np.where(labels, 1, 10)[kept])).committee
    values, labels, _ = logistic(200_000, 1, offset=-4)
    given = committee.probabilities(values)[:, 1]
    assert given.mean() == pytest.approx(labels.mean(), rel=0.05)
    assert labels[np.abs(given - 0.5) < 0.1].mean() == pytest.approx(0.5, abs=0.06)


def test_noise_gives_a_small_and_modest_committee():
    rng = np.random.default_rng(0)
    committee = fit(examples(rng.normal(size=(600, 30)), rng.random(600) < 0.3)).committee
    assert len(committee) <= 16
    assert np.abs(committee.probabilities(rng.normal(size=(500, 30)))[:, 1] - 0.3).mean() < 0.05


def test_groups_keep_near_copies_out_of_the_held_out_rows():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 8)
    values, labels = rng.normal(size=(200, 10))[groups], (rng.random(200) < 0.5)[groups]
    fresh = rng.normal(size=(300, 10))

    def boldness(shard):
        return np.abs(fit(shard).committee.probabilities(fresh) - 0.5).mean()

    assert boldness(examples(values, labels, groups=groups)) < 0.1
    assert boldness(examples(values, labels)) > 0.25


def test_a_single_group_is_split_by_rows():
    values, labels, _ = logistic(800, 0)
    committee = fit(examples(values, labels, groups=np.zeros(800, int))).committee
    values, labels, _ = logistic(800, 1)
    assert roc_auc_score(labels, committee.totals(values)[:, 1]) > 0.78


def test_several_blocks_and_an_empty_shard(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 2500)
    shards = [examples(*logistic(rows, rows)[:2]) for rows in (1501, 0, 1700, 999, 2000)]
    values, _, truth = logistic(3000, 1)
    assert (
        np.abs(fit(*shards, islands=8).committee.probabilities(values)[:, 1] - truth).mean() < 0.06
    )


def test_only_the_offered_columns_are_read():
    committee = fit(examples(*logistic(1000, 0)[:2]), columns=[1, 2]).committee
    assert committee.features_read.tolist() == [1, 2]


def test_threads_and_checkpoints_change_nothing(tmp_path):
    shard = examples(*logistic(700, 0)[:2])
    alone = fit(shard).committee
    assert same(fit(shard, stages=InMemory(2)).committee, alone)
    assert same(fit(shard, stages=Runner(tmp_path)).committee, alone)


class StopError(Exception):
    pass


class Interrupted(InMemory):
    """Stops every island after each third network, and starts it again from its snapshot."""

    def map(self, stage, tasks, returns=None):
        def persist(task):
            while True:
                try:
                    return task()
                except StopError:
                    pass

        return [Held(persist(task)) for task in tasks.values()]

    def slices(self, name, *identity):
        return Saving()


class Saving:
    state, pauses = None, 0

    def restore(self, kind):
        return self.state

    def pause(self, snapshot, fraction_done):
        self.pauses += 1
        if self.pauses % 3 == 0:
            self.state = snapshot()
            raise StopError


def test_an_interrupted_island_ends_the_same():
    values, labels, _ = logistic(1500, 0)
    shard = examples(values, labels.astype(int) + (values[:, 3] > 0))
    assert same(fit(shard, stages=Interrupted()).committee, fit(shard).committee)


def test_updates_limit_the_gates():
    committee = fit(examples(*logistic(5000, 0)[:2]), islands=3, updates=16).committee
    assert len(committee) == 3 * 2 + 1  # One more holds the trends.


@pytest.mark.parametrize(
    ("values", "labels", "message"),
    [([[1], [2]], [0, 0], "only one class"), ([[1], [1]], [0, 1], "no feature varies")],
)
def test_hopeless_data_is_refused(values, labels, message):
    with pytest.raises(InputError, match=message):
        fit(examples(values, labels))


def test_thresholds_part_all_values_of_a_short_column():
    column = np.float32([-np.inf, -3e38, 1, np.nextafter(np.float32(1), 2), 3e38, np.inf, np.nan])
    encoding = choose_encoding(column[:, None], np.zeros(7, int), [0], [])
    assert len({tuple(row) for row in unpack(encoding.encode(column[:, None]), 7).T}) == 7


def test_calibration_is_weighted_logistic_regression():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=40_000).astype(np.float32)
    labels = (rng.random(40_000) < expit(2.5 * scores - 1)).astype(int)
    weights = np.where(labels, 1.0, 3.0)
    slope, bias = calibrate(np.stack([0 * scores, scores]), labels, weights, np.zeros(2))
    peer = LogisticRegression(C=1e9, tol=1e-8).fit(scores[:, None], labels, weights)
    assert slope == pytest.approx(peer.coef_[0, 0], abs=0.02)
    assert bias[1] - bias[0] == pytest.approx(peer.intercept_[0], abs=0.02)


def test_dealing_spreads_each_class_over_folds_and_shards(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 400)
    labels = np.repeat([0, 1], [960, 240])
    groups, shards = blocks.deal(labels, 1)
    assert np.array_equal(np.sort(np.concatenate(shards)), np.arange(1200))
    assert [labels[rows].sum() for rows in shards] == [80] * 3
    assert np.bincount(groups % 8, labels).tolist() == [30] * 8


def test_calibration_never_turns_the_rules_round():
    scores = np.random.default_rng(0).normal(size=2000).astype(np.float32)
    labels = (scores < -0.5).astype(int)
    slope, bias = calibrate(np.stack([0 * scores, scores]), labels, np.ones(2000), np.zeros(2))
    assert slope == pytest.approx(0.05)
    assert expit(slope * scores + bias[1] - bias[0]).mean() == pytest.approx(
        labels.mean(), abs=1e-3
    )
