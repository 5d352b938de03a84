"""The gallery file: SQLite, private, changed only by whole transactions. docs/gallery.md has the format."""

import json
import os
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hsface.bands import Bands
from hsface.errors import GalleryError

if TYPE_CHECKING:
    from hsface.methods.extraction import Template

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"hsfc")
_SCHEMA = (
    "CREATE TABLE recipe (json TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE captures (id INTEGER PRIMARY KEY, person TEXT NOT NULL, digest TEXT NOT NULL UNIQUE,"
    " crc INTEGER NOT NULL, template BLOB NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Recipe:
    """How a gallery's templates were made. `arrays` gives each one's name, number type and shape."""

    method: str
    settings: dict[str, Any]
    fingerprint: str
    bands: Bands
    arrays: list[tuple[str, str, tuple[int, ...]]]

    @classmethod
    def from_json(cls, text: str) -> "Recipe":
        fields = json.loads(text)
        bands, arrays = fields.pop("bands"), fields.pop("arrays")
        return cls(
            **fields,
            bands=Bands(bands["count"], bands["wavelengths"] and tuple(bands["wavelengths"])),
            arrays=[(name, dtype, tuple(shape)) for name, dtype, shape in arrays],
        )


def layout_of(template: "Template") -> list[tuple[str, str, tuple[int, ...]]]:
    return [
        (name, array.dtype.newbyteorder("<").str, array.shape) for name, array in sorted(template.items())
    ]


class Store:
    """Reads and changes one gallery file. Each call opens it anew, so it always sees what others committed."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def recipe(self) -> Recipe | None:
        """None while nothing has been enrolled."""
        if not self.path.exists():
            return None
        with self._transaction() as db:
            return self._recipe(db)

    def people(self) -> dict[str, int]:
        with self._transaction() as db:
            return dict(sorted(Counter(self._check(db).values()).items()))

    def state(self) -> tuple[object, ...]:
        """Something that differs after any change. File times alone are too coarse."""
        with self._transaction() as db:
            totals = (
                db.execute("SELECT count(*), max(id) FROM captures").fetchone() if self._recipe(db) else ()
            )
            status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size, *totals

    def owners(self) -> dict[str, str]:
        """The person of each capture, by its digest. Checks the whole file, as befits one about to be changed."""
        if not self.path.exists():
            return {}
        with self._transaction() as db:
            return self._check(db)

    def load(self) -> tuple[list[str], "Template"]:
        """Each capture's person, and the templates stacked."""
        with self._transaction() as db:
            recipe = self._recipe(db)
            if recipe is None or not (count := db.execute("SELECT count(*) FROM captures").fetchone()[0]):
                raise GalleryError(f"{self.path}: nobody is enrolled")
            records, names = np.empty(count, recipe.arrays), []
            for raw, (person, _, blob) in zip(
                records.view(np.uint8).reshape(count, -1), self._rows(db), strict=True
            ):
                raw[:] = np.frombuffer(blob, np.uint8)
                names.append(person)
        return names, {name: records[name] for name, _, _ in recipe.arrays}

    def add(self, recipe: Recipe, person: str, digest: str, template: "Template") -> str | None:
        """Store a capture, creating the gallery if need be. If it is there already, return whose it is."""
        blob = b"".join(np.asarray(template[name], dtype).tobytes() for name, dtype, _ in recipe.arrays)
        with self._transaction(write=True, create=True) as db:
            if (stored := self._recipe(db)) is None:
                self.path.chmod(0o600)
                for statement in _SCHEMA:
                    db.execute(statement)
                text = json.dumps(asdict(recipe))
                db.execute("INSERT INTO recipe VALUES (?, ?)", (text, zlib.crc32(text.encode())))
            elif stored != recipe:
                raise GalleryError(
                    f"{self.path}: it was meanwhile made with another method, settings or bands"
                )
            if owner := db.execute("SELECT person FROM captures WHERE digest = ?", (digest,)).fetchone():
                return owner[0]
            db.execute(
                "INSERT INTO captures VALUES (NULL, ?, ?, ?, ?)",
                (person, digest, _crc(person, digest, blob), blob),
            )
        return None

    def remove(self, person: str) -> int:
        with self._erasing(person) as db:
            return db.execute("DELETE FROM captures WHERE person = ?", (person,)).rowcount

    def rename(self, old: str, new: str) -> None:
        with self._erasing(old) as db:
            if db.execute("SELECT 1 FROM captures WHERE person = ?", (new,)).fetchone():
                raise GalleryError(
                    f"{self.path}: {new!r} is already enrolled, and two people are never merged"
                )
            db.create_function("crc", 3, _crc)
            db.execute(
                "UPDATE captures SET person = :new, crc = crc(:new, digest, template) WHERE person = :old",
                {"new": new, "old": old},
            )

    @contextmanager
    def _erasing(self, person: str) -> Iterator[sqlite3.Connection]:
        """A change to one person, after which the file is rebuilt, so that no stale copy stays in a page."""
        with self._transaction(write=True) as db:
            if person not in self._check(db).values():
                raise GalleryError(f"{self.path}: nobody called {person!r} is enrolled")
            yield db
            db.commit()
            try:
                db.execute("VACUUM")
            except sqlite3.OperationalError as error:
                raise GalleryError(
                    f"{self.path}: the change was made, but traces of {person!r} may remain until the next "
                    f"remove or rename, since the file could not be rebuilt ({error})"
                ) from error

    @contextmanager
    def _transaction(self, *, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            if create and not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
            if not self.path.is_file():
                raise GalleryError(
                    f"{self.path}: {'this is not a gallery file' if self.path.exists() else 'there is no such gallery'}"
                )
            address = f"{self.path.absolute().as_uri()}?mode=rw"
            with closing(
                sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS, isolation_level=None)
            ) as db:
                db.execute("PRAGMA secure_delete = ON")
                db.execute("PRAGMA temp_store = MEMORY")
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield db
                db.commit()
        except (sqlite3.DatabaseError, ValueError) as error:
            raise GalleryError(f"{self.path}: {_cause(error)}") from error
        except OSError as error:
            raise GalleryError(f"{self.path}: {error.strerror}") from error

    def _recipe(self, db: sqlite3.Connection) -> Recipe | None:
        application, version = (
            db.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")
        )
        if application != _APPLICATION_ID:
            if self.path.stat().st_size == 0:
                return None
            raise GalleryError(f"{self.path}: this is not an hsface gallery")
        if version != FORMAT_VERSION:
            raise GalleryError(
                f"{self.path}: its format is version {version}, and this hsface reads {FORMAT_VERSION}: upgrade hsface"
            )
        ((text, crc),) = db.execute("SELECT CAST(json AS BLOB), crc FROM recipe")
        if text is None or zlib.crc32(text) != crc:
            raise ValueError("its settings fail their checksum")
        return Recipe.from_json(text)

    def _check(self, db: sqlite3.Connection) -> dict[str, str]:
        if self._recipe(db) is None:
            return {}
        if db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise ValueError("it fails SQLite's integrity check")
        return {digest: person for person, digest, _ in self._rows(db)}

    def _rows(self, db: sqlite3.Connection) -> Iterator[tuple[str, str, bytes]]:
        for *row, crc in db.execute("SELECT person, digest, template, crc FROM captures ORDER BY id"):
            if list(map(type, row)) != [str, str, bytes] or _crc(*row) != crc:
                raise ValueError("a template fails its checksum")
            yield row[0], row[1], row[2]


def _crc(person: str, digest: str, blob: bytes) -> int:
    return zlib.crc32(blob, zlib.crc32(f"{person}{digest}".encode()))


def _cause(error: Exception) -> str:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    if code == sqlite3.SQLITE_NOTADB:
        return "this is not an hsface gallery"
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
        return f"the gallery is damaged ({error}): restore it from a copy"
    return f"{error}. The gallery keeps what it held"
