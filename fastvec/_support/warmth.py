"""When a query is worth loading Numba for. Until then, a kernel's NumPy twin answers."""

import sys

# Loading Numba takes a third of a second, and NumPy needs less for so few steps of such a size.
_FIRST_STEPS, _MOST_ITEMS = 4, 64
_steps = 0


def wants_kernels(items: int) -> bool:
    """Whether to use kernels for one step of a query, on so many queries or words."""
    global _steps
    _steps += items > 0
    return _steps > _FIRST_STEPS or items > _MOST_ITEMS or "numba" in sys.modules
