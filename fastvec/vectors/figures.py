"""Matplotlib's figures, and fonts for their text. Importing this needs the `[plot]` extra."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from fastvec._support.extras import needing_extra
from fastvec.storage.atomic import PathName, atomic_path

with needing_extra("plot", "plotting"):
    from matplotlib import font_manager, rcParams
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

DPI = 150


class Picture(Figure):
    """A figure that needs no display, and that a notebook shows without pyplot."""

    def __init__(self) -> None:
        super().__init__(dpi=DPI)
        FigureCanvasAgg(self)

    def format_of(self, path: PathName) -> str:
        """The format that the suffix of `path` names, if Matplotlib can write it."""
        kind = Path(path).suffix[1:].lower() or "png"
        if kind not in self.canvas.get_supported_filetypes():
            raise ValueError(f"{path} names no picture format: end it in .png, .svg or .pdf")
        return kind

    def save(self, path: PathName) -> None:
        """Save atomically, in the format that the suffix of `path` names."""
        with atomic_path(path) as temporary, open(temporary, "ab") as stream:
            self.savefig(stream, format=self.format_of(path), dpi=DPI)

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png", dpi=DPI)
        return stream.getvalue()


def drawable(texts: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Users' texts, and the style that draws them as plain text in fonts that have their letters.

    A character that no font has is written as its escape, and a warning says what to install.
    """
    families, default = list(rcParams["font.family"]), font_manager.FontProperties()
    missing = set("".join(texts)) - _characters(font_manager.findfont(default))
    missing = {character for character in missing if character.isprintable()}
    for font in _installed_fonts() if missing else ():
        if found := missing & _characters(font.fname):
            families, missing = [*families, font.name], missing - found
        if not missing:
            break
    if missing:
        warnings.warn(
            f"no installed font has {''.join(sorted(missing)[:10])}: install Google's Noto fonts, "
            "which in Debian and Ubuntu are fonts-noto-cjk and fonts-noto-core",
            stacklevel=2,
        )
    escapes = str.maketrans({character: ascii(character)[1:-1] for character in missing})
    style = {"family": families, "parse_math": False, "usetex": False}
    return [text.translate(escapes) for text in texts], style


def _installed_fonts() -> Iterator[font_manager.FontEntry]:
    """Upright fonts, the plainest first. Matplotlib's own list lacks those installed after it."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError):  # It cannot draw bitmap fonts, say.
            manager.addfont(path)
    # "Last Resort" has a box for every character.
    usable = [f for f in manager.ttflist if f.style == "normal" and "Last Resort" not in f.name]
    yield from sorted(usable, key=lambda f: (f.weight != 400, "Sans" not in f.name, f.name))


@cache
def _characters(path: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, font_manager.get_font(path).get_charmap()))
    except (OSError, RuntimeError):  # The font has been removed since Matplotlib listed it.
        return frozenset()
