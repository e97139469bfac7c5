"""Save small models in the middle of a run, and record what the fastvec that saved them gives.

    python tests/data/make.py

The files go into a folder named after the format's version. Make it once, and never again.
"""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import fastvec
from fastvec.storage.container import VERSION

FOLDER = Path(__file__).resolve().parent / f"version-{VERSION}"
# Many counts tie, and each rare word comes once.
TEXT = [[*(f"é{(n * k * k + k) % 11}" for k in range(6)), f"rare{n}"] for n in range(40)]
SETTINGS = {"vector_size": 12, "window": 2, "min_count": 2, "epochs": 2, "workers": 1}


def describe(model):
    facts = {"keys": model.wv.index_to_key, "sums": model.wv.vectors.sum(axis=1).tolist()}
    if hasattr(model, "dv"):
        facts["documents"] = model.dv.vectors.sum(axis=1).tolist()
    elif hasattr(model, "syn1"):
        facts["scores"] = model.score(TEXT[:5]).tolist()
    if hasattr(model.wv, "vectors_ngrams"):
        facts["unseen"] = model.wv["é99"].tolist()
    return facts


def main():
    FOLDER.mkdir(exist_ok=True)
    expected = {}

    def saver(name):
        def save(model):
            if model.epochs_trained == 1:
                model.save(FOLDER / f"{name}.fastvec")
                expected[f"{name}.fastvec"] = describe(model)
                if VERSION == 1:
                    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(model))
                    expected[f"{name}.pickle"] = describe(model)

        return [SimpleNamespace(on_epoch_end=save)]

    settings = SETTINGS | {"hs": 1, "sample": 0, "alpha": 0.2}
    fastvec.GloVe(TEXT, callbacks=saver("glove"), **SETTINGS)
    if VERSION == 1:
        fastvec.Word2Vec(TEXT, max_vocab_size=20, callbacks=saver("word2vec"), **settings)
    else:
        model = fastvec.Word2Vec(TEXT[:1] * 9, max_vocab_size=20, **settings)
        model.build_vocab(TEXT, update=True)
        model.epochs_trained = 0
        model.train(TEXT, callbacks=saver("word2vec"))
        fastvec.FastText(TEXT, min_n=2, max_n=2, callbacks=saver("fasttext"), **settings)
        tagged = [SimpleNamespace(words=words, tags=[n % 3, "all"]) for n, words in enumerate(TEXT)]
        fastvec.Doc2Vec(tagged, callbacks=saver("doc2vec"), **settings)
        expected["doc2vec.fastvec"]["tags"] = [each.tags for each in tagged]

    lines = [f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in expected.items()]
    (FOLDER / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    (FOLDER / "text.json").write_text(json.dumps(TEXT) + "\n")


if __name__ == "__main__":
    main()
