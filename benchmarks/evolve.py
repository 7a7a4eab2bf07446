"""The evolve job beside MABE, DEAP and pygmo. Needs ``pip install deap pygmo``.

python benchmarks/evolve.py [--mabe BINARY] [--mabe-seeds N] [mabe defaults plain compiled ranks]

MABE (github.com/Hintzelab/MABE) must be built with its BlockCatch world and its Markov brain.
Islands are timed in CPU seconds once their functions are compiled; whole commands are timed too.
"""

import argparse
import array
import csv
import random
import resource
import runpy
import subprocess
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import yaml
from timing import print_header, print_row, skerry_seconds

from skerry.engine.problems.members import ProblemIslands
from skerry.engine.problems.settings import ProblemEvolution
from skerry.engine.problems.source import UserFile
from skerry.engine.worlds import BUILT_IN
from skerry.engine.worlds.members import WorldIslands
from skerry.engine.worlds.settings import WorldEvolution
from skerry.jobs.api import load_results

SEED = 2027  # The defaults were chosen on other seeds.
ISLANDS, BESIDE_MABE, GENERATIONS, POPULATION = 60, 30, 2000, 100
#: MABE's defaults. It copies or deletes a stretch at 0.00002 a site, which is 0.1 a birth.
MABE_SETTINGS = {
    "population": POPULATION,
    "hidden": 8,
    "tournament": 5,
    "gates": 6,
    "sites": 5000,
    "min_sites": 2000,
    "site_rate": 0.005,
    "duplication_rate": 0.1,
    "deletion_rate": 0.1,
    "stretch": 512,
}
MABE_MEDIAN = 0.96  # Of five seeds, after 2,000 generations.

RASTRIGIN = """
import numpy as np

def create(rng):
    return rng.uniform(-5.12, 5.12, 30)

def mutate(genome, rng):
    genome[int(30 * rng.random())] += 0.3 * rng.standard_normal()
    return genome

def fitness(genome, rng):
    return -(300 + np.sum(genome * genome - 10 * np.cos(2 * np.pi * genome)))
"""
COMPILED_RASTRIGIN = "import numba\n" + RASTRIGIN.replace("def ", "@numba.njit\ndef ")


def timed(function):
    start = time.process_time()
    value = function()
    return time.process_time() - start, value


def evolve(factory, index, updates):
    island = factory.island(index, None)
    deque(island.advance(updates), maxlen=0)
    return island.result()


def block_catch(**settings):
    factory = WorldIslands(
        UserFile.read(BUILT_IN["block_catch"]), WorldEvolution(**settings), (SEED, 0)
    )
    evolve(factory, ISLANDS, 1)
    return factory


def race(factory, index, seconds, target):
    """Return the best fitness after so many CPU seconds, and when it reached `target`."""
    start, island, best = time.process_time(), factory.island(index, None), 0
    for _ in island.advance(10**9):
        if (spent := time.process_time() - start) > seconds:
            return best, np.inf
        if (best := island.fitness.max()) >= target:
            return best, spent


def command_seconds(folder, name, keys, ranks=None):
    (folder / "job.yaml").write_text(yaml.safe_dump({"job": "evolve", "seed": SEED} | keys))
    options = "--out", folder / name, "--no-report"
    return skerry_seconds("run", folder / "job.yaml", *options, ranks=ranks)


def run_mabe(binary, folder, seed):
    keys = {
        "GLOBAL-updates": GENERATIONS,
        "GLOBAL-randomSeed": seed,
        "WORLD-worldType": "BlockCatch",
        "BRAIN-brainType": "Markov",
        "OPTIMIZER-optimizer": "Tournament",
    }
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [binary.absolute(), "-p", *(str(part) for pair in keys.items() for part in pair)]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with (folder / "max.csv").open() as file:
        champion = float([*csv.DictReader(file)][-1]["score"])
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, champion


def mabe(folder, arguments):
    runs = [run_mabe(arguments.mabe, folder, seed + 1) for seed in range(arguments.mabe_seeds)]
    theirs, births = np.mean([seconds for seconds, _ in runs]), GENERATIONS * POPULATION
    print_header("Block catching", "Seconds an island", "µs a birth", "Speed-up", "Median champion")

    def row(name, seconds, champions):
        figures = f"{seconds:.3g}", f"{seconds / births * 1e6:.3g}", f"{theirs / seconds:.0f}"
        print_row(f"{name} (n = {len(champions)})", *figures, f"{np.median(champions):.3f}")

    row("MABE", theirs, [champion for _, champion in runs])
    factory = block_catch(**MABE_SETTINGS)
    seconds, outcomes = timed(lambda: [evolve(factory, i, GENERATIONS) for i in range(BESIDE_MABE)])
    row("Skerry", seconds / BESIDE_MABE, [outcome.champion.fitness for outcome in outcomes])
    size = {"islands": BESIDE_MABE, "updates": GENERATIONS}
    keys = {"world": "block_catch", "evolution": MABE_SETTINGS | size}
    seconds = command_seconds(folder, "mabe", keys)
    champions = [champion.fitness for champion in load_results(folder / "mabe").champions]
    row("skerry run, with start-up and checkpoints", seconds / BESIDE_MABE, champions)
    times = [race(factory, index, theirs / 100, MABE_MEDIAN)[1] for index in range(BESIDE_MABE)]
    print(f"\n{np.isfinite(times).sum()} islands reach {MABE_MEDIAN} in 1/100 of MABE's time.")
    print(f"The median takes {np.median(times):.2f} s, or 1/{theirs / np.median(times):.0f}.")


def defaults(folder, arguments):
    factory = block_catch()
    times = np.array([race(factory, index, 10, 1)[1] for index in range(ISLANDS)])
    print_header("CPU s an island", f"Perfect islands, of {ISLANDS}")
    for seconds in (1, 3, 10):
        print_row(seconds, (times <= seconds).sum())


def problem_file(folder, text):
    (folder / "rastrigin.py").write_text(text)
    return folder / "rastrigin.py"


def skerry_problem(folder, text, generations):
    file = UserFile.read(problem_file(folder, text))
    factory = ProblemIslands(file, ProblemEvolution(population=POPULATION), (SEED, 0))
    evolve(factory, 1, 1)
    return lambda: evolve(factory, 0, generations).champion.fitness


def deap_problem(folder, generations, *, own_operators):
    """Use DEAP's operators as its manual does, or else just the three functions of the problem."""
    from deap import algorithms, base, creator, tools

    names, rng = runpy.run_path(problem_file(folder, RASTRIGIN)), np.random.default_rng(SEED)
    create, mutate, fitness = (names[name] for name in ("create", "mutate", "fitness"))
    random.seed(SEED)
    if not hasattr(creator, "Fitness"):
        creator.create("Fitness", base.Fitness, weights=(1.0,))
        creator.create("Genome", array.array, typecode="d", fitness=creator.Fitness)  # Its fastest.
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda genome: (fitness(np.frombuffer(genome), rng),))
    toolbox.register("select", tools.selTournament, tournsize=4)
    if own_operators:
        toolbox.register("mate", tools.cxTwoPoint)
        toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=1 / 30)
    else:
        toolbox.register("mutate", lambda genome: (mutate(genome, rng),))

    def run():  # Every child is mutated and scored, as Skerry's are.
        members = [creator.Genome(create(rng)) for _ in range(POPULATION)]
        algorithms.eaSimple(members, toolbox, 0.5 * own_operators, 1, generations, verbose=False)
        return max(member.fitness.values[0] for member in members)

    return run


def functions_alone(folder, generations):
    """No engine can take less than the user's own mutate and fitness."""
    names, rng = runpy.run_path(problem_file(folder, RASTRIGIN)), np.random.default_rng(SEED)
    genome, mutate, fitness = names["create"](rng), names["mutate"], names["fitness"]

    def run():
        for _ in range(generations * POPULATION):
            fitness(mutate(genome.copy(), rng), rng)
        return np.nan

    return run


def pygmo_problem(folder, generations, *, in_python):
    import pygmo

    fitness = runpy.run_path(problem_file(folder, RASTRIGIN))["fitness"]

    class Rastrigin:
        def fitness(self, genome):
            return [-fitness(genome, None)]

        def get_bounds(self):
            return [-5.12] * 30, [5.12] * 30

    def run():
        problem = Rastrigin() if in_python else pygmo.rastrigin(30)
        members = pygmo.population(problem, POPULATION, seed=SEED)
        return -pygmo.algorithm(pygmo.sga(generations, seed=SEED)).evolve(members).champion_f[0]

    return run


def compare(title, generations, runs):
    """Time each three times in turn, and keep its best. The first is Skerry's."""
    rounds = [[timed(run) for run in runs.values()] for _ in range(3)]
    seconds = [min(results)[0] for results in zip(*rounds, strict=True)]
    print_header(title, "µs a birth", "Times Skerry's", "Best fitness (0 is perfect)")
    for name, spent, (_, best) in zip(runs, seconds, rounds[0], strict=True):
        birth = spent / generations / POPULATION
        print_row(name, f"{birth * 1e6:.3g}", f"{spent / seconds[0]:.2f}", f"{best:.2g}")


def plain(folder, arguments):
    runs = {
        "Skerry": skerry_problem(folder, RASTRIGIN, GENERATIONS),
        "DEAP eaSimple, its own operators": deap_problem(folder, GENERATIONS, own_operators=True),
        "DEAP eaSimple, the same mutate": deap_problem(folder, GENERATIONS, own_operators=False),
        "mutate and fitness alone": functions_alone(folder, GENERATIONS),
    }
    compare("Rastrigin in plain Python", GENERATIONS, runs)


def compiled(folder, arguments):
    generations = 5 * GENERATIONS
    seconds, skerry = timed(lambda: skerry_problem(folder, COMPILED_RASTRIGIN, generations))
    runs = {
        "Skerry": skerry,
        "pygmo sga, Python fitness": pygmo_problem(folder, generations, in_python=True),
        "pygmo sga, C++ fitness": pygmo_problem(folder, generations, in_python=False),
    }
    compare("Rastrigin, compiled", generations, runs)
    print(f"\nCompiling the problem and its loop first takes {seconds:.1f} s.")


def ranks(folder, arguments):
    command_seconds(folder, "warm", {"world": "block_catch", "evolution": {"updates": 1}})
    keys = {"world": "block_catch", "evolution": {"islands": ISLANDS, "updates": 2500}}
    one, two = (command_seconds(folder, f"ranks-{count}", keys, count) for count in (1, 2))
    print_header("Job", "1 rank, s", "2 ranks, s", "Speed-up")
    print_row(f"block_catch, {ISLANDS} islands", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (mabe, defaults, plain, compiled, ranks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--mabe", type=Path, help="MABE's binary; without it that part is left out")
    parser.add_argument("--mabe-seeds", type=int, default=1, help="each takes two minutes")
    arguments = parser.parse_args()
    if "mabe" in arguments.parts and not arguments.mabe:
        parser.error("give the path of MABE's binary with --mabe")
    for name in arguments.parts or [*parts][not arguments.mabe :]:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), arguments)
