"""Every method behind one call, for the commands that choose one by name."""

from typing import Any

from fastvec.storage.atomic import PathName


def model_class(method: str) -> Any:
    """Imported here, since the count-based methods bring SciPy's sparse matrices with them."""
    if method == "glove":
        from fastvec.models.glove import GloVe

        return GloVe
    if method == "ppmi-svd":
        from fastvec.models.ppmi_svd import PpmiSvd

        return PpmiSvd
    from fastvec.models.word2vec import Word2Vec

    return Word2Vec


def train(
    method: str, corpus: Any, settings: dict[str, Any], checkpoint: PathName | None = None
) -> Any:
    saving = {} if checkpoint is None else {"checkpoint": checkpoint}
    if method in ("skipgram", "cbow"):
        settings = settings | {"sg": int(method == "skipgram")}
    return model_class(method)(corpus, **settings, **saving, progress=True)
