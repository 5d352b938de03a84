"""Where work runs: in this process, in a pool of processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import cv2
import loky
from threadpoolctl import ThreadpoolController

from hsface.errors import HsfaceError

Item = TypeVar("Item")
Result = TypeVar("Result")
Submit = Callable[..., Any]

_LEAST_FOR_A_POOL = 4  # fewer items are done before a pool has started
_AHEAD = 8  # tasks queued for each worker: enough to keep it busy, few enough to bound memory


@dataclass(frozen=True)
class Workers:
    """`jobs` local processes (all cores if None), or the Dask scheduler at an address.

    `progress` is called with the number of items just finished.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: Callable[[int], object] = lambda _: None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise HsfaceError(f"jobs must be at least 1, got {self.jobs}")

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """The task's results, in the order of the items."""
        for result in self._results(task, items):
            self.progress(1)
            yield result

    def _results(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        jobs = self.jobs or loky.cpu_count()
        if not items or (not self.scheduler and (jobs == 1 or len(items) < _LEAST_FOR_A_POOL)):
            yield from map(task, items)
            return
        with _cluster(self.scheduler) if self.scheduler else _pool(jobs) as (submit, n_workers):
            pending: deque[Any] = deque()
            for item in items:
                pending.append(submit(task, item))
                if len(pending) >= _AHEAD * n_workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the numerical libraries to one thread, so that no result depends on the number of jobs."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        cv2.setNumThreads(before)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _pool(jobs: int) -> Iterator[tuple[Submit, int]]:
    pool = loky.get_reusable_executor(jobs, timeout=30, initializer=_start_worker, initargs=(os.getpid(),))
    try:
        yield pool.submit, jobs
    except BrokenExecutor as error:
        raise HsfaceError("a worker process died, perhaps for lack of memory: try --jobs 1") from error
    except BaseException:  # Ctrl-C, an error, or a reader that stopped: nobody waits for what is queued
        pool.shutdown(kill_workers=True)
        raise


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Submit, int]]:
    try:
        import distributed
    except ImportError as error:
        raise HsfaceError("--scheduler needs the dask extra: pip install '.[dask]'") from error
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HsfaceError(f"{address}: no Dask scheduler answers there ({error})") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
            yield partial(client.submit, pure=False), max(sum(client.nthreads().values()), 1)
        except TimeoutError as error:
            raise HsfaceError(f"{address}: the scheduler has no workers") from error
        except (distributed.KilledWorker, CancelledError, distributed.comm.CommClosedError) as error:
            raise HsfaceError(f"{address}: the cluster failed ({error})") from error
