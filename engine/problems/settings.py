"""The settings that problems and worlds share, and those of problems alone."""

from typing import Self

from pydantic import Field, model_validator

from ...common.blocks import Block
from ..driver.migration import Migration

_MOST_BIRTHS = 10**15  # They are counted exactly in a float.


class OpenMigration(Migration):
    """Islands that exchange their best members, often enough for a run of the default length."""

    interval: int = Field(100, ge=1, description="Updates between migrations.")


class Selection(Block):
    """Islands on which the winners of tournaments breed, and their children replace the losers."""

    islands: int = Field(
        20, ge=1, le=100_000, description="Populations. Each gives one champion, its fittest."
    )
    population: int = Field(
        100, ge=2, le=1_000_000, description="How many members live on an island at a time."
    )
    updates: int = Field(
        2000,
        ge=1,
        le=10**10,
        description="The length of the run. An update is replacement times population births.",
    )
    replacement: float = Field(
        1.0, gt=0, le=1, description="The share of a population that is born in an update."
    )
    tournament: int = Field(
        4, ge=1, le=1000, description="A parent is the best of so many; the worst of so many dies."
    )
    stage_updates: int = Field(
        50,
        ge=1,
        le=10**10,
        description="Where fitness involves chance, all members are scored again after so many "
        "updates, and a world draws new episodes. No lucky score lasts longer.",
    )
    retests: int = Field(
        20,
        ge=1,
        le=100_000,
        description="Where fitness involves chance, a champion is scored afresh so many times.",
    )
    migration: OpenMigration | None = Field(None, description="Left out, islands are independent.")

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
        description="For a problem that defines cross: the chance that a child has two parents.",
    )
