"""The pickles that gensim saves, as a format of vectors. `gensim_compat` reads them."""

from fastvec.contents import Contents
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.formats.native import warn_if_untrained
from fastvec.gensim_compat.saved_files import read_saved
from fastvec.storage.bounded import OpenFile
from fastvec.storage.signatures import is_pickle
from fastvec.storage.streams import plain_file

recognizes = is_pickle


def read(file: OpenFile, options: ReadOptions) -> Contents:
    saved = read_saved(file, options.mmap, whole=options.documents)
    if options.documents:
        if saved.dv is None:
            raise ValueError(f"{file.name} is no Doc2Vec model, so it has no documents")
        return saved.dv.first(options.limit)
    if saved.wv is None:
        raise ValueError(f"{file.name} holds phrases, and no vectors; use Phrases.load")
    warn_if_untrained(file.name, saved.kind, saved.settings)
    return saved.wv.first(options.limit)


def describe(file: OpenFile, encoding: str) -> Facts:
    saved = read_saved(file, "r" if plain_file(file.source) else None)
    facts: Facts = {"kind": saved.kind}
    settings = saved.settings
    if wv := saved.wv:
        facts |= {"keys": len(wv.keys), "vector_size": wv.width}
        settings = settings or (wv.subwords.ngrams.sizes if wv.subwords else {})
    if saved.dv:
        facts["documents"] = len(saved.dv.keys)
    for name, held in ("keys", saved.counts), ("phrases", saved.phrasegrams):
        if held is not None:
            facts[name] = len(held)
    if "connector_words" in settings:
        settings["connector_words"] = sorted(settings["connector_words"])
    return facts | {"settings": settings, "counters": saved.counters}
