"""The error for an unknown key, which suggests near spellings."""

from collections.abc import Collection, Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

from fastvec.vectors.keys import integers_can_be_rows

_LONGEST_COMPARED = 100


class UnknownKeyError(KeyError):
    """Looks for spellings only when it is read, as programs catch it in their inner loops."""

    def __init__(self, key: Any, known: Collection[Any] = ()) -> None:
        super().__init__(key)
        self.key = key
        self._known = known

    @cached_property
    def _message(self) -> str:
        shown = self.key.item() if hasattr(self.key, "item") else self.key
        if type(shown) is int and (advice := _advice_for_integer(shown, self._known)):
            return f"Key {shown} not present: {advice}"
        near = ", ".join(map(repr, near_spellings(self.key, self._known)))
        return f"Key {shown!r} not present" + (f"; did you mean {near}?" if near else "")

    @property
    def args(self) -> tuple[str]:  # type: ignore[override]
        return (self._message,)

    def __str__(self) -> str:
        return self._message

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyError, self.args


def _advice_for_integer(number: int, known: Collection[Any]) -> str | None:
    has_integers = any(isinstance(key, Integral) for key in known)
    if str(number) not in known and (has_integers or integers_can_be_rows(known)):
        return None
    return f'use wv["{number}"] for the key that is spelled so, or wv.vectors[{number}] for the row'


def near_spellings(key: Any, known: Iterable[Any], count: int = 3) -> list[Any]:
    """Up to `count` of the known keys that look most like `key`."""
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
    return [candidates[text] for text in get_close_matches(wanted, candidates, count, 0.65)]
