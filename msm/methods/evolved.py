"""Evolution of lumpings that keep the slow processes, from other methods' lumpings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from ...common.errors import InputError
from ...engine.driver import Archipelago, Handle, Held, InMemory, Migration, evolve_islands
from ..estimation.model import MarkovModel
from ..evaluation.keeping import slow_test
from ..lumping import Lumping, compact
from ..trajectories import Ints
from . import Method, lump
from .bace import Bace
from .landscape import Landscape
from .mpp import Mpp
from .pcca import Pcca
from .pcca_plus import PccaPlus
from .population import Founders, LumpingIslands, Partition, fittest
from .refined import Refined, starting_lumpings
from .sweep import OUT

_GROUPS, _GROUPS_PER_MACROSTATE = 200, 4
_SWEEPS = 20
_MIGRATIONS = 2


@dataclass(frozen=True)
class Evolved:
    """Evolves the lumping that predicts best among those that keep the slow processes.

    The lumpings of `starts` found the populations, and set the timescales to keep, as in
    `slow_test`. The objective is that of `Refined`.

    Parameters
    ----------
    starts : tuple of Method
        The classic methods to start from and to be measured against.
    prior : float
        The evidence's pseudo-count per transition.
    size_prior : float
        Scales the prior on lumpings, which resists splits that earn little; 0 turns it off.
    islands : int
        The number of populations. Twice in a run, each passes its best member to the next.
    generations : int
        The length of the run. A generation has one birth for each macrostate, and at most 12.
    seed : int
        Picks the random numbers.

    Notes
    -----
    The microstates are put into about 200 groups: BACE's clusters, cut along the borders of the
    best starting lumping. An island holds five lumpings of these groups. Three children in four are
    mutants: one macrostate is split along a random mixture of its slow internal modes, and another
    pair is merged. The others are crosses: one or two macrostates of a second lumping are laid over
    the parent, and the cheapest pairs are merged.

    Before and after a merge, the child climbs as `Refined` does, and pays a penalty that starts 1%
    above each timescale to keep. It replaces the island's worst member if it is better, and a
    lumping that keeps more of the slowest processes is always the better one. An island rests if
    its first 24 children do not beat the best start. At the end, the best lumping of all climbs by
    single microstates.

    Examples
    --------
    >>> from skerry import msm
    >>> model = msm.estimate([0, 1, 0, 1, 2, 3, 2, 3, 3, 0], lag=1)
    >>> msm.lump(model, msm.Evolved(islands=2, seed=7), 2).macrostates
    2
    """

    starts: tuple[Method, ...] = (Bace(), Pcca(), PccaPlus(), Mpp())
    prior: float = 1.0
    size_prior: float = 2.0
    islands: int = 4
    generations: int = 12
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("islands", 1), ("generations", 0)):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        """Lump `model` into so many macrostates, as `Method.partition` describes."""
        founders = self.founders(model, macrostates)
        results = evolve_islands(InMemory(), {"evolved": self.archipelago(Held(founders))})
        return self.finish(model, founders, [result.load() for result in results["evolved"]])

    def founders(self, model: MarkovModel, macrostates: int) -> Founders:
        """Group the microstates, and climb from each start among the lumpings of the groups.

        Births then cost the same however many microstates there are.

        Parameters
        ----------
        model : MarkovModel
            The microstate model.
        macrostates : int
            How many to make.

        Returns
        -------
        Founders
        """
        rivals = [lumping for _, lumping in starting_lumpings(model, self.starts, macrostates)]
        fine = Landscape.of(model, self.prior, self.size_prior)
        fine = replace(fine, floors=slow_test(model, rivals).floors)
        refined = lump(model, Refined(self.starts, self.prior, self.size_prior), macrostates)
        first, *others = (Partition.of(fine, model.chain_labels(x)) for x in (refined, *rivals))
        climbed: list[Partition] = []
        for start in (first, *fittest(others)):
            if all(member.kept < len(fine.floors) for member in climbed):
                climbed.append(_climbed(fine, start))
        best = fittest([*climbed, *others])[0]
        groups = _groups(model, best.labels, macrostates)
        coarse, weights = fine.coarsened(groups), fine.graph.sizes[:, OUT] + 1e-9
        members = []
        for member in (best, first, *others):
            cells = groups.astype(np.int64) * macrostates + member.labels
            votes = np.bincount(cells, weights, coarse.flows.shape[0] * macrostates)
            labels = votes.reshape(-1, macrostates).argmax(axis=1).astype(np.int32)
            if np.bincount(labels, minlength=macrostates).all():
                members.append(_climbed(coarse, Partition.of(coarse, labels)))
        return Founders(coarse, groups, fittest(members))

    def archipelago(self, founders: Handle[Founders]) -> Archipelago[Partition]:
        """Set up the islands, for the driver to run in memory or over the ranks of a job.

        Parameters
        ----------
        founders : Handle of Founders
            Loads the result of `founders`.

        Returns
        -------
        Archipelago
        """
        interval = max(1, -(-self.generations // (_MIGRATIONS + 1)))
        migration = Migration(topology="ring", interval=interval, count=1)
        factory = LumpingIslands(founders, self.seed)
        return Archipelago(
            factory, self.islands, self.generations, migration if self.islands > 1 else None
        )

    def finish(
        self, model: MarkovModel, founders: Founders, champions: Iterable[Partition]
    ) -> Lumping:
        """Take the islands' best lumping, and let single microstates leave their groups.

        Parameters
        ----------
        model : MarkovModel
            The microstate model.
        founders : Founders
            What the islands started from.
        champions : iterable of Partition
            The best member of each island.

        Returns
        -------
        Lumping
        """
        floors = founders.landscape.floors
        fine = replace(Landscape.of(model, self.prior, self.size_prior), floors=floors)
        best = _climbed(fine, Partition.of(fine, fittest(champions)[0].labels[founders.groups]))
        note = f"{self.islands} x {self.generations} generations"
        if best.kept < len(floors):
            note += f"; found no lumping that keeps process {best.kept + 1} and all slower ones"
        return model.lumping(best.labels, note)


def _climbed(landscape: Landscape, member: Partition) -> Partition:
    """A climb may pay too much for its distance from a floor, so its start may be the better."""
    return fittest([member, Partition.of(landscape, *landscape.climb(member.labels, _SWEEPS))])[0]


def _groups(model: MarkovModel, labels: Ints, macrostates: int) -> Ints:
    """Return a few hundred of BACE's clusters, cut along the borders of a lumping."""
    wanted = max(_GROUPS, _GROUPS_PER_MACROSTATE * macrostates)
    if len(labels) <= 1.5 * wanted:
        return np.arange(len(labels), dtype=np.int32)
    return compact(compact(Bace().tree(model).cut(wanted)) * macrostates + labels)
