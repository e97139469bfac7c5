"""Save small models with the installed gensim, 3.8 or 4, and record what it gives for them.

    python tests/data/gensim/make.py

The text is made up. The files go into a folder named after gensim's version.
"""

import json
import os
import random
import zlib
from pathlib import Path

import gensim
import numpy as np
from gensim.models import Doc2Vec, FastText, KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.models.phrases import Phraser, Phrases

OLD = gensim.__version__.startswith("3")
FOLDER = Path(__file__).resolve().parent / gensim.__version__
UNITS = ["red fox", "bay of owls", "café", "река", "月亮", "🦊", "runs", "of", "the", "red"]
UNSEEN = ["foxes", "реки", "月光", "🦊🦊"]
TEXT = [" ".join(random.Random(n).choices(UNITS, range(1, 11), k=6)).split() for n in range(60)]
SETTINGS = {"size" if OLD else "vector_size": 4, "window": 2, "min_count": 2, "seed": 7}
SETTINGS.update(workers=1, sample=0.01, ns_exponent=0.5, alpha=0.05)


class EpochCounter(CallbackAny2Vec):
    def __init__(self):
        self.seen = np.zeros(1, [("epochs", int)])

    def on_epoch_end(self, model):
        self.seen["epochs"] += 1


def own_hash(text):
    return zlib.crc32(text.encode())


def own_scorer(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count / worda_count


def attribute(wv, key, name):
    return np.array(getattr(wv.vocab[key], name) if OLD else wv.get_vecattr(key, name)).tolist()


def describe_vectors(wv):
    keys = wv.index2word if OLD else wv.index_to_key
    facts = {"keys": [key.item() if isinstance(key, np.generic) else key for key in keys]}
    facts["vectors"] = [wv[key].tolist() for key in keys]
    if hasattr(wv, "vectors_ngrams"):
        facts["unseen"] = {word: wv[word].tolist() for word in UNSEEN}
    return facts


def describe_model(model):
    facts, weights = describe_vectors(model.wv), model.trainables if OLD else model
    for name in ["count", "code", "point"] if model.hs else ["count"]:
        facts[name] = [attribute(model.wv, key, name) for key in facts["keys"]]
    for name in ("syn1", "syn1neg"):
        if hasattr(weights, name):
            facts[name] = getattr(weights, name).tolist()
    if isinstance(model, Doc2Vec):
        dv = model.docvecs if OLD else model.dv
        tags = [dv.index_to_doctag(row) for row in range(len(dv))] if OLD else dv.index_to_key
        facts.update(tags=tags, documents=[dv[tag].tolist() for tag in tags])
    return facts


def describe_phrases(phrases):
    facts = {"text": TEXT[:6], "phrased": [phrases[sentence] for sentence in TEXT[:6]]}
    if isinstance(phrases, Phrases):
        facts["counts"] = {k.decode() if OLD else k: n for k, n in phrases.vocab.items()}
    else:
        pairs = phrases.phrasegrams.items()
        facts["phrasegrams"] = {b"_".join(k).decode() if OLD else k: float(n) for k, n in pairs}
    return facts


def main():
    FOLDER.mkdir(exist_ok=True)
    os.chdir(FOLDER)  # gensim records the path that it saves to.
    expected = {}

    def save(name, model, describe, **options):
        model.save(name, **options)
        expected[name] = describe(type(model).load(name))

    epochs = {"iter" if OLD else "epochs": 3}
    model = Word2Vec(TEXT, sg=1, hs=1, **epochs, **SETTINGS)
    save("word2vec.model", model, describe_model)
    save("vectors.kv", model.wv, describe_vectors, separately=["vectors"])
    model = Word2Vec(TEXT, hashfxn=own_hash, callbacks=[EpochCounter()], **epochs, **SETTINGS)
    model.watcher = EpochCounter()  # gensim 4 forgets the callbacks that it was given.
    save("callback.model.gz", model, describe_model, sep_limit=40)

    model = FastText(TEXT, bucket=40, min_n=2, max_n=4, **epochs, **SETTINGS)
    save("fasttext.model", model, describe_model, sep_limit=100)
    save("subwords.kv.bz2", model.wv, describe_vectors)

    tags = [[n % 3, ["north", "юг"][n % 2]] for n in range(len(TEXT))]
    documents = list(map(TaggedDocument, TEXT, tags))
    save("doc2vec.model", Doc2Vec(documents, epochs=3, **SETTINGS), describe_model)
    model = Doc2Vec(documents, dm_concat=1, dm_tag_count=2, epochs=3, **SETTINGS)
    save("concat.model.gz", model, describe_model)

    connectors = {"common_terms" if OLD else "connector_words": frozenset(["of"])}
    phrases = Phrases(TEXT, min_count=2, threshold=0.4, scoring="npmi", **connectors)
    save("phrases.model", phrases, describe_phrases)
    save("frozen.model", Phraser(phrases), describe_phrases)
    phrases = Phrases(TEXT[:6], min_count=1, threshold=0.9, scoring=own_scorer)
    save("scorer.model.gz", phrases, describe_phrases)

    if not OLD:
        wv = KeyedVectors(2, count=4)
        for row, key in enumerate([np.int64(7), np.str_("seven"), 0]):
            wv.add_vector(key, [row + 1, 0.5])
        wv.save("reserved.kv", pickle_protocol=5)
        rows = KeyedVectors.load("reserved.kv").vectors[:3].tolist()
        expected["reserved.kv"] = {"keys": [7, "seven", 0], "vectors": rows}

    lines = [f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in expected.items()]
    Path("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
