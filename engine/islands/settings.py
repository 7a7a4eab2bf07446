"""The parameters of an evolutionary run. The defaults are those of Chapman et al. 2017."""

import re
from typing import Literal, Protocol, Self

from pydantic import Field, field_validator, model_validator

from ...common.blocks import Block
from ..driver import Migration

MAX_POPULATION_SITES = 2_000_000_000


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


class Evolution(Block):
    """Markov networks evolved from genomes, as in the paper."""

    islands: int = Field(
        60, ge=1, le=100_000, description="Populations. Each gives the committee its best network."
    )
    population: int = Field(
        500, ge=2, le=1_000_000, description="How many networks live on an island at a time."
    )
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
        "paper", description="What is maximised. paper is its Eq. 1, built on accuracy."
    )
    examples: int = Field(50_000, ge=1, description="Training rows that a stage scores on.")
    stage_updates: int = Field(
        25_000, ge=1, description="Updates before champions are kept and fresh rows are drawn."
    )
    replacement: float = Field(
        0.05, gt=0, le=1, description="The share of a population that is born in an update."
    )
    tournament: int = Field(
        4, ge=1, le=1000, description="A parent is the best of so many; the worst of so many dies."
    )
    gates: int | None = Field(
        None,
        ge=1,
        description="Gates in a starting genome. Left out, the paper's 100, or fewer on a table "
        "so narrow that they would hold every output and every veto on.",
    )
    gate_inputs: int = Field(4, ge=1, le=6, description="Inputs of a gate.")
    gate_outputs: int = Field(4, ge=1, le=8, description="Outputs of a gate.")
    hidden: int = Field(0, ge=0, le=1024, description="Hidden states. They need 2 steps or more.")
    steps: int = Field(1, ge=1, le=64, description="Network steps for each example.")
    veto: bool = Field(True, description="Gives each class a second output that cancels its first.")
    site_rate: float = Field(
        0.001, ge=0, lt=1, description="The chance that an offspring redraws a given site."
    )
    duplication_rate: float = Field(
        0.05, ge=0, le=1, description="The chance that an offspring duplicates a gene."
    )
    deletion_rate: float = Field(
        0.05, ge=0, le=1, description="The chance that an offspring loses a gene."
    )
    stretch: int = Field(
        0,
        ge=0,
        description="0 duplicates and deletes single genes, as the paper says. Above 0, random "
        "stretches of up to so many sites go instead; the paper's library uses 511.",
    )
    sites: int = Field(10_000, ge=1, description="The length of a starting genome.")
    min_sites: int = Field(1000, ge=1, description="No deletion makes a genome shorter.")
    max_sites: int = Field(40_000, ge=1, description="No duplication makes a genome longer.")
    migration: Migration | None = Field(None, description="Left out, islands are independent.")

    @property
    def gene_sites(self) -> int:
        """The length of a gene: its codon, two spare sites, its addresses and its table."""
        return 4 + self.gate_inputs + self.gate_outputs + (1 << self.gate_inputs)

    @property
    def births(self) -> int:
        """Offspring in an update."""
        return max(1, round(self.replacement * self.population))

    def starting_gates(self, addresses: int) -> int:
        """Return `gates`; by default at most as many as give each state one column."""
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
        if not self.min_sites <= self.sites <= self.max_sites:
            raise ValueError("sites must lie between min_sites and max_sites")
        if (needed := (self.gates or 1) * self.gene_sites) > self.sites:
            raise ValueError(f"the starting gates need sites of at least {needed}")
        if self.population * self.max_sites > MAX_POPULATION_SITES:
            raise ValueError(f"population times max_sites is limited to {MAX_POPULATION_SITES:,}")
        if self.hidden and self.steps == 1:
            raise ValueError("hidden states cannot reach an output in one step: raise steps")
        if self.migration:
            self.migration.check(self.islands, self.population, self.updates)
        return self
