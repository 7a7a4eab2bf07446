"""Runs resumable tasks on MPI ranks, with checkpoints. It contains no scientific code.

A job is a sequence of stages, and a stage is a set of independent tasks. Rank 0, the root, runs the
job's own code and hands out the tasks. Every rank computes them, including the root.

Runner
    Runs a job's stages on the ranks. ``Runner(folder)`` runs them in this process.
on_all_ranks
    Lets a script under ``mpirun`` use all of its ranks.
Stored
    A reference to a task's saved result, which is cheap to pass to later tasks.
Slices
    Lets a long task save its state, and continue from it after a stop.
read_record, write_record
    Read and write plain data as one HDF5 file with a checksum.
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
        # Import lazily, so that launching ranks or reading a status does not load numpy.
        if name not in __all__:
            raise AttributeError(name)
        homes = {"on_all_ranks": "ranks", "read_record": "records", "write_record": "records"}
        module = homes.get(name, "runner")
        return getattr(import_module(f".{module}", __name__), name)
