"""A package called gensim that has only fastvec's names, for when gensim is not installed.

It is a real folder on `sys.path`, with a version in its metadata. So `importlib.metadata` finds
it, and so do the workers of multiprocessing, joblib and Dask, which are given their parent's path.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from fastvec.gensim_compat.patch.names import FURTHER, REPLACED, ours

FOLDER = str(Path(__file__).with_name("site"))

_NAMES: dict[str, list[str]] = {"gensim": []} | {
    f"gensim.{module}": f"{REPLACED.get(module, '')} {FURTHER.get(module, '')}".split()
    for module in REPLACED | FURTHER
}
# Reading one of these attributes raises ImportError. Any other unknown name raises AttributeError,
# since `hasattr` and pickle probe modules for names that they may lack.
_LACKING = {
    "gensim": "corpora downloader interfaces matutils similarities topic_coherence",
    "gensim.models": """AtireBM25Model AuthorTopicModel BackMappingTranslationMatrix CoherenceModel
        EnsembleLda HdpModel LdaModel LdaMulticore LdaSeqModel LogEntropyModel LsiModel
        LuceneBM25Model Nmf NormModel OkapiBM25Model RpModel TfidfModel TranslationMatrix
        VocabTransform atmodel bm25model coherencemodel ensemblelda hdpmodel ldamodel ldamulticore
        ldaseqmodel logentropy_model lsimodel nmf normmodel poincare rpmodel tfidfmodel
        translation_matrix""",
}


def install() -> None:
    if FOLDER not in sys.path:
        sys.path.append(FOLDER)
    if "pkg_resources" in sys.modules:  # It read the path when it was imported.
        sys.modules["pkg_resources"].working_set.add_entry(FOLDER)
    if _Finder not in sys.meta_path:
        spec: Any = PathFinder.find_spec("gensim", [FOLDER])
        sys.modules["gensim"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["gensim"])


def fill_package(package: ModuleType) -> None:
    """Give `site/gensim` its names. It calls this when imported, here or in a worker."""
    _Finder.exec_module(package)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    """Finds and loads everything under `gensim.`."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("gensim."):
            return None
        if name not in _NAMES:
            raise _lacking(name)
        # Each module is a package, so that `from module import unknown` comes back to this
        # finder and gets its helpful error.
        return ModuleSpec(name, cls, is_package=True)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        here = module.__name__
        below = [each.rpartition(".")[2] for each in _NAMES if each.rpartition(".")[0] == here]

        def find(name: str) -> Any:
            if name in _NAMES[here]:
                vars(module)[name] = ours(here.removeprefix("gensim."), name)
            elif name in below:
                __import__(f"{here}.{name}")
            elif name in _LACKING.get(here, "").split():
                raise _lacking(f"{here}.{name}")
            else:
                raise AttributeError(*_lacking(f"{here}.{name}").args)
            return vars(module)[name]

        names = _NAMES[here] + below
        vars(module).update(
            __all__=names, __getattr__=find, __dir__=lambda: sorted({*vars(module), *names})
        )


def _lacking(name: str) -> ImportError:
    return ModuleNotFoundError(
        f"fastvec has no {name}: it stands in for gensim, which is not installed, with word and "
        "document vectors and phrases only. Install gensim for the rest",
        name="gensim",
    )
