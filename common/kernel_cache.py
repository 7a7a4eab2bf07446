"""Compiled kernels on disk, shared by ranks, hosts and runs.

numba's own cache has an index that needs locks, and notices changes to one source file only. Here
each entry is one file, named by a digest of all that its code depends on, and written whole.

numba has no public interface for this, so ``setup.cfg`` caps its version, and
``tests/common/test_compiled.py`` fails if a private name used here stops working.
"""

import fcntl
import functools
import hashlib
import logging
import pickle
import sys
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from .cache import cache_root
from .files import written_aside

_LONGEST_WAIT_SECONDS = 60.0  # For another process's compiler, which may have been suspended.
_CODE_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


class KernelCache(NullCache):  # type: ignore[misc]
    """One kernel's entries. An entry that cannot be read or written is only a miss."""

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        self._function, self._options = function, options
        self._held = ExitStack()

    def attach(self, dispatcher: Any) -> None:
        """Become the cache of `dispatcher`."""
        compile_ = dispatcher.compile

        def compile_and_unlock(signature: Any) -> Any:
            with self._held:
                return compile_(signature)

        dispatcher._cache, dispatcher.compile = self, compile_and_unlock

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba would also import its whole compiler: a quarter second.
        path = self._entry(signature, context.codegen())
        if (found := _read(path, signature, context)) is not None:
            return found
        _say_once_that_compiling_takes_time()
        context.refresh()
        with suppress(OSError):  # Without locks each rank compiles: slower, still right.
            self._wait_for_turn(path.with_suffix(".lock"))
        return _read(path, signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # Its code holds this process's addresses.
            return
        with suppress(OSError), written_aside(self._entry(signature, compiled.codegen)) as aside:
            aside.write_bytes(zlib.compress(dumps((signature, compiled._reduce())), 1))

    def _entry(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        name = _digest(
            _source_digest(function.__module__),
            function.__qualname__,
            function.__code__.co_firstlineno,
            sorted((key, _constant(value)) for key, value in self._options.items()),
            dumps(captured) if captured else None,
            signature,
        )
        return _processor_folder(codegen.magic_tuple()) / f"{function.__name__}-{name}.kernel"

    def _wait_for_turn(self, lock: Path) -> None:
        """Let one process compile while the others sleep, and then find its work."""
        lock.parent.mkdir(exist_ok=True)
        file = self._held.enter_context(lock.open("a"))
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.02)


@functools.cache
def _say_once_that_compiling_takes_time() -> None:
    logging.getLogger("skerry").info(
        "Compiling Skerry's inner loops for this processor. Later runs reuse them."
    )


def _read(path: Path, signature: Any, context: Any) -> Any:
    try:
        stored_signature, parts = pickle.loads(zlib.decompress(path.read_bytes()))
    except (OSError, zlib.error, ImportError, AttributeError):  # The last two: a class has moved.
        return None
    return CompileResult._rebuild(context, *parts) if stored_signature == signature else None


@functools.cache
def _processor_folder(target: tuple[str, str, str]) -> Path:
    settings = [getattr(numba.config, name) for name in _CODE_SETTINGS]
    versions = sys.version_info, numba.__version__, llvmlite.__version__, np.__version__
    return cache_root() / f"{target[1]}-{_digest(target, versions, settings)}"


@functools.cache
def _source_digest(module: str) -> str:
    """Digest a module, and each of our modules whose names it can reach."""
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in digests:
            digests[name], imported = _module_digest(name)
            waiting += imported
    return _digest(sorted(digests.items()))


@functools.cache
def _module_digest(module: str) -> tuple[str, set[str]]:
    """Digest a module's source and constants, and name the modules that its other names are from.

    An imported constant does not say where it is from, so its value counts.
    """
    namespace = vars(sys.modules[module])
    values = {
        name: value
        for name, value in namespace.items()
        # A package gains a name for each of its modules that this process happens to import.
        if not name.startswith("__") and getattr(value, "__name__", None) != f"{module}.{name}"
    }
    homes = {
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        for value in values.values()
    }
    constants = [(name, text) for name in sorted(values) if (text := _constant(values[name]))]
    ours = {home for home in homes if str(home).startswith("skerry.") and home in sys.modules}
    return _digest(Path(namespace["__file__"]).read_bytes(), constants), set(map(str, ours))


def _constant(value: Any) -> str:
    """Spell out a value that numba would freeze into code, and nothing for any other."""
    if isinstance(value, np.ndarray):
        return _digest(value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
    if isinstance(value, tuple):
        return repr([_constant(part) for part in value])
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_constant, value)))
    frozen = int | float | complex | str | bytes | type | np.generic | np.dtype | numba.types.Type
    return repr(value) if isinstance(value, frozen) else ""


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
