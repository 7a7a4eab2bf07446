"""The default learner's kernels against plain numpy."""

import itertools

import numpy as np
import pytest

from skerry.engine.boosting.counting import PLANES, by_row, count_inputs
from skerry.engine.boosting.founders import find_founders
from skerry.engine.boosting.truth_tables import solve_columns
from skerry.engine.boosting.wiring import MUTATIONS, draw, empty_sample, evolve_wiring
from skerry.engine.circuits import Networks
from skerry.engine.circuits.bits import bit_rows, pack, read_only, unpack
from skerry.engine.circuits.weighted import add_scores


@pytest.mark.parametrize(("inputs", "rows"), [(1, 1), (70, 513), (512, 64), (1300, 1100)])
def test_turned_bits_are_the_same_bits(inputs, rows):
    flags = np.random.default_rng(inputs).random((inputs, rows)) < 0.4
    turned = unpack(by_row(pack(flags)), 512)
    back = turned.transpose(2, 0, 1).reshape(-1, turned.shape[1])
    assert np.array_equal(back[:inputs, :rows], flags)
    assert back.sum() == flags.sum()


@pytest.mark.parametrize("size", [0, 16, 32, 240, 256, 4112, 65008])
def test_vertical_counters_count(size):
    rng = np.random.default_rng(size)
    flags = rng.random((512, 300)) < np.linspace(0, 1, 512)[:, None]
    rows = rng.integers(300, size=size, dtype=np.uint32)
    counts = np.empty(512, np.uint16)
    count_inputs(read_only(by_row(pack(flags)))[0], rows * 8, bit_rows(PLANES, 8), counts)
    assert np.array_equal(counts, flags @ np.bincount(rows, minlength=300))


@pytest.mark.parametrize("seed", range(5))
def test_rows_are_drawn_in_proportion_to_their_errors(seed):
    rng = np.random.default_rng(seed)
    errors = (rng.random(700) ** 6 * (rng.random(700) < 0.7)).astype(np.float32)
    sample, total = empty_sample(), float(errors.sum())
    sample.rows[:] = 699
    size = draw(errors, np.zeros(700, np.uint8), total, total / 1000, rng.random(), sample)
    drawn = np.bincount(sample.rows[:size], minlength=700)
    assert np.abs(drawn - errors / total * 1000).max() < 1.001
    assert not drawn[errors == 0].any()


def fitness(flags, labels, inputs, l2_penalty):
    patterns = (flags[inputs].T << np.arange(len(inputs))).sum(axis=1)
    pull, mass = np.bincount(patterns, 2.0 * labels - 1), np.bincount(patterns)
    return (pull**2 / (mass + l2_penalty)).sum()


@pytest.mark.parametrize("inputs", [9, 600])
def test_each_mutation_keeps_the_fittest_offspring(inputs):
    rng = np.random.default_rng(inputs)
    flags = rng.random((inputs, 900)) < 0.5
    labels = (flags[:6].T @ [3, 2.5, 2, 1.5, 1, 0.5] + rng.normal(size=900) > 5).astype(np.uint8)
    wired = []
    for mutation in range(MUTATIONS):
        slot = mutation % 4
        offspring = [[*wired[:slot], bit, *wired[slot + 1 :]] for bit in range(inputs)]
        wired = max(offspring, key=lambda child: fitness(flags, labels, child, 2))

    bits, sample, found = pack(flags), empty_sample(), np.zeros(4, np.int32)
    sample.rows[:900], sample.cells[:900] = np.arange(900), labels
    uniforms = rng.random(1024)
    best = evolve_wiring(
        read_only(bits),
        read_only(by_row(bits)),
        sample,
        900,
        1024,
        2.0,
        uniforms,
        uniforms,
        0,
        found,
    )
    assert found.tolist() == wired
    assert best == pytest.approx(fitness(flags, labels, wired, 2), rel=1e-5)


def solved(errors, least_gain=0.25):
    tables, steps = np.empty(4, np.uint64), np.empty(4, np.float32)
    solve_columns(errors.ravel(), 0.0, least_gain, np.empty((3, 17)), tables, steps)
    return {int(table): float(step) for table, step in zip(tables, steps, strict=True) if step}


def test_patterns_that_ask_for_the_same_step_share_a_column():
    errors = np.full((16, 2), 50.0)
    errors[[1, 2]], errors[15], errors[7] = (10, 90), (75, 25), (0, 0)
    assert solved(errors) == pytest.approx({0b110: 1.6, 1 << 15: -1.0})


def test_a_gate_has_at_most_four_columns_and_they_do_not_overlap():
    columns = solved(np.random.default_rng(0).random((16, 2)) * 1000)
    assert len(columns) == 4
    assert all(a & b == 0 for a, b in itertools.combinations(columns, 2))


def test_the_pair_search_finds_a_hidden_parity():
    rng = np.random.default_rng(0)
    flags = rng.random((700, 1500)) < 0.5
    labels = flags[123] ^ flags[654] ^ (rng.random(1500) < 0.2)
    bits = pack(flags)
    padded, usable = np.pad(labels, (0, 36)), np.arange(1536) < 1500
    founders = find_founders(bits, np.arange(700, dtype=np.int32), padded, usable, rng)
    assert sorted(founders[0]) == [123, 654]


@pytest.mark.parametrize(("columns", "rows"), [(0, 5), (1, 1), (17, 513), (150, 2600)])
def test_weighted_columns_add_up_as_they_do_row_by_row(columns, rows):
    rng = np.random.default_rng(columns)
    flags = rng.random((40, rows)) < 0.5
    networks = Networks(
        rng.integers(40, size=(columns, 4), dtype=np.int32),
        rng.integers(1 << 16, size=columns, dtype=np.uint64),
        np.repeat(2 * rng.integers(3, size=columns, dtype=np.int32), 20)[:columns],
        np.array([0, columns]),
        np.ones(1, np.int32),
    )
    weights = rng.normal(size=columns).astype(np.float32)
    expected = np.ones((3, rows), np.float32)
    for inputs, table, target, weight in zip(
        networks.inputs, networks.tables, networks.targets, weights, strict=True
    ):
        expected[target // 2] += weight * (int(table) >> ([1, 2, 4, 8] @ flags[inputs]) & 1 > 0)
    bits = pack(flags)
    totals = np.ones((3, 64 * bits.shape[1]), np.float32)
    add_scores(networks, weights, bits, totals)
    assert np.array_equal(totals[:, :rows], expected)
