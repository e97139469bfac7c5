"""The names of `gensim.models.phrases`."""

from fastvec.phrases.model import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from fastvec.phrases.scorers import npmi_scorer, original_scorer
from fastvec.phrases.table import PhraseScores

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "FrozenPhrases",
    "Phraser",
    "Phrases",
    "npmi_scorer",
    "original_scorer",
]

_Scores = PhraseScores  # Released pickles name it here.
