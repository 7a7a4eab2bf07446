"""The settings of Markov networks that evolve in a world."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..problems.settings import Selection

_MOST_POPULATION_SITES = 500_000_000


class WorldEvolution(Selection):
    """Markov networks on the genome of Chapman et al. 2017."""

    hidden: int = Field(
        8, ge=0, le=63, description="Hidden states, which are a network's only memory."
    )
    gate_type: Literal["deterministic", "probabilistic"] = Field(
        "deterministic",
        description="A probabilistic gate's table holds the chance that each output is 1.",
    )
    gates: int = Field(12, ge=1, description="Gates in a starting genome.")
    gate_inputs: int = Field(4, ge=1, le=6, description="Inputs of a gate.")
    gate_outputs: int = Field(4, ge=1, le=8, description="Outputs of a gate.")
    site_rate: float = Field(
        0.01, ge=0, lt=1, description="The chance that a child redraws a given site."
    )
    duplication_rate: float = Field(
        0.05, ge=0, le=1, description="The chance that a child duplicates a gene."
    )
    deletion_rate: float = Field(
        0.05, ge=0, le=1, description="The chance that a child loses a gene."
    )
    stretch: int = Field(
        0,
        ge=0,
        description="0 duplicates and deletes single genes. Above 0, random stretches of up to so "
        "many sites go instead.",
    )
    sites: int = Field(5000, ge=1, description="The length of a starting genome.")
    min_sites: int = Field(1000, ge=1, description="No deletion makes a genome shorter.")
    max_sites: int = Field(20_000, ge=1, description="No duplication makes a genome longer.")

    @property
    def is_probabilistic(self) -> bool:
        return self.gate_type == "probabilistic"

    @property
    def gene_sites(self) -> int:
        """The length of a gene: its codon, two spare sites, its addresses and its table."""
        row_sites = self.gate_outputs if self.is_probabilistic else 1
        return 4 + self.gate_inputs + self.gate_outputs + (row_sites << self.gate_inputs)

    @model_validator(mode="after")
    def _genome_fits(self) -> Self:
        if not self.min_sites <= self.sites <= self.max_sites:
            raise ValueError("sites must lie between min_sites and max_sites")
        if (needed := self.gates * self.gene_sites) > self.sites:
            raise ValueError(f"the starting gates need sites of at least {needed}")
        if self.population * self.max_sites > _MOST_POPULATION_SITES:
            raise ValueError(f"population times max_sites is limited to {_MOST_POPULATION_SITES:,}")
        return self
