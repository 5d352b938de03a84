"""From captures to templates: each is acquired once for all methods, and each failure stays beside its capture."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from hsface.acquisition.acquire import Acquisition
from hsface.acquisition.bands import Bands
from hsface.acquisition.sources import Reader, Source, label_of
from hsface.cube import Cube
from hsface.errors import HsfaceError, ModelError, ReadError
from hsface.methods.contract import checked_template
from hsface.methods.extracted import Extracted
from hsface.workers import Workers, one_thread

if TYPE_CHECKING:
    from hsface.methods.base import Method
    from hsface.methods.cache import Cache


NOTHING_KNOWN = np.array([], np.int64)  # for `Extractor.known`: hash every capture, and skip none


def short_digest(digest: str) -> int:
    return int(digest[:15], 16)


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
    cache : Cache, optional
        Set by `use_cache`. It keeps no portraits, and skips no known capture.
    """

    methods: Sequence["Method"]
    reader: Reader = field(default_factory=Reader)
    bands: Bands | None = None
    known: np.ndarray | None = None
    enrolling: bool = False
    portraits: bool = False
    force: bool = False
    else_cropped: bool = False
    cache: "Cache | None" = None

    def use_cache(self, folder: str | os.PathLike[str] | None) -> None:
        if folder:
            from hsface.methods.cache import Cache

            self.cache = Cache.open(folder, self.methods)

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
            except (HsfaceError, MemoryError) as error:
                return [_failed(base, error)] * len(self.methods)
            base = replace(base, bands=Bands.of(cube), origin=origin, n_values=cube.data.size)
            base = replace(base, holds_counts=cube.data.dtype.kind != "f" and not cube.is_photograph)
            content = self.cache.content_key(cube) if self.cache else ""
            results = self._cached(content, base)
            if missing := [column for column in range(len(self.methods)) if column not in results]:
                base = replace(base, seconds=time.perf_counter() - started)
                results |= self._extract_anew(cube, missing, content, base)
            return [results[column] for column in range(len(self.methods))]

    def _extract_anew(
        self, cube: Cube, columns: list[int], content: str, base: Extracted
    ) -> dict[int, Extracted]:
        started = time.perf_counter()
        try:
            if self.known is not None or self.cache:
                base = replace(base, digest=cube.digest())
            if self.known is not None and short_digest(base.digest) in self.known:
                return dict.fromkeys(columns, Extracted(base.label, digest=base.digest))
            acquisitions = {
                framing: Acquisition(cube, framing, else_cropped=self.else_cropped)
                for framing in {self.methods[column].face for column in columns}
            }
        except (HsfaceError, MemoryError) as error:
            return dict.fromkeys(columns, _failed(base, error))
        stored = set()
        for framing, acquisition in acquisitions.items():
            if self.cache and self.cache.restore_acquisition(
                acquisition, (content, framing, self.else_cropped)
            ):
                stored.add(framing)
            if len(columns) > 1:
                acquisition.prepare()  # so that every method's time includes it
        base = replace(base, seconds=base.seconds + time.perf_counter() - started)

        results = {}
        for column in columns:
            method = self.methods[column]
            can_store = self.cache and self.cache.can_store(column, method)  # asked before the method has run
            result = results[column] = self._extract_one(method, acquisitions[method.face], base)
            if self.cache and can_store:
                self.cache.store(column, self._key(method, content, base, enrolling=self.enrolling), result)
            if self.cache and result.quality and method.face not in stored:
                self.cache.store_acquisition(
                    acquisitions[method.face], (content, method.face, self.else_cropped)
                )
                stored.add(method.face)
        return results

    def _cached(self, content: str, base: Extracted) -> dict[int, Extracted]:
        """By the method's place in the list. A template for enrolment also serves a probe."""
        found = {}
        for column, method in enumerate(self.methods):
            keys = dict.fromkeys(
                self._key(method, content, base, enrolling=flag) for flag in (self.enrolling, True)
            )
            for key in keys:
                if self.cache and (result := self.cache.load(column, key, base)):
                    found[column] = replace(result, framing=method.face)
                    break
        return found

    def _key(self, method: "Method", content: str, base: Extracted, *, enrolling: bool) -> tuple[object, ...]:
        """What decides a template, besides the method."""
        target_bands = None if method.crosses_cameras or self.bands == base.bands else self.bands
        return content, target_bands, enrolling and method.enrols_more, self.force, self.else_cropped

    def _extract_one(self, method: "Method", acquisition: Acquisition, result: Extracted) -> Extracted:
        started, acquisition.was_asked = time.perf_counter(), False
        try:
            cube = acquisition.for_method(self.bands, keep_own_bands=method.crosses_cameras)
            extract = method.extract_for_enrolment if self.enrolling else method.extract
            template = checked_template(method.name, extract(cube))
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
