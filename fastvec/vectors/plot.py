"""A labelled map of words on their first two principal components."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fastvec._support.extras import needing_extra
from fastvec.contents import Key
from fastvec.storage.atomic import PathName, atomic_path
from fastvec.vectors.norms import unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_WORDS = 50
MOST_WORDS = 1000
_LONGEST_LABEL = 40
_DPI = 150
_GAP = 7.0  # The pixels between a point and its label.
_CONTROLS = re.compile(r"[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def new_figure() -> "Figure":
    """An empty figure that needs no display."""
    with needing_extra("plot", "plotting"):
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure
    return FigureCanvasAgg(Figure(dpi=_DPI)).figure


def picture_format(figure: "Figure", path: PathName) -> str:
    """The format that the suffix of `path` names, if Matplotlib can write it."""
    kind = Path(path).suffix[1:].lower() or "png"
    if kind not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"{path} names no picture format: end it in .png, .svg or .pdf")
    return kind


def save_figure(figure: "Figure", path: PathName) -> None:
    """Save atomically, in the format that the suffix of `path` names."""
    with atomic_path(path) as temporary, open(temporary, "ab") as stream:
        figure.savefig(stream, format=picture_format(figure, path), dpi=_DPI)


def draw_map(words: dict[Key, np.ndarray], path: PathName | None) -> "Figure":
    """Draw each word at its vector's place, and save the map if there is a `path`."""
    figure = new_figure()
    if not 0 < len(words) <= MOST_WORDS:
        raise ValueError(f"a plot takes from 1 to {MOST_WORDS} words, not {len(words)}")
    points = project(np.array(list(words.values())))

    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    style = {"fontsize": 9, "ha": "center", "va": "center", "parse_math": False, "usetex": False}
    texts = [axes.text(0, 0, _label(word), style) for word in words]
    sizes = np.array([text.get_window_extent().size for text in texts]) + 4

    # From here on the unit is the pixel. The map grows until labels cover a tenth of it.
    side = max(6.0 * _DPI, np.sqrt(10 * sizes.prod(axis=1).sum()))
    points *= side / (np.ptp(points, axis=0).max() or 1)
    centres = place_labels(points, sizes)
    for text, point, centre, size in zip(texts, points, centres, sizes, strict=True):
        text.set_position(centre)
        edge = np.clip(point, centre - size / 2, centre + size / 2)
        if np.hypot(*(edge - point)) > 1.5 * _GAP:
            axes.plot(*np.transpose([point, edge]), color="0.7", linewidth=0.5, zorder=1)
    axes.scatter(points[:, 0], points[:, 1], s=12, color="tab:blue", linewidths=0, zorder=2)
    corners = np.vstack([points, centres - sizes / 2, centres + sizes / 2])
    low, high = corners.min(axis=0) - 30, corners.max(axis=0) + 30
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    figure.set_size_inches(*(high - low) / _DPI)
    if path is not None:
        save_figure(figure, path)
    return figure


def project(vectors: np.ndarray) -> np.ndarray:
    """The directions of the vectors on their two main axes, with fixed signs."""
    if not np.isfinite(vectors).all():
        raise ValueError("cannot plot vectors that hold NaN or infinity")
    directions = unit(vectors).astype(np.float64)
    left, spreads, _ = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
    points = np.zeros((len(vectors), 2))
    points[:, : len(spreads)] = left[:, :2] * np.where(spreads[:2] > 1e-9, spreads[:2], 0)
    return points * np.sign(points[np.abs(points).argmax(axis=0), [0, 1]])


def place_labels(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The centre of each label: the spot nearest its point that covers no label and no point."""
    angles = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
    headings = np.column_stack([np.cos(angles), np.sin(angles)])
    beside = headings / np.abs(headings).max(axis=1, keepdims=True)
    centres = np.vstack([points, np.zeros_like(points)])
    halves = np.vstack([np.full_like(points, _GAP - 2), sizes / 2])
    for taken, (point, half) in enumerate(zip(points, sizes / 2, strict=True), len(points)):
        reach = _GAP
        while True:
            spots = point + beside * half + headings * reach
            apart = np.abs(spots[:, None] - centres[:taken]) >= half + halves[:taken]
            if (free := (apart[..., 0] | apart[..., 1]).all(axis=1)).any():
                break
            reach += max(_GAP, reach / 8)
        centres[taken] = spots[free.argmax()]
    return centres[len(points) :]


def _label(key: Key) -> str:
    text = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(key))
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
