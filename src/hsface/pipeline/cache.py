"""A folder of templates, found again by the capture's content and the method's settings and code.

Each entry is one .npz file that appears whole or not at all, so any number of processes can share the folder.
Nothing in it is unpickled.
"""

import hashlib
import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hsface.acquisition.quality import Quality
from hsface.cube import Cube
from hsface.errors import NoFaceError, PoorQualityError, SeveralFacesError
from hsface.files import check_targets, write_atomically
from hsface.matching.method import BaseMethod
from hsface.pipeline.extracted import Extracted
from hsface.pipeline.method_key import method_key
from hsface.skin.sample import SkinSample

# The failures that would happen again. Others, such as a lack of memory, may not.
_LASTING_ERRORS = {error.__name__: error for error in (NoFaceError, PoorQualityError, SeveralFacesError)}
_PARTS = ("template", "reference")

Key = tuple[object, ...]


@dataclass(frozen=True)
class Cache:
    """`method_keys` has one hash for each method of an extractor, or None if that method cannot be cached."""

    folder: Path
    method_keys: tuple[str | None, ...]

    @classmethod
    def open(cls, folder: str | os.PathLike[str], methods: Sequence[BaseMethod]) -> "Cache":
        folder = Path(folder).absolute()
        check_targets([folder / "entry.npz"], overwrite=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # templates are personal data
        return cls(folder, tuple(map(method_key, methods)))

    @staticmethod
    def content_key(cube: Cube) -> str:
        """Unlike `Cube.digest`, it covers all that a method can see: the number type, wavelengths and bad bands."""
        wavelengths = None if cube.wavelengths is None else cube.wavelengths.tolist()
        # The values are hashed in the order in which they lie in memory, which saves a copy.
        axes = np.argsort(cube.data.strides)[::-1].tolist()
        hasher = hashlib.sha256(
            repr((cube.data.dtype.str, cube.data.shape, axes, wavelengths, cube.bad_bands)).encode()
        )
        for plane in cube.data.transpose(axes):
            hasher.update(np.ascontiguousarray(plane).data)
        return hasher.hexdigest()

    def load(self, column: int, keys: Sequence[Key], read: Extracted) -> Extracted | None:
        """Complete `read` from the first of these keys that has an entry for this method. None if none has."""
        if not (arrays := next(filter(None, (_read(self._path(column, key)) for key in keys)), None)):
            return None
        facts = json.loads(arrays["facts"].tobytes())
        found = replace(
            read,
            seconds=facts["seconds"],
            quality=facts["quality"] and Quality(**facts["quality"]),
            skin=SkinSample.from_bytes(arrays["skin"].tobytes()) if "skin" in arrays else None,
            occlusion=facts["occlusion"],
            face_box=facts["box"] and tuple(facts["box"]),
        )
        if error := facts["error"]:
            kind = _LASTING_ERRORS[error["kind"]]
            return replace(found, error=kind(error["cause"], error["code"], read.label, **error["figures"]))
        template, reference = ({name: arrays[f"{part}.{name}"] for name in facts[part]} for part in _PARTS)
        return replace(found, template=template, reference=reference or None)

    def store(self, column: int, key: Key, result: Extracted) -> None:
        kind = type(result.error).__name__
        if self.method_keys[column] is None or (result.error and kind not in _LASTING_ERRORS):
            return
        templates = {part: getattr(result, part) or {} for part in _PARTS}
        facts = {
            "seconds": result.seconds,
            "quality": result.quality and asdict(result.quality),
            "box": result.face_box,
            "error": result.error and {"kind": kind, **result.error.problem.record},
            "occlusion": result.occlusion,
            **{part: list(template) for part, template in templates.items()},
        }
        arrays: dict[str, Any] = {
            f"{part}.{name}": array
            for part, template in templates.items()
            for name, array in template.items()
        }
        arrays["facts"] = np.frombuffer(json.dumps(facts).encode(), np.uint8)
        if result.skin:
            arrays["skin"] = np.frombuffer(result.skin.to_bytes(), np.uint8)
        write_atomically(
            self._path(column, key), lambda file: np.savez(file, **arrays), overwrite=True, renewable=False
        )

    def _path(self, column: int, key: Key) -> Path:
        digest = hashlib.sha256(repr((self.method_keys[column], key)).encode()).hexdigest()
        return self.folder / f"template-{digest[:40]}.npz"


def _read(path: Path) -> dict[str, np.ndarray] | None:
    """An entry's arrays, or None if it is missing or fails the archive's checksums."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            return dict(stored) if "facts" in stored else None
    except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
        return None
