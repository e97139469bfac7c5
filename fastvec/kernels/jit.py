"""How every kernel is compiled and cached."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import config, njit

# `_nrt=False` drops reference counting, so kernels cannot allocate: callers pass the buffers.
# No blanket `fastmath`: it would remove checks for NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It may be a closure over plain numbers."""
    # Numba's cache watches one file only. The name keys it on all kernels and on this variant.
    variant = [cell.cell_contents for cell in function.__closure__ or ()]
    digest = hashlib.sha256(_SOURCES + repr((variant, config.BOUNDSCHECK)).encode())
    function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"
    compiled = njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled.enable_caching()
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, into its callers."""
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
