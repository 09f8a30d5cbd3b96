"""The one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile on first call, release the GIL, and cache on disk where some folder is writable."""

    def decorate(function: Function) -> Function:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # Numba raises this when it finds no writable folder; the kernel then lives in memory.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return cast(Function, compiled)

    return decorate
