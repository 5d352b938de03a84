"""From the tracks in a camera's stream to one answer for each visitor."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import count
from typing import NamedTuple

from hsface.acquisition.portrait import jpeg_of
from hsface.decision.answer import Identification, iso_time
from hsface.errors import NoFaceError
from hsface.pipeline.burst import Burst, Frame
from hsface.pipeline.checksums import Checksums
from hsface.pipeline.extracted import Extracted
from hsface.pipeline.frames import Pause, TimedFrame
from hsface.pipeline.tracking import Track, Tracker
from hsface.threads import one_thread

_LEAST_SHARE = 1e-6
_EARLY_GOOD_FRAMES = 3
# In seconds. A hand that passes before a face is gone within the first of these.
_EARLY_WAIT, _FINAL_WAIT, _WAIT_FOR_A_GOOD_FACE, _WAIT_FOR_A_WHOLE_FACE = 0.75, 1.0, 2.0, 5.0
_COMPARED = ("match", "unknown", "not_skin")  # the statuses of a face that was compared with the gallery

Answerer = Callable[[Extracted, float], Identification]  # from a probe and its share of the rate
# Called with the number of the visit that is in view, and whether an answer is still to come.
OnView = Callable[[int | None, bool], object]

next_number = count(1).__next__  # numbers the visits of all sources in one sequence


class _Attempt(Enum):
    """A visitor is compared with the gallery at most twice. The value is the share of the false match rate spent.

    The rest of the rate is kept for a new track that may be the same person, so that lingering gives a stranger no
    better chance.
    """

    EARLY = 0.2
    FINAL = 0.6


class Visit(NamedTuple):
    """An answer, the best frame's face as a JPEG file, and checksums of some frames, by which a replay is known."""

    answer: Identification
    portrait: bytes | None
    number: int = 0
    marks: Sequence[Checksums] = ()


@dataclass
class _Visitor:
    """What has been done for one track.

    Attributes
    ----------
    share : float
        The part of the false match rate that this visitor may spend.
    attempt : _Attempt or None
        The last one that was made.
    held : Visit or None
        A match that waits for the next frame to show that the visitor is still there.
    answer : Identification or None
        The answer that was given, which ends the comparisons.
    told : set of str
        The statuses, such as "no_face", that have been reported without a comparison.
    """

    number: int
    share: float = 1.0
    attempt: _Attempt | None = None
    held: Visit | None = None
    answer: Identification | None = None
    told: frozenset[str] = frozenset()

    @property
    def unspent(self) -> float:
        early, final = self.attempt is not None, self.attempt is _Attempt.FINAL
        return self.share * (1 - _Attempt.EARLY.value * early - _Attempt.FINAL.value * final)


class Doorway:
    """Answers each track once. An answer that comes when its person is no longer in view is marked as late."""

    def __init__(
        self, label: str, new_burst: Callable[[], Burst], answerer: Answerer, on_view: OnView
    ) -> None:
        self._label, self._new_burst, self._answerer, self._on_view = label, new_burst, answerer, on_view
        self._tracker = Tracker(new_burst)
        self._visitors: dict[Track, _Visitor] = {}

    def visits(self, events: Iterable[tuple[TimedFrame | Pause, Frame | None]]) -> Iterator[Visit]:
        for event, frame in events:
            with one_thread():
                visits = list(self._step(event, frame))
            self._report_view()
            yield from visits
        with one_thread():
            self._tracker.check()
            self._admit()
            visits = [visit for track in self._tracker.tracks for visit in self._answer_on_leaving(track)]
        yield from visits
        self._on_view(None, False)

    def _report_view(self) -> None:
        current, in_view = (
            self._visitors.get(track) if track else None
            for track in (self._tracker.current, self._tracker.in_view)
        )
        unanswered = current if current and not current.answer else None
        shown = in_view or unanswered
        self._on_view(shown.number if shown else None, unanswered is not None)

    def _step(self, event: TimedFrame | Pause, frame: Frame | None) -> Iterator[Visit]:
        tracker = self._tracker
        for track in tracker.see(event, frame):
            yield from self._answer_on_leaving(track)
        self._admit()
        if tracker.current and not tracker.is_frozen:
            if self._visitors[tracker.current].held or self._attempt_due(tracker.current):
                tracker.check()  # someone else may have taken their place since the last check
                self._admit()
            if tracker.current:
                yield from self._answer_if_due(tracker.current)
        kept = {*tracker.tracks, *(track.follows for track in tracker.tracks)}
        self._visitors = {track: visitor for track, visitor in self._visitors.items() if track in kept}

    def _admit(self) -> None:
        """Start a visit for each new track, and drop a track that only interrupted an earlier one for a moment."""
        tracks, in_view = self._tracker.tracks, self._tracker.in_view
        for track in tracks:
            if track not in self._visitors:
                self._visitors[track] = _Visitor(next_number())
            if in_view and track.follows is in_view and not self._visitors[track].attempt:
                self._tracker.tracks = [other for other in self._tracker.tracks if other is not track]

    def _attempt_due(self, track: Track) -> _Attempt | None:
        visitor, now, interval = self._visitors[track], self._tracker.now, self._tracker.pace.interval
        if visitor.answer or visitor.held:
            return None
        if track.first_whole is None:
            is_due = not visitor.told and now - track.first_seen >= max(_WAIT_FOR_A_WHOLE_FACE, 2 * interval)
            return _Attempt.FINAL if is_due else None
        if track.first_good is None:
            is_due = now - track.first_whole >= max(_WAIT_FOR_A_GOOD_FACE, 2 * interval)
            return _Attempt.FINAL if is_due else None
        waited, n_good = now - track.first_good, self._tracker.n_good
        if visitor.attempt:
            is_due = waited >= _FINAL_WAIT and (n_good > 1 or waited >= 2 * interval)
            return _Attempt.FINAL if is_due else None
        # The interval is added because a slow source's next frame would come too late to wait for.
        is_due = waited + interval >= _EARLY_WAIT or (n_good >= _EARLY_GOOD_FRAMES and not track.follows)
        return _Attempt.EARLY if is_due else None

    def _answer_if_due(self, track: Track) -> Iterator[Visit]:
        visitor = self._visitors[track]
        if visitor.held and track is self._tracker.in_view:
            yield from self._conclude(track, visitor.held, is_late=False)
        elif attempt := self._attempt_due(track):
            visit = self._compare(track, attempt)
            if visit.answer.status == "match":  # comparing took time, in which they may have left
                visitor.held = visit
            elif attempt is _Attempt.FINAL:
                yield from self._conclude(track, visit, is_late=False)

    def _answer_on_leaving(self, track: Track) -> Iterator[Visit]:
        visitor = self._visitors[track]
        if visitor.answer or track.first_whole is None or (visitor.told and not track.burst.n_good):
            return
        is_late = track is not self._tracker.in_view or self._tracker.is_frozen
        yield from self._conclude(
            track, visitor.held or self._compare(track, _Attempt.FINAL), is_late=is_late
        )

    def _compare(self, track: Track, attempt: _Attempt) -> Visit:
        visitor = self._visitors[track]
        if track.follows and track.may_be_the_same and not visitor.attempt:  # the two tracks share one rate
            earlier = self._visitors[track.follows]
            visitor.share = max(earlier.unspent / 2, _LEAST_SHARE)
            earlier.share /= 2
        if track.first_whole is None:
            error = NoFaceError("the face is partly out of view", "cut_by_frame")
            probe = Extracted(self._label, error=error)
        else:
            (probe,) = track.burst.results(self._label, 1)
        answer = self._answerer(probe, visitor.share * attempt.value)
        # If nothing could be compared, the final attempt is still to come.
        visitor.attempt = attempt if answer.status in _COMPARED else _Attempt.EARLY
        return Visit(answer, probe.portrait and jpeg_of(probe.portrait), visitor.number, tuple(track.marks))

    def _conclude(self, track: Track, visit: Visit, *, is_late: bool) -> Iterator[Visit]:
        """Give this answer, after those of earlier visitors, unless it repeats one for the same person."""
        visitor, tracks = self._visitors[track], self._tracker.tracks
        answer = replace(visit.answer, time=iso_time(track.posix_time), late=is_late)
        if answer.status not in _COMPARED:
            # The visitor may still come closer, or their company may leave. They are told once, and the visit goes on.
            track.burst, track.first_whole, track.first_good = self._new_burst(), None, None
            if answer.status not in visitor.told:
                visitor.told |= {answer.status}
                yield visit._replace(answer=answer)
            return
        visitor.held, visitor.answer = None, answer
        for older in tracks[: tracks.index(track)] if track in tracks else ():
            for earlier_visit in self._answer_on_leaving(older):
                if not _is_one_person(older, earlier_visit.answer, track, answer):
                    yield earlier_visit
        earlier = self._visitors[track.follows] if track.follows else visitor
        given = earlier.answer if earlier.answer and not earlier.answer.late else None
        if track.follows and given and _is_one_person(track.follows, given, track, answer):
            visitor.number = earlier.number
        else:
            yield visit._replace(answer=answer)


def _is_one_person(older: Track, its_answer: Identification, newer: Track, answer: Identification) -> bool:
    """Whether one person's track broke in two, as when they turned their head or put on glasses."""
    is_linked = answer.status == "match" or (newer.follows is older and newer.may_be_the_same)
    return is_linked and (its_answer.status, its_answer.name) == (answer.status, answer.name)
