"""What a gallery holds, as plain values."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hsface.acquisition.bands import Bands
from hsface.acquisition.quality import Quality
from hsface.decision.calibration import Calibration
from hsface.errors import GalleryError
from hsface.gallery.names import clean_name
from hsface.matching.comparison import Template
from hsface.matching.impostors import Impostors
from hsface.skin.calibration import SkinCalibration
from hsface.skin.camera import CameraSkin
from hsface.skin.check import SkinCheck
from hsface.skin.sample import SkinSample
from hsface.threads import one_thread

_TYPICAL_SKINS = 1000  # samples that are enough to show what a gallery's skin is like
Layout = list[tuple[str, str, tuple[int, ...]]]


@dataclass(frozen=True)
class Recipe:
    """How a gallery's templates are made. Its first capture settles that.

    Attributes
    ----------
    arrays : list
        The name, number type and shape of each array of a template.
    cropped : bool or None
        Whether frames were taken as cropped faces. Like `reading`, None if that was not recorded.
    reading : dict or None
        The fields of `ReadOptions`.
    holds_counts : bool
        Whether the first cube held whole numbers, as a sensor gives them.
    templates_only : bool
        Whether portraits and sources are left out.
    trained : bool
        Whether the method had been trained. A gallery does not store what was learned.
    fell_back : bool
        Whether it lacks a face network only because none could be downloaded.
    """

    method: str
    settings: dict[str, Any]
    fingerprint: str
    bands: Bands
    arrays: Layout
    cropped: bool | None = None
    reading: dict[str, Any] | None = None
    holds_counts: bool = False
    templates_only: bool = False
    trained: bool = False
    fell_back: bool = False

    @classmethod
    def from_json(cls, text: str | bytes) -> "Recipe":
        fields = json.loads(text)
        bands, arrays = fields.pop("bands"), fields.pop("arrays")
        return cls(
            **fields,
            bands=Bands(bands["count"], bands["wavelengths"] and tuple(bands["wavelengths"])),
            arrays=[(name, dtype, tuple(shape)) for name, dtype, shape in arrays],
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def is_compatible(self, other: "Recipe") -> bool:
        """Whether a capture that was prepared for one of the two may be stored under the other."""
        keys = ("method", "fingerprint", "settings", "bands", "arrays", "cropped", "templates_only")
        return all(getattr(self, key) == getattr(other, key) for key in keys)

    def pack(self, template: Template) -> bytes:
        return b"".join(np.asarray(template[name], dtype).tobytes() for name, dtype, _ in self.arrays)

    def unpack(self, packed: bytes | memoryview) -> Template:
        """From packed templates that lie one after another, their arrays stacked along a first axis."""
        records = np.frombuffer(bytearray(packed), self.arrays)
        return {name: records[name] for name, _, _ in self.arrays}

    def unpack_one(self, packed: bytes | memoryview) -> Template:
        """The inverse of `pack`."""
        return {name: arrays[0] for name, arrays in self.unpack(packed).items()}


def layout_of(template: Template) -> Layout:
    return [(name, one.dtype.newbyteorder("<").str, one.shape) for name, one in sorted(template.items())]


@dataclass(frozen=True)
class EnrolledCapture:
    """One capture of a gallery. What was not recorded is None.

    Attributes
    ----------
    enrolled : str
        The time, in ISO 8601.
    source : str
        The file's absolute path. `reading` holds the fields of the `ReadOptions` that it was read with.
    face : str
        Which face was asked for, as in a method's `face`. `face_box` is where it lay: (left, top, size) in pixels.
    file : str
        The file's name. An upload has this, but no source.
    consent : str
        When the person's consent was confirmed, if that was recorded.
    forced : bool
        Whether it was let in only by force.
    """

    id: int
    person: str
    enrolled: str | None = None
    source: str | None = None
    quality: Quality | None = None
    face: str | None = None
    face_box: list[int] | None = None
    bands: str | None = None
    reading: dict[str, Any] | None = None
    file: str | None = None
    consent: str | None = None
    forced: bool = False


class Row(NamedTuple):
    """A capture as it is stored. `record` is the JSON of an `EnrolledCapture` without its id and person."""

    id: int
    person: str
    digest: str
    record: str
    skin: bytes
    template: bytes | memoryview

    def detached(self) -> "Row":
        """A copy that owns its template, so that it can be sent to another process."""
        return self._replace(template=bytes(self.template))

    @property
    def capture(self) -> EnrolledCapture:
        fields = json.loads(self.record)
        quality = fields.pop("quality", None)
        return EnrolledCapture(self.id, self.person, quality=quality and Quality(**quality), **fields)

    @property
    def skin_sample(self) -> SkinSample | None:
        return SkinSample.from_bytes(self.skin) if self.skin else None


class SkinSamples(Sequence[SkinSample | None]):
    """The rows' skin samples, each decoded only when it is asked for."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return SkinSamples(self._rows[index]) if isinstance(index, slice) else self._rows[index].skin_sample


@dataclass(frozen=True)
class GalleryImpostors:
    """The enrolled people's scores as impostors of each other, with the scoring and the gallery's size at that time."""

    scores: Impostors
    scoring: str
    people: int
    captures: int

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "GalleryImpostors":
        return replace(cls(**stored), scores=Impostors(**stored["scores"]))


@dataclass(frozen=True, eq=False)
class Contents:
    """All of a gallery but its portraits, as it was at one moment. `recipe` is None before the first enrolment."""

    path: Path
    recipe: Recipe | None = None
    rows: list[Row] = field(default_factory=list)  # in the order of their ids
    calibration: Calibration | None = None
    skin_calibration: SkinCalibration | None = None
    impostors: GalleryImpostors | None = None
    format_version: int | None = None
    # Each template is in memory once, in this block, which has room for more. The rows' templates are views into it.
    _block: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.uint8))

    def require_recipe(self) -> Recipe:
        if self.recipe is None:
            raise GalleryError("nobody is enrolled", path=self.path)
        return self.recipe

    def row(self, capture_id: int) -> Row:
        index = bisect_left(self.rows, capture_id, key=lambda row: row.id)
        if index == len(self.rows) or self.rows[index].id != capture_id:
            raise GalleryError(f"there is no capture {capture_id}", path=self.path)
        return self.rows[index]

    def rows_of(self, name: str) -> list[Row]:
        name = clean_name(name)
        if name not in self.by_person:
            raise GalleryError(f"nobody called {name!r} is enrolled", path=self.path)
        return self.by_person[name]

    @cached_property
    def by_person(self) -> dict[str, list[Row]]:
        """Sorted by name."""
        rows = defaultdict(list)
        for row in self.rows:
            rows[row.person].append(row)
        return {name: rows[name] for name in sorted(rows)}

    @cached_property
    def templates(self) -> Template:
        """Those of all the rows, stacked along a first axis."""
        layout = self.require_recipe().arrays
        records = self._block[: len(self.rows)].reshape(-1).view(np.dtype(layout))
        return {name: records[name] for name, _, _ in layout}

    @property
    def camera_skin(self) -> CameraSkin | None:
        return self.skin_calibration.camera_skin if self.skin_calibration else None

    def skin_check(self) -> SkinCheck:
        people = [row.person for row in self.rows]
        return SkinCheck(SkinSamples(self.rows), people, camera_skin=self.camera_skin)

    @cached_property
    def has_skin_reference(self) -> bool:
        with one_thread():
            return self.skin_check().has_reference

    def typical_skins(self) -> list[Row]:
        """The captures that have a skin sample, thinned out evenly if there are many."""
        with_skin = [row for row in self.rows if row.skin]
        return with_skin[:: 1 + len(with_skin) // _TYPICAL_SKINS]

    def with_rows(self, rows: Sequence[Row]) -> "Contents":
        """With these rows in a new block, so that the templates of the others leave memory."""
        return replace(self, rows=[], _block=np.empty((0, 0), np.uint8)).extended(rows, len(rows))

    def extended(self, rows: Iterable[Row], count: int) -> "Contents":
        """With `count` more rows. Only the newest contents may be extended, since older ones share the block."""
        block, kept, size = self._block, self.rows, np.dtype(self.require_recipe().arrays).itemsize
        if len(kept) + count > len(block):
            block = np.empty((2 * (len(kept) + count), size), np.uint8)  # unwritten pages take no memory
            kept, rows = [], chain(kept, rows)
        flat, new = block.reshape(-1).data, []
        for index, row in enumerate(rows, len(kept)):
            view = flat[index * size : (index + 1) * size]
            view[:] = row.template
            new.append(row._replace(template=view))
        return replace(self, rows=kept + new, _block=block)
