import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from support.proteins import random_sequence, relatives

from skerry.contacts.couplings import direct_couplings
from skerry.contacts.homology import alignment_scores, consensus, families, find_homologs
from skerry.contacts.profiles import mutual_information, sequence_weights
from skerry.contacts.query import Query
from skerry.contacts.residues import properties


def test_sequence_weights_count_near_copies():
    rows = relatives(random_sequence(50), 70, change=0.15).rows
    expected = [1 / sum((row == other).sum() >= 40 for other in rows) for row in rows]
    assert len(set(expected)) > 5
    assert sequence_weights(rows) == pytest.approx(expected)


@pytest.mark.parametrize("depth", [1, 2, 40])
def test_mutual_information_equals_scikit_learns(depth):
    rows = relatives(random_sequence(7), depth).rows
    copies = np.arange(depth) % 3 + 1
    for weights, counted in [(None, rows), (np.float32(copies), np.repeat(rows, copies, axis=0))]:
        expected = np.array([[mutual_info_score(a, b) for a in counted.T] for b in counted.T])
        np.fill_diagonal(expected, 0)
        assert mutual_information(rows, weights) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("length", "depth"), [(8, 300), (33, 12), (40, 60)])
def test_couplings_equal_the_dense_inverse_covariance(length, depth):
    rows = relatives(random_sequence(length), depth).rows
    weights = sequence_weights(rows)
    covariance = np.cov(np.eye(21)[rows].reshape(depth, -1).T, aweights=weights, bias=True)
    ridge = 4.5 / np.sqrt(weights.sum()) * np.eye(21 * length)
    blocks = -np.linalg.inv(covariance + ridge).reshape(length, 21, length, 21)[:, :20, :, :20]
    apart = 1 - np.eye(length)
    norms = np.sqrt((blocks**2).sum((1, 3))) * apart
    corrected = (norms - np.outer(norms.sum(0), norms.sum(0)) / norms.sum()) * apart
    along = np.einsum("iajb,ap,bp->pij", blocks, properties()[:20], properties()[:20])
    ours = direct_couplings(rows, weights)
    assert ours[0] == pytest.approx(corrected, abs=2e-5)
    assert ours[1] * apart == pytest.approx(along * apart, abs=1e-4)


def test_a_planted_pair_couples_most():
    rows = relatives(random_sequence(30), 200).rows
    rows[:, 21] = (rows[:, 4] + 7) % 20
    strength, _ = direct_couplings(rows, sequence_weights(rows))
    assert sorted(np.unravel_index(strength.argmax(), strength.shape)) == [4, 21]


def smith_waterman(profile, letters):
    best, down, across = np.zeros((3, len(letters) + 1, len(profile) + 1))
    for a, letter in enumerate(letters, 1):
        for b, scores in enumerate(profile, 1):
            down[a, b] = max(down[a - 1, b] - 1, best[a - 1, b] - 12)
            across[a, b] = max(across[a, b - 1] - 1, best[a, b - 1] - 12)
            best[a, b] = max(0, best[a - 1, b - 1] + scores[letter], down[a, b], across[a, b])
    return best.max()


@pytest.mark.parametrize("seed", range(3))
def test_alignment_scores_equal_the_plain_recurrence_up_to_255(seed):
    whole = random_sequence(70, seed)
    parts = [whole, whole[:20] + whole[24:45], whole[5:15] + "GGG" + whole[15:40], whole[::-1], "W"]
    queries = [Query.of(relatives(part, 4, seed=seed)) for part in parts]
    sequences = [query.alignment.rows[-1] for query in queries] + [queries[0].alignment.rows[0]]
    profiles = [np.minimum(np.rint(query.scores()), 10) for query in queries]
    profiles = [np.pad(profile, ((0, 0), (0, 1)), constant_values=-4) for profile in profiles]
    expected = np.array([[smith_waterman(one, row) for one in profiles] for row in sequences])
    assert expected.max() > 255
    assert np.array_equal(
        alignment_scores(queries * 14, sequences), np.tile(expected.clip(max=255), 14)
    )


def test_relatives_form_families_and_strangers_do_not():
    sequences = [random_sequence(100, seed) for seed in range(70)]
    sequences[66] = sequences[3][:50] + sequences[9][50:]
    queries = [Query.of(relatives(sequence, 1)) for sequence in sequences]
    groups = families(70, find_homologs(queries, [consensus(query) for query in queries]))
    assert groups[3] == groups[9] == groups[66]
    assert len(set(groups)) == 68
