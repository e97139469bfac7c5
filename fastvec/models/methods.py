"""Every method behind one call, for the commands that choose one by name."""

from importlib import import_module
from typing import Any, NamedTuple

from fastvec import settings


class Method(NamedTuple):
    """A model's module and class, its settings, and the values that make it this method."""

    module: str
    name: str
    settings: type[settings.Settings]
    fixed: dict[str, Any]

    @property
    def model(self) -> Any:
        """The class is imported late, so that listing the options needs neither NumPy nor Numba."""
        return getattr(import_module(f"fastvec.models.{self.module}"), self.name)

    def train(self, corpus: Any, given: dict[str, Any], **arguments: Any) -> Any:
        return self.model(corpus, **given | self.fixed, **arguments, progress=True)

    def checked(self, given: dict[str, Any]) -> Any:
        """The settings that a model would have."""
        return self.settings.of(self.settings.with_defaults(given | self.fixed))


METHODS = {
    "skipgram": Method("word2vec", "Word2Vec", settings.Word2VecSettings, {"sg": 1}),
    "cbow": Method("word2vec", "Word2Vec", settings.Word2VecSettings, {"sg": 0}),
    "glove": Method("glove", "GloVe", settings.GloVeSettings, {}),
    "ppmi-svd": Method("ppmi_svd", "PpmiSvd", settings.PpmiSvdSettings, {}),
    "doc2vec": Method("doc2vec", "Doc2Vec", settings.Doc2VecSettings, {}),
}
WITH_SUBWORDS = {
    name: Method("fasttext", "FastText", settings.FastTextSettings, METHODS[name].fixed)
    for name in ("skipgram", "cbow")
}
