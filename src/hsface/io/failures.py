"""Turns whatever a decoder raises, warns or logs into one line that starts with the path."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from hsface.errors import HsfaceError, ReadError

_logged: ContextVar[list[logging.LogRecord] | None] = ContextVar("logged", default=None)


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Let only a ReadError out. A nested use adds the inner path, as for one band of a folder."""
    records: list[logging.LogRecord] = []
    token = _logged.set(records)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
        # tifffile logs a broken chain of pages and carries on, which would lose bands in silence.
        if errors := [record for record in records if record.levelno >= logging.ERROR]:
            raise ValueError(errors[0].getMessage())
    except Exception as error:
        cause = " ".join(_describe(error).removeprefix(f"{path}: ").splitlines())
        raise ReadError(f"{path}: {cause}") from error
    finally:
        _logged.reset(token)


def _describe(error: Exception) -> str:
    if isinstance(error, HsfaceError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory to read it"
    if isinstance(error, PermissionError | FileNotFoundError):
        return f"cannot open {error.filename}: {error.strerror}"
    return f"damaged or unsupported file ({str(error)[:200] or type(error).__name__})"


def _hold_back(record: logging.LogRecord) -> bool:
    """Keep a record that was logged during our read, and let those of other callers through."""
    records = _logged.get()
    if records is not None:
        records.append(record)
    return records is None


for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addFilter(_hold_back)
