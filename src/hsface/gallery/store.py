"""A gallery file and its copy in memory, kept in step by whole transactions."""

import json
import logging
import secrets
import sqlite3
import threading
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hsface.drafts import sweep
from hsface.errors import GalleryError, Problem
from hsface.gallery import migration, tables
from hsface.gallery.database import connection, reading, writing
from hsface.gallery.records import Contents, Recipe, Row
from hsface.gallery.tables import FORMAT_VERSION, State
from hsface.gallery.tables import is_gallery as is_gallery

_log = logging.getLogger(__name__)


@dataclass
class Correction:
    """Changes to enrolled captures, which are made together. `before` is the gallery without them."""

    before: Contents
    erased: set[int] = field(default_factory=set)
    refiled: dict[int, Row] = field(default_factory=dict)

    def erase(self, rows: Iterable[Row]) -> None:
        self.erased |= {row.id for row in rows}

    def refile(self, rows: Iterable[Row], person: str) -> None:
        self.refiled |= {row.id: row._replace(person=person) for row in rows}


class Store:
    """Reads and changes one gallery file. Threads may share a store.

    Each call opens the file anew, so it sees what other processes have committed. Every change draws a new
    `revision`, and a correction also draws a new `epoch`. So while the epoch stays, only new captures are read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._contents = Contents(path)
        self._state: State = {}
        self._version: object = None  # of the file when it was last read, or None to read it again

    def contents(self, *, missing_ok: bool = False) -> Contents:
        """Returns the same object for as long as the gallery does not change."""
        if missing_ok and not self.path.exists():
            return Contents(self.path)
        with self.unchanging() as contents:
            return contents

    def names(self) -> Container[str]:
        return self.contents(missing_ok=True).by_person

    @contextmanager
    def unchanging(self) -> Iterator[Contents]:
        """Nobody can change the gallery until the block is left."""
        with self._lock, reading(self.path) as db:
            yield self._read(db)

    def portrait(self, capture_id: int) -> bytes | None:
        with reading(self.path) as db:
            tables.format_of(db, self.path)
            return next(tables.read_portraits(db, capture_id), None)

    def check_integrity(self) -> None:
        """Verify every page and every checksum."""
        with self._lock, reading(self.path) as db:
            tables.check_integrity(db)
            self._version = None
            self._read(db)
            for _ in tables.read_portraits(db):
                pass

    def copy_to(self, target: Path) -> None:
        """Copy the file as it is at one moment. `target` must be in a private folder."""
        with reading(self.path) as db, connection(target, create=True) as copy:
            tables.format_of(db, self.path)
            copy.execute("PRAGMA journal_mode = OFF")
            try:
                db.backup(copy)
            except sqlite3.OperationalError as error:
                raise GalleryError(f"it could not be copied: {error}", path=self.path) from error

    def add(self, recipe: Recipe, row: Row, portrait: bytes | None) -> tuple[Row, bool]:
        """Store a capture, creating the gallery if need be. Returns the stored row, and whether it is new."""
        with self._changing(recipe) as db:
            if not recipe.is_compatible(self._contents.require_recipe()):
                cause = "it was meanwhile made with another method, settings or bands"
                raise GalleryError(cause, path=self.path)
            if duplicate := tables.id_of_digest(db, row.digest):
                return self._contents.row(duplicate), False
            row = tables.insert(db, row, portrait)
            self._contents = self._contents.extended([row], 1)
        return row, True

    def set_measurements(self, **measurements: Any) -> None:
        """Store these fields of `Contents`. None removes one."""
        with self._changing():
            self._contents = replace(self._contents, **measurements)

    @contextmanager
    def correcting(self) -> Iterator[Correction]:
        """Lock the gallery, and make the correction when the block is left. What it replaces is erased for good."""
        self._delete_abandoned_drafts()
        with self._changing() as db:
            correction = Correction(self._contents)
            yield correction
            # In a damaged file, overwriting freed pages could destroy other captures.
            tables.check_integrity(db)
            tables.delete(db, correction.erased)
            tables.update(db, correction.refiled.values())
            kept = (row for row in self._contents.rows if row.id not in correction.erased)
            self._contents = self._contents.with_rows([correction.refiled.get(row.id, row) for row in kept])
            self._state = self._state | {"epoch": secrets.token_hex(8), "has_traces": True}

    @contextmanager
    def _changing(self, first_recipe: Recipe | None = None) -> Iterator[sqlite3.Connection]:
        """A transaction, which is committed if `_contents` was replaced. It first creates or migrates the tables."""
        if self._version is None:
            self._delete_abandoned_drafts()
        with self._lock:
            try:
                with writing(self.path, create=first_recipe is not None) as db:
                    before = self._read(db)
                    if before.format_version != FORMAT_VERSION:
                        self._migrate(db, first_recipe)
                    yield db
                    if self._contents is not before:
                        self._commit(db)
                        if self._state.get("has_traces"):
                            self._remove_traces(db)
            except BaseException:
                self._version = None
                raise

    def _commit(self, db: sqlite3.Connection) -> None:
        self._state = {"epoch": secrets.token_hex(8), **self._state, "revision": secrets.token_hex(8)}
        tables.write_state(db, self._state, self._contents)
        db.commit()
        self._version = self._version_of(self._state)

    def _remove_traces(self, db: sqlite3.Connection) -> None:
        """Rewrite the whole file, which takes time and memory in proportion to its size.

        `secure_delete` overwrites a row where it lies now. It does not reach the stale copy that SQLite can leave in
        the unused part of a page when it moves rows between pages. Only VACUUM does.
        """
        try:
            db.execute("VACUUM")
            db.execute("BEGIN IMMEDIATE")
            self._state = self._state | {"has_traces": False}
            self._commit(db)
        except sqlite3.OperationalError as error:
            self._version = None
            cause = (
                f"the change was made, but the file could not be rebuilt ({error}), so traces of what was there may "
                "remain. The next change tries again"
            )
            _log.warning("%s", Problem(cause, "traces_remain", self.path))

    def _migrate(self, db: sqlite3.Connection, first_recipe: Recipe | None) -> None:
        """Give an empty file, or one of an earlier format, the current tables."""
        old = self._contents
        recipe = (old.recipe or first_recipe or old.require_recipe()).to_json()
        tables.check_integrity(db)
        if old.format_version is None:
            self.path.chmod(0o600)
        migration.write(db, old)
        tables.write_json(db, "recipe", recipe)
        self._contents = replace(old, recipe=Recipe.from_json(recipe), format_version=FORMAT_VERSION)

    def _read(self, db: sqlite3.Connection) -> Contents:
        format_version = tables.format_of(db, self.path)
        is_current = format_version == FORMAT_VERSION
        state = (
            json.loads(tables.read_json(db, "state")) if is_current else migration.state(db, format_version)
        )
        if (version := self._version_of(state)) != self._version:
            if not (is_current and self._has_only_grown(db, state)):
                self._version, self._contents = None, Contents(self.path)
            if is_current:
                self._contents = tables.read_contents(db, state, self._contents)
            elif format_version:
                self._contents = migration.read(db, format_version, self.path)
            self._version, self._state = version, state
        return self._contents

    def _has_only_grown(self, db: sqlite3.Connection, state: State) -> bool:
        is_same_epoch = state["epoch"] == self._state.get("epoch")
        is_new_revision = state.get("revision") != self._state.get("revision")
        if not (self._version and self._contents.rows and is_same_epoch and is_new_revision):
            return False
        # A restored backup has the same epoch, but may have grown in another way.
        return tables.holds(db, self._contents.rows[-1])

    def _version_of(self, state: State) -> object:
        """Changes with each commit, and when something other than hsface replaces or edits the file."""
        status = self.path.stat()
        return state.get("revision"), status.st_ino, status.st_mtime_ns, status.st_size

    def _delete_abandoned_drafts(self) -> None:
        """A killed rebuild, backup or upload may have left faces in one."""
        sweep(self.path.resolve().parent)
        sweep()
