import warnings
from itertools import combinations

import numpy as np
import pytest

from fastvec import KeyedVectors

pytest.importorskip("matplotlib")


@pytest.mark.parametrize("spread", [1, 0])
def test_labels_are_inside_and_apart_even_on_one_point(spread):
    vectors = 1 + spread * np.random.default_rng(0).standard_normal((60, 5)) ** 3
    wv = KeyedVectors.from_arrays([f"word{'x' * (n % 9)}{n}" for n in range(60)], vectors)
    figure = wv.plot(wv.index_to_key)
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == 60
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_labels_stay_text(tmp_path):
    wv = KeyedVectors.from_arrays([r"$\nonsense$", "a\x1bb", 7], np.arange(3.0)[:, None])
    figure = wv.plot(path=tmp_path / "map.svg")
    assert [text.get_text() for text in figure.axes[0].texts] == [r"$\nonsense$", r"a\x1bb", "7"]
    assert "<svg" in (tmp_path / "map.svg").read_text()


def test_a_font_that_has_the_letters_is_chosen_or_the_package_is_named(tmp_path):
    """Matplotlib's STIX fonts have the script c, which its default font lacks."""
    wv = KeyedVectors.from_arrays(["a", "\U0001d4b8", "\U00030000"], np.eye(3))
    with warnings.catch_warnings(action="error"):
        (text,) = wv.plot(["\U0001d4b8"], tmp_path / "map.png").axes[0].texts
    assert text.get_text() == "\U0001d4b8" and len(text.get_fontfamily()) == 2
    with pytest.warns(match="fonts-noto-cjk") as caught:
        (text,) = wv.plot(["\U00030000"], tmp_path / "map.png").axes[0].texts
    assert text.get_text() == r"\U00030000" and len(caught) == 1
