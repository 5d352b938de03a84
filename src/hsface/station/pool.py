"""Warm processes that each hold the gallery, and are replaced one by one if a file hangs or kills them.

`Workers` cannot serve here: a process pool can only be ended as a whole, with everybody else's tasks.
"""

import faulthandler
import logging
import multiprocessing
import os
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from logging.handlers import QueueHandler
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.gallery import Gallery
from hsface.simulation.drawing import sketches

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")
Task = Callable[[Gallery], Any]

_log = logging.getLogger(__name__)
_START_SECONDS = 900  # the first start may download the networks
_ORPHAN_SECONDS = 5  # past the time limit, a worker whose parent was killed ends itself
_MAX_REMEMBERED_MESSAGES = 1000


class TaskFailedError(HsfaceError):
    """A task took too long, or broke its process. The message does not name the capture."""


class Pool:
    """Runs tasks in order of arrival. A task is a function whose first argument is the worker's gallery."""

    def __init__(self, gallery: Gallery, size: int, time_limit: float) -> None:
        self.time_limit = time_limit
        self._tasks: queue.SimpleQueue[tuple[Task, Future[Any]] | None] = queue.SimpleQueue()
        self._said: set[str] = set()
        self._workers = [_Worker(gallery, self._say_once) for _ in range(size)]
        self._threads = [
            threading.Thread(target=self._feed, args=[worker], daemon=True) for worker in self._workers
        ]
        for thread in self._threads:
            thread.start()

    @property
    def is_ready(self) -> bool:
        return all(worker.has_started for worker in self._workers)

    def submit(
        self,
        task: Callable[Concatenate[Gallery, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Future[Result]:
        future: Future[Result] = Future()
        self._tasks.put((partial(_call, task, arguments, keywords), future))
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.retire()
            self._tasks.put(None)
        for thread in self._threads:
            thread.join()

    def _feed(self, worker: "_Worker") -> None:
        while True:
            with suppress(HsfaceError):  # the next task tries again, and reports it
                worker.start()
            if (item := self._tasks.get()) is None:
                worker.stop()
                return
            task, future = item
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(worker.run(task, self.time_limit))
                except Exception as error:
                    future.set_exception(error)
            del item, task, future  # a result may hold a face

    def _say_once(self, message: str) -> None:
        """Each worker would repeat the gallery's warnings."""
        if len(self._said) > _MAX_REMEMBERED_MESSAGES:
            self._said.clear()
        if message not in self._said:
            self._said.add(message)
            _log.warning("%s", message)


class _Worker:
    """One process at a time. Only `retire` may be called from another thread than the one that feeds it."""

    def __init__(self, gallery: Gallery, say: Callable[[str], None]) -> None:
        self.has_started = False
        self._gallery, self._say = gallery, say
        self._process: Any = None
        self._lock, self._is_retired = threading.Lock(), False

    def start(self) -> None:
        """Unless its process is running."""
        if self._process is not None and self._process.is_alive():
            return
        self.stop()
        with self._lock:
            if self._is_retired:
                raise TaskFailedError("hsface is stopping")
            context = multiprocessing.get_context("spawn")
            self._pipe, other_end = context.Pipe()
            process = context.Process(target=_work, args=(other_end, self._gallery), daemon=True)
            try:
                _hold_back_interrupts()
                process.start()
            except OSError as error:
                raise TaskFailedError(f"no worker process could be started: {error.strerror}") from error
            finally:
                other_end.close()
            self._process = process
        self._exchange(_warm_up, _START_SECONDS)
        self.has_started = True

    def run(self, task: Task, seconds: float) -> Any:
        self.start()
        return self._exchange(task, seconds)

    def retire(self) -> None:
        with self._lock:
            self._is_retired = True
            if self._process is not None:
                self._process.kill()

    def stop(self) -> None:
        with self._lock:
            if self._process is not None:
                self._process.kill()
                self._process.join()
                self._pipe.close()
                self._process = None

    def _exchange(self, task: Task, seconds: float) -> Any:
        try:
            self._pipe.send((task, seconds))
            reply = self._pipe.recv() if self._pipe.poll(seconds) else None
        except (EOFError, OSError):
            self.stop()
            raise TaskFailedError(
                "the process that worked on it died: the file may be damaged, or too large for the memory"
            ) from None
        if reply is None:
            self.stop()
            raise TaskFailedError(
                f"it was given up after {seconds:g} s: the file may be damaged (--time-limit allows longer)"
            )
        result, messages = reply
        for message in messages:
            self._say(message)
        if isinstance(result, HsfaceError):
            raise result
        return result


def _hold_back_interrupts() -> None:
    """In this thread, and so in the process that it starts: Ctrl-C during its imports would print a traceback."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # which would let them through again
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _call(
    task: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any], gallery: Gallery
) -> Any:
    return task(gallery, *arguments, **keywords)


def _work(pipe: Connection, gallery: Gallery) -> None:
    """A worker's life, which ends when its parent's end of the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    logging.getLogger("hsface").addHandler(QueueHandler(records))
    nowhere = os.open(os.devnull, os.O_WRONLY)
    with suppress(EOFError, OSError):
        while True:
            task, seconds = pipe.recv()
            # This timer needs no GIL, which a decoder that hangs may hold.
            faulthandler.dump_traceback_later(seconds + _ORPHAN_SECONDS, file=nowhere, exit=True)
            result = _outcome(task, gallery)
            faulthandler.cancel_dump_traceback_later()
            pipe.send((result, [records.get().getMessage() for _ in range(records.qsize())]))


def _outcome(task: Task, gallery: Gallery) -> Any:
    try:
        return task(gallery)
    except HsfaceError as error:
        return error
    except Exception as error:
        if os.environ.get("HSFACE_DEBUG"):
            traceback.print_exception(error)
        return TaskFailedError(f"unexpected failure: {type(error).__name__}: {error}")


def _warm_up(gallery: Gallery) -> None:
    """Load the networks and fit the matcher, so that the first answer is as quick as the rest."""
    drawing = Cube(sketches(1)[0])
    with suppress(HsfaceError):
        gallery.identify(drawing)
    with suppress(HsfaceError):
        gallery.acquire(drawing).prepare()
