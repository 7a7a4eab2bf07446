"""A user's functions, with the helpers that they call, all compiled or all plain."""

import re
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from ...common.errors import InputError
from .source import Function, UserFile


def compiled(file: UserFile, function: Function) -> Function:
    """Return `function` compiled afresh, so that it checks its indices and releases the GIL.

    The user's own ``cache=True`` is dropped: that cache would keep another run's parameters.
    """
    return _copy(file, function, {}, jit=True)


def interpreted(file: UserFile, function: Function) -> Function:
    """Return `function` as plain Python, whose errors have line numbers."""
    return _copy(file, function, {}, jit=False)


def _copy(file: UserFile, function: Any, copies: dict[int, Function], *, jit: bool) -> Function:
    plain = getattr(function, "py_func", function)
    if not isinstance(plain, FunctionType):
        return function  # type: ignore[no-any-return]
    if id(function) not in copies:
        names = dict(plain.__globals__)
        copy = FunctionType(plain.__code__, names, None, plain.__defaults__, plain.__closure__)
        options = getattr(function, "targetoptions", {}) | {"nogil": True, "boundscheck": True}
        copies[id(function)] = numba.jit(**options | {"nopython": True})(copy) if jit else copy
        for name in names.keys() & _names_in(plain.__code__):
            value = names[name]
            if is_jitted(value) or isinstance(value, FunctionType):
                if file.owns(value.__code__.co_filename):
                    names[name] = _copy(file, value, copies, jit=jit)
            elif jit and isinstance(value, list):  # numba reads no global lists.
                names[name] = _frozen(value)
    return copies[id(function)]


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)


def _frozen(items: list[Any]) -> Any:
    try:
        array = np.array(items)
    except ValueError:
        return items
    return array if array.dtype.kind in "biuf" else tuple(items)


def compiled_fault(file: UserFile, function: Function, error: Exception) -> InputError:
    """Shorten numba's pages about code that works in Python, but not once it is compiled."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    reasons = (line for line in text.splitlines() if line.strip() and "pipeline" not in line)
    reason = next(reasons, type(error).__name__).strip().rstrip(":")[:300]
    problem = f"this works in Python, but fails when numba compiles it: {reason}"
    for name, line in re.findall(r'File "(.+?)", line (\d+)', text):
        if name.endswith(file.path.name):
            return InputError(f"{file.path}, line {line}: {problem}")
    return file.fault(function, problem)
