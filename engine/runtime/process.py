"""Thread, memory and garbage-collector settings for a process that computes."""

import ctypes
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ...common.cache import cache_root

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_GC_THRESHOLD = 500_000  # Collections while the libraries load cost a tenth of start-up.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC_OPTIONS = {_M_TRIM_THRESHOLD: 1 << 28, _M_MMAP_THRESHOLD: 1 << 26, _M_ARENA_MAX: 1}


def limit_threads() -> None:
    """Limit numerical libraries to one thread. Call it before numpy is imported.

    More threads would compete with other ranks for cores, and change the last digits of results.
    """
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))


def tune_rank() -> None:
    """Get ready for a command that computes and draws."""
    gc.set_threshold(_GC_THRESHOLD)
    # By default glibc returns a freed large array to the system at once. Getting that memory back
    # costs about a tenth of the run time.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in _MALLOC_OPTIONS.items():
            mallopt(option, value)
    # With a read-only home, matplotlib would warn on every rank and list the fonts on every start.
    os.environ.setdefault("MPLCONFIGDIR", str(cache_root() / "matplotlib"))


@contextmanager
def like_a_rank(pool: object) -> Iterator[None]:
    """Use a rank's settings, such as one BLAS thread, inside the block. With a `pool`, do nothing.

    A call from Python then gives the same results as the command line.
    """
    if pool is not None:
        yield
        return
    thresholds = gc.get_threshold()
    gc.set_threshold(_GC_THRESHOLD)
    try:
        import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the limit reaches it)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):
            yield
    finally:
        gc.set_threshold(*thresholds)
