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

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OURS = ("slide_env", "slide_agents")


def kernel(function: _Function, fastmath: bool | set[str] = False) -> _Function:
    """Compile on first call: serial, free of the GIL, and cached on disk where that is possible.

    Kernels check no bounds: check every value before it reaches one.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    uncached: Any = numba.njit(**options)(function)
    try:
        # numba names its files after the function, and writes the index before the machine code.
        # With the source's hash in the name, no index can point to the code of another version.
        function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).read_bytes())}"
        cached: Any = numba.njit(cache=True, **options)(function)
        load_or_compile, folder = cached.compile, Path(cached.stats.cache_path)
    except (OSError, RuntimeError, AttributeError):  # no source, no folder, or NUMBA_DISABLE_JIT
        return cast(_Function, uncached)

    def compile_whatever_the_cache_does(signature: Any) -> Any:
        # The second try finds the code that could not be written, or compiles it afresh.
        for _ in range(2):
            try:
                return load_or_compile(signature)
            except Exception:  # reading a damaged file can raise anything
                with contextlib.suppress(OSError):  # the code (.nbc) goes before its index (.nbi)
                    for file in sorted(folder.glob(f"*.{function.__qualname__}-*")):
                        file.unlink()
        uncached.compile(signature)
        cached.add_overload(uncached.overloads[signature])
        return load_or_compile(signature)

    cached.compile = compile_whatever_the_cache_does
    return cast(_Function, cached)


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
