"""What a lump run keeps in ``results.h5``."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...msm.evaluation.ranking import rank
from ...msm.kinetics.processes import Processes
from ...msm.kinetics.summary import MacroKinetics
from ...msm.lumping import Lumping, MergeTree
from ...msm.trajectories import Floats, Ints, Trajectories
from .md.results import FrameResults

FULL_DATA = -1


class Note(NamedTuple):
    """How a method fared in one replicate, or on `FULL_DATA`: "ok", "adjusted" or "failed"."""

    replicate: int
    macrostates: int
    method: str
    outcome: str
    text: str


@dataclass(frozen=True)
class Kinetics:
    """The models at one lag. Times are in frames, and dictionaries are by method.

    `predicted` and `observed` are each macrostate's chance to be in itself after this lag, where it
    is a multiple of the job's. `connected_share` of the counts lie in the connected set.
    """

    lag: int
    connected_share: float
    microstate_timescales: Floats
    timescales: dict[str, Floats]
    fluxes: dict[str, Floats]
    predicted: dict[str, Floats]
    observed: dict[str, Floats]


@dataclass(frozen=True)
class Microstates:
    """The microstate model. `labels` are all that occur; `states` are the connected ones.

    `populations` and `longest_stays` (trajectory, frame) follow `states`. Runs of the first release
    have no `processes`.
    """

    labels: Ints
    states: Ints
    populations: Floats
    eigenvalues: Floats
    longest_stays: Ints | None
    processes: Processes | None = None


@dataclass(frozen=True)
class FullData:
    """The lumpings of all the data: one dictionary by method for each number of macrostates.

    A method that failed is left out. `flows` holds ``pi_I T_IJ``; `trees` name microstates by the
    user's labels.
    """

    lumpings: list[dict[str, Lumping]]
    flows: list[dict[str, Floats]]
    measures: dict[str, Floats]
    trees: dict[str, MergeTree]
    notes: list[Note]


@dataclass(frozen=True)
class Verdict:
    """What the ranking of the lumpings rests on, besides their scores.

    `shortfalls` are those of the slow-process test, by method; they are empty if the job does not
    ask for that test. `transitions` is the number of effective counts.
    """

    shortfalls: dict[str, Floats]
    transitions: float


@dataclass(frozen=True)
class LumpResults:
    """The results of a lump job.

    Each of ``full.measures`` has the axes (size, method, ...), along `sizes` and `methods`; each of
    `replicates` has a replicate axis before those. `size` is the one that is reported in detail.
    `given` are the user's own among `methods`. `hneg_grid` holds the columns of its table, and
    `remarks` the sentences on the data, the choice of size and the bootstrap. `macro_kinetics`
    belongs to the `recommended` lumping, and `pathway_ends` are the macrostates between which the
    tables give its flux. Runs of the first release have neither those nor a `verdict`.
    """

    methods: list[str]
    given: list[str]
    sizes: list[int]
    size: int
    lag: int
    frame_time: float
    time_unit: str
    chain_prior: str
    matching: str
    relumped: bool
    layout: str
    remarks: dict[str, list[str]]
    trajectories: Trajectories | None
    microstates: Microstates
    full: FullData
    replicates: dict[str, Floats]
    notes: list[Note]
    hneg_grid: dict[str, Floats]
    kinetics: list[Kinetics]
    verdict: Verdict | None = None
    macro_kinetics: MacroKinetics | None = None
    pathway_ends: tuple[int, int] | None = None
    frames: FrameResults | None = None  # if the job had coordinates or features

    @property
    def recommended(self) -> str:
        """The name of the lumping to use."""
        return self.methods[self.ranking()[0]]

    @property
    def shortfalls(self) -> dict[str, Floats]:
        """What each lumping misses in the slow-process test, if that was applied."""
        return self.verdict.shortfalls if self.verdict else {}

    @property
    def scored(self) -> bool:
        """Whether any lumping was tested on omitted blocks."""
        present = [name in self.lumpings for name in self.methods]
        return bool(np.isfinite(self.measure("omitted_score")[1][:, present]).any())

    def ranking(self) -> list[int]:
        """Return the positions in `methods` of those that have a lumping, from best to worst."""
        present = [i for i, name in enumerate(self.methods) if name in self.lumpings]
        shortfalls = None
        if self.shortfalls:
            shortfalls = np.array([self.shortfalls[self.methods[i]] for i in present])
        scores, evidence = self.measure("omitted_score")[1], self.measure("log_evidence")[0]
        return [present[i] for i in rank(scores[:, present], evidence[present], shortfalls)]

    @property
    def size_index(self) -> int:
        """The position of `size` in `sizes`."""
        return self.sizes.index(self.size)

    @property
    def lumpings(self) -> dict[str, Lumping]:
        """The full-data lumpings at `size`, by method."""
        return self.full.lumpings[self.size_index]

    @property
    def bootstraps(self) -> int:
        """The number of replicates."""
        return len(self.replicates["log_evidence"])

    def measure(self, name: str) -> tuple[Floats, Floats]:
        """Return a measure at `size`: on the full data, and in each replicate."""
        return self.full.measures[name][self.size_index], self.replicates[name][:, self.size_index]
