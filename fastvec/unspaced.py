"""Scripts that put no spaces between words: Chinese, Japanese, Thai, Khmer, Lao and Burmese."""

from functools import cache
from typing import Any

from fastvec._support.extras import needing_extra

_EAST = r"\p{Han}\p{Hiragana}"
_KATAKANA = r"\p{Katakana}\u30fc\uff70\uff9e\uff9f"  # The marks of length and voice have no script.
_SOUTH = r"\p{Thai}\p{Khmer}\p{Lao}\p{Myanmar}"
_LETTER = rf"[[{_EAST}{_KATAKANA}{_SOUTH}]&&[\p{{L}}\p{{Nl}}]]"
_ZERO_WIDTH_SPACE = "\u200b"  # Some writers put it between words.
_RUN = rf"({_ZERO_WIDTH_SPACE}?{_LETTER}[{_LETTER}\p{{M}}{_ZERO_WIDTH_SPACE}]*+)"
# Few words are so long. Katakana is left out, since it spells long loanwords.
_CLAUSE = rf"[{_EAST}]{{5,}}+|[{_SOUTH}{_ZERO_WIDTH_SPACE}]{{16,}}+"
# Text is unspaced if clauses hold such a share of these scripts' characters, and of all characters.
_SHARE_OF_SCRIPT, _SHARE_OF_TEXT = 0.25, 0.03


def separate_unspaced(text: str) -> str:
    """Put spaces around the words of these scripts, which ICU's dictionaries find."""
    with needing_extra("icu", "text without spaces between its words"):
        from icu4py.breakers import WordBreaker
    parts = _pattern(_RUN).split(text)  # The parts at odd positions are the runs.
    if len(parts) > 1:
        runs = "\n".join(parts[1::2]).replace(_ZERO_WIDTH_SPACE, " ")
        parts[1::2] = " ".join(WordBreaker(runs, "und")).split("\n")
    return " ".join(parts)


def has_unspaced_script(text: str) -> bool:
    return not text.isascii() and _pattern(_RUN).search(text) is not None


def is_unspaced(text: str) -> bool:
    """Whether much of a text is in these scripts, and has not been split into words."""
    if text.isascii():
        return False
    in_clauses, in_script = (
        sum(map(len, _pattern(each).findall(text))) for each in (_CLAUSE, _RUN)
    )
    return in_clauses > max(_SHARE_OF_SCRIPT * in_script, _SHARE_OF_TEXT * len(text))


@cache
def _pattern(source: str) -> Any:
    import regex

    return regex.compile(source, regex.VERSION1)
