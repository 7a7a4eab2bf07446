"""Workarounds for MPICH, for a rank that is killed or that exits while a task is still running."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path


def unlink_shared_memory() -> None:
    """Unlink MPICH's shared-memory files. Call it once all ranks have mapped them.

    A killed job would otherwise leave them behind. Under srun they are named after the SLURM job,
    so a requeued job would find the old files and fail to start.
    """
    for _, _, _, name in _mappings():
        if name.startswith("/dev/shm/mpich_shm_"):
            with suppress(OSError):
                Path(name).unlink()


def run_exit_handlers(code: int) -> None:
    """Run only the MPI library's C exit handlers, for an exit while a task is still running.

    MPICH uses such a handler to tell the launcher that the rank has finished. If it does not run,
    the launcher reports a crash. Calling C's ``exit`` is not safe here, because that also shuts
    down LLVM and BLAS while the task is using them, which can hang.

    ``__cxa_finalize`` runs one library's handlers, given that library's ``__dso_handle``. The
    symbol is not exported, but it is a pointer to itself, so we search the library's data for such
    pointers.
    """
    import numpy as np

    libc = ctypes.PyDLL(None)
    if sys.platform != "linux":
        libc.exit(code)
    for start, end, access, name in _mappings():
        if "/libmpi" in name and access.startswith(("r--", "rw-")):
            words = np.frombuffer(ctypes.string_at(start, end - start), np.uintp)
            for key in words[words == np.arange(start, end, words.itemsize, dtype=np.uintp)]:
                libc["__cxa_finalize"](ctypes.c_void_p(int(key)))


def _mappings() -> list[tuple[int, int, str, str]]:
    """Return the start, end, access and file of each of this process's memory maps, on Linux."""
    maps = Path("/proc/self/maps")
    mappings = []
    for line in maps.read_text(errors="replace").splitlines() if maps.exists() else ():
        span, access, *_, name = line.split(maxsplit=5)
        start, end = span.split("-")
        mappings.append((int(start, 16), int(end, 16), access, name))
    return mappings
