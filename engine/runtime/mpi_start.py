"""Starting MPI, with a timeout in case another rank fails before it gets there."""

import os
import platform
import select
import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...common.errors import InputError
from .endings import FAILED, Ending
from .launch import NO_MPI, launcher_rank, launcher_size
from .mpich import unlink_shared_memory

_SECONDS_AFTER_A_SIGNAL = 5.0


def mpi_library() -> str | None:
    """Return the name of the MPI library that ranks would use, if there is one."""
    try:
        return str(load_mpi().get_vendor()[0])
    except InputError:
        return None


def load_mpi() -> Any:
    """Return mpi4py's module ``MPI``, without starting it."""
    import mpi4py

    mpi4py.rc.initialize = False
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(f"{NO_MPI} ({' '.join(str(error).split())})") from None
    return MPI


def start_mpi(timeout: float) -> Any:
    """Return a private communicator of all ranks, or None if no launcher started this process.

    If the other ranks do not start MPI within `timeout` seconds, this process ends with a message.
    """
    started = launcher_size()
    if started == 1:
        return None
    MPI = load_mpi()
    with _watchdog(float(os.environ.get("SKERRY_START_SECONDS", timeout))):
        if not MPI.Is_initialized():
            with warnings.catch_warnings(action="ignore"):  # The error below replaces its warning.
                MPI.Init_thread(MPI.THREAD_FUNNELED)
        ranks = MPI.COMM_WORLD.Dup()
        ranks.Barrier()
    if started is not None and ranks.size == 1:
        library = MPI.get_vendor()[0]
        MPI.Finalize()
        raise InputError(
            f"the launcher started {started} separate copies of rank 0, because it does not match "
            f"the MPI library in use ({library}). Use that library's own mpiexec, or srun with "
            "--mpi=pmi2 for MPICH and --mpi=pmix for Open MPI. If each copy is meant to work "
            "alone on a job of its own, give it -n 1."
        )
    unlink_shared_memory()
    return ranks


@contextmanager
def _watchdog(seconds: float) -> Iterator[None]:
    """Kill this process if the block takes more than `seconds`, or keeps running after SIGTERM.

    Python cannot handle signals while MPI starts, so a child process does the watching.
    """
    rank = os.getpid()
    watched, held = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # Forking with threads is safe in this case.
        watcher = os.fork()
    if watcher == 0:
        try:
            os.close(held)
            if not _closes_in_time(watched, seconds):
                _report_timeout()
                os.kill(rank, signal.SIGKILL)
        finally:
            os._exit(0)
    os.close(watched)
    try:
        yield
    finally:
        os.write(held, b".")  # MPI may have started a process that holds the pipe open too.
        os.close(held)
        os.waitpid(watcher, 0)


def _closes_in_time(pipe: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if select.select([pipe], [], [], 0.2)[0]:
            return True
        if signal.sigpending() & {signal.SIGTERM, signal.SIGINT}:
            deadline = min(deadline, time.monotonic() + _SECONDS_AFTER_A_SIGNAL)
    return False


def _report_timeout() -> None:
    message = (
        f"rank {launcher_rank()} on {platform.node()} gave up waiting for the other ranks to start "
        "MPI. One of them has failed, or runs something else; look above for its message. If they "
        "are only slow to start, raise SKERRY_START_SECONDS."
    )
    Ending(FAILED, message).show()
