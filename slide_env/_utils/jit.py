"""The one way that this project compiles with numba."""

import ast
import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NumbasCache: Any = FunctionCache  # it has no annotations
_OURS = ("slide_env", "slide_agents")


def kernel(function: _Function, fastmath: bool | set[str] = False) -> _Function:
    """Compile on first call: serial, free of the GIL, and cached on disk where that is possible.

    Kernels check no bounds: check every value before it reaches one.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    compiled: Any = numba.njit(**options)(function)
    with contextlib.suppress(OSError, RuntimeError):  # there is no source, or no folder to write in
        # numba names its files after the function, and writes the index before the machine code.
        # With the source's hash in the name, no index can point to the code of another version.
        function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).read_bytes())}"
        compiled._cache = _Cache(function)  # what cache=True does, but with our class
    return cast(_Function, compiled)


class _Cache(_NumbasCache):  # type: ignore[misc]
    """numba's own cache raises at a damaged file or a full disk, and has no setting for that."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # reading a damaged file can raise anything
            with contextlib.suppress(OSError):  # the code (.nbc) goes before its index (.nbi)
                for file in sorted(Path(self.cache_path).glob(f"*.{self._py_func.__qualname__}-*")):
                    file.unlink()
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with contextlib.suppress(Exception):  # it reads the index too, which may be damaged
            super().save_overload(signature, code)


@functools.cache
def _digest(source: bytes) -> str:
    """The hash of a file's text, and of each module of ours that it imports, directly or not."""
    digest = hashlib.sha256(source + numba.__version__.encode())
    for line in ast.parse(source).body:
        if isinstance(line, ast.ImportFrom) and (name := line.module or "").startswith(_OURS):
            for each in line.names:
                module = sys.modules.get(f"{name}.{each.name}") or sys.modules[name]
                digest.update(_digest(Path(inspect.getfile(module)).read_bytes()).encode())
    return digest.hexdigest()[:12]


def summing_kernel(function: _Function) -> _Function:
    """A `kernel` that may add floats in any order, as SIMD needs. NaNs still spread."""
    return kernel(function, {"reassoc", "contract"})


def inline(function: _Function) -> _Function:
    """A helper that is compiled into the kernels that call it. It can make no new array.

    It counts no references to its arrays, which would cost more than most helpers' own work.
    """
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(_Function, numba.njit(forceinline=True, error_model="numpy", **options)(function))
