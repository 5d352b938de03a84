"""A memory of the pixels that have been answered, so that a replay never opens a door, even after a restart."""

import logging
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hsface.errors import Problem
from hsface.pipeline.checksums import Checksums

_log = logging.getLogger(__name__)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS marks (mark BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, answered_until REAL NOT NULL);
"""


class Seen:
    """Holds only checksums, with no name and no image. Without a `path`, they last for this run only."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            if path:
                path.touch(0o600)
            self._db = _connect(path or ":memory:")
        except (OSError, sqlite3.Error) as error:
            self._go_on_in_memory(error)

    def has(self, marks: Checksums) -> bool:
        """True if most of the marks are known, since an edit may have changed a part of the image."""
        query = f"SELECT count(*) FROM marks WHERE mark IN ({','.join('?' * len(marks))})"
        return 2 * self._run(query, [tuple(marks)])[0][0] > len(marks)

    def add(self, marks: Iterable[bytes]) -> None:
        self._run("INSERT OR IGNORE INTO marks VALUES (?)", [(mark,) for mark in marks])

    def answered_until(self, folder: Path) -> float | None:
        """The time of day before which every capture in a watched folder was dealt with."""
        rows = self._run("SELECT answered_until FROM folders WHERE path = ?", [(bytes(folder.absolute()),)])
        return rows[0][0] if rows else None

    def set_answered_until(self, folder: Path, posix_time: float) -> None:
        self._run("REPLACE INTO folders VALUES (?, ?)", [(bytes(folder.absolute()), posix_time)])

    def _run(self, statement: str, values: Sequence[tuple[Any, ...]]) -> list[Any]:
        def attempt() -> list[Any]:
            with self._db:
                return [row for own in values for row in self._db.execute(statement, own)]

        with self._lock:
            try:
                return attempt()
            except sqlite3.Error as error:
                self._go_on_in_memory(error)
                return attempt()

    def _go_on_in_memory(self, error: Exception) -> None:
        cause = f"it cannot be used ({error}), so a capture from before a restart would pass for a new one"
        _log.warning("%s", Problem(cause, "cannot_remember", self._path))
        self._db = _connect(":memory:")


def _connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, check_same_thread=False)
    db.executescript(_SCHEMA)
    return db
