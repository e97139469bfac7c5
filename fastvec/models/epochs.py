"""The loop over epochs: callbacks, progress, logging, checkpoints and divergence."""

import dataclasses
import functools
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from fastvec._support.progress import progress_bar
from fastvec.storage.atomic import PathName
from fastvec.storage.container import load_container
from fastvec.storage.streams import check_target, plain_file
from fastvec.training.schedule import DivergenceError, Report, Run, Tally
from fastvec.training.tables import Tables

HOOKS = "on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end"
# Sound rows are shorter than about 20.
_LONGEST_SOUND_ROW = 30

Method = TypeVar("Method", bound=Callable[..., Any])

logger = logging.getLogger("fastvec")


class Job(NamedTuple):
    """What a model gives the loop."""

    tables: Callable[[], Tables]  # Called for each epoch, since a callback may assign new arrays.
    epoch: Callable[[Tables, Run, Report], Tally]
    size: int  # Of an epoch,
    unit: str  # in these.
    with_loss: bool


def checked_callbacks(callbacks: Iterable[Any] | None) -> list[Any]:
    listed = list(callbacks or ())
    for callback in listed:
        if not any(hasattr(callback, hook) for hook in HOOKS):
            raise TypeError(f"the callback {callback!r} has none of {', '.join(HOOKS)}")
    return listed


def check_checkpoint(path: PathName | None, kind: str) -> None:
    """A checkpoint takes the place of an earlier model, and never of a corpus or vectors."""
    if path is None:
        return
    check_target(path)
    local = Path(path).expanduser()
    if local.is_file() and local.stat().st_size:
        try:
            load_container(path, (kind,), "r" if plain_file(path) else None)
        except ValueError as error:
            message = f"the checkpoint would overwrite {path}, which is no {kind} model"
            raise ValueError(message) from error


@contextmanager
def training(model: Any) -> Iterator[None]:
    """One run at a time: two would overwrite each other's schedule, and replace rows in use."""
    ticket = [threading.get_ident()]
    if vars(model).setdefault("_trainer", ticket) is not ticket:  # One step, so no lock is needed.
        raise RuntimeError(
            "this model is being trained already, or getting a vocabulary: wait for that, or give "
            "one run more workers"
        )
    try:
        yield
    finally:
        del model._trainer


def between_runs(method: Method) -> Method:
    """Refuse a method that replaces rows while another thread trains. A callback may call it."""

    @functools.wraps(method)
    def guarded(model: Any, *arguments: Any, **keywords: Any) -> Any:
        is_own_run = vars(model).get("_trainer") == [threading.get_ident()]
        with nullcontext() if is_own_run else training(model):
            return method(model, *arguments, **keywords)

    return cast(Method, guarded)


def unfinished_run(model: Any, data: str) -> Run | None:
    """The run to resume on the data with this fingerprint, or None if it has finished."""
    if model._run is None:
        raise ValueError("there is no run to resume: this model was not saved during one")
    if model._run.data != data:
        raise ValueError(
            "cannot resume: this is not the data that the run began with, "
            "or the model's keys have been changed or sorted since"
        )
    return model._run if model.is_unfinished else None


def train_epochs(
    model: Any, run: Run, job: Job, callbacks: list[Any], checkpoint: PathName | None
) -> Tally:
    def notify(hook: str) -> None:
        for callback in callbacks:
            if hasattr(callback, hook):
                getattr(callback, hook)(model)

    model._run, total, began = run, Tally(), time.perf_counter()
    if not run.done:
        model.running_training_loss = 0.0
    notify("on_train_begin")
    left = job.size * (run.epochs - run.done)
    with progress_bar(left, "training", job.unit, model.progress) as bar:
        while run.done < run.epochs:
            notify("on_epoch_begin")
            tables, start = job.tables(), time.perf_counter()
            try:
                tally = job.epoch(tables, run, bar.update)
            except DivergenceError:
                model._run = None
                raise _after_divergence(tables, run.start_alpha) from None
            model._run = run = dataclasses.replace(run, done=run.done + 1)
            model.epochs_trained += 1
            total = total.plus(tally)
            if job.with_loss:
                model.running_training_loss += tally.loss
                model.losses.append(tally.loss / max(tally.predictions, 1))
            logger.info(
                "epoch %d of %d: %d %s in %.2f s%s",
                *(run.done, run.epochs, job.size, job.unit, time.perf_counter() - start),
                f", mean loss {model.losses[-1]:.4f}" if job.with_loss else "",
            )
            notify("on_epoch_end")
            if checkpoint is not None:
                model.save(checkpoint)
    model.train_count += 1
    model.total_train_time += time.perf_counter() - began
    notify("on_train_end")
    return total


def _after_divergence(tables: Tables, rate: float) -> DivergenceError:
    """Kernels stop at the first huge score, so most rows are sound. Shrink the others."""
    with np.errstate(all="ignore"):
        lengths = {
            name: np.sqrt(np.einsum("ij,ij->i", each.matrix, each.matrix, dtype=np.float64))
            for name, each in tables.items()
        }
    if not all(np.isfinite(each).all() for each in lengths.values()):
        return DivergenceError("the model's vectors hold NaN or infinity, so they cannot train")
    for name, table in tables.items():
        grown = np.flatnonzero((lengths[name] > _LONGEST_SOUND_ROW) & (table.locks != 0))
        table.matrix[grown] /= lengths[name][grown, None]
    return DivergenceError(f"training diverged: start again with an alpha below {rate:g}")
