"""A pool of worker processes, which are replaced one by one if a file hangs or kills them.

Pebble, like all that is built on multiprocessing, can start a worker in two ways. Forking is unsafe once a station or a
notebook has threads. Spawning imports the user's script again, which breaks a script that has no `__main__` guard.
These workers are forked only while there is one thread, and otherwise import only what a task needs.
"""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Self, TypeVar

from hsface.errors import WorkerError
from hsface.pipeline.worker import Worker

Result = TypeVar("Result")

_log = logging.getLogger(__name__)
_MAX_REMEMBERED_MESSAGES = 1000


class Pool:
    """Runs tasks in order of arrival, each within `time_limit` seconds unless that is 0.

    Parameters
    ----------
    load : callable, optional
        Called once in each new process. What it returns stays there, and is each task's first argument.
    """

    def __init__(self, size: int, time_limit: float, load: Callable[[], object] | None = None) -> None:
        self.time_limit, self._load = time_limit, load
        self._tasks: queue.SimpleQueue[tuple[Callable[..., Any], Future[Any]] | None] = queue.SimpleQueue()
        self._feeders: dict[Worker, threading.Thread] = {}
        self._said: set[str] = set()
        self.grow(size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_ready(self) -> bool:
        return all(worker.has_loaded for worker in self._feeders)

    def grow(self, size: int) -> None:
        # The processes come first, since they can be forked only while there is no other thread.
        workers = [Worker(self._load, self._say_once) for _ in range(size - len(self._feeders))]
        for worker in workers:
            self._feeders[worker] = threading.Thread(target=self._feed, args=[worker], daemon=True)
            self._feeders[worker].start()

    def submit(self, task: Callable[..., Result], *arguments: Any, **keywords: Any) -> Future[Result]:
        """The future raises the task's own error, or a WorkerError that does not name the capture."""
        future: Future[Result] = Future()
        self._tasks.put((partial(_call, task, arguments, keywords), future))
        return future

    def close(self) -> None:
        """Kill the processes. Tasks that are left fail."""
        feeders, self._feeders = self._feeders, {}
        for worker in feeders:
            worker.retire()
            self._tasks.put(None)
        for thread in feeders.values():
            if thread is not threading.current_thread():  # the garbage collector may call this anywhere
                thread.join()

    def _feed(self, worker: Worker) -> None:
        while True:
            if self._load:
                with suppress(WorkerError):  # the next task tries again, and reports it
                    worker.get_ready()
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
        """Log a warning only once, although every worker sends it."""
        if len(self._said) > _MAX_REMEMBERED_MESSAGES:
            self._said.clear()
        if message not in self._said:
            self._said.add(message)
            _log.warning("%s", message)


def _call(
    task: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any], *loaded: Any
) -> Any:
    return task(*loaded, *arguments, **keywords)
