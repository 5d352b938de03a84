"""Compiles with numba, and keeps the machine code on disk where that is possible."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with these options, cached and free of the GIL."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:
            # Neither the install nor the home folder is writable, as in a container. A shared temporary
            # folder would not do, since numba runs what it finds in its cache.
            return njit(nogil=True, **options)(function)

    return decorate
