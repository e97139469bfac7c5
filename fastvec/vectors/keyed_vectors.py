"""The public class: searchable vectors with their files, texts, evaluation and gensim's aliases."""

import copy
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastvec import text as raw_text
from fastvec._support.checks import one_of
from fastvec.contents import Contents, Key
from fastvec.formats import binary as binary_format
from fastvec.formats import files, native
from fastvec.formats import text as text_format
from fastvec.formats.interface import ReadOptions
from fastvec.formats.word2vec import SaveOptions, read_counts
from fastvec.gensim_compat import convert
from fastvec.phrases.table import apply_tables
from fastvec.storage.atomic import PathName
from fastvec.storage.container import Container
from fastvec.storage.lines import read_lines
from fastvec.storage.streams import Source, name_of
from fastvec.vectors.alignment import rotation_onto
from fastvec.vectors.evaluation import RESTRICT_VOCAB, Lookup, score_analogies, score_pairs
from fastvec.vectors.evaluation_sets import parse_analogies, parse_pairs
from fastvec.vectors.keys import is_key, plain_key
from fastvec.vectors.plot import DEFAULT_WORDS, draw_map
from fastvec.vectors.queries import SearchableVectors
from fastvec.vectors.search import cosines
from fastvec.vectors.table import VectorTable, copy_origin, vectors_of
from fastvec.vectors.texts import WEIGHTINGS, Splitter, corpus_shares, mean_vectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BLOCK_TEXTS = 2048


class KeyedVectors(SearchableVectors):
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
        tokenizer: The method or function that split the training text, or None if not known.
        phrases: The tables of phrases that were then joined, in turn.
        recipe: The settings that `fastvec.train` chose, or None.
    """

    # This is `FastTextKeyedVectors`. Its module imports this one, and so sets the attribute.
    _with_subwords: ClassVar[type["KeyedVectors"]]

    # Texts

    def tokenize(self, text: str | None) -> list[str]:
        """Split a text into these vectors' words, and join their `phrases`.

        The text is split at white space. A piece that is no key is tried without its outer
        punctuation, and then in lower case. If it is still unknown, it is split as "words", unless
        `tokenizer` is "whitespace". With "words" or "icu", the whole text is first put in
        lower case.

        Args:
            text: The text. A missing value has no tokens.

        Returns:
            Its tokens, known or not.
        """
        return Splitter(self).tokens(raw_text.as_text(text))

    def embed(self, texts: Iterable[Any], weighting: str = "mean") -> np.ndarray:
        """Give each text the weighted mean of its known words' vectors.

        Args:
            texts: Strings or lists of tokens, in any iterable or column. A string goes through
                `tokenize`, and a list through `phrases` alone. A missing value is an empty text.
            weighting: "mean" weighs all words alike. "sif" weighs a word that makes up the share p
                of the corpus by a / (a + p), with a = 0.001 (Arora et al., 2017). "zipf" does the
                same with p from the word's row, by Zipf's law, for vectors that have no counts and
                are in order of frequency.

        Returns:
            A row for each text. It is zeros if the text has no known word.
        """
        if raw_text.is_table(texts := raw_text.one_column(texts)):
            raise TypeError("texts must be a list or one column, not a dict or a whole table")
        shares = corpus_shares(self, one_of("weighting", weighting, WEIGHTINGS))
        waiting = iter([texts] if isinstance(plain_key(texts), str) else texts)
        blocks, splitter = [mean_vectors(self, [], shares)], Splitter(self)
        while block := list(islice(waiting, _BLOCK_TEXTS)):
            documents = [self._tokens(splitter, plain_key(text)) for text in block]
            blocks.append(mean_vectors(self, documents, shares))
        return np.concatenate(blocks)

    def _tokens(self, splitter: Splitter, text: Any) -> list[Key]:
        if isinstance(text, str | bytes | Mapping) or not isinstance(text, Iterable):
            return splitter.words_to_embed(raw_text.as_text(text))
        return apply_tables(self.phrases, self._unpadded(text))

    # Subsets, alignment, evaluation and plots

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
        found, vectors, rows = self._known(list(wanted))
        kind = KeyedVectors if isinstance(self, self._with_subwords) else type(self)
        subset = kind.from_arrays(found, vectors, np.arange(len(found), 0, -1))
        for name, column in self.expandos.items() if copy_vecattrs else ():
            subset.expandos[name] = column[rows]
            subset.expandos[name][np.less(rows, 0)] = 0
        copy_origin(self, subset)
        return subset

    def align(self, other: VectorTable, anchors: Iterable[Key] | None = None) -> Self:
        """Rotate a copy onto another space by orthogonal Procrustes (Schönemann, 1966).

        The rotation R minimizes `|AR - B|`, where A and B hold the anchors' vectors at length 1.
        Lengths, and cosines within the copy, stay as they were.

        Args:
            other: Vectors of the same size, to line up with.
            anchors: The keys to match. By default, all that both have.

        Returns:
            The rotated copy, with all its keys. Its vectors can be compared with those of `other`.
        """
        anchors = None if anchors is None else self._listed(anchors)
        rotation = rotation_onto(self, vectors_of(other), anchors)
        source = copy.copy(self)  # Its `vectors` is a stored array, even during training.
        names, state = ("vectors", "vectors_vocab", "bucket_vectors"), vars(source)
        matrices = [state[name] for name in names if state.get(name) is not None]
        # With these as its memo, deepcopy takes each rotated matrix in place of a copy.
        rotated = {id(each): np.asarray(each) @ rotation.astype(each.dtype) for each in matrices}
        return copy.deepcopy(source, {id(self.tokenizer): self.tokenizer, **rotated})

    def evaluate_word_pairs(
        self,
        pairs: Source,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        *,
        column: str | int | None = None,
    ) -> tuple[Any, Any, float]:
        """Correlate cosines with people's ratings of word pairs.

        Args:
            pairs: The file of rated pairs.
            delimiter: What stands between its columns. Other common ones are recognized too.
            encoding: Of the file.
            restrict_vocab: Use only this many keys from the top.
            case_insensitive: Let a word that is no key match one in another case.
            dummy4unknown: Give a pair with an unknown word the cosine 0, in place of skipping it.
            column: The heading of the ratings, or their column's number from 1. It is needed only
                where the file has several columns of numbers, and no heading that says which.

        Returns:
            SciPy's Pearson and Spearman results, and the percentage of pairs with unknown words.
        """
        from scipy.stats import pearsonr, spearmanr

        rated = parse_pairs(read_lines(pairs, encoding), name_of(pairs), delimiter, column)
        lookup = Lookup(self, restrict_vocab, case_insensitive)
        ratings, scores = score_pairs(lookup, rated, dummy4unknown)
        if len(ratings) < 2:
            raise ValueError(
                f"No valid similarity judgements to correlate in {name_of(pairs)}: "
                f"both words are known in only {len(ratings)} of its {len(rated)} pairs"
            )
        unknown = sum(not lookup.find(first, second) for first, second, _ in rated)
        return pearsonr(ratings, scores), spearmanr(ratings, scores), unknown / len(rated) * 100

    def evaluate_word_analogies(
        self,
        analogies: Source,
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Answer analogy questions (Mikolov et al., 2013).

        Args:
            analogies: The file of questions, in UTF-8.
            restrict_vocab: Use only this many keys from the top.
            case_insensitive: Let a word that is no key match one in another case.
            dummy4unknown: Count a question with an unknown word as wrong, in place of skipping it.
            similarity_function: "most_similar" or "3CosAdd"; "most_similar_cosmul" or "3CosMul".

        Returns:
            The accuracy, and for each section a dict of `section`, `correct` and `incorrect`.
        """
        multiplies = {"most_similar": False, "3cosadd": False}
        multiplies |= {"most_similar_cosmul": True, "3cosmul": True}
        if (multiply := multiplies.get(str(similarity_function).lower())) is None:
            raise ValueError(f"similarity_function must be one of {', '.join(multiplies)}")
        sections = parse_analogies(read_lines(analogies, "utf-8"), name_of(analogies))
        lookup = Lookup(self, restrict_vocab, case_insensitive)
        return score_analogies(lookup, sections, dummy4unknown, multiply)

    def plot(self, words: Iterable[Key] | None = None, path: PathName | None = None) -> "Figure":
        """Draw a labelled 2-D map of words. Needs the `[plot]` extra.

        Args:
            words: Up to 1,000 keys. By default, the first 50 that are not punctuation.
            path: A .png, .svg or .pdf file to save the map to.

        Returns:
            Matplotlib's figure.
        """
        if words is None:
            keys = self.index_to_key[: self.next_index]
            plain = (key for key in keys if any(map(str.isalnum, str(key))))
            words = list(islice(plain, DEFAULT_WORDS)) or keys[:DEFAULT_WORDS]
        words = self._unpadded(words)
        vectors, rows = self.resolve(words)
        return draw_map(dict(zip(self._stored_names(words, rows), vectors, strict=True)), path)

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
        native.write(fname_or_handle, self.to_contents(), ignore or ())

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
        options = ReadOptions(mmap, encoding, unicode_errors, limit)
        return cls.from_contents(files.read_file(fname, options))

    def save_word2vec_format(
        self,
        fname: Source,
        fvocab: Source | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str | None = "count",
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
            sort_attr: The attribute by which rows are ordered, highest first. None keeps their
                order.
        """
        options = SaveOptions(fvocab, total_vec, write_header, prefix, append, sort_attr)
        files.warn_of_phrases(fname, contents := self.to_contents())
        (binary_format if binary else text_format).write(fname, contents, options)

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
        options = ReadOptions(None, encoding, unicode_errors, limit)
        contents = files.read_word2vec(fname, options, binary, datatype, no_header)
        if fvocab is not None:
            counts = read_counts(fvocab, contents.keys, encoding, unicode_errors)
            contents.attributes["count"] = counts
        return cls.from_contents(contents)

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
        other = files.read_word2vec(fname, ReadOptions(None, encoding, unicode_errors), binary)
        if other.width != self.vector_size:
            raise ValueError(
                f"{name_of(fname)} has vectors of size {other.width}, not {self.vector_size}"
            )
        shared = [key for key in self.key_to_index if str(key) in other.index]
        rows = [self.key_to_index[key] for key in shared]
        self._write(rows, other.vectors[[other.index[str(key)] for key in shared]])
        if len(self.vectors_lockf) != len(self):
            self.vectors_lockf = np.resize(self.vectors_lockf, len(self))
        self.vectors_lockf[rows] = lockf

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        """Wrap `contents` without a copy, as `FastTextKeyedVectors` if it has subwords."""
        if contents.subwords and not issubclass(cls, cls._with_subwords):
            return cast(Self, cls._with_subwords.from_contents(contents))
        wv = cls._wrapping(contents.vectors)
        wv._take(contents)
        return wv

    def to_arrays(self, prefix: str = "", ignore: Iterable[str] = ()) -> dict[str, np.ndarray]:
        """The arrays of our own format. A `prefix` lets one file hold several sets of vectors."""
        return native.to_arrays(self.to_contents(), prefix, ignore)

    @classmethod
    def from_container(cls, container: Container, prefix: str = "") -> Self:
        """Rebuild vectors from what `to_arrays` gave."""
        return cls.from_contents(native.from_container(container, prefix))

    @classmethod
    def from_gensim(cls, source: Any) -> Self:
        """Copy gensim's vectors.

        Args:
            source: Its `KeyedVectors`, or one of its models.

        Returns:
            The copy, as `FastTextKeyedVectors` if the source has subwords.
        """
        source = getattr(source, "wv", source)
        if isinstance(source, KeyedVectors):  # Under `patch_gensim`, gensim's vectors are ours.
            return cls.from_contents(source.to_contents().copy())
        return cls.from_contents(convert.from_gensim(source))

    def to_gensim(self) -> Any:
        """Copy the vectors to gensim's class. Subword vectors get a row for every bucket there.

        Returns:
            gensim's `KeyedVectors`, or its `FastTextKeyedVectors`.
        """
        return convert.to_gensim(self.to_contents(), len(self) - self.next_index)

    # gensim's other names and short forms

    @property
    def wv(self) -> Self:
        """These vectors, for programs that open a whole model with `KeyedVectors.load`."""
        return self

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
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab, among=among)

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

    @staticmethod
    def cosine_similarities(vector_1: np.ndarray, vectors_all: np.ndarray) -> np.ndarray:
        """Compare one vector with many.

        Args:
            vector_1: The vector.
            vectors_all: A matrix.

        Returns:
            The cosine of each row with the vector.
        """
        return cosines(vectors_all, vector_1)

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
