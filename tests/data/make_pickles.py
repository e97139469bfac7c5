"""Pickle one object of each public kind, with a released fastvec. Make the file once.

python tests/data/make_pickles.py
"""

import gzip
import pickle
from pathlib import Path

import fastvec
from fastvec.storage.container import VERSION

TEXT = [["new", "york", "is", "big"], ["i", "like", "new", "york"], ["the", "cat", "is", "big"]] * 9
SETTINGS = {"vector_size": 12, "min_count": 1, "workers": 1, "epochs": 1}


def main():
    phrases = fastvec.Phrases(TEXT, min_count=1, threshold=0.1)
    corpus = phrases[fastvec.Corpus.from_sentences(TEXT)]
    tagged = [fastvec.TaggedDocument(words, [n % 3]) for n, words in enumerate(TEXT)]
    objects = {
        "word2vec": fastvec.Word2Vec(corpus, hs=1, **SETTINGS),
        "fasttext": fastvec.FastText(TEXT, bucket=50, **SETTINGS),
        "doc2vec": fastvec.Doc2Vec(tagged, **SETTINGS),
        "glove": fastvec.GloVe(TEXT, **SETTINGS),
        "ppmi_svd": fastvec.PpmiSvd(TEXT, vector_size=3, min_count=1),
        "phrases": phrases,
        "frozen": phrases.freeze(),
        "npmi": fastvec.Phrases(TEXT, min_count=1, scoring="npmi", threshold=0.5),
        "corpus": corpus,
        "phrased": phrases[TEXT],
        "tagged": tagged,
    }
    expected = {
        name: each.wv.vectors[0].tolist() for name, each in objects.items() if hasattr(each, "wv")
    }
    expected |= {name: objects[name][TEXT[1]] for name in ("phrases", "frozen", "npmi")}
    expected |= {name: [list(each) for each in objects[name]] for name in ("corpus", "phrased")}
    fastvec.patch_gensim()
    from gensim.models.word2vec import LineSentence

    objects["patched_reader"] = LineSentence("text.txt")
    path = Path(__file__).resolve().parent / f"version-{VERSION}" / "objects.pickle.gz"
    path.write_bytes(gzip.compress(pickle.dumps((TEXT, objects, expected)), mtime=0))


if __name__ == "__main__":
    main()
