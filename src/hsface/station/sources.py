"""The visits at a camera or in a watched folder. The command line prints them, and the station shows and posts them."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Protocol

from hsface.decision.answer import iso_time
from hsface.errors import Problem
from hsface.gallery import Gallery
from hsface.gallery.visits import OnView, Visit
from hsface.pipeline.camera import OnSight
from hsface.pipeline.frames import Pause, TimedFrame
from hsface.pipeline.pool import Pool
from hsface.station.arrivals import Arrival, Arrivals
from hsface.station.examining import file_mark
from hsface.station.seen import Seen
from hsface.station.watcher import changed_paths

_log = logging.getLogger(__name__)
_LATE_SECONDS = 20  # from the end of a capture to its answer
_NOTICING_SECONDS = 0.5  # a change to a file may take this long to be reported
_CAPTURES_A_TICK = 8


class Feed(Protocol):
    """A camera, or what simulates one."""

    label: str
    is_video: bool

    def frames(self, on_sight: OnSight, stop: threading.Event) -> Iterator[TimedFrame | Pause]: ...


@dataclass
class CameraSource:
    feed: Feed
    gallery: Gallery
    seen: Seen
    fmr: float | None
    top: int = 5

    @property
    def label(self) -> str:
        return self.feed.label

    def visits(self, on_sight: OnSight, on_view: OnView, stop: threading.Event) -> Iterator[Visit]:
        frames = self.feed.frames(on_sight, stop)
        visits = self.gallery.identify_visits(
            frames, top=self.top, fmr=self.fmr, label=self.label, on_view=on_view
        )
        return (_late_if_replayed(visit, self.seen) for visit in visits)


@dataclass
class FolderSource:
    """Each capture is a visit of its own, which lasts until the next one begins."""

    folder: Path
    pool: Pool
    seen: Seen
    fmr: float | None
    top: int = 5

    @property
    def label(self) -> str:
        return str(self.folder)

    def visits(self, on_sight: OnSight, on_view: OnView, stop: threading.Event) -> Iterator[Visit]:
        arrivals, started = Arrivals(self.folder, self.pool, fmr=self.fmr, top=self.top), time.time()
        answered: list[Arrival] = []
        present, is_recorded = None, False
        for tick, paths in enumerate(changed_paths(self.folder, stop)):
            if tick == 0:
                self._take_stock(arrivals, started)
                on_sight(None)
            # Before the answers go out, so that each knows whether the next capture began while it was made.
            arrivals.notice(paths)
            newest = arrivals.latest_order()
            for arrival in filter(self._is_new, answered):
                is_late = newest > arrival.order or arrival.was_missed or arrival.age > _LATE_SECONDS
                answer = replace(arrival.visit.answer, time=iso_time(arrival.posix_time), late=is_late)
                present = arrival.order
                yield _late_if_replayed(
                    arrival.visit._replace(answer=answer, number=arrival.order), self.seen
                )
            if present != newest:  # the visit is over, even if the new file turns out to be no capture
                present = None
            is_busy = arrivals.is_busy
            on_view(present, is_busy)
            if not is_busy and (answered or not is_recorded):
                self.seen.set_answered_until(self.folder, time.time() - _NOTICING_SECONDS)
            is_recorded = not is_busy
            answered = list(islice(arrivals.whole(), _CAPTURES_A_TICK))

    def _take_stock(self, arrivals: Arrivals, started: float) -> None:
        since = self.seen.answered_until(self.folder)
        old_files = arrivals.start(since, started)
        if since is None:  # they were never answered, and must not pass for new when touched or copied
            self.seen.add(filter(None, map(file_mark, old_files)))

    def _is_new(self, arrival: Arrival) -> bool:
        """False for a capture that has been answered under this name, or was only moved while nobody watched."""
        was_moved = arrival.was_missed and any(map(self.seen.has, arrival.visit.marks))
        was_answered = self.seen.has(arrival.identity)
        self.seen.add(arrival.identity)
        return not (was_moved or was_answered)


VisitSource = CameraSource | FolderSource


def _late_if_replayed(visit: Visit, seen: Seen) -> Visit:
    """Pixels that were seen before are no proof that anyone is there now."""
    answer, is_repeat = visit.answer, any(map(seen.has, visit.marks))
    if answer.status != "error":
        seen.add(mark for marks in visit.marks for mark in marks)
    if not is_repeat:
        return visit
    problem = Problem("these very pixels were seen before, so the answer is late", "seen_before", answer.path)
    _log.warning("%s", problem)
    return visit._replace(answer=replace(answer, late=True, warnings=[*answer.warnings, problem]))
