"""Which Dask worker does a shard's tasks."""

import warnings
from typing import Any

_WAIT_SECONDS = 60


class Placement:
    """Submits each shard's tasks to its own worker, or to any other once that one is gone."""

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "submit"):
            raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}")
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        self.client, self._threads = client, client.nthreads()
        self._homes = sorted(self._threads)

    def __len__(self) -> int:
        return len(self._homes)

    def threads(self, shard: int) -> int:
        return self._threads[self._homes[shard]]

    def refresh(self) -> None:
        """Give the shards of dead workers to those that joined since."""
        alive = self.client.nthreads()
        idle = sorted(set(alive) - set(self._homes))
        self._homes = [idle.pop() if idle and home not in alive else home for home in self._homes]
        self._threads |= alive

    def submit(self, shard: int, function: Any, *args: Any) -> Any:
        home = self._homes[shard]
        return self.client.submit(
            function, *args, workers=home, allow_other_workers=True, pure=False
        )

    def send(self, shard: int, value: Any) -> Any:
        """Unlike `scatter`, this leaves a copy with the scheduler, which outlives any worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(shard, _Parcel.open, _Parcel(value))


class _Parcel:
    """Keeps Dask from looking for tasks inside a value."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value
