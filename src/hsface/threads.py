"""Counts the cores, and keeps the numerical libraries to one thread."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import cv2
from threadpoolctl import ThreadpoolController

# Re-entrant, because the garbage collector may close an abandoned batch while its thread holds the lock.
_lock = threading.RLock()


def cpu_count() -> int:
    """OpenCV's count heeds a container's quota, unlike Python's."""
    return min(cv2.getNumberOfCPUs(), os.cpu_count() or 1)


class _ProcessWideLimit:
    """OpenCV and OpenBLAS have one setting for all threads: the first caller in sets it, the last out restores it.

    threadpoolctl lets only the thread that set a limit lift it, and the last caller need not be the first. So a
    separate thread holds the BLAS limit.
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
    """The loaded libraries. `n_modules` keys the cache, since any import may have loaded another BLAS."""
    return ThreadpoolController()
