"""The decorator for numba kernels, and the cache that keeps them between runs."""

import fcntl
import functools
import hashlib
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from .cache import cache_root
from .intrinsics import operation

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile `function` with ``numba.njit(**options)``, once for all ranks and runs.

    Kernels release the GIL, so that their rank still answers messages and signals.
    """
    if function is None:
        return functools.partial(kernel, **options)
    defaults = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**(defaults | options))(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = cache = _SharedCache(function)
        dispatcher.compile = cache.unlocking(dispatcher.compile)
    return cast(Function, dispatcher)


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """Lets one process compile a kernel while the others sleep, then find its work."""

    def __init__(self, function: Callable[..., Any]) -> None:
        folder = cache_root() / _source_stamp(function.__module__)
        # numba reads this setting here; other libraries keep their own.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = theirs
        self._lock, self._held = folder / function.__name__, ExitStack()

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba would also import its whole compiler: a quarter second.
        if (found := self._load_overload(signature, context)) is not None:
            return found
        with suppress(OSError):  # Without locks each rank compiles: slower, still right.
            fcntl.lockf(self._held.enter_context(self._lock.open("a")), fcntl.LOCK_EX)
        return super().load_overload(signature, context)

    def unlocking(self, compile_: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def compile_and_unlock(signature: Any) -> Any:
            with self._held:
                return compile_(signature)

        return compile_and_unlock


@functools.cache
def _source_stamp(module: str) -> str:
    """Digest a module and those whose kernels it imports: numba watches the first file alone."""
    namespace = vars(sys.modules[module])
    imported = {
        value.__module__
        for value in namespace.values()
        if hasattr(value, "__wrapped__") or isinstance(value, type) or value is operation
    }
    digest = hashlib.sha256(Path(namespace["__file__"]).read_bytes())
    for name in sorted(imported - {module}):
        if name.startswith("skerry."):
            digest.update(_source_stamp(name).encode())
    return digest.hexdigest()[:16]
