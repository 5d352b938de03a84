"""Turns whatever a decoder raises, warns or logs into one problem that names the path."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from hsface.errors import HsfaceError, Problem, ReadError

# What decoders have logged during this thread's read, or None outside a read.
_log_records: ContextVar[list[logging.LogRecord] | None] = ContextVar("log_records", default=None)


class _DuringRead:
    """Takes the place of a warning filter's message pattern, and matches only in a thread that is reading."""

    def match(self, message: str) -> bool:
        return _log_records.get() is not None


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Turn any failure into a ReadError about `path`. A nested use adds the inner path, as for one band of a folder."""
    records: list[logging.LogRecord] = []
    token = _log_records.set(records)
    # `warnings.catch_warnings` swaps the whole list of filters, which is not safe with threads.
    filters: Any = warnings.filters
    filters.insert(0, ignore := ("ignore", _DuringRead(), Warning, None, 0))
    try:
        yield
        # tifffile logs a broken chain of pages and carries on, which would lose bands in silence.
        if errors := [record for record in records if record.levelno >= logging.ERROR]:
            raise ValueError(errors[0].getMessage())
    except Exception as error:
        problem = _problem_of(error)
        cause = problem.cause if problem.path == str(path) else problem
        raise ReadError(problem.reworded(" ".join(cause.splitlines())).about(path)) from error
    finally:
        _log_records.reset(token)
        with suppress(ValueError):  # another thread has reset the filters
            filters.remove(ignore)


def _problem_of(error: Exception) -> Problem:
    if isinstance(error, HsfaceError):
        return error.problem
    if isinstance(error, MemoryError):
        return Problem("there is not enough memory to read it", "no_memory")
    if isinstance(error, PermissionError | FileNotFoundError):
        return Problem(f"cannot open {error.filename}: {error.strerror}", "cannot_open")
    return Problem(f"damaged or unsupported file ({str(error)[:200] or type(error).__name__})", "damaged")


def _capture_log_record(record: logging.LogRecord) -> bool:
    """Keep a record that was logged during our read, and let those of other callers through."""
    records = _log_records.get()
    if records is not None:
        records.append(record)
    return records is None


for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addFilter(_capture_log_record)
