"""The decorator for numba kernels."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba

from .kernel_cache import KernelCache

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
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    dispatcher = numba.njit(**options)(function)
    if not numba.config.DISABLE_JIT:
        KernelCache(function, options).attach(dispatcher)
    return cast(Function, dispatcher)


def inner_kernel(**options: Any) -> Callable[[Function], Function]:
    """Make a `kernel` that allocates nothing, and that only other kernels may call.

    It compiles faster, because it has no wrapper for Python. A call from Python would crash.
    """
    return kernel(_nrt=False, no_cpython_wrapper=True, **options)
