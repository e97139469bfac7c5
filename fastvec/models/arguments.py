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
    settings: type[Settings], positional: str, base: type[Any] | None = None
) -> Callable[[Constructor], Constructor]:
    """Give an `__init__(self, ..., **settings)` an argument for each declared setting.

    `positional` names the arguments that may be given by position, in order. The docstring's `Args`
    section must come last, and gets a line for each setting. With a `base` class, the constructor
    also takes the keyword arguments of that one's `__init__`, to which it must pass them.
    """
    declared, order = settings.declarations(), positional.split()

    def decorate(constructor: Constructor) -> Constructor:
        this, *own, _ = inspect.signature(constructor).parameters.values()
        notes = {name: each.help for name, each in declared.items()} | _descriptions(constructor)
        if base is not None:
            passed_on = inspect.signature(base.__init__).parameters.values()
            own += [each for each in passed_on if each.kind is each.KEYWORD_ONLY]
            notes = _descriptions(base.__init__) | notes
        # Annotations are dropped, since in the docs they would bury the names and defaults.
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
        summary = (inspect.getdoc(constructor) or "").partition("Args:")[0].rstrip()
        construct.__doc__ = "\n".join([f"{summary}\n\nArgs:", *entries])
        construct.__signature__ = signature  # type: ignore[attr-defined]
        return construct

    return decorate


def _descriptions(constructor: Constructor) -> dict[str, str]:
    """The description of each argument in the `Args` section of its docstring."""
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(constructor) or "", re.M)
    return {name: " ".join(text.split()) for name, text in entries}
