"""Digests (hashes) of tasks, which show whether a checkpoint belongs to the same task."""

import functools
import hashlib
import inspect
import pickle
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from ...common.bytecode import names_used
from ...common.errors import InputError
from .plain import named_parts

_SCALARS = str | bytes | int | float | complex | range | slice | None


class Fingerprints:
    """Computes digests of tasks and their arguments. An object that tasks share is hashed once.

    In a job's run folder (`in_run`), the manifest already checks the settings and the input files.
    Paths are then left out of the digest, so that the inputs may move. Skerry's own functions are
    identified by name instead of by code, so that a later release can resume the run.
    """

    def __init__(self, *, in_run: bool) -> None:
        self.saw_paths = False
        self._in_run = in_run
        self._known: dict[int, tuple[Any, str]] = {}

    def of(self, value: Any) -> str:
        """Return the digest of `value`. Raise `InputError` if it cannot be hashed."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, _SCALARS):
            return repr(value)
        if isinstance(value, PurePath):
            self.saw_paths = True
            return "path" if self._in_run else _file_stamp(Path(value))
        if id(value) not in self._known:
            self._known[id(value)] = value, "itself"  # Holding `value` keeps its id unique.
            digest = hashlib.sha256()
            if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
                digest.update(f"{value.dtype}{value.shape}".encode())
                digest.update(value.tobytes())
            else:
                for part in self._parts(value):
                    digest.update(self.of(part).encode(errors="replace") + b"\0")
            self._known[id(value)] = value, digest.hexdigest()[:32]
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, type):
            if self._is_identified_by_name(value):
                return [value.__name__]
            methods = [part for part in vars(value).values() if isinstance(part, FunctionType)]
            return [value.__module__, value.__qualname__, *(one.__code__ for one in methods)]
        if hasattr(value, "checkpoint_key"):
            return [value.checkpoint_key]
        if callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
            return (
                [function.__name__] if self._is_identified_by_name(function) else _code_of(function)
            )
        kind = [] if self._is_identified_by_name(type(value)) else [type(value)]
        parts = value.digested_keys() if hasattr(value, "digested_keys") else named_parts(value)
        if parts is not None:
            return [*kind, *parts.keys(), *parts.values()]
        if isinstance(value, list | tuple):
            return [*kind, *value]
        if isinstance(value, set | frozenset):
            return [*kind, *sorted(value, key=None if self._in_run else self.of)]
        try:
            return [type(value), pickle.dumps(value)]
        except (pickle.PicklingError, TypeError, AttributeError):
            raise InputError(
                f"a task's arguments include a {type(value).__name__}, so Skerry cannot tell "
                "whether a checkpoint belongs to this task: pass numbers, text, arrays, "
                "or lists and dataclasses of these"
            ) from None

    def _is_identified_by_name(self, defined: Any) -> bool:
        ours = str(defined.__module__).startswith(("skerry.", "builtins", "scipy.sparse"))
        return self._in_run and ours and "<" not in defined.__qualname__


def _code_of(function: FunctionType) -> list[Any]:
    """Return a function's code, with the constants and the functions of its file that it uses."""
    used = {
        name: value
        for name in names_used(function.__code__)
        if isinstance(value := function.__globals__.get(name), _SCALARS | tuple | np.ndarray | Path)
        or (callable(value) and getattr(value, "__module__", None) == function.__module__)
    }
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__qualname__, function.__code__, defaults, captured, used]


def _file_stamp(path: Path) -> str:
    state = (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None
    return repr((str(path.absolute()), state))
