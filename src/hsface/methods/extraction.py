"""From captures to templates: each is acquired once for all methods, and each failure stays beside its capture."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from hsface.acquisition.acquire import Acquisition
from hsface.acquisition.bands import Bands
from hsface.acquisition.quality import Quality
from hsface.acquisition.sources import Origin, Reader, Source, label_of
from hsface.errors import HsfaceError, ModelError, ReadError
from hsface.face.locate import FaceChoice
from hsface.methods.comparison import Template
from hsface.skin.sample import SkinSample
from hsface.workers import Workers, one_thread

if TYPE_CHECKING:
    from hsface.methods.base import Method


NOTHING_KNOWN = np.array([], np.int64)  # for `Extractor.known`: hash every capture, and skip none


def short_digest(digest: str) -> int:
    return int(digest[:15], 16)


@dataclass(frozen=True, eq=False)
class Extracted:
    """What became of one capture under one method. With neither template nor error, its content was known.

    Attributes
    ----------
    bands : Bands
        The capture's own.
    holds_counts : bool
        Whether its values are whole numbers, as a sensor's are before calibration.
    seconds : float
        From file to template, as if this were the only method.
    quality, skin, face_box, portrait
        None if the method never looked for a face. `face_box` is (left, top, size) in the capture's pixels.
    """

    label: str
    template: Template | None = None
    error: HsfaceError | None = None
    digest: str = ""
    bands: Bands | None = None
    n_values: int = 0
    holds_counts: bool = False
    seconds: float = 0.0
    origin: Origin = field(default_factory=Origin)
    framing: FaceChoice = "only"
    quality: Quality | None = None
    skin: SkinSample | None = None
    face_box: tuple[int, ...] | None = None
    portrait: bytes | None = None

    def unwrap(self) -> Template:
        if self.template is None:
            raise self.error or HsfaceError(f"{self.label}: it was skipped")
        return self.template


@dataclass(eq=False)
class Extractor:
    """Reads captures, acquires them, and has each method extract them.

    Attributes
    ----------
    methods : sequence of Method
    reader : Reader
    bands : Bands, optional
        The gallery's. If not given, the first capture that works sets them.
    known : ndarray of short digests, optional
        If given, captures are hashed, and those in it are skipped.
    enrolling : bool
        Also extract what only an enrolled capture needs.
    portraits : bool
    force : bool
        Extract a face even if its quality is unusable.
    else_cropped : bool
        Take a frame in which no face is detected as a cropped face.
    """

    methods: Sequence["Method"]
    reader: Reader = field(default_factory=Reader)
    bands: Bands | None = None
    known: np.ndarray | None = None
    enrolling: bool = False
    portraits: bool = False
    force: bool = False
    else_cropped: bool = False

    def run(self, sources: Iterable[Source], workers: Workers | None = None) -> Iterator[list[Extracted]]:
        """For each capture in order, one result a method."""
        workers = workers or Workers(jobs=1)
        remaining = list(sources)
        while remaining and self.bands is None:
            (results,) = workers.map(replace(self).extract, [remaining.pop(0)])
            self.bands = next((result.bands for result in results if result.template is not None), None)
            yield results
        yield from workers.map(replace(self).extract, remaining)

    def extract(self, source: Source) -> list[Extracted]:
        """One result a method."""
        started, base = time.perf_counter(), Extracted(label_of(source))
        with one_thread():
            try:
                cube, origin = self.reader(source)
                digest = "" if self.known is None else cube.digest()
                if self.known is not None and short_digest(digest) in self.known:
                    return [replace(base, digest=digest)] * len(self.methods)
                acquisitions = {
                    framing: Acquisition(cube, framing, else_cropped=self.else_cropped)
                    for framing in {method.face for method in self.methods}
                }
            except (HsfaceError, MemoryError) as error:
                return [_failed(base, error)] * len(self.methods)
            base = replace(base, digest=digest, bands=Bands.of(cube), origin=origin, n_values=cube.data.size)
            base = replace(base, holds_counts=cube.data.dtype.kind != "f" and not cube.is_photograph)
            if len(self.methods) > 1:
                for acquisition in acquisitions.values():
                    acquisition.prepare()  # so that every method's time includes it
            base = replace(base, seconds=time.perf_counter() - started)
            return [self._extract_one(method, acquisitions[method.face], base) for method in self.methods]

    def _extract_one(self, method: "Method", acquisition: Acquisition, result: Extracted) -> Extracted:
        started, acquisition.was_asked = time.perf_counter(), False
        try:
            cube = acquisition.for_method(self.bands, keep_own_bands=method.crosses_cameras)
            template = method.extract_for_enrolment(cube) if self.enrolling else method.extract(cube)
            if acquisition.was_asked:
                result = self._with_face(result, acquisition)
                if not self.force:
                    acquisition.require_usable()
        except (HsfaceError, MemoryError) as error:
            return _failed(result, error)
        seconds = result.seconds + time.perf_counter() - started
        return replace(result, template=template, framing=method.face, seconds=seconds)

    def _with_face(self, result: Extracted, acquisition: Acquisition) -> Extracted:
        box = acquisition.face.box
        return replace(
            result,
            quality=acquisition.quality,
            skin=acquisition.skin,
            face_box=tuple(round(value) for value in (*(box.centre - box.size / 2), box.size)),
            portrait=acquisition.portrait.to_bytes() if self.portraits else None,
        )


def _failed(result: Extracted, error: HsfaceError | MemoryError) -> Extracted:
    """The result with an error that names the capture. A missing model is no capture's fault, and is raised."""
    if isinstance(error, ModelError):
        raise error
    if isinstance(error, MemoryError):
        return replace(result, error=HsfaceError(f"{result.label}: there is not enough memory to process it"))
    message = str(error) if isinstance(error, ReadError) else f"{result.label}: {error}"
    return replace(result, error=type(error)(message))
