"""The fast evaluator agrees with the slow one, and so do evolution, knockouts and exports."""

import re
from collections import deque

import numpy as np
import pytest
from support import slow_worlds

from skerry.common.errors import InputError
from skerry.engine.islands.genomes import Genomes
from skerry.engine.islands.population import FLAG_BITS, GENE
from skerry.engine.problems.source import UserFile
from skerry.engine.worlds import BUILT_IN, MarkovNetwork
from skerry.engine.worlds.arena import make_arena, score
from skerry.engine.worlds.episodes import draw_episodes
from skerry.engine.worlds.genes import network_of
from skerry.engine.worlds.knockouts import knockout_trials
from skerry.engine.worlds.members import WorldIslands
from skerry.engine.worlds.settings import WorldEvolution
from skerry.engine.worlds.world import World, load_world

SHAPES = [  # sensors, actions, episodes, steps, dtype, places, memory, random
    (3, 2, 37, 7, "int64", 11, 2, True),
    (0, 3, 1, 12, "int8", 23, 3, False),
    (35, 3, 20, 5, "float32", 40, 1, True),
]


def random_world(folder, seed):
    names = "sensors", "actions", "episodes", "steps", "dtype", "places", "memory", "random"
    text = slow_worlds.WORLD.format(seed=seed, **dict(zip(names, SHAPES[seed], strict=True)))
    return UserFile(folder / "random.py", text)


def random_genes(evolution, rng):
    sites = Genomes.random(evolution, evolution.gates, rng).sites()[0]
    frames = sites.reshape(-1, evolution.gene_sites)
    return sites, frames[(frames[:, 0] == 42) & (frames[:, 1] == 213)]


def evolved(file, updates, **keys):
    evolution = WorldEvolution(population=12, **keys)
    island = WorldIslands(file, evolution, (3,)).island(0, None)
    deque(island.advance(updates), maxlen=0)
    return evolution, island


@pytest.mark.parametrize("seed", range(len(SHAPES)))
def test_random_genomes_in_random_worlds(tmp_path, seed):
    file, rng = random_world(tmp_path, seed), np.random.default_rng(seed)
    world, names, scores, tabulated = World(file), file.execute(), set(), set()
    for trial in range(24):
        evolution = WorldEvolution(
            population=2,
            hidden=int(rng.choice([0, 3, 8, 64 - world.sensors - world.actions])),
            gates=int(rng.integers(1, 9)) * (3 if world.sensors > 9 else 1),
            gate_inputs=trial % 6 + 1,
            gate_outputs=int(rng.integers(1, 9)),
            gate_type="probabilistic" if trial % 5 == 0 else "deterministic",
            sites=15_000,
        )
        sites, genes = random_genes(evolution, rng)
        gates = slow_worlds.read_gates(
            sites, evolution, world.sensors + world.actions + evolution.hidden
        )
        noise = slow_worlds.gate_noise(trial) if evolution.is_probabilistic else None
        expected = slow_worlds.fitness(
            names, gates, evolution.hidden, np.random.default_rng(trial), noise=noise
        )
        frames = np.pad(genes, ((0, 0), (0, 16)))
        handles = np.arange(len(genes), dtype=np.int32) << FLAG_BITS | GENE
        arena = make_arena(world, evolution, rng, 1)
        for plays in (0, 10**9):
            episodes = draw_episodes(world, np.random.default_rng(trial), plays)
            tabulated.add(not episodes.stepper)
            assert score(frames, handles, arena._replace(episodes=episodes), 0, trial) == expected
        scores.add(expected)
    assert len(scores) > 3
    assert tabulated == {False, world.sensors <= 32}


def test_every_member_of_an_evolved_population_has_its_true_fitness():
    """Most children inherit their parent's score unplayed, so this checks that they may."""
    file = UserFile.read(BUILT_IN["block_catch"], {"width": 9, "steps": 8})
    evolution, island = evolved(
        file, 60, tournament=2, hidden=4, site_rate=0.01, duplication_rate=0.3
    )
    state, names = island.snapshot(), file.execute()
    slow = [
        slow_worlds.fitness(names, slow_worlds.read_gates(sites, evolution, 10), 4, None)
        for sites in state.genomes.unpacked()
    ]
    assert state.fitness.tolist() == slow
    descent = island.result().champion.descent
    for ancestor in range(0, 60, 3):
        gates = slow_worlds.read_gates(descent.genome(ancestor).ravel(), evolution, 10)
        assert descent.fitness[ancestor] == slow_worlds.fitness(names, gates, 4, None)
    assert len(set(slow)) > 2


def test_knockouts():
    file = UserFile.read(BUILT_IN["block_catch"], {"width": 9, "steps": 8})
    evolution, island = evolved(file, 150, hidden=2)
    genes, names = island.result().champion.descent.genome(-1), file.execute()
    trials = knockout_trials(genes, load_world(file), evolution, np.random.default_rng(0))
    gates = slow_worlds.read_gates(genes.ravel(), evolution, 8)
    expected = {
        f"gate {g}": slow_worlds.fitness(names, gates[:g] + gates[g + 1 :], 2, None)
        for g in range(len(gates))
    }
    for part, state in [*((f"sensor {s}", s) for s in range(4)), ("hidden 0", 6), ("hidden 1", 7)]:
        expected[part] = slow_worlds.fitness(names, gates, 2, None, silent=state)
    assert dict(zip(trials.knockouts, trials.knockout_scores[:, 0], strict=True)) == expected
    assert min(expected.values()) < trials.scores[0]


def test_an_exported_network_plays_as_it_was_scored():
    file = UserFile.read(BUILT_IN["block_catch"], {"width": 9, "steps": 8})
    evolution, island = evolved(file, 150)
    champion, world = island.result().champion, file.execute()
    text = network_of(champion.descent.genome(-1), evolution, 4, 2).to_json()
    network, total = MarkovNetwork.from_json(text), 0
    for episode in range(world["EPISODES"]):
        state, memory = world["STATE"].copy(), 0
        world["start"](state, episode, None)
        for step in range(world["STEPS"]):
            actions, memory = network.step(world["sense"](state), memory)
            total += world["act"](state, actions, step)
    assert total / world["EPISODES"] == champion.fitness > 0.6


def test_a_worked_network():
    """Gate 0 remembers the sensor, gate 1 repeats it a quarter of the time, gate 2 is idle."""
    tables = np.array([[[0], [1]], [[0], [0.25]], [[1], [1]]], float)
    network = MarkovNetwork(1, 1, 2, np.array([[0], [2], [0]]), np.array([[2], [1], [3]]), tables)
    answers = np.array(network.run([1, 0] * 2000, np.random.default_rng(0))).reshape(-1, 2)
    assert answers.mean(axis=0) == pytest.approx([0, 0.25], abs=0.03)
    assert re.findall(r'"(.+)" -> "(.+)"', network.to_graphviz()) == [
        ("sensor 0", "gate 0"),
        ("hidden 0", "gate 1"),
        ("gate 0", "hidden 0"),
        ("gate 1", "action 0"),
    ]


def test_the_noise_of_probabilistic_gates_is_even_and_independent():
    noise = slow_worlds.gate_noise(1)
    draws = np.array([[noise(s, 0, j, e) for e in range(2000)] for s in (0, 1) for j in (0, 1)])
    assert np.histogram(draws, 4, (0, 1))[0] == pytest.approx([2000] * 4, rel=0.07)
    assert abs(np.corrcoef([*draws[:, 1:], draws[0, :-1]]) - np.eye(5)).max() < 0.07


def test_block_catch_is_mabes_task():
    """A paddle on a ring of cells, written out in full."""
    world, rng = UserFile.read(BUILT_IN["block_catch"]).execute(), np.random.default_rng(0)
    cases = [(size, drift, at) for size in (1, 2) for drift in (-1, 1) for at in range(20)]
    for episode, (size, drift, at) in enumerate(cases):
        state, ring, paddle = world["STATE"].copy(), np.roll(np.arange(20) < size, at), np.arange(6)
        world["start"](state, episode, None)
        total = 0
        for step, action in enumerate(rng.integers(4, size=21).tolist()):
            assert world["sense"](state) == ring[paddle[[0, 1, 4, 5]]] @ [1, 2, 4, 8]
            total += world["act"](state, action, step)
            ring, paddle = np.roll(ring, drift), (paddle + [0, -1, 1, 0][action]) % 20
        assert total == (ring[paddle].any() == (size == 1))


GOOD = """import numpy as np
SENSORS, ACTIONS, EPISODES, STEPS = 1, 1, 6, 4
STATE = np.zeros(2, np.int64)
def start(state, episode, rng):
    state[0] = episode
def sense(state):
    return state[0] & 1
def act(state, actions, step):
    return 1.0
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return 1.0", "pass", "line 8: act returned None at step 0"),
        ("return 1.0", "return np.zeros(2)", r"line 8: act returned an array .* shape \(2,\)"),
        ("return 1.0", "return np.random.rand() < 1e-9", "line 8: act draws random numbers"),
        ("return 1.0", "return __import__('time').time_ns()", "line 8: act gives different"),
        ("state[0] = episode", "STATE[0] = episode", "line 5: start raised .* read-only"),
        ("state[0] & 1", "state[0]", "line 6: sense returned 2: with SENSORS = 1"),
        ("= episode", "= np.random.randint(99)", "line 4: start must draw all its random numbers"),
        ("state[0] = episode", "return np.ones(2)", "line 4: start must fill in"),
        ("actions, step", "actions", r"line 8: act must be defined as act\(state, actions, step\)"),
        ("6, 4", "6, 4.5", "line 2: STEPS is 4.5"),
        ("np.zeros(2, np.int64)", "[0, 0]", "line 3: STATE must be a NumPy array"),
        ("def sense", "def see", "does not define the function sense"),
        ("return 1.0", "return (", "line 9: '.' was never closed"),
        ("return 1.0", "return len(open(__file__).read())", "line 9: .* when numba compiles it"),
        # The last episode is not tried in Python, so compiled code meets these first.
        ("return 1.0", "return state[state[0] // 5 * 2]", "line 9: act raised IndexError"),
        ("return 1.0", "return np.nan if state[0] == 5 else 1", "line 8: act returned NaN"),
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_mistakes_name_their_line(tmp_path, old, new, message):
    (tmp_path / "mine.py").write_text(GOOD.replace(old, new))
    with pytest.raises(InputError, match=f"mine.py.*{message}"):
        evolved(UserFile.read(tmp_path / "mine.py"), 1)


def test_a_mistake_in_a_world_too_large_to_tabulate(tmp_path):
    late = "state[1] += actions > 0\n    return 1 // (state[1] - 300)"
    text = GOOD.replace("1, 1, 6, 4", "1, 1, 2, 2000").replace("return 1.0", late)
    with pytest.raises(InputError, match="line 10: act raised"):
        evolved(UserFile(tmp_path / "mine.py", text), 5)
