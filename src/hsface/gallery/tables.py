"""Format 5 of the gallery file, as docs/gallery.md describes it. A ValueError means that the file is damaged."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hsface.decision.calibration import Calibration
from hsface.errors import GalleryError
from hsface.gallery.records import Contents, GalleryImpostors, Recipe, Row
from hsface.skin.calibration import SkinCalibration

State = dict[str, Any]

FORMAT_VERSION = 5
_APPLICATION_ID = int.from_bytes(b"hsfc")
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS recipe (json TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE IF NOT EXISTS state (json TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE IF NOT EXISTS captures (id INTEGER PRIMARY KEY AUTOINCREMENT, person TEXT NOT NULL,"
    " digest TEXT NOT NULL UNIQUE, record TEXT NOT NULL, skin BLOB NOT NULL, template BLOB NOT NULL,"
    " crc INTEGER NOT NULL)",
    "CREATE TABLE IF NOT EXISTS portraits (capture INTEGER PRIMARY KEY, portrait BLOB NOT NULL, crc INTEGER NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
# The fields of `Contents` that are stored in the table `state`.
_MEASUREMENTS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "calibration": Calibration.from_json,
    "skin_calibration": SkinCalibration.from_json,
    "impostors": GalleryImpostors.from_json,
}


def is_gallery(path: Path) -> bool:
    """Whether a file has a gallery's header.

    Never call this while the process has the file open in SQLite: closing any descriptor drops its POSIX locks.
    """
    with suppress(OSError), path.open("rb") as file:
        header = file.read(72)
        return header.startswith(b"SQLite format 3") and int.from_bytes(header[68:]) == _APPLICATION_ID
    return False


def format_of(db: sqlite3.Connection, path: Path) -> int | None:
    """The format's version, or None for an empty file. A foreign or newer file is refused."""
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        if path.stat().st_size == 0:
            return None
        raise GalleryError("this is not an hsface gallery", path=path)
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if not 1 <= version <= FORMAT_VERSION:
        cause = f"its format is version {version}, and this hsface reads up to {FORMAT_VERSION}"
        raise GalleryError(f"{cause}: upgrade hsface", path=path)
    return version


def read_contents(db: sqlite3.Connection, state: State, known: Contents) -> Contents:
    """The gallery's contents. The captures in `known` are not read again."""
    recipe = known.recipe or Recipe.from_json(read_json(db, "recipe"))
    measurements = {name: state[name] and read(state[name]) for name, read in _MEASUREMENTS.items()}
    contents = replace(known, recipe=recipe, format_version=FORMAT_VERSION, **measurements)
    new_rows = read_rows(db, known.rows[-1].id if known.rows else 0)
    contents = contents.extended(new_rows, _counts(db)[0] - len(known.rows))
    require_whole(db, state, len(contents.rows))
    return contents


def write_state(db: sqlite3.Connection, state: State, contents: Contents) -> None:
    """Store `state` with the measurements of `contents` and the tables' counts."""
    measurements = {name: (value := getattr(contents, name)) and asdict(value) for name in _MEASUREMENTS}
    write_json(db, "state", json.dumps(state | measurements | {"counts": _counts(db)}))


def read_json(db: sqlite3.Connection, table: str) -> bytes:
    ((text, stored_crc),) = db.execute(f"SELECT CAST(json AS BLOB), crc FROM {table}")
    if text is None or zlib.crc32(text) != stored_crc:
        raise ValueError("its settings fail their checksum")
    return bytes(text)


def write_json(db: sqlite3.Connection, table: str, text: str) -> None:
    db.execute(f"DELETE FROM {table}")
    db.execute(f"INSERT INTO {table} VALUES (?, ?)", (text, zlib.crc32(text.encode())))


def read_rows(db: sqlite3.Connection, after_id: int) -> Iterator[Row]:
    query = f"SELECT {', '.join(Row._fields)}, crc FROM captures WHERE id > ? ORDER BY id"
    for *fields, stored_crc in db.execute(query, (after_id,)):
        row = Row(*fields)
        if list(map(type, row)) != [int, str, str, str, bytes, bytes] or _crc(row) != stored_crc:
            raise ValueError("a template fails its checksum")
        yield row


def read_portraits(db: sqlite3.Connection, capture_id: int | None = None) -> Iterator[bytes]:
    """One capture's portrait, or all of them. A file may have no table of portraits."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'portraits'").fetchone():
        return
    where = "" if capture_id is None else f" WHERE capture = {int(capture_id)}"
    for portrait, stored_crc in db.execute(f"SELECT portrait, crc FROM portraits{where}"):
        if not (isinstance(portrait, bytes) and zlib.crc32(portrait) == stored_crc):
            raise ValueError("a portrait fails its checksum")
        yield portrait


def id_of_digest(db: sqlite3.Connection, digest: str) -> int | None:
    found = db.execute("SELECT id FROM captures WHERE digest = ?", (digest,)).fetchone()
    return found[0] if found else None


def holds(db: sqlite3.Connection, row: Row) -> bool:
    """Whether the file has this capture under its id, unchanged."""
    return bool(db.execute("SELECT 1 FROM captures WHERE id = ? AND crc = ?", (row.id, _crc(row))).fetchone())


def insert(db: sqlite3.Connection, row: Row, portrait: bytes | None = None) -> Row:
    """Store a capture, and return it with its id. A row whose id is 0 gets the next free one."""
    values = (row.id or None, *row[1:], _crc(row))
    row = row._replace(
        id=db.execute("INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0
    )
    if portrait:
        db.execute("INSERT INTO portraits VALUES (?, ?, ?)", (row.id, portrait, zlib.crc32(portrait)))
    return row


def update(db: sqlite3.Connection, rows: Iterable[Row]) -> None:
    query = (
        "UPDATE captures SET (person, digest, record, skin, template, crc) = (?, ?, ?, ?, ?, ?) WHERE id = ?"
    )
    db.executemany(query, ((*row[1:], _crc(row), row.id) for row in rows))


def delete(db: sqlite3.Connection, capture_ids: Iterable[int]) -> None:
    for capture_id in capture_ids:
        db.execute("DELETE FROM captures WHERE id = ?", (capture_id,))
        db.execute("DELETE FROM portraits WHERE capture = ?", (capture_id,))


def check_integrity(db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise ValueError("it fails SQLite's integrity check")


def require_whole(db: sqlite3.Connection, state: State, n_rows: int) -> None:
    """Refuse a file that was copied in the middle of a change, whose tables then disagree with its state."""
    found = _counts(db)
    if found != state.get("counts", found) or found[0] != n_rows:
        raise ValueError("it does not hold the captures and portraits that it should")


def _counts(db: sqlite3.Connection) -> list[int]:
    """The number of captures, and the id of the last portrait."""
    query = "SELECT (SELECT count(*) FROM captures), (SELECT coalesce(max(capture), 0) FROM portraits)"
    return list(db.execute(query).fetchone())


def _crc(row: Row) -> int:
    text = f"{row.person}{row.digest}{row.record}".encode()
    return zlib.crc32(row.template, zlib.crc32(row.skin, zlib.crc32(text)))
