"""When members move between islands, and where they go."""

from typing import Literal

from pydantic import Field

from ...common.blocks import Block

MAX_MIGRATIONS = 1000  # Each migration's emigrants stay on the disk.


class Migration(Block):
    """Islands that exchange their best members."""

    topology: Literal["ring", "full"] = Field(
        "ring", description="ring: migrants come from the previous island. full: from any other."
    )
    interval: int = Field(5000, ge=1, description="Updates between migrations.")
    count: int = Field(5, ge=1, description="How many of an island's worst members are replaced.")

    def check(self, islands: int, population: int, updates: int) -> None:
        """Raise ValueError unless these settings suit a run of the given size.

        Parameters
        ----------
        islands, population, updates : int
            The number of islands, the members of each, and the length of the run.
        """
        if islands == 1:
            raise ValueError("migration needs at least 2 islands")
        if self.count >= population:
            raise ValueError("migration.count must be below population")
        if updates > MAX_MIGRATIONS * self.interval:
            raise ValueError(
                f"a run may have at most {MAX_MIGRATIONS:,} migrations: raise migration.interval"
            )

    def updates(self, last: int) -> range:
        """List the times of migration.

        Parameters
        ----------
        last : int
            The run's last update.

        Returns
        -------
        range
            The updates after which islands exchange members.
        """
        return range(self.interval, last, self.interval)

    def routes(self, islands: int, seed: int, update: int, island: int) -> list[tuple[int, int]]:
        """Choose an island's immigrants.

        On a ring they are the previous island's best members. With the topology ``full`` they are a
        random choice among all other islands' best, so that islands receive different members.

        Parameters
        ----------
        islands : int
            The number of islands.
        seed, update : int
            The run's seed and the time of the migration, which fix the random choice.
        island : int
            The receiving island, from 0.

        Returns
        -------
        list of (int, int)
            Each immigrant's home island, and its place by fitness there (0 is the fittest).
        """
        from ...common.seeds import stream  # Reading a job file need not load numpy.

        count = self.count
        if self.topology == "ring":
            return [((island - 1) % islands, rank) for rank in range(count)]
        rng = stream(seed, "migration", update, island)
        picks = rng.choice((islands - 1) * count, count, replace=False).tolist()
        return [((island + 1 + pick // count) % islands, pick % count) for pick in picks]
