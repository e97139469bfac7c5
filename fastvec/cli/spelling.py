"""Suggestions for a word that was misspelled."""

from collections.abc import Iterable
from typing import Any

_LONGEST_COMPARED = 100


def with_suggestions(error: KeyError) -> str:
    """The error's message, and for an unknown key the known ones that are spelled most like it."""
    key, known = getattr(error, "key", ""), getattr(error, "known", ())
    near = ", ".join(map(repr, _near_spellings(key, known)))
    return f"{error.args[0]}; did you mean {near}?" if near else str(error.args[0])


def _near_spellings(key: Any, known: Iterable[Any]) -> list[Any]:
    from difflib import get_close_matches

    wanted = str(key).casefold()
    if not 0 < len(wanted) <= _LONGEST_COMPARED:
        return []
    # difflib is slow, and a slip rarely changes both ends of a word, or its length by much.
    candidates: dict[str, Any] = {}
    for other in known:
        text = str(other).casefold()
        if abs(len(text) - len(wanted)) <= 2 and (text[:1] == wanted[0] or text[-1:] == wanted[-1]):
            candidates.setdefault(text, other)
    return [candidates[text] for text in get_close_matches(wanted, candidates, cutoff=0.65)]
