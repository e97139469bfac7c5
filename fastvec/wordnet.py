"""WordNet, the thesaurus baseline, through NLTK's reader."""

import contextlib
import functools
import io
import threading
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from fastvec._support.checks import one_of, whole_number
from fastvec._support.extras import needing_extra

_DEBIAN_FOLDER = Path("/usr/share/wordnet").absolute()  # On Windows, NLTK needs the drive.
_TAGS = {"noun": "n", "verb": "v", "adjective": "a", "adverb": "r"}
_PARTS = {tag: part for part, tag in _TAGS.items()} | {"s": "adjective"}
_LOCK = threading.Lock()  # The reader seeks in files that all callers share.


class Sense(NamedTuple):
    """One meaning in WordNet (Miller, 1995, "WordNet: A Lexical Database for English").

    Attributes:
        name: Its name, such as "good.n.02".
        pos: Its part of speech.
        words: The words that share it.
        definition: What it means.
    """

    name: str
    pos: str
    words: list[str]
    definition: str


def available() -> bool:
    """Look for WordNet. The first call loads it.

    Returns:
        Whether NLTK is installed and can read a WordNet database.
    """
    try:
        with _LOCK:
            _reader()
    except (ImportError, LookupError, OSError):
        return False
    return True


def synonyms(word: str, pos: str | None = None) -> list[Sense]:
    """Look up a word's senses.

    Args:
        word: A word, or several with spaces between them.
        pos: "noun", "verb", "adjective" or "adverb". None means all.

    Returns:
        Nouns, verbs, adjectives, then adverbs, each commonest first.
    """
    with _LOCK:
        return [
            Sense(each.name(), _PARTS[each.pos()], _words(each), each.definition())
            for each in _synsets(word, pos)
        ]


def hypernyms(word: str, pos: str | None = None, sense: int = 0) -> list[str]:
    """Follow the "is a" chain above a sense.

    Where a sense has several parents, the chain takes the first by name.

    Args:
        word: A word, or several with spaces between them.
        pos: "noun", "verb", "adjective" or "adverb". None means all.
        sense: An index into `synonyms(word, pos)`.

    Returns:
        A word for each link, from the nearest to the most general. An unknown word has none.
    """
    with _LOCK:
        if not (senses := _synsets(word, pos)):
            return []
        chain = [senses[whole_number("sense", sense, 0, len(senses) - 1)]]
        # Two of WordNet's verbs are each other's parent.
        while parents := {*chain[-1].hypernyms(), *chain[-1].instance_hypernyms()} - {*chain}:
            chain.append(min(parents))
        return [_words(each)[0] for each in chain[1:]]


def _words(synset: Any) -> list[str]:
    return [name.replace("_", " ") for name in synset.lemma_names()]


def _synsets(word: str, pos: str | None) -> list[Any]:
    if not isinstance(word, str):
        raise TypeError(f"word must be a string, not {word!r}")
    tag = None if pos is None else _TAGS[one_of("pos", pos, _TAGS)]
    return list(dict.fromkeys(_reader().synsets("_".join(word.split()), tag)))


def _database() -> Any:
    with needing_extra("wordnet", "WordNet"):
        import nltk
    for name in "corpora/wordnet", "corpora/wordnet.zip/wordnet/":
        with contextlib.suppress(LookupError):
            return nltk.data.find(name)
    if not (_DEBIAN_FOLDER / "data.noun").exists():
        raise LookupError(
            "the WordNet database is missing: fetch it with `python -m nltk.downloader wordnet`, "
            "or `apt install wordnet-base`"
        )
    if str(_DEBIAN_FOLDER) not in nltk.data.path:  # NLTK reads only from the folders listed there.
        nltk.data.path.append(str(_DEBIAN_FOLDER))
    return str(_DEBIAN_FOLDER)


@functools.cache
def _reader() -> Any:
    root = _database()
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class EnglishReader(WordNetCorpusReader):
        """Does without `lexnames` and `index.sense`, which Debian's package lacks."""

        def open(self, file: str) -> Any:
            # This file names topics by two-digit number. fastvec shows none.
            if file == "lexnames":
                return io.StringIO("".join(f"{number} unnamed 0\n" for number in range(100)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            """Only other languages need the mapping between versions."""

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        return EnglishReader(root, None)
