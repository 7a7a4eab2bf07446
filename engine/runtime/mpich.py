"""What MPICH needs from a rank that may be killed, or may leave with a task still running."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path


def unlink_shared_memory() -> None:
    """Remove the names of the segments that all ranks have mapped by now.

    A killed job would leave them behind. Under srun they are named after the job, so its requeued
    attempt would find the old content and fail to start.
    """
    for _, _, _, name in _mappings():
        if name.startswith("/dev/shm/mpich_shm_"):
            with suppress(OSError):
                Path(name).unlink()


def run_exit_handlers(code: int) -> None:
    """Run the MPI library's C exit handlers, and no others, while a task is still running.

    MPICH tells the launcher in such a handler that the rank has finished; without that, the
    launcher reports a crash. C's ``exit`` would also shut down LLVM and BLAS under the running
    task, and can hang there. A library's handlers are filed under the address of a word of its
    data that points to itself.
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
