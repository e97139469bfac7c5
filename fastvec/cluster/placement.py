"""Which Dask worker does a shard's tasks."""

import operator
import time
import uuid
import warnings
from collections.abc import Callable
from typing import Any

_WAIT_SECONDS = 60
_SETTLE_SECONDS = 3
_KEY_PREFIX = "fastvec_"


class Placement:
    """Submits each shard's tasks to its own worker, or to any other once that one is gone.

    There is one shard for each worker of `client`, a `distributed.Client`. A cluster that is
    starting gets up to a minute to finish.
    """

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "submit"):
            raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}")
        # An adaptive cluster starts a worker only for a task, and keeps one while it has a result.
        self._demand = client.submit(int, pure=False)
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        deadline = time.monotonic() + _WAIT_SECONDS
        while _is_starting(client) and time.monotonic() < deadline:
            time.sleep(0.1)
        while not (threads := client.nthreads()):
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        client.register_plugin(_release_plugin(), name="fastvec-placement")
        self.client, self._threads, self._homes = client, threads, sorted(threads)

    def __len__(self) -> int:
        return len(self._homes)

    def threads(self, shard: int) -> int:
        """The number of threads of the shard's worker."""
        return self._threads[self._homes[shard]]

    def refresh(self) -> None:
        """Give the shards of dead workers to those that joined since."""
        alive = self.client.nthreads()
        idle = sorted(set(alive) - set(self._homes))
        self._homes = [idle.pop() if idle and home not in alive else home for home in self._homes]
        self._threads |= alive

    def submit(self, shard: int, function: Callable[..., object], *args: Any) -> Any:
        """Run `function(*args)` on the shard's worker, and return its future."""
        key = f"{_KEY_PREFIX}{getattr(function, '__name__', 'task')}-{uuid.uuid4().hex}"
        return self.client.submit(
            function, *args, key=key, workers=self._homes[shard], allow_other_workers=True
        )

    def send(self, shard: int, value: Any) -> Any:
        """Send a value to the shard's worker, and return its future.

        Unlike `scatter`, this leaves a copy with the scheduler, which outlives any worker.
        """
        from dask.core import literal  # It keeps Dask from looking for tasks inside the value.

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(shard, operator.call, literal(value))


def _is_starting(client: Any) -> bool:
    """Whether workers that were asked for are missing, or else whether one has only just joined."""
    if planned := getattr(client.cluster, "worker_spec", None) and client.cluster.plan:
        return len(client.nthreads()) < len(planned)
    events = [(at, event) for at, event in client.get_events("all") if isinstance(event, dict)]
    joins = [at for at, event in events if event.get("action") == "add-worker"]
    return client.run_on_scheduler(time.time) - max(joins, default=0) < _SETTLE_SECONDS


def _release_plugin() -> Any:
    from distributed import SchedulerPlugin

    class Release(SchedulerPlugin):
        """Frees our tasks from their worker when no worker is left.

        Dask hands such a task to a new worker only at the address that the task names, whatever
        `allow_other_workers` says, and a restarted worker has another address.
        """

        idempotent = True

        def start(self, scheduler: Any) -> None:
            self._scheduler = scheduler

        def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
            if finish == "no-worker" and str(key).startswith(_KEY_PREFIX):
                self._scheduler.set_restrictions({key: ()})

    return Release()
