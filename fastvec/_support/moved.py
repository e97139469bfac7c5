"""Pickles name a class by its module, so the modules that released pickles name must import."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_NEW_HOMES = {
    "fastvec.counts.scorers": "fastvec.phrases.scorers",
    "fastvec.counts.strings": "fastvec.phrases.counts",
    "fastvec.models.phrased": "fastvec.phrases.model",
    "fastvec.patching": "fastvec.gensim_compat.patch",
    "fastvec.patching.readers": "fastvec.gensim_compat.patch.readers",
    "fastvec.phrase_table": "fastvec.phrases.table",
}


class MovedModules:
    """Imports a module's former name as the module that replaced it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # `importlib.abc.Loader` takes several milliseconds to import, so it is no base class.
        return ModuleSpec(name, self) if name in _NEW_HOMES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty module, which `exec_module` replaces."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_NEW_HOMES[module.__name__])
