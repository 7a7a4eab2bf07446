"""The stages of an evolve job: the islands, and then their champions' fresh trials."""

from dataclasses import replace
from functools import partial

from ...engine.driver import Archipelago, Handle, evolve_islands
from ...engine.problems.island import IslandOutcome, OpenIslands
from ...engine.problems.members import ProblemIslands
from ...engine.problems.problem import load_problem
from ...engine.problems.source import UserFile
from ...engine.problems.trials import Trials
from ...engine.runtime import Runner, Slices
from ...engine.worlds.arena import checked_layout
from ...engine.worlds.members import WorldIslands
from ...engine.worlds.world import load_world
from .results import Champion, EvolveResults, GenomeKind
from .settings import EvolveSettings, TreatmentSettings


def check(settings: EvolveSettings) -> list[str]:
    """Run the file for each treatment. A world is compiled; a problem has one child scored."""
    treatments, lines = settings.treatments(), []
    for treatment in treatments:
        factory = islands_of(settings, treatment, 0)
        _kind(factory)
        if settings.world:
            world = load_world(factory.file)
            world.stepper  # noqa: B018
            line = (
                f"has {world.sensors} sensor and {world.actions} action bits, and "
                f"{world.episodes:,} "
                f"{'random' if world.is_random else 'fixed'} episodes of {world.steps:,} steps"
            )
        else:
            problem = load_problem(factory.file)
            problem.try_birth(factory.rng("check"))
            line = f"has genomes of {problem.dtype}, and its births run " + (
                "in a compiled loop" if problem.is_compiled else "in Python"
            )
        lines.append(f"{settings.file.name} {line}.")
    islands = settings.replicates * settings.evolution.islands
    births = islands * sum(t.evolution.births * t.evolution.updates for t in treatments)
    total = f"The job has {islands * len(treatments):,} islands and {births:,} births in all."
    return [*dict.fromkeys(lines), total]


def run(settings: EvolveSettings, runner: Runner) -> EvolveResults:
    treatments = settings.treatments()
    kinds = {one.name: _kind(islands_of(settings, one, 0)) for one in treatments}
    owners, archipelagos = {}, {}
    for treatment in treatments:
        for replicate in range(settings.replicates):
            name, evolution = f"{treatment.name}-set-{replicate + 1}", treatment.evolution
            factory = islands_of(settings, treatment, replicate)
            routes = int(factory.rng("routes").integers(1 << 62))
            owners[name] = treatment, factory, replicate * evolution.islands
            archipelagos[name] = Archipelago(
                factory, evolution.islands, evolution.updates, evolution.migration, routes
            )
    islands = [
        (name, index, outcome)
        for name, outcomes in evolve_islands(runner, archipelagos).items()
        for index, outcome in enumerate(outcomes)
    ]
    tasks = {}
    for name, index, handle in islands:
        saved = runner.slices(f"trials-{name}-{index + 1}", handle)
        tasks[f"{name}-{index + 1}"] = partial(_trials, owners[name][1], index, handle, saved)
    champions = []
    for (name, index, handle), trials in zip(islands, runner.map("trials", tasks), strict=True):
        (treatment, _, offset), outcome = owners[name], handle.load()
        descent = outcome.champion.descent
        champions.append(
            Champion(
                treatment.name,
                offset + index + 1,
                outcome.champion.fitness,
                trials.load(),
                replace(descent, islands=descent.islands + offset),
                outcome.statistics,
                treatment.evolution,
                kinds[treatment.name],
                outcome.champion.genome.copy(),
            )
        )
    swept = {treatment.name: treatment.values for treatment in treatments}
    return EvolveResults(settings.file.name, swept, champions, settings.replicates)


def islands_of(
    settings: EvolveSettings, treatment: TreatmentSettings, replicate: int
) -> OpenIslands:
    """Leave the run's size out of the factory, so that a larger run reuses these checkpoints."""
    file = UserFile.read(settings.file, treatment.parameters)
    evolution = treatment.evolution.model_copy(update={"updates": 1, "islands": 1})
    islands = WorldIslands if settings.world else ProblemIslands
    return islands(file, evolution, (settings.seed, replicate))


def _kind(factory: OpenIslands) -> GenomeKind:
    if isinstance(factory, ProblemIslands):
        return GenomeKind(load_problem(factory.file).dtype.str)
    world = load_world(factory.file)
    checked_layout(world, factory.evolution)
    return GenomeKind("uint16", world.sensors, world.actions)


def _trials(
    factory: OpenIslands, index: int, outcome: Handle[IslandOutcome], saved: Slices
) -> Trials:
    return factory.trials(outcome.load(), index, saved)
