"""A user's problem: plain or compiled, saved anywhere, and with each kind of mistake."""

from collections import deque

import numpy as np
import pytest
from scipy import stats

from skerry.common.errors import InputError
from skerry.engine.driver import Archipelago, InMemory, Migration, evolve_islands
from skerry.engine.problems.births import choice_settings, choose, seedable_generator
from skerry.engine.problems.comparison import holm_adjusted, paired_difference
from skerry.engine.problems.genomes import restored
from skerry.engine.problems.island import BORN
from skerry.engine.problems.members import ProblemIslands
from skerry.engine.problems.problem import load_problem
from skerry.engine.problems.settings import ProblemEvolution
from skerry.engine.problems.source import UserFile
from skerry.engine.runtime.fingerprints import Fingerprints

GROWING = """import numba, numpy as np
NOISE = 0.0
FAIL_AT = 10**9
def create(rng):
    return np.array([rng.random()], np.float32)
@DECORATOR
def mutate(genome, rng):
    child = np.empty(len(genome) * (3 if rng.random() < 0.1 and len(genome) < 20 else 1))
    for i in range(len(child)):
        child[i] = np.float64(genome[i % len(genome)]) + (rng.random() - 0.5)
    return child
@DECORATOR
def cross(first, second, rng):
    first[0] = second[-1]
    return first
@DECORATOR
def fitness(genome, rng):
    total = NOISE * rng.random() if NOISE else 0.0
    for i in range(len(genome)):
        total += np.float64(genome[i])
        genome[i] = 0
    if total > FAIL_AT:
        total = genome[len(genome)]
    return total
"""


def islands(folder, text, parameters=None, **keys):
    file = UserFile(folder / "mine.py", text, parameters or {})
    return ProblemIslands(file, ProblemEvolution(population=10, **keys), (1,))


def growing(folder, decorator="(lambda f: f)", **parameters):
    return islands(folder, GROWING.replace("DECORATOR", decorator), parameters, stage_updates=7)


def digest(value):
    return Fingerprints(in_run=True).of(value)


def advanced(island, goal):
    deque(island.advance(goal), maxlen=0)
    return island


def test_compiled_functions_give_the_plain_results_and_errors(tmp_path, monkeypatch):
    plain, fast = (
        growing(tmp_path, d, noise=1, fail_at=300) for d in ("(lambda f: f)", "numba.njit")
    )
    one, other = plain.island(0, None), fast.island(0, None)
    in_python = []
    breed = other._members._breed_plain
    monkeypatch.setattr(other._members, "_breed_plain", lambda n: in_python.append(breed(n)))
    assert digest(advanced(one, 30).result()) == digest(advanced(other, 30).result())
    assert len(one.result().champion.genome) == 27
    assert 0 < len(in_python) < 10  # Only where a child outgrew its row.
    for island in (one, other):
        with pytest.raises(InputError, match=r"mine\.py, line 23: fitness raised IndexError"):
            advanced(island, 10_000)
    assert digest(one.snapshot()) == digest(other.snapshot())


def test_an_island_carries_on_from_any_pause(tmp_path):
    factory = growing(tmp_path, noise=1)
    whole, island = advanced(factory.island(0, None), 16), factory.island(0, None)
    while island.update < 16:
        before = island.update
        next(island.advance(16))
        island = factory.island(0, island.snapshot())
        assert island.update > before
    assert digest(island.result()) == digest(whole.result())


def test_a_failed_birth_leaves_the_island_whole(tmp_path):
    island = growing(tmp_path, fail_at=50).island(0, None)
    with pytest.raises(InputError):
        advanced(island, 100)
    assert island.snapshot().counters[BORN] > 10
    repaired = advanced(growing(tmp_path).island(0, island.snapshot()), 100)
    whole = advanced(growing(tmp_path).island(0, None), 100)
    assert digest(repaired.result()) == digest(whole.result())


DIARY = """import numpy as np
def create(rng):
    return rng.random(1)
def mutate(genome, rng):
    return np.append(genome, rng.random())
def fitness(genome, rng):
    return genome.sum()
"""


def test_descent_across_migrations_is_the_true_one(tmp_path):
    """A child is its parent and one more number, so each genome holds its own ancestors."""
    group = Archipelago(islands(tmp_path, DIARY), 3, 40, Migration(interval=5, count=2))
    champions = [one.load().champion for one in evolve_islands(InMemory(), {"a": group})["a"]]
    for champion in champions:
        line = champion.descent
        assert line.updates.tolist() == list(range(41))
        assert line.lengths.tolist() == (line.generations + 1).tolist()
        for ancestor, length in enumerate(line.lengths):
            assert line.genome(ancestor).tolist() == champion.genome[:length].tolist()
            assert line.fitness[ancestor] == champion.genome[:length].sum()
    assert max(len(set(champion.descent.islands)) for champion in champions) > 1


def test_a_lucky_score_is_not_reported(tmp_path):
    factory = islands(tmp_path, DIARY.replace("genome.sum()", "rng.normal()"), retests=400)
    outcome = advanced(factory.island(0, None), 20).result()
    assert outcome.champion.fitness > 1.5
    saved = InMemory().slices("trials")
    scores = factory.trials(outcome, 0, saved).scores.tolist()
    assert abs(np.mean(scores)) < 0.2
    saved.save([9.0, 9.0])  # Slow trials carry on after a stop.
    assert factory.trials(outcome, 0, saved).scores.tolist() == [9, 9, *scores[2:]]


def test_a_genome_of_letters_in_rows(tmp_path):
    text = """import numpy as np
def create(rng):
    return rng.choice(list("ACGT"), (3, 2))
def mutate(genome, rng):
    genome[rng.integers(3), rng.integers(2)] = rng.choice(list("ACGT"))
    return genome
def fitness(genome, rng):
    return (genome == "G").sum() if genome[0, 0] != "A" else -np.inf
"""
    factory = islands(tmp_path, text)
    island = factory.island(0, advanced(factory.island(0, None), 2).snapshot())
    genome = advanced(island, 30).result().champion.genome
    assert restored(genome, load_problem(factory.file).dtype).tolist() == [["G", "G"]] * 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("genome.sum()", "np.nan if len(genome) > 2 else 1", "line 6: fitness returned NaN"),
        ("genome.sum()", "(1.0,)", "line 6: fitness returned a tuple"),
        ("genome.sum()", "exit(3)", "line 7: fitness raised SystemExit: 3"),
        (
            "genome.sum()",
            "__import__('os')._exit(9)",
            "line 6: fitness crashed or ended its process",
        ),
        ("return np.append", "np.append", "line 4: mutate returned None"),
        ("np.append(genome, rng.random())", "genome[None]", r"line 4: .* shape \(1, 1\)"),
        ("rng.random(1)", "np.arange(2)", "line 4: mutate returned an array of float64"),
        ("rng.random(1)", "[0.5]", "line 2: create returned a list"),
        ("numpy as", "numpie as", "line 1: the file raised ModuleNotFoundError"),
    ],
)
def test_mistakes_name_their_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"mine.py, {message}"):
        advanced(islands(tmp_path, DIARY.replace(old, new)).island(0, None), 5)


def test_parameters_reach_what_the_file_derives_from_them(tmp_path):
    text = "WIDTH, RATE = 20, 0.5\nAREA = WIDTH**2\n"
    names = UserFile(tmp_path / "mine.py", text, {"width": 3, "rate": 1}).execute()
    assert (names["AREA"], repr(names["RATE"])) == (9, "1.0")
    with pytest.raises(InputError, match=r"parameters\.widht: .*did you mean 'width'"):
        UserFile(tmp_path / "mine.py", text, {"widht": 3}).execute()


def test_numbas_cache_never_keeps_an_old_parameter(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("import numba\nK = 0\n@numba.njit(cache=True)\ndef k():\n    return K\n")
    assert [UserFile.read(path, {"k": k}).execute()["k"]() for k in (1, 2)] == [1, 2]


def test_whole_numbers_do_not_wrap_around(tmp_path):
    text = DIARY.replace("rng.random(1)", "np.zeros(1, np.uint8)").replace("rng.random()", "256")
    with pytest.raises(InputError, match="line 4: mutate returned numbers that do not fit"):
        advanced(islands(tmp_path, text).island(0, None), 1)


def test_the_kernel_sets_the_whole_state_of_numpys_generator():
    rng, seed = seedable_generator()
    rng.integers(5, dtype=np.uint32)  # Leaves half a word.
    choose(np.zeros(2), choice_settings(1, 2, 0), seed, 0)
    state = rng.bit_generator.state
    assert state["state"]["state"].tolist() == seed[:4].tolist()
    assert state["has_uint32"] == 0


def test_differences_are_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 9))
    test = stats.ttest_rel(first, second)
    expected = (first - second).mean(), *test.confidence_interval(), test.pvalue
    assert paired_difference(first, second) == pytest.approx(expected)
    adjusted = holm_adjusted([0.04, np.nan, 0.01, 0.03, 0.9])
    assert adjusted == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_equal_differences_get_the_sign_tests_p_value(count):
    second = np.arange(count) / 80  # Rounding makes the differences not quite equal.
    p_value = paired_difference(second + 1 / 80, second).p_value
    assert p_value == pytest.approx(stats.binomtest(count, count).pvalue)
    assert paired_difference(second, second).p_value == 1
