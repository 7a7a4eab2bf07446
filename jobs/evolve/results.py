"""The results of an evolve job. Reading them never runs the user's file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.driver.history import LineOfDescent, PopulationStatistics
from ...engine.problems.genomes import restored
from ...engine.problems.trials import Trials
from ...engine.worlds import MarkovNetwork
from ...engine.worlds.genes import network_of
from .settings import OpenEvolution


@dataclass(frozen=True)
class GenomeKind:
    """What a treatment's genomes are: arrays of `dtype` and, in a world, networks."""

    dtype: str
    sensors: int = 0
    actions: int = 0  # 0 for a problem


@dataclass(frozen=True)
class Champion:
    """The fittest member of one island at the end of the run.

    Attributes
    ----------
    treatment : str
        The name of its treatment.
    island : int
        Its island, counted from 1 through all of the treatment's replicates.
    fitness : float
        The score by which it was chosen. If fitness is noisy, prefer `fresh_fitness`.
    trials : Trials
        Its scores in new trials and, in a world, its knockouts.
    descent : LineOfDescent
        Its ancestors. `ancestor` returns their genomes or networks.
    statistics : PopulationStatistics
        Its island's fitness, genome length and diversity over time.
    """

    treatment: str
    island: int
    fitness: float
    trials: Trials
    descent: LineOfDescent
    statistics: PopulationStatistics
    evolution: OpenEvolution
    kind: GenomeKind
    stored_genome: NDArray[Any]

    @property
    def fresh_fitness(self) -> float:
        """Its mean fitness in trials that played no part in its evolution."""
        return float(self.trials.scores.mean())

    @property
    def is_noisy(self) -> bool:
        """Whether its fitness varies from trial to trial."""
        return len(self.trials.scores) > 1 or self.fresh_fitness != self.fitness

    @property
    def genome(self) -> NDArray[Any]:
        """Its genome: an array like those of ``create`` or, in a world, the sites."""
        return restored(self.stored_genome, np.dtype(self.kind.dtype))

    @property
    def network(self) -> MarkovNetwork:
        """Its network, if it evolved in a world."""
        network = self.ancestor(-1) if self.kind.actions else None
        if not isinstance(network, MarkovNetwork):
            raise AttributeError("a problem's champion has a genome, but no network")
        return network

    def ancestor(self, number: int) -> MarkovNetwork | NDArray[Any]:
        """Return one of its ancestors.

        A problem's ancestors are not kept if its initial genomes exceed 16 KiB, or 2 KiB with
        migration. With ``cross``, the line of descent follows the first parent.

        Parameters
        ----------
        number : int
            A row of `descent`: 0 is the founder, and -1 is the champion itself.

        Returns
        -------
        MarkovNetwork or ndarray
            The ancestor's network in a world, and its genome in a problem.
        """
        if not len(self.descent.genomes.ends):
            raise ValueError(
                "ancestors were not kept, because this problem's genomes are too large"
            )
        genome, kind = self.descent.genome(number), self.kind
        if kind.actions:
            return network_of(genome, self.evolution, kind.sensors, kind.actions)
        return restored(genome, np.dtype(kind.dtype))


@dataclass(frozen=True)
class EvolveResults:
    """The results of an evolve job.

    Attributes
    ----------
    file : str
        The name of the problem's or the world's file.
    treatments : dict of str to dict
        For each treatment's name, the values of the swept keys.
    champions : list of Champion
        One for each island, treatment by treatment.
    replicates : int
        How many separate sets of islands each treatment has.
    """

    file: str
    treatments: dict[str, dict[str, Any]]
    champions: list[Champion]
    replicates: int

    @property
    def best(self) -> Champion:
        """The champion with the highest `Champion.fresh_fitness`; the first, if several tie."""
        return max(self.champions, key=lambda champion: champion.fresh_fitness)

    @property
    def is_world(self) -> bool:
        return self.champions[0].kind.actions > 0

    @property
    def migrates(self) -> bool:
        evolutions = (champion.evolution for champion in self.champions)
        return any(one.migration and one.migration.updates(one.updates) for one in evolutions)

    def by_treatment(self) -> dict[str, list[Champion]]:
        """Return the champions of each treatment, in the order of their islands."""
        groups: dict[str, list[Champion]] = {name: [] for name in self.treatments}
        for champion in self.champions:
            groups[champion.treatment].append(champion)
        return groups

    def samples(self) -> dict[str, NDArray[np.float64]]:
        """Return each treatment's independent fresh scores.

        They are its champions' or, if any islands migrate, the means of its sets of islands.
        """
        shape = (self.replicates, -1) if self.migrates else (-1, 1)
        return {
            name: np.reshape([champion.fresh_fitness for champion in group], shape).mean(axis=1)
            for name, group in self.by_treatment().items()
        }
