"""Stages of resumable tasks over MPI ranks. Knows no science.

Runner
    Hands a job's stages to the ranks. ``Runner(folder)`` alone works in this process.
on_all_ranks
    Lets a script under ``mpirun`` use all of its ranks.
Stored
    A task's checkpointed result, light enough to pass to later tasks.
Slices
    Lets a long task keep its state and carry on from it.
read_record, write_record
    Plain data as one checksummed HDF5 file.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Runner", "Slices", "Stored", "on_all_ranks", "read_record", "write_record"]

if TYPE_CHECKING:
    from .checkpoints import Slices, Stored
    from .ranks import on_all_ranks
    from .records import read_record, write_record
    from .runner import Runner
else:

    def __getattr__(name):
        # Launching ranks and reading a status must not wait for numpy.
        if name not in __all__:
            raise AttributeError(name)
        homes = {"on_all_ranks": "ranks", "read_record": "records", "write_record": "records"}
        module = homes.get(name, "runner")
        return getattr(import_module(f".{module}", __name__), name)
