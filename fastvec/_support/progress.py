"""Progress bars, shown on a terminal or in a notebook."""

import sys
from contextlib import AbstractContextManager
from typing import Any


class HiddenBar(AbstractContextManager["HiddenBar"]):
    """Stands in for tqdm's bar, which is slow to make even when it is disabled."""

    def update(self, done: int) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass


def progress_bar(total: int | None, label: str, unit: str, wanted: bool) -> Any:
    """A bar, which stays hidden unless it is `wanted` and standard error is watched."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    if not (wanted and sys.stderr is not None and (is_notebook or sys.stderr.isatty())):
        return HiddenBar()
    from tqdm import tqdm

    return tqdm(total=total, desc=label, unit=f" {unit}", unit_scale=True, leave=is_notebook)
