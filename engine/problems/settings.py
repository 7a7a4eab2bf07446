"""The settings that problems and worlds share, and those of problems alone."""

from typing import Self

from pydantic import Field, model_validator

from ...common.blocks import Block
from ..driver.migration import Migration
from ..islands.settings import PopulationSize, Replacement, TournamentSize

_MOST_BIRTHS = 10**15  # They are counted exactly in a float.


class OpenMigration(Migration):
    """Islands that exchange their best members, often enough for a run of the default length."""

    interval: int = Field(100, ge=1, description="Updates between migrations.")


class Selection(Block):
    """Islands on which the winners of tournaments breed, and their children replace the losers."""

    islands: int = Field(
        20,
        ge=1,
        le=100_000,
        description="The number of populations. Each gives one champion, its fittest member.",
    )
    population: PopulationSize = 100
    updates: int = Field(
        2000,
        ge=1,
        le=10**10,
        description="The length of the run. An update is replacement times population births.",
    )
    replacement: Replacement = 1.0
    tournament: TournamentSize = 4
    stage_updates: int = Field(
        50,
        ge=1,
        le=10**10,
        description="If fitness is noisy, all members are scored again after this many updates, "
        "so that a lucky score does not last. A world then draws new episodes.",
    )
    retests: int = Field(
        20,
        ge=1,
        le=100_000,
        description="If fitness is noisy, the number of new trials that each champion gets.",
    )
    migration: OpenMigration | None = Field(
        None, description="Without it, islands are independent."
    )

    @property
    def births(self) -> int:
        """The births in an update."""
        return max(1, round(self.replacement * self.population))

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if self.births * self.updates > _MOST_BIRTHS:
            raise ValueError(f"an island is limited to {_MOST_BIRTHS:.0e} births")
        if self.migration:
            self.migration.check(self.islands, self.population, self.updates)
        return self


class ProblemEvolution(Selection):
    """A user's own genomes, varied by the user's own functions."""

    crossover_rate: float = Field(
        0.5,
        ge=0,
        le=1,
        description="If a problem defines cross: the probability that a child has two parents.",
    )
