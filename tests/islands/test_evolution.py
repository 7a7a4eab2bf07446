import math
from collections import Counter

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn import metrics
from sklearn.datasets import load_iris
from support.slow_evolution import SplitMix, gene_starts, mutant, slow_fitness
from support.toy_islands import small_evolution, toy_table

from skerry.common.errors import InputError
from skerry.engine.islands import Evolution
from skerry.engine.islands.evolve import evolve_committee
from skerry.engine.islands.genomes import GenomeLayout, Genomes

# test_exact.py ties the product to the plain loop, so these tests may examine either.


def test_mutation_rates_are_those_of_table_3():
    evolution, random = Evolution(population=2), SplitMix(1)
    parent = Genomes.random(evolution, 100, np.random.default_rng(0)).sites()[0].tolist()
    assert (len(parent), len(gene_starts(parent, evolution))) == (9996, 100)
    children = [mutant(parent, evolution, random) for _ in range(2000)]
    growth = Counter(len(child) - len(parent) for child in children)
    assert set(growth) == {-28, 0, 28}
    assert growth[28] / 2000 == pytest.approx(0.05 * 0.95, abs=0.015)
    assert growth[-28] / 2000 == pytest.approx(0.05 * 0.95, abs=0.015)

    points = Evolution(duplication_rate=0, deletion_rate=0)
    redrawn = np.array([mutant(parent, points, random) for _ in range(500)]) != parent
    assert redrawn.mean() == pytest.approx(0.001, rel=0.05)
    assert redrawn.sum(axis=1).var() == pytest.approx(10, rel=0.2)  # Independent sites.


def test_fitness_functions_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.3
    guess = truth ^ (rng.random(200) < 0.2)
    both, classes = np.array([~guess, guess]), np.array([~truth, truth])
    for kind, expected in {
        "paper": math.sqrt(2) * (metrics.accuracy_score(truth, guess) + 1),
        "fmax": metrics.f1_score(truth, guess, average="macro") / 2,
        "matthews": metrics.matthews_corrcoef(truth, guess),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
    }.items():
        assert slow_fitness(kind, both, classes) == pytest.approx(expected)
    assert slow_fitness("paper", classes, classes) == math.sqrt(8)


@pytest.mark.parametrize("fitness", ["paper", "fmax", "matthews", "balanced_accuracy"])
def test_a_committee_learns_a_planted_rule(fitness):
    evolution = small_evolution(
        fitness=fitness, population=60, updates=1500, stage_updates=500, examples=800
    )
    committee = evolve_committee(*toy_table(), list("abcde"), ["no", "yes"], evolution, 1)
    values, labels = toy_table(seed=1)
    assert (committee.totals(values).argmax(axis=1) == labels).mean() > 0.97


def test_default_gates_do_not_swamp_a_narrow_table():
    assert Evolution().starting_gates(1380) == 100
    values, labels = load_iris(return_X_y=True)

    def accuracy(gates):
        evolution = Evolution(islands=5, population=40, updates=2000, gates=gates)
        committee = evolve_committee(values, labels, list("abcd"), list("xyz"), evolution, 1)
        return (committee.totals(values).argmax(axis=1) == labels).mean()

    assert accuracy(100) < 0.5  # Chance is a third.
    assert accuracy(None) > 0.8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encoding": "gray-4"}, "onehot-N or binary-N"),
        ({"hidden": 3}, "raise steps"),
        ({"gates": 500}, "at least 14000"),
        ({"sites": 50_000}, "between"),
        ({"islands": 1, "migration": {}}, "2 islands"),
        ({"migration": {"count": 500}}, "below population"),
        ({"migration": {"interval": 10}}, "raise migration.interval"),
        ({"population": 100_000}, "limited"),
    ],
)
def test_impossible_settings_are_refused(changes, message):
    with pytest.raises(ValidationError, match=message):
        Evolution(**changes)


def test_more_bits_than_a_site_can_address_are_refused():
    with pytest.raises(InputError, match="40,000 bits"):
        GenomeLayout.of(Evolution(), 40_000, 2)
