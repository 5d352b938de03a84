"""The timed frames of a camera, a stream, a video, or a file that a camera's software keeps rewriting.

All decoding runs in a worker process, so that a damaged frame or file can neither hang nor kill its caller.
"""

import logging
import queue
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError, Problem, ReadError
from hsface.io.failures import reporting
from hsface.io.formats.signatures import is_video
from hsface.io.formats.stored import Stored
from hsface.io.formats.video import Video
from hsface.pipeline.frames import Pace, Pause, TimedFrame
from hsface.pipeline.pool import Pool
from hsface.pipeline.reading import Reader

_log = logging.getLogger(__name__)
_RETRY_SECONDS, _PAUSE_SECONDS, _POLL_SECONDS = 1.0, 0.1, 0.02
_MAX_VIDEO_GAP = 60  # in seconds: a broken timestamp must not stall the playing
_REMEMBERED_FRAMES = 2000  # an encoder that is fed a frozen image may cycle through several

OnSight = Callable[[Problem | None], object]  # gets why the camera is blind, or None when it sees again


class Camera:
    """`source` is a device's number or path, a stream's address, or a file.

    With `paced`, a video is played at its own speed. `time_limit` is for one frame, in seconds.
    """

    def __init__(self, source: str, reader: Reader, time_limit: float, *, paced: bool = False) -> None:
        self._source, self._reader, self._time_limit, self._paced = source, reader, time_limit, paced
        self.label, device = source, source.partition("?")[0]
        self._is_file = not (device.isdecimal() or "://" in source or source.startswith("/dev/"))
        if "://" in source:  # without its password, or a key in its query
            address = urlsplit(source)
            self.label = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        elif device.isdecimal():
            self.label = f"camera {device}"
        elif self._is_file and not Path(source).is_file():
            raise HsfaceError("there is no such video, device or address", "no_camera", source)
        self._failure: Problem | None = None  # reported at once
        # Reported only if no frame follows, since the file may be half written.
        self._unreadable: Problem | None = None
        self.is_video = self._is_file and is_video(Path(source))

    def frames(self, on_sight: OnSight, stop: threading.Event) -> Iterator[TimedFrame | Pause]:
        """A video gives every frame and ends. Anything else gives only its newest frame, and reconnects."""
        self._failure = None
        pace, last_new, said = Pace(), time.monotonic(), "starting"
        with Pool(1, self._time_limit, dict) as pool:
            for event in self._played(pool, stop) if self.is_video else self._newest(pool, stop):
                if isinstance(event, TimedFrame):
                    self._failure = None
                    pace.note(last_new := event.seconds)
                    if said:
                        on_sight(None)
                        said = ""
                elif (failure := self._failure) or event.seconds - last_new > pace.longest_silence:
                    problem = _blindness(event, failure or self._unreadable).about(self.label)
                    if said != problem and (self._paced or not self.is_video):
                        on_sight(problem)
                        said = problem
                yield event

    def _played(self, pool: Pool, stop: threading.Event) -> Iterator[TimedFrame | Pause]:
        previous, start, posix_start, elapsed = None, None, 0.0, 0.0

        def is_stopped(seconds: float) -> bool:
            return stop.wait(max(seconds - time.monotonic(), 0) if self._paced else 0)

        try:
            while decoded := pool.submit(_next_frame, Path(self._source)).result():
                frame, stamp = decoded
                if start is None:
                    start, posix_start = time.monotonic(), time.time()
                gap = min(stamp - elapsed, _MAX_VIDEO_GAP)
                start -= stamp - elapsed - gap
                due, checksum = start + stamp, _checksum(frame)
                for ago in np.arange(gap - _PAUSE_SECONDS, 0.01, -_PAUSE_SECONDS):
                    if is_stopped(due - ago):
                        return
                    yield Pause(due - ago)
                if is_stopped(due):
                    return
                yield (
                    Pause(due, True) if checksum == previous else TimedFrame(frame, due, posix_start + stamp)
                )
                previous, elapsed = checksum, stamp
        except HsfaceError as error:
            raise ReadError(error.problem.about(self.label)) from error

    def _newest(self, pool: Pool, stop: threading.Event) -> Iterator[TimedFrame | Pause]:
        newest: queue.Queue[TimedFrame] = queue.Queue(1)
        done, is_repeating = threading.Event(), threading.Event()
        seen: deque[int] = deque(maxlen=_REMEMBERED_FRAMES)

        def keep_reading() -> None:
            while not done.is_set():
                try:
                    for frame in self._rewritten(pool, done, seen) if self._is_file else self._streamed(pool):
                        self._failure = None
                        if (checksum := _checksum(frame)) in seen:
                            is_repeating.set()
                            continue
                        seen.append(checksum)
                        is_repeating.clear()
                        with suppress(queue.Empty):
                            newest.get_nowait()
                        newest.put(TimedFrame(frame, time.monotonic()))
                except Exception as error:  # whatever it is, the camera is tried again
                    unexpected = Problem(f"{type(error).__name__}: {error}")
                    self._failure = error.problem if isinstance(error, HsfaceError) else unexpected
                done.wait(_RETRY_SECONDS)

        threading.Thread(target=keep_reading, daemon=True).start()
        try:
            while not stop.is_set():
                try:
                    yield newest.get(timeout=_PAUSE_SECONDS)
                except queue.Empty:
                    yield Pause(time.monotonic(), is_repeating.is_set())
        finally:
            done.set()

    def _streamed(self, pool: Pool) -> Iterator[Stored]:
        while decoded := pool.submit(_next_frame, self._source).result():
            yield decoded[0]

    def _rewritten(self, pool: Pool, done: threading.Event, seen: deque[int]) -> Iterator[Cube]:
        path, last_change = Path(self._source), None
        while not done.wait(_POLL_SECONDS):
            try:
                if (changed := path.stat().st_mtime_ns) == last_change:
                    continue
                is_first, last_change = last_change is None, changed
                cube = pool.submit(_read, self._reader, path).result()
                if is_first:  # what is there already may be from long ago
                    seen.append(_checksum(cube))
                elif path.stat().st_mtime_ns == changed:
                    yield cube
                self._unreadable = None
            except FileNotFoundError:
                self._unreadable = Problem("its file is gone")
            except ReadError as error:
                self._unreadable = error.problem


def _blindness(pause: Pause, failure: Problem | None) -> Problem:
    if failure:
        return Problem(f"{failure.cause}. It is blind, and keeps trying", "blind")
    if pause.is_repeat:
        return Problem("its image is frozen, so it is blind", "frozen")
    return Problem("no frames come, so it is blind. It keeps trying", "blind")


def _checksum(frame: Stored | Cube) -> int:
    return zlib.crc32(frame.data.ravel(order="K").data)


def _read(_: object, reader: Reader, path: Path) -> Cube:
    return reader(path).cube


def _next_frame(state: dict[str, Any], source: Path | str) -> tuple[Stored, float] | None:
    """It runs in the worker, whose `state` keeps the source open between calls. After None it opens it anew."""
    with reporting(Path()):
        if (opened := state.pop("opened", None)) is None:
            opened = (video := Video(source)), video.timed()
        if decoded := next(opened[1], None):
            state["opened"] = opened
    for problem in opened[0].problems if decoded is None and isinstance(source, Path) else ():
        _log.warning("%s", problem.about(source))
    return decoded
