"""The island driver: migration, checkpoints and extension of runs, for anything that evolves.

It does not depend on the kind of genome, and needs no MPI. The same call runs in memory or on the
ranks of a job.

IslandProtocol, IslandFactory
    What you write: an island, and a factory that makes one from its number and a saved state.
Archipelago, Migration
    A set of islands of one kind: their number, how long they run and how they exchange members.
evolve_islands
    Runs archipelagos, and returns each island's result.
Stages, InMemory, Handle, Held
    Where the tasks run (a ``Runner`` is a `Stages` too), and references to their results.
history.Recorder
    Keeps an island's statistics over time and its lines of descent.
"""

from .islands import Archipelago, IslandFactory, IslandProtocol, evolve_islands
from .migration import Migration
from .stages import Handle, Held, InMemory, Stages

__all__ = [
    "Archipelago",
    "Handle",
    "Held",
    "InMemory",
    "IslandFactory",
    "IslandProtocol",
    "Migration",
    "Stages",
    "evolve_islands",
]
