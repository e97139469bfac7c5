"""Train skip-gram on the Penn Treebank, and show the speed and some neighbours."""

import sys
import time

from fastvec import Word2Vec, ptb


def main(folder: str | None = None) -> None:
    print("Loading the kernels. A first run compiles them.")
    corpus = ptb.load_corpus("train", folder)
    Word2Vec([["warm", "up"] * 5], sg=1, sample=0)

    began = time.perf_counter()
    model = Word2Vec(corpus, sg=1, progress=True)
    seconds = time.perf_counter() - began
    speed = corpus.total_words * model.epochs / seconds
    print(
        f"{model.epochs} epochs of {corpus.total_words:,} words in {seconds:.2f} s "
        f"on {model.workers} threads: {speed:,.0f} words per second"
    )
    for word in "you", "year", "car", "toyota":
        neighbours = model.wv.most_similar(word, topn=5)
        print(f"{word:>7}:", ", ".join(f"{key} {cosine:.2f}" for key, cosine in neighbours))


if __name__ == "__main__":
    main(*sys.argv[1:])
