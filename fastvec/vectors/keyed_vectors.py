"""The public class: gensim's wide interface, as one layer over the core in `table`."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastvec.storage.container import Container, save_container
from fastvec.storage.streams import Source, name_of
from fastvec.vectors import (
    alignment,
    copies,
    editing,
    evaluation,
    formats,
    loading,
    lookup,
    native,
    neighbours,
    search,
    texts,
)
from fastvec.vectors import plot as plots
from fastvec.vectors import similarity as pairs
from fastvec.vectors.keys import KEY_TYPES, Key, is_key
from fastvec.vectors.table import VectorTable


class KeyedVectors(VectorTable):
    """Vectors by key, with the methods of gensim's class of the same name.

    Args:
        vector_size: The length of each vector.
        count: Rows to reserve for keys that are added later.
        dtype: The type of the vectors' values.
        mapfile_path: Kept and never used, as in gensim.

    Attributes:
        vectors: The matrix. Row i belongs to `index_to_key[i]`.
        index_to_key: The keys, as strings or integers.
        key_to_index: Each key's row.
        expandos: Attributes by name, such as "count", each an array with a value for each key.
        vectors_lockf: What scales the training of each row, or of all.
        tokenizer: How the training text was split: "whitespace", "words", or None if not known.
        phrases: The tables of phrases that were then joined, in turn.
        recipe: The settings that `fastvec.train` chose, or None.
    """

    # The algorithms are functions whose first argument is the core.

    get_vector = word_vec = lookup.get_vector
    get_mean_vector = lookup.get_mean_vector
    matrix_for = lookup.matrix_for

    add_vector = editing.add_vector
    add_vectors = editing.add_vectors
    resize_vectors = editing.resize_vectors
    set_vecattr = editing.set_vecattr
    sort_by_descending_frequency = editing.sort_by_descending_frequency
    unit_normalize_all = editing.unit_normalize_all

    most_similar = neighbours.most_similar
    most_similar_batch = neighbours.most_similar_batch
    most_similar_cosmul = neighbours.most_similar_cosmul
    most_similar_to_given = neighbours.most_similar_to_given
    closer_than = neighbours.closer_than

    similarity = pairs.similarity
    distances = pairs.distances
    relative_cosine_similarity = pairs.relative_cosine_similarity
    n_similarity = pairs.n_similarity
    rank_by_centrality = pairs.rank_by_centrality
    wmdistance = pairs.wmdistance

    tokenize = texts.tokenize
    embed = texts.embed
    align = alignment.align

    evaluate_word_pairs = evaluation.evaluate_word_pairs
    evaluate_word_analogies = evaluation.evaluate_word_analogies
    plot = plots.plot

    to_arrays = native.to_arrays
    to_gensim = copies.to_gensim

    # Looking up

    def __getitem__(self, key_or_keys: Key | Iterable[Key]) -> np.ndarray:
        if isinstance(key_or_keys, KEY_TYPES) or is_key(key_or_keys, self.key_to_index):
            return self.get_vector(key_or_keys)
        return self.resolve(key_or_keys)[0]

    def __setitem__(self, keys: Key | list[Key], weights: ArrayLike) -> None:
        if not (isinstance(keys, list) or lookup.is_vector(keys)):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        self.add_vectors(keys, weights, replace=True)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.vectors)

    @property
    def wv(self) -> Self:
        """These vectors, for programs that open a whole model with `KeyedVectors.load`."""
        return self

    @property
    def norms(self) -> np.ndarray:
        """The length of each vector, worked out at each use so that it is never stale."""
        return search.row_norms(self.vectors)

    @norms.setter
    def norms(self, _: object) -> None:
        """Programs set this to None to clear gensim's cache."""

    def has_index_for(self, key: Key) -> bool:
        """Tell whether a key has a row.

        Args:
            key: The key.

        Returns:
            Whether `get_index` finds it.
        """
        return self.get_index(key, -1) >= 0

    def get_normed_vectors(self) -> np.ndarray:
        """Scale a copy of the matrix.

        Returns:
            The vectors at length 1. A zero vector stays zero.
        """
        vectors = self.vectors
        return search.unit(vectors).astype(vectors.dtype, copy=False)

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """Look up an attribute of one key.

        Args:
            key: The key.
            attr: The attribute's name, such as "count".

        Returns:
            Its value.
        """
        return self.expandos[attr][self.get_index(key)]

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """Copy the vectors of some keys.

        Args:
            keys: The keys. Unknown ones and repeats are left out.
            allow_inference: Include unseen words whose vectors come from subwords.
            copy_vecattrs: Copy the keys' attributes too. An unseen word's are zero.

        Returns:
            Vectors with no subwords, in the order given.
        """
        wanted = dict.fromkeys(self._listed(keys))
        if not allow_inference:
            wanted = {key: None for key in wanted if self.has_index_for(key)}
        found, vectors, rows = lookup.known(self, list(wanted))
        kind = KeyedVectors if hasattr(self, "bucket_vectors") else type(self)
        subset = kind.from_arrays(found, vectors, np.arange(len(found), 0, -1))
        for name, column in self.expandos.items() if copy_vecattrs else ():
            subset.expandos[name] = column[rows]
            subset.expandos[name][np.less(rows, 0)] = 0
        copies.copy_origin(self, subset)
        return subset

    # Other names and short forms of the queries

    def similar_by_key(
        self,
        key: Key,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        *,
        among: Iterable[Key] | None = None,
    ) -> Any:
        """`most_similar` for one key.

        Args:
            key: The key.
            topn: How many keys to return. None gives the cosine of every row that is searched.
            restrict_vocab: Search only this many rows from the top.
            among: Search only these keys.

        Returns:
            `(key, cosine)` pairs, best first, or an array if `topn` is None.
        """
        return neighbours.most_similar(
            self, [key], topn=topn, restrict_vocab=restrict_vocab, among=among
        )

    def similar_by_word(
        self,
        word: Key,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        *,
        among: Iterable[Key] | None = None,
    ) -> Any:
        """`similar_by_key` under its older name.

        Args:
            word: The key.
            topn: How many keys to return. None gives the cosine of every row that is searched.
            restrict_vocab: Search only this many rows from the top.
            among: Search only these keys.

        Returns:
            `(key, cosine)` pairs, best first, or an array if `topn` is None.
        """
        return self.similar_by_key(word, topn, restrict_vocab, among=among)

    def similar_by_vector(
        self,
        vector: ArrayLike,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        *,
        among: Iterable[Key] | None = None,
    ) -> Any:
        """`most_similar` for one vector.

        Args:
            vector: The vector. Here, and only here, an array of integers is one.
            topn: How many keys to return. None gives the cosine of every row that is searched.
            restrict_vocab: Search only this many rows from the top.
            among: Search only these keys.

        Returns:
            `(key, cosine)` pairs, best first, or an array if `topn` is None.
        """
        term = vector if is_key(vector, self.key_to_index) else np.asarray(vector, np.float64)
        return self.similar_by_key(term, topn, restrict_vocab, among=among)

    def words_closer_than(self, word1: Key, word2: Key) -> list[Key]:
        """`closer_than` under its older name.

        Args:
            word1: The key to measure from.
            word2: The key that sets the distance.

        Returns:
            The keys that are nearer to `word1` than `word2` is.
        """
        return self.closer_than(word1, word2)

    def rank(self, key1: Key, key2: Key) -> int:
        """Find one key's place among another's neighbours.

        Args:
            key1: The key whose neighbours are ranked.
            key2: The key to place.

        Returns:
            The place, from 1.
        """
        return len(self.closer_than(key1, key2)) + 1

    def distance(self, w1: Key, w2: Key) -> Any:
        """Measure how far apart two keys are.

        Args:
            w1: A key.
            w2: Another.

        Returns:
            1 - cosine.
        """
        return 1 - self.similarity(w1, w2)

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        """Find the odd one out.

        Args:
            words: The keys. Unknown ones are left out.

        Returns:
            The key farthest from their mean.
        """
        return self.rank_by_centrality(words)[-1][1]

    @staticmethod
    def cosine_similarities(vector_1: np.ndarray, vectors_all: np.ndarray) -> np.ndarray:
        """Compare one vector with many.

        Args:
            vector_1: The vector.
            vectors_all: A matrix.

        Returns:
            The cosine of each row with the vector.
        """
        return search.cosines(vectors_all, vector_1)

    def fill_norms(self, force: bool = False) -> None:
        """Does nothing, since no norms are cached.

        Args:
            force: Ignored.
        """

    def init_sims(self, replace: bool = False) -> None:
        """gensim 3's way to prepare for queries, which need no preparing.

        Args:
            replace: Call `unit_normalize_all`.
        """
        if replace:
            self.unit_normalize_all()

    def add_lifecycle_event(self, event_name: str, log_level: int = 0, **event: Any) -> None:
        """Note an event in `lifecycle_events`, as gensim's tools do. It is not saved.

        Args:
            event_name: Stored under "event".
            log_level: Ignored.
            **event: Stored as given.
        """
        events = vars(self).setdefault("lifecycle_events", [])
        if events is not None:
            events.append({**event, "event": event_name})

    # Files and conversions

    def save(
        self,
        fname_or_handle: Source,
        separately: object = None,
        sep_limit: object = None,
        ignore: Iterable[str] = (),
        pickle_protocol: object = None,
    ) -> None:
        """Save atomically, in our own format.

        Args:
            fname_or_handle: A path, or a file open for writing bytes.
            separately: Ignored: one file holds everything.
            sep_limit: Ignored.
            ignore: Attributes of your own to leave out. The keys and vectors are always saved.
            pickle_protocol: Ignored: the file is no pickle.
        """
        if kept := {"vectors", "index_to_key", "key_to_index", "expandos"} & set(ignore or ()):
            raise ValueError(f"cannot leave {', '.join(sorted(kept))} out of the file")
        save_container(fname_or_handle, "vectors", self.to_arrays(ignore=ignore or ()), {})

    @classmethod
    def load(
        cls,
        fname: Source,
        mmap: str | None = None,
        *,
        encoding: str = "utf-8",
        unicode_errors: str = "strict",
        limit: int | None = None,
    ) -> Self:
        """Open a file of vectors or a model's file, telling its format from its content.

        Args:
            fname: A path or URL, compressed or not, or a file open for reading bytes.
            mmap: "r" maps the file read-only, and "c" keeps edits in memory.
            encoding: Of the keys in a word2vec or GloVe file.
            unicode_errors: What to do with a key that is not valid in it, as in `bytes.decode`.
            limit: Read only this many keys from the top.

        Returns:
            The vectors, as `FastTextKeyedVectors` if they have subwords.
        """
        return loading.load(cls, fname, mmap, encoding, unicode_errors, limit)

    def save_word2vec_format(
        self,
        fname: Source,
        fvocab: Source | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Save atomically, in word2vec's format.

        Args:
            fname: A path, or a file open for writing bytes.
            fvocab: Where to write each key with its `sort_attr`.
            binary: Write the binary format, not text.
            total_vec: The number of rows for the header, if more will be appended.
            write_header: Text without a header is GloVe's format.
            prefix: Put before each key.
            append: Add to the end of the file.
            sort_attr: The attribute by which rows are ordered, highest first.
        """
        formats.save_word2vec(
            self, fname, fvocab, binary, total_vec, write_header, prefix, append, sort_attr
        )

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Source,
        fvocab: Source | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> Self:
        """Open a file in word2vec's format.

        Args:
            fname: A path or URL, compressed or not, or a file open for reading bytes.
            fvocab: A file of keys and their counts.
            binary: The file is binary, not text.
            encoding: Of the keys.
            unicode_errors: What to do with a key that is not valid in it, as in `bytes.decode`.
            limit: Read only this many rows from the top.
            datatype: The type of float to hold the values in.
            no_header: The file starts with its first row, as GloVe's do.

        Returns:
            The vectors.
        """
        wv = loading.load_word2vec(
            cls, fname, binary, encoding, unicode_errors, limit, datatype, no_header
        )
        if fvocab is not None:
            counts = loading.read_counts(fvocab, wv.index_to_key, encoding, unicode_errors)
            wv.expandos["count"] = counts
        return wv

    def intersect_word2vec_format(
        self,
        fname: Source,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take a file's vectors for the keys that both have.

        Args:
            fname: A file in word2vec's format.
            lockf: What scales the later training of those keys. 0 freezes them.
            binary: The file is binary, not text.
            encoding: Of its keys.
            unicode_errors: What to do with a key that is not valid in it, as in `bytes.decode`.
        """
        other = loading.load_word2vec(KeyedVectors, fname, binary, encoding, unicode_errors)
        if other.vector_size != self.vector_size:
            raise ValueError(
                f"{name_of(fname)} has vectors of size {other.vector_size}, not {self.vector_size}"
            )
        editing.take_shared(self, other, lockf)

    @classmethod
    def from_container(cls, container: Container, prefix: str = "") -> Self:
        """Rebuild vectors from what `to_arrays` gave.

        Args:
            container: A file in our own format that has been read.
            prefix: As given to `to_arrays`.

        Returns:
            The vectors, as `FastTextKeyedVectors` if they have subwords.
        """
        return native.from_container(cls, container, prefix)

    from_gensim = classmethod(copies.from_gensim)
