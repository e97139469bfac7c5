"""Names that load on first use."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_names(
    package: str, homes: Mapping[str, str], submodules: str
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """Build a package's `__all__`, `__getattr__` and `__dir__`.

    `homes` maps each module of fastvec to the names that come from it. There and in `submodules`,
    spaces separate the names.
    """
    home_of = {name: f"fastvec.{home}" for home, names in homes.items() for name in names.split()}

    def find(name: str) -> Any:
        if name in submodules.split():
            return import_module(f"{package}.{name}")
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(home_of[name]), name)

    return sorted(home_of), find, lambda: sorted({*vars(sys.modules[package]), *home_of})
