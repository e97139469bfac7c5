"""`Word2Vec`: skip-gram and CBOW, and the predictions of a trained model."""

import itertools
from collections.abc import Iterable
from typing import Any, ClassVar, NoReturn

import numpy as np

from fastvec._support.checks import whole_number
from fastvec.corpus import LineSentence as LineSentence
from fastvec.corpus import PathLineSentences as PathLineSentences
from fastvec.corpus import Text8Corpus as Text8Corpus
from fastvec.corpus.sources import Sources
from fastvec.models import predictions
from fastvec.models.arguments import takes_settings
from fastvec.models.fast_version import FAST_VERSION as FAST_VERSION
from fastvec.models.sgd_model import AnyCorpus, SgdModel, UnsupportedLossError
from fastvec.models.vocabulary import require_vocabulary
from fastvec.settings import SgdSettings, Word2VecSettings
from fastvec.training.inputs import WordInput
from fastvec.training.sampling import Sampling
from fastvec.vectors import KeyedVectors as KeyedVectors
from fastvec.vectors.keys import as_keys
from fastvec.vectors.search import top

MAX_WORDS_IN_BATCH = Word2VecSettings.batch_words


def _load_on_instance(*_: Any, **__: Any) -> NoReturn:
    """As in gensim, `model.load` fails. Released pickles name this function, so it stays here."""
    raise AttributeError("load returns a new model, so call it on the class: Word2Vec.load(path)")


class Word2Vec(SgdModel):
    """Word vectors by skip-gram or CBOW.

    It follows Mikolov et al. (2013), "Distributed Representations of Words and Phrases and their
    Compositionality", and has the arguments, defaults and methods of gensim 4's class. Each setting
    is an attribute, which may be changed between runs.

    Attributes:
        syn1neg: Each word's output vector, under negative sampling or full softmax.
        syn1: Under hierarchical softmax, a vector for each node of `tree`, the root first.
        tree: That softmax's tree, or None.
    """

    KIND = "word2vec"
    OTHER_KINDS: ClassVar[dict[str, str]] = {"fasttext": "FastText", "doc2vec": "Doc2Vec"}
    SETTINGS: ClassVar[type[SgdSettings]] = Word2VecSettings
    _TRANSIENT: ClassVar[dict[str, Any]] = SgdModel._TRANSIENT | {"load": _load_on_instance}

    @takes_settings(
        Word2VecSettings,
        """sentences corpus_file vector_size alpha window min_count max_vocab_size sample seed
        workers min_alpha sg hs negative ns_exponent cbow_mean hashfxn epochs null_word trim_rule
        sorted_vocab batch_words compute_loss callbacks comment max_final_vocab shrink_windows""",
        SgdModel,
    )
    def __init__(
        self, sentences: Any = None, corpus_file: Sources | None = None, **arguments: Any
    ) -> None:
        """Make a model and, given a corpus, train it."""
        SgdModel.__init__(self, sentences, corpus_file, **arguments)

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int | None = 10
    ) -> list[tuple[Any, float]] | None:
        """Find the likeliest centre words for a context.

        Args:
            context_words_list: The words around it. Unknown ones are skipped.
            topn: How many to give, or None for all.

        Returns:
            Words with their probabilities, or None if no word of the context is known.
        """
        require_vocabulary(self.wv)
        settings = self.settings
        name = settings.outputs[-1]
        if not hasattr(self, name) or settings.hidden_size != settings.vector_size:
            raise UnsupportedLossError(
                f"the model has no {name} that a mean of words predicts with"
            )
        wv = self.wv
        words = [word for word in as_keys(context_words_list, wv.key_to_index) if word in wv]
        if not words:
            return None
        if topn is not None and topn < 1:
            return []
        with self._resizing:
            self._fit_outputs(settings)
            hidden = wv[words].sum(axis=0) / (len(words) if settings.cbow_mean else 1)
            keys, outputs, tree = wv.index_to_key, getattr(self, name), self.tree
        count = topn or len(keys)
        if tree and name == "syn1":
            probabilities = predictions.leaf_probabilities(hidden, outputs, tree)
            rows = top(probabilities, count)
            chances = probabilities[rows]
        else:
            rows, chances = predictions.likeliest_outputs(hidden, outputs, count)
        return [(keys[row], p) for row, p in zip(rows.tolist(), chances.tolist(), strict=True)]

    def score(
        self,
        sentences: Any,
        total_sentences: int | None = None,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> np.ndarray:
        """Score sentences under hierarchical softmax, over whole windows (Taddy, 2015).

        Args:
            sentences: Lists of tokens. Unknown words are skipped.
            total_sentences: The most to score.
            chunksize: Has no effect.
            queue_factor: Has no effect.
            report_delay: Has no effect.

        Returns:
            Each sentence's log-likelihood.
        """
        require_vocabulary(self.wv)
        settings = self.settings
        with self._resizing:
            self._fit_outputs(settings)
            vectors, nodes, tree = self.wv.vectors, getattr(self, "syn1", None), self.tree
        if not (
            settings.hs and tree and nodes is not None and isinstance(settings, Word2VecSettings)
        ):
            raise UnsupportedLossError("score needs word vectors trained with hierarchical softmax")
        if total_sentences is not None:
            most = whole_number("total_sentences", total_sentences, 0)
            sentences = itertools.islice(sentences, most)
        return predictions.sentence_scores(sentences, self.wv, vectors, nodes, tree, settings)

    def init_sims(self, replace: bool = False) -> None:
        """As `wv.init_sims`.

        Args:
            replace: Scale each vector to length 1.
        """
        self.wv.init_sims(replace)

    def _inputs(
        self, settings: SgdSettings, corpus: AnyCorpus, sampling: Sampling
    ) -> list[WordInput]:
        assert isinstance(settings, Word2VecSettings)
        return [WordInput(settings.sg, sampling.overlap)]
