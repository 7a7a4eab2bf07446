"""Tuning a command's process, which must be done before the libraries load."""

import ctypes
import gc
import os

from ..common.cache import cache_root

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC_OPTIONS = {_M_TRIM_THRESHOLD: 1 << 28, _M_MMAP_THRESHOLD: 1 << 26, _M_ARENA_MAX: 1}


def limit_threads() -> None:
    """Keep to one thread: more would crowd other ranks, and change the last digits."""
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))


def tune_rank() -> None:
    """Get ready for a command that computes and draws."""
    gc.set_threshold(500_000)  # Collections while the libraries load cost a tenth of start-up.
    # glibc hands large arrays back at once, and faulting their pages in again costs a tenth.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in _MALLOC_OPTIONS.items():
            mallopt(option, value)
    # With a read-only home, matplotlib would warn on every rank and list the fonts on every start.
    os.environ.setdefault("MPLCONFIGDIR", str(cache_root() / "matplotlib"))
