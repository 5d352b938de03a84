"""From captures to templates: each is acquired once for all methods, and each failure stays beside its capture."""

import os
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, count, pairwise
from typing import TYPE_CHECKING

import numpy as np

from hsface import downloads
from hsface.acquisition.acquire import AcquiredFace
from hsface.acquisition.bands import Bands, conform
from hsface.acquisition.following import Follower
from hsface.acquisition.repair import repair
from hsface.cube import Cube
from hsface.errors import HsfaceError, ModelError, Problem
from hsface.matching.comparison import Template
from hsface.matching.contract import checked_template
from hsface.matching.method import BaseMethod
from hsface.matching.texture import Texture
from hsface.pipeline.burst import Burst, Frame
from hsface.pipeline.copies import originals, signature
from hsface.pipeline.extracted import Extracted
from hsface.pipeline.loaded import LoadedCapture
from hsface.pipeline.reading import Reader, Source, label_of
from hsface.pipeline.workers import Workers
from hsface.threads import one_thread

if TYPE_CHECKING:
    from hsface.pipeline.cache import Cache

CachePath = str | os.PathLike[str] | None
NOTHING_KNOWN = np.array([], np.int64)  # for `Extractor.known`: hash every capture, and skip none
_KEPT_BYTES = 2**25
_CHECKED_EVERY = 25  # a burst's identity is checked every so many frames, whatever the thumbnails say


def short_digest(digest: str) -> int:
    return int(digest[:15], 16)


@dataclass(eq=False)
class Extractor:
    """Reads captures, acquires them, and has each method extract them.

    Attributes
    ----------
    methods : sequence of BaseMethod
    reader : Reader
    bands : Bands, optional
        The gallery's bands. If they are not given, the first usable capture sets them.
    known : ndarray of short digests, optional
        If given, captures are hashed, and those in it are skipped.
    enrolling : bool
        Also extract what only an enrolled capture needs.
    force : bool
        Extract a face even if its quality is unusable.
    cache : Cache, optional
        Set by `use_cache`. It keeps no portraits, and skips no known capture.
    """

    methods: Sequence[BaseMethod]
    reader: Reader = field(default_factory=Reader)
    bands: Bands | None = None
    known: np.ndarray | None = None
    enrolling: bool = False
    force: bool = False
    cache: "Cache | None" = None

    def use_cache(self, folder: CachePath) -> None:
        if folder:
            from hsface.pipeline.cache import Cache

            self.cache = Cache.open(folder, self.methods)

    def run(
        self,
        sources: Iterable[Source],
        workers: Workers | None = None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Iterator[list[Extracted]]:
        """For each capture in order, one result a method. `meanwhile` is as for `Workers.map`."""
        workers = workers or Workers(jobs=1)
        remaining = list(sources)
        if remaining and workers.time_limit and any(method.needs_face for method in self.methods):
            downloads.model_path(downloads.DETECTOR)  # a first download must not count against a capture
        while remaining and self.bands is None:
            (results,) = workers.map(replace(self).extract, [remaining.pop(0)], self._all_failed)
            self.bands = next((result.bands for result in results if result.template is not None), None)
            yield results
        yield from workers.map(replace(self).extract, remaining, self._all_failed, meanwhile)

    def extract(self, source: Source) -> list[Extracted]:
        """One result a method."""
        started = time.perf_counter()
        _keep_freed_memory()
        with one_thread():
            try:
                if self.reader.is_burst(source):
                    return self._extract_burst(label_of(source))
                capture = self.reader(source)
            except (HsfaceError, MemoryError) as error:
                return self._all_failed(source, error)
            return self._extract_loaded(capture, time.perf_counter() - started)

    def extract_frames(self, frames: Iterable[LoadedCapture], label: str) -> list[Extracted]:
        """One result a method, for a whole burst."""
        burst, follow = self.new_burst(), self.follower()
        with one_thread():
            for frame, following in pairwise(chain(frames, [None])):
                is_checked = following is None or burst.n_seen % _CHECKED_EVERY == 0
                burst.add(follow(frame) if frame else None, check=is_checked)
            return burst.results(label, len(self.methods))

    def new_burst(self) -> Burst:
        methods, column = self._with_comparing_method()
        return Burst(methods[column])

    def follower(self) -> Callable[[LoadedCapture], Frame | None]:
        """A function that takes the frames of one source in order, and gives None for one that shows no face."""
        known = None if self.known is None and self.cache is None else NOTHING_KNOWN
        methods, column = self._with_comparing_method()
        extractor = replace(self, methods=methods, known=known, cache=None)
        follower, numbers = Follower(self.methods[0].face), count()

        def follow(capture: LoadedCapture) -> Frame | None:
            with one_thread():
                number, observation = next(numbers), follower(capture.cube)
            return (
                Frame(number, observation, capture, extractor._extract_loaded, column)
                if observation
                else None
            )

        return follow

    def _extract_burst(self, path: str) -> list[Extracted]:
        damage: list[Problem] = []
        results = self.extract_frames(self.reader.frames(path, damage.append), path)
        return [
            replace(one, origin=replace(one.origin, notices=(*one.origin.notices, *damage)))
            for one in results
        ]

    def _with_comparing_method(self) -> tuple[Sequence[BaseMethod], int]:
        """The methods, and the index of one with known impostors, which can compare two frames. It may be added."""
        for column, method in enumerate(self.methods):
            if method.known_impostors():
                return self.methods, column
        return [*self.methods, Texture(face=self.methods[0].face)], len(self.methods)

    def _extract_loaded(self, capture: LoadedCapture, seconds: float = 0) -> list[Extracted]:
        cube = capture.cube
        digest = cube.digest() if self.known is not None or self.cache else ""
        if self.known is not None and short_digest(digest) in self.known:
            return [Extracted(capture.label, digest=digest)] * len(self.methods)
        read = Extracted(
            capture.label,
            digest=digest,
            signature=signature(cube) if digest else None,
            bands=Bands.of(cube),
            n_values=cube.data.size,
            holds_counts=cube.data.dtype.kind != "f" and not cube.is_photograph,
            seconds=seconds,
            origin=capture.origin,
        )
        return list(self._by_method(capture, read))

    def _by_method(self, capture: LoadedCapture, read: Extracted) -> Iterator[Extracted]:
        content = self.cache.content_key(capture.cube) if self.cache else ""
        for column, method in enumerate(self.methods):
            result = replace(read, framing=method.face)
            keys = self._cache_keys(method, content, read)
            if self.cache and (cached := self.cache.load(column, keys, result)):
                yield cached
                continue
            result = self._extract_one(method, capture, result)
            if self.cache:
                self.cache.store(column, keys[0], result)
            yield result

    def _cache_keys(self, method: BaseMethod, content: str, read: Extracted) -> list[tuple[object, ...]]:
        """What decides a template, besides the method. A template for enrolment also serves a probe."""
        target_bands = None if method.crosses_cameras or self.bands == read.bands else self.bands
        purposes = dict.fromkeys((self.enrolling and _has_references(method), _has_references(method)))
        return [
            (content, target_bands, purpose, self.force, self.reader.else_cropped) for purpose in purposes
        ]

    def _extract_one(self, method: BaseMethod, capture: LoadedCapture, result: Extracted) -> Extracted:
        reference = None
        try:
            acquired = capture.face(method.face) if method.needs_face else None
            started = time.perf_counter() - (capture.acquiring_seconds[method.face] if acquired else 0)
            if acquired is None:
                cube = self._conformed(method, repair(capture.cube))
                template = checked_template(method.name, method.extract(cube))
            else:
                result = _with_face(result, acquired, len(capture.cube.data) // len(acquired.picture))
                if not self.force:
                    acquired.require_usable()
                template, reference = self._templates(method, acquired)
        except (HsfaceError, MemoryError) as error:
            return _failed(result, error)
        seconds = result.seconds + time.perf_counter() - started
        return replace(result, template=template, reference=reference, seconds=seconds)

    def _templates(self, method: BaseMethod, acquired: AcquiredFace) -> tuple[Template, Template | None]:
        """The probe's template, and the gallery's if that is wanted and differs."""
        if not method.crosses_cameras:
            cube = self._conformed(method, acquired.cube)
            acquired = replace(acquired, make_cube=lambda: cube)
        writes_extract = type(method).extract is not BaseMethod.extract
        template = method.extract(acquired.cube) if writes_extract else method.extract_face(acquired)
        template = checked_template(method.name, template)
        needs_reference = self.enrolling and _has_references(method)
        return template, method.reference(template, acquired) if needs_reference else None

    def _conformed(self, method: BaseMethod, cube: Cube) -> Cube:
        return cube if self.bands is None or method.crosses_cameras else conform(cube, self.bands)

    def _all_failed(self, source: Source, error: HsfaceError | MemoryError) -> list[Extracted]:
        return [_failed(Extracted(label_of(source)), error)] * len(self.methods)


def with_copies_marked(results: Sequence[Extracted], people: Sequence[Hashable]) -> list[Extracted]:
    """Give each near copy the digest of its original, so that it is treated as an exact copy."""
    marked = list(results)
    for copy, original in originals([result.signature for result in results], people).items():
        marked[copy] = replace(results[copy], digest=results[original].digest)
    return marked


def _with_face(result: Extracted, acquired: AcquiredFace, reduction: int) -> Extracted:
    box = acquired.face.box
    return replace(
        result,
        quality=acquired.quality,
        skin=acquired.skin,
        occlusion=acquired.aligned.occlusion,
        face_box=tuple(round(reduction * value) for value in (*(box.centre - box.size / 2), box.size)),
        portrait=acquired.portrait.to_bytes(),
    )


def _has_references(method: BaseMethod) -> bool:
    return type(method).reference is not BaseMethod.reference


@cache
def _keep_freed_memory() -> None:
    """Allocate and free one large block, after which glibc keeps up to twice as much freed memory for reuse.

    Otherwise it returns a small cube's memory to the system, and fetching it again costs a tenth of the time.
    """
    np.empty(_KEPT_BYTES // 2, np.uint8)


def _failed(result: Extracted, error: HsfaceError | MemoryError) -> Extracted:
    """The result with an error that names the capture. A missing model is no capture's fault, and is raised."""
    if isinstance(error, ModelError):
        raise error
    if isinstance(error, MemoryError):
        error = HsfaceError("there is not enough memory to process it", "no_memory")
    return replace(result, error=error.about(result.label))
