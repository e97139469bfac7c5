"""The names of `gensim.models.phrases`."""

from fastvec.phrases.model import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from fastvec.phrases.model import _Scores as _Scores  # Released pickles name it here.
from fastvec.phrases.scorers import npmi_scorer, original_scorer

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "FrozenPhrases",
    "Phraser",
    "Phrases",
    "npmi_scorer",
    "original_scorer",
]
