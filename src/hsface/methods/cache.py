"""A folder of acquisitions and templates, found again by the capture's content, the method's settings and its code.

Each entry is one .npz file that appears whole or not at all, so any number of processes can share the folder.
Nothing in it is unpickled.
"""

import hashlib
import json
import logging
import os
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hsface.acquisition.acquire import Acquisition
from hsface.acquisition.quality import Quality
from hsface.cube import Cube
from hsface.errors import NoFaceError, PoorQualityError, SeveralFacesError
from hsface.face.locate import Face
from hsface.face.networks import Detection
from hsface.files import check_targets, write_atomically
from hsface.methods.code_digest import UnhashableError, hsface_digest, method_digest
from hsface.methods.extracted import Extracted
from hsface.skin.sample import SkinSample

if TYPE_CHECKING:
    from hsface.methods.base import Method

# The failures that would happen again. Others, such as a lack of memory, may not.
_LASTING_ERRORS = {error.__name__: error for error in (NoFaceError, PoorQualityError, SeveralFacesError)}
_TEMPLATE_PREFIX = "template."
_checked_digests: dict[str, bool] = {}

Entry = tuple[dict[str, Any], dict[str, np.ndarray]]  # what JSON holds, and the arrays


@dataclass(frozen=True)
class Cache:
    """`digests` has one hash for each method of an extractor, or None if that method cannot be cached."""

    folder: Path
    digests: tuple[str | None, ...]
    code: str
    opened_by: int

    @classmethod
    def open(cls, folder: str | os.PathLike[str], methods: Sequence["Method"]) -> "Cache":
        folder = Path(folder).absolute()
        check_targets([folder / "entry.npz"], overwrite=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # templates are personal data
        return cls(folder, tuple(map(_digest_or_none, methods)), hsface_digest(), os.getpid())

    @staticmethod
    def content_key(cube: Cube) -> str:
        """Unlike `Cube.digest`, it covers all that a method can see: the number type, wavelengths and bad bands."""
        wavelengths = None if cube.wavelengths is None else cube.wavelengths.tolist()
        # In the order in which the values lie in memory, which saves a copy.
        axes = np.argsort(cube.data.strides)[::-1].tolist()
        hasher = hashlib.sha256(
            repr((cube.data.dtype.str, cube.data.shape, axes, wavelengths, cube.bad_bands)).encode()
        )
        for plane in cube.data.transpose(axes):
            hasher.update(np.ascontiguousarray(plane).data)
        return hasher.hexdigest()

    def load(self, column: int, key: tuple[object, ...], base: Extracted) -> Extracted | None:
        """`base` with what was stored for the method in this column."""
        entry = self.digests[column] and self._read("template", self.digests[column], *key)
        if not entry:
            return None
        facts, arrays = entry
        found = replace(base, digest=facts["digest"], seconds=facts["seconds"], **_measures_from(entry))
        if facts["error"]:
            kind, message = facts["error"]
            return replace(found, error=_LASTING_ERRORS[kind](f"{base.label}: {message}"))
        template = {name: arrays[f"{_TEMPLATE_PREFIX}{name}"] for name in facts["names"]}
        return replace(found, template=template, face_box=facts["box"] and tuple(facts["box"]))

    def store(self, column: int, key: tuple[object, ...], result: Extracted) -> None:
        kind = type(result.error).__name__
        if result.error and kind not in _LASTING_ERRORS:
            return
        facts, arrays = _measures_entry(result.quality, result.skin)
        facts |= {
            "digest": result.digest,
            "seconds": result.seconds,
            "box": result.face_box,
            "error": result.error and (kind, str(result.error).removeprefix(f"{result.label}: ")),
            "names": list(result.template or ()),
        }
        arrays |= {f"{_TEMPLATE_PREFIX}{name}": array for name, array in (result.template or {}).items()}
        self._write((facts, arrays), "template", self.digests[column], *key)

    def can_store(self, column: int, method: "Method") -> bool:
        """False also in a worker that imported the user's module before it was edited and reloaded."""
        digest = self.digests[column]
        if digest is None or os.getpid() == self.opened_by:
            return digest is not None
        if digest not in _checked_digests:
            _checked_digests[digest] = _digest_or_none(method) == digest
        return _checked_digests[digest]

    def restore_acquisition(self, acquisition: Acquisition, key: tuple[object, ...]) -> bool:
        """Fill in the face, its quality and its skin, so that a method new to the cache need not find them."""
        if not (entry := self._read("acquisition", self.code, *key)):
            return False
        facts, arrays = entry
        box = Detection(arrays["centre"], facts["size"], arrays["points"], facts["logit"])
        face = Face(box, arrays["landmarks"], facts["presence"])
        vars(acquisition).update(_outcome=face, **_measures_from(entry))  # its cached properties
        return True

    def store_acquisition(self, acquisition: Acquisition, key: tuple[object, ...]) -> None:
        face = acquisition.face
        facts, arrays = _measures_entry(acquisition.quality, acquisition.skin)
        facts |= {
            "size": float(face.box.size),
            "logit": float(face.box.logit),
            "presence": float(face.presence),
        }
        arrays |= {"centre": face.box.centre, "points": face.box.points, "landmarks": face.landmarks}
        self._write((facts, arrays), "acquisition", self.code, *key)

    def _path(self, *key: object) -> Path:
        return self.folder / f"{key[0]}-{hashlib.sha256(repr(key).encode()).hexdigest()[:40]}.npz"

    def _read(self, *key: object) -> Entry | None:
        """None if it is missing or damaged. The archive's checksums show that."""
        try:
            with self._path(*key).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                arrays = dict(stored)
            return json.loads(arrays.pop("facts").tobytes()), arrays
        except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
            return None

    def _write(self, entry: Entry, *key: object) -> None:
        arrays: dict[str, Any] = {**entry[1], "facts": np.frombuffer(json.dumps(entry[0]).encode(), np.uint8)}
        write_atomically(
            self._path(*key), lambda file: np.savez(file, **arrays), overwrite=True, renewable=False
        )


def _digest_or_none(method: "Method") -> str | None:
    try:
        return method_digest(method)
    except UnhashableError as error:
        logging.getLogger(__name__).warning(
            "%s: its templates are not cached, since extract uses %s, and a change to that could not be seen. "
            "Create the object inside a function",
            method.name,
            error,
        )
        return None


def _measures_entry(quality: Quality | None, skin: SkinSample | None) -> Entry:
    arrays = {"skin": np.frombuffer(skin.to_bytes(), np.uint8)} if skin else {}
    return {"quality": quality and asdict(quality)}, arrays


def _measures_from(entry: Entry) -> dict[str, Any]:
    facts, arrays = entry
    return {
        "quality": facts["quality"] and Quality(**facts["quality"]),
        "skin": SkinSample.from_bytes(arrays["skin"].tobytes()) if "skin" in arrays else None,
    }
