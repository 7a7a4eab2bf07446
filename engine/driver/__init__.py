"""The island driver: migration, checkpoints and extension for anything that evolves.

It knows no science and needs no MPI. The same call runs in memory or over the ranks of a job.

IslandProtocol, IslandFactory
    What a client writes: an island, and what makes one from its number and a saved state.
Archipelago, Migration
    So many islands of one kind, how long they run and how they exchange members.
evolve_islands
    Runs archipelagos, and returns each island's result.
Stages, InMemory, Handle, Held
    Where the tasks run (a ``Runner`` is a `Stages` too), and the results that it hands back.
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
