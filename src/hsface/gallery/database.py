"""Transactions on a private SQLite file, with SQLite's errors put in the user's terms."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hsface.errors import GalleryError

_WAIT_SECONDS = 60
_JOURNAL_MAGIC_BYTES = 8
_WIPE_BYTES = 2**20


@contextmanager
def connection(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Any failure in the block becomes a GalleryError. A ValueError is taken to mean that the file is damaged."""
    try:
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        if not path.is_file():
            problem = "this is not a gallery file" if path.exists() else "there is no such gallery"
            raise GalleryError(problem, path=path)
        # A plain path, since SQLite refuses the URI of one on a Windows share.
        with closing(sqlite3.connect(path.absolute(), timeout=_WAIT_SECONDS, isolation_level=None)) as db:
            db.execute("PRAGMA secure_delete = ON")
            db.execute("PRAGMA temp_store = MEMORY")  # or VACUUM would leave a copy of the faces on a disk
            yield db
    except (sqlite3.DatabaseError, ValueError) as error:
        raise GalleryError(_cause(error), path=path) from error
    except OSError as error:
        raise GalleryError(str(error.strerror), path=path) from error


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """A read transaction, which sees the file as it is at one moment."""
    with connection(path) as db:
        db.execute("BEGIN")
        yield db


@contextmanager
def writing(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """A write transaction, which the caller commits. The file stays locked until its journal has been overwritten."""
    with connection(path, create=create) as db:
        if db.execute("PRAGMA journal_mode").fetchone()[0] == "delete":
            db.execute("PRAGMA journal_mode = PERSIST")
        db.execute("BEGIN IMMEDIATE")
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # only now, or two writers would wait for each other
        try:
            yield db
        finally:
            with suppress(sqlite3.DatabaseError, OSError):  # a journal that is still needed stays
                db.rollback()
                _wipe_journal(db, Path(f"{path.resolve()}-journal"))


def _wipe_journal(db: sqlite3.Connection, journal: Path) -> None:
    """Overwrite the journal before it is deleted: it holds the old pages, which would otherwise stay on the disk."""
    with journal.open("r+b") as file:
        if any(file.read(_JOURNAL_MAGIC_BYTES)):  # SQLite clears these once a transaction is over
            return
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        for start in range(0, size, _WIPE_BYTES):
            file.write(bytes(min(_WIPE_BYTES, size - start)))
        file.flush()
        os.fsync(file.fileno())
    db.execute("PRAGMA locking_mode = NORMAL")
    db.execute("PRAGMA journal_mode = DELETE")  # which deletes it


def _cause(error: Exception) -> str:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    if code == sqlite3.SQLITE_NOTADB:
        return "this is not an hsface gallery"
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
        return f"the gallery is damaged ({error}): restore it from a backup"
    return f"{error}. The gallery keeps what it held"
