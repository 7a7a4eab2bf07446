"""Compiled or plain Python copies of a user's functions, and of the helpers that they call."""

import re
from types import FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.extending import is_jitted

from ...common.bytecode import names_used
from ...common.errors import InputError
from .source import Function, UserFile


def compiled(file: UserFile, function: Function) -> Function:
    """Return a compiled copy of `function` that checks its indices and releases the GIL."""
    return cast(Function, _copy(file, function, {}, jit=True))


def interpreted(file: UserFile, function: Function) -> Function:
    """Return `function` as plain Python, whose errors have line numbers."""
    return cast(Function, _copy(file, function, {}, jit=False))


def draws_globally(file: UserFile, function: Function) -> Function | None:
    """Return `function` or a helper of it that mentions a module named random, if any does."""
    copies: dict[int, Any] = {}
    _copy(file, function, copies, jit=False)
    functions = (copy for copy in copies.values() if isinstance(copy, FunctionType))
    return next((copy for copy in functions if "random" in names_used(copy.__code__)), None)


def _copy(file: UserFile, function: Any, copies: dict[int, Any], *, jit: bool) -> Any:
    plain = getattr(function, "py_func", function)
    if not isinstance(plain, FunctionType):
        return function
    if id(function) not in copies:
        names = dict(plain.__globals__)
        copy = FunctionType(plain.__code__, names, None, plain.__defaults__, plain.__closure__)
        options = getattr(function, "targetoptions", {}) | {"nogil": True, "boundscheck": True}
        copies[id(function)] = numba.jit(**options | {"nopython": True})(copy) if jit else copy
        _copy_used(file, names, set(names_used(plain.__code__)), copies, jit=jit)
    return copies[id(function)]


def _copy_used(
    file: UserFile, names: dict[str, Any], used: set[str], copies: dict[int, Any], *, jit: bool
) -> None:
    """Replace the helpers in `names` that a function uses by copies, in the user's modules too."""
    for name in names.keys() & used:
        value = names[name]
        if is_jitted(value) or isinstance(value, FunctionType):
            if file.owns(value.__code__.co_filename):
                names[name] = _copy(file, value, copies, jit=jit)
        elif isinstance(value, ModuleType) and file.owns(getattr(value, "__file__", None) or ""):
            names[name] = ModuleType(value.__name__)
            vars(names[name]).update(vars(value))
            _copy_used(file, vars(names[name]), used - {name}, copies, jit=jit)
        elif jit and isinstance(value, list):  # numba cannot read a global list.
            names[name] = _frozen(value)


def _frozen(items: list[Any]) -> Any:
    try:
        array = np.array(items)
    except ValueError:
        return items
    return array if array.dtype.kind in "biuf" else tuple(items)


def compile_error(file: UserFile, function: Function, error: Exception) -> InputError:
    """Reduce numba's long error message to one line that names the user's file and line."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    reasons = (line for line in text.splitlines() if line.strip() and "pipeline" not in line)
    reason = next(reasons, type(error).__name__).strip().rstrip(":")[:300]
    problem = f"this works in Python, but fails when numba compiles it: {reason}"
    for name, line in re.findall(r'File "(.+?)", line (\d+)', text):
        if name.endswith(file.path.name):
            return InputError(f"{file.path}, line {line}: {problem}")
    return file.error_at(function, problem)
