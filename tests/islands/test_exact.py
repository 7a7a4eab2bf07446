"""The shortcuts are exact: a plain loop gives the same genomes from the same seed."""

import numpy as np
import pytest
from support.slow_evolution import SlowIsland, SplitMix, genome_answers
from support.toy_islands import small_evolution, toy_training

from skerry.engine.circuits.bits import unpack
from skerry.engine.circuits.evaluate import answers
from skerry.engine.islands import Evolution
from skerry.engine.islands.island import Island


def assert_same(island, slow):
    state = island.snapshot()
    assert [sites.tolist() for sites in state.genomes.sites()] == slow.genomes
    assert state.fitness.tolist() == slow.fitness
    assert state.random[0] == slow.random.state


@pytest.mark.parametrize(
    ("classes", "changes"),
    [
        (2, {}),
        (2, {"fitness": "fmax", "tournament": 2, "stretch": 200}),
        (3, {"fitness": "matthews", "veto": False}),
        (4, {"fitness": "balanced_accuracy", "gate_inputs": 2, "gate_outputs": 1}),
        (2, {"gate_inputs": 6, "gate_outputs": 7, "examples": 10_000}),
        (2, {"hidden": 5, "steps": 3, "gate_inputs": 3}),
        (3, {"hidden": 2, "steps": 2, "gate_inputs": 5, "veto": False}),
        (2, {"site_rate": 0.0}),
        (2, {"site_rate": 0.3, "min_sites": 1, "deletion_rate": 1.0}),
    ],
)
def test_an_island_equals_the_plain_loop(classes, changes):
    evolution, training = small_evolution(**changes), toy_training(classes=classes)
    island, slow = Island(evolution, training, 5, 2), SlowIsland(evolution, training, 5, 2)
    list(island.advance(evolution.updates))
    slow.advance(evolution.updates)
    assert_same(island, slow)

    champion = island.chronicle().champions[-1]
    bits = training.batches[0].bits
    expected = genome_answers(slow.fittest(1)[0], evolution, unpack(bits, 300), classes)
    assert np.array_equal(unpack(answers(champion, bits, classes)[0], 300), expected)


def test_the_papers_genomes_equal_the_plain_loop():
    evolution = Evolution(population=40, replacement=0.25, examples=200, stage_updates=20)
    training = toy_training(bits=1376)
    island, slow = Island(evolution, training, 1, 0), SlowIsland(evolution, training, 1, 0)
    list(island.advance(25))
    slow.advance(25)
    assert_same(island, slow)


def test_more_live_columns_than_the_cache_holds():
    sizes = {"gates": 330, "sites": 6000, "max_sites": 7000, "gate_inputs": 2, "gate_outputs": 8}
    evolution, training = small_evolution(population=4, veto=False, **sizes), toy_training(bits=4)
    island, slow = Island(evolution, training, 1, 0), SlowIsland(evolution, training, 1, 0)
    list(island.advance(10))
    slow.advance(10)
    assert len(island.chronicle().champions[0].tables) > 600
    assert_same(island, slow)


@pytest.mark.parametrize("update", [17, 40])
def test_migrants_and_a_restart_leave_it_exact(update):
    evolution, training = small_evolution(migration={"count": 3}), toy_training()
    fast = [Island(evolution, training, 3, index) for index in range(2)]
    slow = [SlowIsland(evolution, training, 3, index) for index in range(2)]
    for island, plain in zip(fast, slow, strict=True):
        list(island.advance(update))
        plain.advance(update)
    restored = Island(evolution, training, 3, 0, fast[0].snapshot())
    restored.receive(list(fast[1].emigrants(3)))
    slow[0].receive(slow[1].fittest(3))
    list(restored.advance(70))
    slow[0].advance(70)
    assert_same(restored, slow[0])


def test_the_plain_loop_uses_the_published_generator():
    assert SplitMix(0).draw() == 0xE220A8397B1DCDAF
