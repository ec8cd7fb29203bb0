"""How our functions are compiled, and the array types that they pass around."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

# Of the files in audio/, only two give a kernel any code or constant.
_SOURCES = sorted(
    path
    for path in Path(__file__).parent.rglob("*.py")
    if path.parent.name != "audio" or path.stem in ("codecs", "line_filter")
)
_DIGEST = sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def source_digest() -> str:
    """Changes whenever any code that computes features does: the key for every cache."""
    return _DIGEST


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    # numba's cache watches only the defining file, yet a kernel bakes in code from others.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so compile in memory
        compiled.enable_caching()
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
