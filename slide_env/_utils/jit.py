"""The one way that this project compiles with numba."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

_Function = TypeVar("_Function", bound=Callable[..., Any])
_FunctionCache: Any = caching.FunctionCache  # numba leaves it untyped


class _ForgivingCache(_FunctionCache):  # type: ignore[misc]
    """A damaged or unwritable cache costs a compilation, not a crash."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: _Function, fastmath: bool | set[str] = False) -> _Function:
    """Compile on first call: serial, free of the GIL, and cached on disk where that is possible.

    The cache only notices changes in the kernel's own file, so keep its callees there and pass
    tables as arguments. Kernels check no bounds: check every value before it reaches one.
    """
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        compiled._cache = _ForgivingCache(function)
    return cast(_Function, compiled)


def summing_kernel(function: _Function) -> _Function:
    """A `kernel` that may add floats in any order, as SIMD needs. NaNs still spread."""
    return kernel(function, {"reassoc", "contract"})


def inline(function: _Function) -> _Function:
    """A helper that is compiled into the kernels that call it."""
    return cast(_Function, numba.njit(inline="always", error_model="numpy")(function))
