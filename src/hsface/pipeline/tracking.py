"""From timed frames to tracks: whose frames they are, and who is in view. It knows nothing of the gallery."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hsface.acquisition.following import Observation
from hsface.pipeline.burst import OTHER_PERSON_SCORE, SAME_PERSON_SCORE, Burst, Frame
from hsface.pipeline.checksums import Checksums
from hsface.pipeline.frames import Pace, Pause, TimedFrame

_CHECK_SECONDS = 1.0  # between checks of who a followed face is, each of which costs as much as a capture
_MIN_ABSENCE, _ABSENT_FRAMES = 1.5, 2.5  # a person has left after so many seconds, or frames of a slow source
_MAX_UNCHECKED, _MAX_MARKED = 4, 8


@dataclass(eq=False)
class Track:
    """One person's stay in front of the camera. Times are in the source's seconds.

    Attributes
    ----------
    burst : Burst
        The whole faces that were found to be this person's. A face that the frame cuts off only keeps a track alive.
    first_whole, first_good : float or None
        When the first whole face was seen, and the first that is also near, sharp and frontal.
    posix_time : float
        The time of day of the latest whole face.
    follows : Track or None
        The track that this one replaced, before that person could be counted as gone.
    may_be_the_same : bool
        Whether the two faces were too alike to be sure that they are two people.
    """

    burst: Burst
    observation: Observation
    first_seen: float
    last_seen: float
    posix_time: float
    first_whole: float | None = None
    first_good: float | None = None
    follows: "Track | None" = None
    may_be_the_same: bool = False
    marks: list[Checksums] = field(default_factory=list)


class Tracker:
    """Follows a face by its position and thumbnail. It checks its identity when those change, and once a second.

    Attributes
    ----------
    tracks : list of Track
        Those that have not ended, oldest first.
    current : Track or None
        The one that the newest frame's face belongs to.
    """

    def __init__(self, new_burst: Callable[[], Burst]) -> None:
        self._new_burst = new_burst
        self.tracks: list[Track] = []
        self.current: Track | None = None
        self.pace, self.now, self.is_frozen = Pace(), 0.0, False
        self._is_identified = False
        # The last face whose identity was checked, and when. None if it has been lost since.
        self._checked: tuple[Observation, float] | None = None
        self._unchecked: list[tuple[Frame, TimedFrame]] = []  # a few of the frames after it, and the newest
        self._n_skipped = 0

    @property
    def in_view(self) -> Track | None:
        """The current track, unless its face is cut off, hidden, in company, or might be someone else's."""
        return self.current if self._is_identified else None

    @property
    def n_good(self) -> int:
        """The current track's good frames, counting those that have yet to be checked."""
        unchecked = sum(frame.observation.is_good for frame, _ in self._unchecked)
        return (self.current.burst.n_good if self.current else 0) + unchecked

    def see(self, event: TimedFrame | Pause, frame: Frame | None) -> list[Track]:
        """Take the next event, with its face if it has one, and return the tracks that have ended."""
        self.now = event.seconds
        if isinstance(event, TimedFrame) or event.is_repeat:
            self.pace.note(self.now)
            self.is_frozen = isinstance(event, Pause)
        ended = [track for track in self.tracks if self.now - track.last_seen > self._patience(track)]
        self.tracks = [track for track in self.tracks if track not in ended]
        if self.current in ended or (isinstance(event, TimedFrame) and frame is None):
            self._settle_on(None)
        if isinstance(event, TimedFrame) and frame:
            self._follow(frame, event)
        return ended

    def check(self) -> None:
        """Make sure that the newest face is still the current track's."""
        if self._unchecked:
            self._identify(*self._unchecked.pop())

    def _patience(self, track: Track) -> float:
        if track is self.current:  # no frame has shown that they have left
            return self.pace.longest_silence
        return max(_MIN_ABSENCE, _ABSENT_FRAMES * self.pace.interval)

    def _follow(self, frame: Frame, event: TimedFrame) -> None:
        if not frame.observation.is_whole:
            self._keep_by_position(frame, event)
        elif not self._needs_check(frame):
            if self.current:
                self.current.last_seen, self.current.observation = event.seconds, frame.observation
            if self.in_view:
                best = sorted(self._unchecked, key=lambda pair: pair[0].observation.penalty)[
                    : _MAX_UNCHECKED - 1
                ]
                self._n_skipped += len(self._unchecked) - len(best)
                self._unchecked = [*best, (frame, event)]
        else:
            self._identify(frame, event)

    def _needs_check(self, frame: Frame) -> bool:
        if self._checked is None or self.now - self._checked[1] >= _CHECK_SECONDS:
            return True
        if self.current and not frame.observation.is_near(self.current.observation):
            return True
        is_familiar = self.in_view is not None and not self.in_view.burst.has_new_appearance(frame)
        return not (is_familiar or frame.observation.looks_like(self._checked[0]))

    def _identify(self, frame: Frame, event: TimedFrame) -> None:
        compared = frame.compared
        if compared.template:
            self._assign_by_identity(frame, event)
        elif compared.quality or (compared.error and compared.error.status != "no_face"):
            # Too poor to tell who it is, or in company. It is kept, so that the answer can say so.
            self._add(self._keep_by_position(frame, event), frame, event)
        else:
            self._settle_on(None)
        self._checked = frame.observation, event.seconds

    def _assign_by_identity(self, frame: Frame, event: TimedFrame) -> None:
        recent_first = sorted(self.tracks, key=lambda track: -track.last_seen)
        known = {track: z for track in recent_first if (z := track.burst.score_of(frame)) is not None}
        nearest = max(known, key=known.__getitem__, default=None)
        is_in_doubt = nearest is not None and OTHER_PERSON_SCORE <= known[nearest] < SAME_PERSON_SCORE
        # A middling score starts a new track only if both faces are of good quality.
        if nearest and (known[nearest] >= SAME_PERSON_SCORE or (is_in_doubt and not nearest.burst.n_good)):
            track = nearest
        elif nearest and is_in_doubt and not frame.observation.is_good:
            self._settle_on(nearest, frame, event)
            return
        else:
            without_a_face = (track for track in recent_first if track not in known)
            track = next(without_a_face, None) or self._new_track(frame, event)
            track.follows = nearest if is_in_doubt else next(iter(known), None)
            track.may_be_the_same = is_in_doubt
            if track.follows:
                track.follows.follows = None  # or a long queue would keep all its tracks in memory
        if track is self.current:  # so the frames in between were theirs too
            track.burst.n_seen += self._n_skipped
            for pair in self._unchecked:
                self._add(track, *pair)
        self._settle_on(track, frame, event)
        self._add(track, frame, event)
        self._is_identified = True
        if len(track.marks) < _MAX_MARKED:
            track.marks.append(frame.marks)

    def _keep_by_position(self, frame: Frame, event: TimedFrame) -> Track:
        near = [track for track in self.tracks if frame.observation.is_near(track.observation)]
        track = max(near, key=lambda track: track.last_seen, default=None) or self._new_track(frame, event)
        self._settle_on(track, frame, event)
        return track

    def _new_track(self, frame: Frame, event: TimedFrame) -> Track:
        self.tracks.append(
            Track(self._new_burst(), frame.observation, event.seconds, event.seconds, event.posix_time)
        )
        return self.tracks[-1]

    def _settle_on(
        self, track: Track | None, frame: Frame | None = None, event: TimedFrame | None = None
    ) -> None:
        """Make this the current track. Frames that were never checked are dropped, since they may show anyone."""
        self.current, self._is_identified, self._checked = track, False, None
        self._unchecked, self._n_skipped = [], 0
        if track and frame and event:
            track.last_seen, track.observation = event.seconds, frame.observation

    def _add(self, track: Track, frame: Frame, event: TimedFrame) -> None:
        track.burst.add(frame)
        track.posix_time = event.posix_time
        if track.first_whole is None:
            track.first_whole = event.seconds
        if track.first_good is None and frame.observation.is_good:
            track.first_good = event.seconds
