"""Where work runs: in this process, in a pool of processes, or on a Dask cluster.

Several threads may run batches at once. loky and Dask are imported only when a batch needs them.
"""

import atexit
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

import cv2
from threadpoolctl import ThreadpoolController

from hsface.errors import HsfaceError

Item = TypeVar("Item")
Result = TypeVar("Result")

_MIN_ITEMS_FOR_POOL = 4  # fewer items are done before a pool has started
_QUEUED_PER_WORKER = 8  # enough to keep it busy, few enough to bound memory
_IDLE_SECONDS = 30  # after which a pool's process ends
_FIRST_WORKER_SECONDS = 60  # for a cluster to start one
_NEW_WORKER_SECONDS = 20  # for a cluster to replace its last one
_POLL_SECONDS = 2

# Re-entrant, because the garbage collector may close an abandoned batch while its thread holds the lock.
_lock = threading.RLock()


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
        jobs = 1 if len(items) < _MIN_ITEMS_FOR_POOL else self.jobs or _cpu_count()
        if not items or (jobs == 1 and not self.scheduler):
            yield from map(task, items)
            return
        with _cluster(self.scheduler) if self.scheduler else _pool(jobs) as executor:
            pending: deque[Any] = deque()
            for item in items:
                pending.append(executor.submit(task, item))
                if len(pending) >= _QUEUED_PER_WORKER * executor.n_workers:
                    yield executor.result(pending.popleft())
            while pending:
                yield executor.result(pending.popleft())


class _Executor(NamedTuple):
    """What a batch needs of a pool or a cluster."""

    submit: Callable[..., Any]
    result: Callable[[Any], Any]
    n_workers: int


def _cpu_count() -> int:
    import loky

    return int(loky.cpu_count())


class _ProcessWideLimit:
    """OpenCV and OpenBLAS have one setting for all threads: the first caller in sets it, the last out restores it.

    A thread of its own holds the BLAS limit, because threadpoolctl lets only the thread that set one lift it.
    """

    def __init__(self) -> None:
        self._n_callers = 0

    def __enter__(self) -> None:
        with _lock:
            if self._n_callers == 0:
                is_set, self._release = threading.Event(), threading.Event()
                arguments = (_thread_pools(len(sys.modules)), is_set, self._release)
                self._holder = threading.Thread(target=self._hold, args=arguments, daemon=True)
                self._holder.start()
                is_set.wait()
                self._opencv_threads = cv2.getNumThreads()
                cv2.setNumThreads(1)
            self._n_callers += 1

    def __exit__(self, *_: object) -> None:
        with _lock:
            self._n_callers -= 1
            if self._n_callers == 0:
                cv2.setNumThreads(self._opencv_threads)
                self._release.set()
                self._holder.join()

    @staticmethod
    def _hold(pools: ThreadpoolController, is_set: threading.Event, release: threading.Event) -> None:
        with pools.limit(limits=1):
            is_set.set()
            release.wait()


_process_wide_limit = _ProcessWideLimit()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the numerical libraries to one thread, so that no result depends on the number of jobs."""
    # The second limit is for OpenMP and MKL, which have a setting for each thread.
    with _process_wide_limit, _thread_pools(len(sys.modules)).limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Searched for again after any import, which may have loaded another BLAS."""
    return ThreadpoolController()


@dataclass
class _SharedPool:
    executor: Any
    n_batches: int = 0


_pools: dict[int, _SharedPool] = {}  # by number of jobs
atexit.register(_pools.clear)  # while the modules that loky needs to clean up are still there


@contextmanager
def _pool(jobs: int) -> Iterator[_Executor]:
    """The processes that all batches with this number of jobs share."""
    import loky

    with _lock:
        if jobs not in _pools:
            start = {"initializer": _start_worker, "initargs": (os.getpid(),)}
            _pools[jobs] = _SharedPool(loky.ProcessPoolExecutor(jobs, timeout=_IDLE_SECONDS, **start))
        pool = _pools[jobs]
        pool.n_batches += 1
    finished = broken = False
    try:
        yield _Executor(pool.executor.submit, Future.result, jobs)
        finished = True
    except BrokenExecutor as error:
        broken = True
        raise HsfaceError("a worker process died, perhaps for lack of memory: try --jobs 1") from error
    finally:
        with _lock:
            pool.n_batches -= 1
            # After Ctrl-C, an error or a reader that stopped, nobody waits for this batch's queued tasks.
            # If another batch is using the pool, they run to their end instead.
            kill = not finished and pool.n_batches == 0
            if (kill or broken) and _pools.get(jobs) is pool:
                del _pools[jobs]
        if kill:
            pool.executor.shutdown(kill_workers=True)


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
def _cluster(address: str) -> Iterator[_Executor]:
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
            _wait_for_a_worker(client, _FIRST_WORKER_SECONDS, f"{address}: the scheduler has no workers")
            n_threads = max(sum(client.nthreads().values()), 1)
            yield _Executor(partial(client.submit, pure=False), partial(_cluster_result, address), n_threads)
        except (distributed.KilledWorker, CancelledError, distributed.comm.CommClosedError) as error:
            raise HsfaceError(f"{address}: the cluster failed ({error})") from error


def _cluster_result(address: str, future: Any) -> Any:
    """A scheduler without workers keeps its tasks waiting for ever, so look at it between short waits."""
    timeout = _POLL_SECONDS
    while True:
        try:
            return future.result(timeout)
        except TimeoutError:
            if future.status == "error":  # the task's own
                raise
            if future.status == "finished":  # the timeout also covers the transfer
                timeout *= 2
        message = f"{address}: the cluster's last worker died, and none came within {_NEW_WORKER_SECONDS} s"
        _wait_for_a_worker(future.client, _NEW_WORKER_SECONDS, message)


def _wait_for_a_worker(client: Any, seconds: float, message: str) -> None:
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError as error:
        raise HsfaceError(message) from error
