"""A labelled map of words on their first two principal components."""

import re
from typing import TYPE_CHECKING

import numpy as np

from fastvec.contents import Key
from fastvec.storage.atomic import PathName
from fastvec.vectors.norms import unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_WORDS = 50
MOST_WORDS = 1000
_LONGEST_LABEL = 40
_GAP = 7.0  # The pixels between a point and its label.
_CONTROLS = re.compile(r"[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def draw_map(words: dict[Key, np.ndarray], path: PathName | None) -> "Figure":
    """Draw each word at its vector's place, and save the map if there is a `path`."""
    from fastvec.vectors.figures import DPI, Picture, drawable

    figure = Picture()
    if not 0 < len(words) <= MOST_WORDS:
        raise ValueError(f"a plot takes from 1 to {MOST_WORDS} words, not {len(words)}")
    points = project(np.array(list(words.values())))

    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    labels, style = drawable([_label(word) for word in words])
    texts = [axes.text(0, 0, label, style, size=9, ha="center", va="center") for label in labels]
    sizes = np.array([text.get_window_extent().size for text in texts]) + 4

    # From here on the unit is the pixel. The map grows until labels cover a tenth of it.
    side = max(6.0 * DPI, np.sqrt(10 * sizes.prod(axis=1).sum()))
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
    figure.set_size_inches(*(high - low) / DPI)
    if path is not None:
        figure.save(path)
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
