"""Constructors whose arguments, and their documentation, follow from a settings class."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any

from fastvec.settings import Settings

Constructor = Callable[..., None]


def takes_settings(
    settings: type[Settings], positional: str, parent: Any = None
) -> Callable[[Constructor], Constructor]:
    """Give an `__init__(self, ..., **settings)` an argument for each declared setting.

    `positional` names the arguments that may be given by position, in order. The docstring must
    end in its `Args` section, which gets a line for each setting. With a `parent` class, the
    constructor also takes that one's keyword arguments.
    """
    declared, order = settings.declarations(), positional.split()

    def decorate(constructor: Constructor) -> Constructor:
        this, *own, _ = inspect.signature(constructor).parameters.values()
        notes = {name: each.help for name, each in declared.items()} | _arguments(constructor)
        if parent is not None:
            passed_on = inspect.signature(parent.__init__.__wrapped__).parameters.values()
            own += [each for each in passed_on if each.kind is each.KEYWORD_ONLY]
            notes = _arguments(parent.__init__.__wrapped__) | notes
        # Spelled out, the unions of types would bury the names and defaults.
        named = {each.name: each.replace(annotation=each.empty) for each in own} | {
            name: inspect.Parameter(name, this.kind, default=each.default)
            for name, each in declared.items()
        }
        first = [named.pop(name).replace(kind=this.kind) for name in order]
        rest = [each.replace(kind=each.KEYWORD_ONLY) for each in named.values()]
        signature = inspect.Signature([this, *first, *rest])

        @functools.wraps(constructor)
        def construct(self: Any, *args: Any, **kwargs: Any) -> None:
            try:
                _, *given = signature.bind(self, *args, **kwargs).arguments.items()
            except TypeError as error:
                raise TypeError(f"{type(self).__name__}() {error}") from None
            constructor(self, **dict(given))

        lines = [f"    {each.name}: {notes.get(each.name)}" for each in [*first, *rest]]
        entries = (textwrap.fill(line, 92, subsequent_indent=" " * 8) for line in lines)
        summary = (inspect.getdoc(constructor) or "").partition("Args:")[0]
        construct.__doc__ = "\n".join([f"{summary}Args:", *entries])
        construct.__signature__ = signature  # type: ignore[attr-defined]
        return construct

    return decorate


def _arguments(constructor: Constructor) -> dict[str, str]:
    """What its `Args` section says of each."""
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(constructor) or "", re.M)
    return {name: " ".join(text.split()) for name, text in entries}
