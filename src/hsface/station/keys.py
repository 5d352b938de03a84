"""Named keys, in a private file beside the gallery. It holds their hashes, so a copy of it opens nothing."""

import hashlib
import json
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from hsface.decision.answer import now
from hsface.drafts import locked
from hsface.errors import HsfaceError
from hsface.files import write_atomically
from hsface.gallery.sidecars import keys_file

KeyRole = Literal["admin", "door"]


@dataclass(frozen=True)
class NamedKey:
    name: str
    role: KeyRole
    created: str
    sha256: str


class KeyFile:
    """The file is read for each request, so a key that is removed stops working at once."""

    def __init__(self, gallery: Path) -> None:
        self.path = keys_file(gallery)

    def read(self) -> list[NamedKey]:
        try:
            return [NamedKey(**fields) for fields in json.loads(self.path.read_bytes())]
        except FileNotFoundError:
            return []
        except (OSError, ValueError, TypeError) as error:
            raise HsfaceError(f"it cannot be read as a file of keys ({error})", path=self.path) from error

    def find(self, key: str) -> NamedKey | None:
        hashed = _hash(key)
        return next((known for known in self.read() if secrets.compare_digest(known.sha256, hashed)), None)

    def add(self, name: str, role: KeyRole) -> str:
        """Returns the key, which cannot be shown again."""
        key = secrets.token_hex(32)
        with locked(self.path.parent):
            if any(known.name == name for known in self.read()):
                raise HsfaceError(f"there is already a key called {name!r}: remove it first", path=self.path)
            self._write([*self.read(), NamedKey(name, role, now(), _hash(key))])
        return key

    def remove(self, name: str) -> None:
        with locked(self.path.parent):
            if not any(known.name == name for known in self.read()):
                raise HsfaceError(f"there is no key called {name!r}", path=self.path)
            self._write([known for known in self.read() if known.name != name])

    def _write(self, keys: list[NamedKey]) -> None:
        content = json.dumps(list(map(asdict, keys)), indent=1).encode()
        write_atomically(self.path, content, overwrite=True, renewable=False)


def _hash(key: str) -> str:
    """A key has 256 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
