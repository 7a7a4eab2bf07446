"""The parameters of an evolutionary run. The defaults are those of Chapman et al. 2017."""

import re
from typing import Annotated, Literal, Protocol, Self

from pydantic import Field, field_validator, model_validator

from ...common.blocks import Block
from ..driver import Migration

MAX_POPULATION_SITES = 2_000_000_000

# Keys that the evolve job has too, with defaults of its own.
PopulationSize = Annotated[
    int, Field(ge=2, le=1_000_000, description="The number of members of an island.")
]
Replacement = Annotated[
    float, Field(gt=0, le=1, description="The fraction of the population replaced in an update.")
]
TournamentSize = Annotated[
    int,
    Field(
        ge=1,
        le=1000,
        description="Tournament size. The fittest of this many random members has a child, "
        "which replaces the least fit of another such group.",
    ),
]
GateInputs = Annotated[int, Field(ge=1, le=6, description="Inputs of a gate.")]
GateOutputs = Annotated[int, Field(ge=1, le=8, description="Outputs of a gate.")]
SiteRate = Annotated[
    float, Field(ge=0, lt=1, description="The probability that a given site of a child mutates.")
]
DuplicationRate = Annotated[
    float, Field(ge=0, le=1, description="The probability that a child duplicates a gene.")
]
DeletionRate = Annotated[
    float, Field(ge=0, le=1, description="The probability that a child loses a gene.")
]
Stretch = Annotated[
    int,
    Field(
        ge=0,
        description="0 duplicates and deletes single genes, as the paper says. Above 0, random "
        "stretches of up to this many sites are used instead; the paper's library uses 511.",
    ),
]
Sites = Annotated[int, Field(ge=1, description="The length of a starting genome.")]
MinSites = Annotated[int, Field(ge=1, description="The shortest allowed genome.")]
MaxSites = Annotated[int, Field(ge=1, description="The longest allowed genome.")]


class GenomeSettings(Protocol):
    """The settings that making and mutating genomes need. `Evolution` explains them."""

    @property
    def population(self) -> int: ...
    @property
    def sites(self) -> int: ...
    @property
    def min_sites(self) -> int: ...
    @property
    def max_sites(self) -> int: ...
    @property
    def gene_sites(self) -> int: ...
    @property
    def stretch(self) -> int: ...
    @property
    def site_rate(self) -> float: ...
    @property
    def duplication_rate(self) -> float: ...
    @property
    def deletion_rate(self) -> float: ...


def check_genome_sizes(settings: GenomeSettings, gates: int, max_population_sites: int) -> None:
    """Raise ValueError unless a genome has room for its `gates`, and the population fits."""
    if not settings.min_sites <= settings.sites <= settings.max_sites:
        raise ValueError("sites must lie between min_sites and max_sites")
    if (needed := gates * settings.gene_sites) > settings.sites:
        raise ValueError(f"sites must be at least {needed}, to hold the starting gates")
    if settings.population * settings.max_sites > max_population_sites:
        raise ValueError(f"population times max_sites is limited to {max_population_sites:,}")


class Evolution(Block):
    """Markov networks evolved from genomes, as in the paper."""

    islands: int = Field(
        60,
        ge=1,
        le=100_000,
        description="The number of populations. The best network of each joins the committee.",
    )
    population: PopulationSize = 500
    updates: int = Field(
        100_000,
        ge=1,
        le=10**12,
        description="The length of the run. An update is replacement times population births.",
    )
    encoding: str = Field(
        "binary-4",
        description="onehot-N or binary-N: N equal bins of each feature's training range, as N "
        "bits or as a binary number. The paper has onehot-4, -10, -16 and binary-4, -16.",
    )
    fitness: Literal["paper", "fmax", "matthews", "balanced_accuracy"] = Field(
        "paper", description="What is maximised. 'paper' is the paper's Eq. 1, based on accuracy."
    )
    examples: int = Field(
        50_000, ge=1, description="The number of training rows on which fitness is measured."
    )
    stage_updates: int = Field(
        25_000,
        ge=1,
        description="After this many updates, champions are recorded and new examples drawn.",
    )
    replacement: Replacement = 0.05
    tournament: TournamentSize = 4
    gates: int | None = Field(
        None,
        ge=1,
        description="Gates in a starting genome. The default is the paper's 100, or fewer for a "
        "table with few features, where 100 gates would switch every output on.",
    )
    gate_inputs: GateInputs = 4
    gate_outputs: GateOutputs = 4
    hidden: int = Field(0, ge=0, le=1024, description="Hidden states. They need 2 steps or more.")
    steps: int = Field(1, ge=1, le=64, description="Network steps for each example.")
    veto: bool = Field(True, description="Gives each class a second output that cancels its first.")
    site_rate: SiteRate = 0.001
    duplication_rate: DuplicationRate = 0.05
    deletion_rate: DeletionRate = 0.05
    stretch: Stretch = 0
    sites: Sites = 10_000
    min_sites: MinSites = 1000
    max_sites: MaxSites = 40_000
    migration: Migration | None = Field(None, description="Without it, islands are independent.")

    @property
    def gene_sites(self) -> int:
        """The length of a gene: its codon, two spare sites, its addresses and its table."""
        return 4 + self.gate_inputs + self.gate_outputs + (1 << self.gate_inputs)

    @property
    def births(self) -> int:
        """Offspring in an update."""
        return max(1, round(self.replacement * self.population))

    def starting_gates(self, addresses: int) -> int:
        """Choose the number of gates in a starting genome.

        Parameters
        ----------
        addresses : int
            The number of a network's states: inputs, outputs and hidden states.

        Returns
        -------
        int
            `gates` if it is set. Otherwise 100, or fewer if the gates would have more outputs than
            there are states.
        """
        fitting = min(addresses // self.gate_outputs, self.sites // self.gene_sites)
        return self.gates or max(1, min(100, fitting))

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        found = re.fullmatch(r"(onehot|binary)-([1-9]\d*)", name.lower())
        if not found or not 2 <= int(found[2]) <= 256:
            raise ValueError("give onehot-N or binary-N, with 2 to 256 bins, such as binary-4")
        return found[0]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_genome_sizes(self, self.gates or 1, MAX_POPULATION_SITES)
        if self.hidden and self.steps == 1:
            raise ValueError("hidden states cannot reach an output in one step: raise steps")
        if self.migration:
            self.migration.check(self.islands, self.population, self.updates)
        return self
