"""The settings of Markov networks that evolve in a world."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..islands.settings import (
    DeletionRate,
    DuplicationRate,
    GateInputs,
    GateOutputs,
    MaxSites,
    MinSites,
    SiteRate,
    Sites,
    Stretch,
    check_genome_sizes,
)
from ..problems.settings import Selection

_MOST_POPULATION_SITES = 500_000_000


class WorldEvolution(Selection):
    """Markov networks on the genome of Chapman et al. 2017."""

    hidden: int = Field(
        8, ge=0, le=63, description="Hidden states, which are a network's only memory."
    )
    gate_type: Literal["deterministic", "probabilistic"] = Field(
        "deterministic",
        description="A probabilistic gate's table holds the probability that each output is 1.",
    )
    gates: int = Field(12, ge=1, description="Gates in a starting genome.")
    gate_inputs: GateInputs = 4
    gate_outputs: GateOutputs = 4
    site_rate: SiteRate = 0.01
    duplication_rate: DuplicationRate = 0.05
    deletion_rate: DeletionRate = 0.05
    stretch: Stretch = 0
    sites: Sites = 5000
    min_sites: MinSites = 1000
    max_sites: MaxSites = 20_000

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
        check_genome_sizes(self, self.gates, _MOST_POPULATION_SITES)
        return self
