"""When members move between islands, and whose."""

from typing import Literal

from pydantic import Field

from ...common.blocks import Block

MAX_MIGRATIONS = 1000  # Each leaves its migrants on the disk.


class Migration(Block):
    """Islands that exchange their best members."""

    topology: Literal["ring", "full"] = Field(
        "ring", description="ring: each island hears from the one before it. full: from all."
    )
    interval: int = Field(5000, ge=1, description="Updates between migrations.")
    count: int = Field(5, ge=1, description="How many of an island's worst members are replaced.")

    def check(self, islands: int, population: int, updates: int) -> None:
        """Raise ValueError unless this migration suits a run of that size."""
        if islands == 1:
            raise ValueError("migration needs at least 2 islands")
        if self.count >= population:
            raise ValueError("migration.count must be below population")
        if updates > MAX_MIGRATIONS * self.interval:
            raise ValueError(f"at most {MAX_MIGRATIONS:,} migrations: raise migration.interval")

    def updates(self, last: int) -> range:
        """Return the updates after which islands exchange members, in a run that ends at `last`."""
        return range(self.interval, last, self.interval)

    def routes(self, islands: int, seed: int, update: int, island: int) -> list[tuple[int, int]]:
        """Say whose copies `island` receives after `update`, as (island, rank among its fittest).

        On a ring they are its neighbour's best. Fully connected, they are a random choice among
        all the other islands' best, so that the islands do not all receive the same members.
        """
        from ...common.seeds import stream  # Reading a job file need not load numpy.

        count = self.count
        if self.topology == "ring":
            return [((island - 1) % islands, rank) for rank in range(count)]
        rng = stream(seed, "migration", update, island)
        picks = rng.choice((islands - 1) * count, count, replace=False).tolist()
        return [((island + 1 + pick // count) % islands, pick % count) for pick in picks]
