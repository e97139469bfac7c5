"""Putting fastvec's classes where programs look for gensim's.

| Module | Job |
|---|---|
| `names` | Lists the names of gensim's that fastvec has. |
| `installed` | Replaces them in a gensim that is installed. |
| `stand_in`, `site/` | A package called gensim that has only those, for use without gensim. |
| `readers` | Cuts long lines as gensim does. |
| `unpickling` | Converts gensim's objects in a program's own pickles. |
"""

import logging
import sys
from importlib.util import find_spec

from fastvec._support.lazy import lazy_names
from fastvec.gensim_compat.patch import installed, stand_in

_, __getattr__, __dir__ = lazy_names(
    __name__, {"gensim_compat.patch.readers": "LineSentence PathLineSentences"}, submodules=""
)


def patch_gensim() -> None:
    """Make gensim's embeddings ours, for all code that imports them from now on.

    These are `Word2Vec`, `FastText`, `Doc2Vec`, `KeyedVectors` and `Phrases`, with their readers
    and loaders. If gensim is installed, its other models go on working. If not, `import gensim`
    gives a package that has only ours, and asking it for more raises `ImportError`.

    The patch lasts as long as the process. A second call does nothing.
    """
    if _is_installed():
        installed.replace_names()
    else:
        stand_in.install()
    # Programs choose gensim's level and handlers by this logger's name, or by one above it.
    logger = logging.getLogger("fastvec")
    logger.parent = logging.getLogger("gensim.models.word2vec")
    logger.setLevel(logger.level)  # This clears the levels that loggers have cached.


def _is_installed() -> bool:
    if stand_in.FOLDER in sys.path:
        return False
    try:
        spec = find_spec("gensim")
    except ImportError:
        return False
    # Uninstalling may leave a folder called gensim. It has no origin, and does not count.
    return spec is not None and spec.origin is not None
