"""Progress bars, shown on a terminal only."""

import sys
from typing import Any


def progress_bar(total: int | None, label: str, unit: str, wanted: bool) -> Any:
    """A tqdm bar, which stays hidden unless it is `wanted` and standard error is a terminal."""
    from tqdm import tqdm

    shown = wanted and sys.stderr is not None and sys.stderr.isatty()
    return tqdm(
        total=total, desc=label, unit=f" {unit}", unit_scale=True, leave=False, disable=not shown
    )
