"""Every method behind one call, for the commands that choose one by name."""

from typing import Any, NamedTuple

from fastvec import models, settings


class MethodSpec(NamedTuple):
    """The name of a model's class, its settings, and the values that make it this method."""

    name: str
    settings: type[settings.Settings]
    fixed: dict[str, Any]

    @property
    def model(self) -> Any:
        """The class is imported late, so that listing the options needs neither NumPy nor Numba."""
        return getattr(models, self.name)

    def train(self, corpus: Any, given: dict[str, Any], **arguments: Any) -> Any:
        return self.model(corpus, **given | self.fixed, **arguments, progress=True)

    def checked(self, given: dict[str, Any]) -> Any:
        """The settings that a model would have."""
        return self.settings.of(self.settings.with_defaults(given | self.fixed))


METHODS = {
    "skipgram": MethodSpec("Word2Vec", settings.Word2VecSettings, {"sg": 1}),
    "cbow": MethodSpec("Word2Vec", settings.Word2VecSettings, {"sg": 0}),
    "glove": MethodSpec("GloVe", settings.GloVeSettings, {}),
    "ppmi-svd": MethodSpec("PpmiSvd", settings.PpmiSvdSettings, {}),
    "doc2vec": MethodSpec("Doc2Vec", settings.Doc2VecSettings, {}),
}
WITH_SUBWORDS = {
    name: MethodSpec("FastText", settings.FastTextSettings, METHODS[name].fixed)
    for name in ("skipgram", "cbow")
}
# `fastvec compare` trains these. Each is a method, and settings to add to the user's.
VARIANTS: dict[str, tuple[MethodSpec, dict[str, str]]] = {
    **{name: (METHODS[name], {}) for name in ("ppmi-svd", "glove")},
    **{
        f"{name}-{loss}": (METHODS[name], {"loss": loss})
        for loss in ("negative", "hierarchical", "softmax")
        for name in WITH_SUBWORDS
    },
    "skipgram-subwords": (WITH_SUBWORDS["skipgram"], {}),
}
