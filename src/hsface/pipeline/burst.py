"""A burst: many frames of one person, of which a few are kept.

The frames are chosen by quality, and never by their score against anyone who is enrolled. A longer burst therefore
gives an impostor no more tries.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from hsface.acquisition.following import Glance
from hsface.classifiers.nearest import People
from hsface.errors import NoFaceError, SeveralFacesError
from hsface.matching.contract import stack
from hsface.matching.method import BaseMethod
from hsface.pipeline.extracted import BurstFrames, Extracted
from hsface.pipeline.loaded import LoadedCapture
from hsface.pipeline.pixel_marks import Marks, pixel_marks
from hsface.skin.sample import mean_sample

_MAX_USED, _MAX_ENROLLED, _MAX_LOOKS = 5, 3, 12
_USED_PENALTY, _ENROLLED_PENALTY = 1.0, 3.0  # how much worse than the best frame another may be
# Scores between two frames, in standard deviations above the most alike impostors. The first is a match at a rate of
# 1 %. Below the second the frames show two people, and a frame between the two is only left out.
ONE_PERSON, TWO_PEOPLE = 2.33, 0.5


class Frame:
    """A frame with a face. Its templates, one for each method, are extracted only when they are asked for."""

    def __init__(
        self,
        number: int,
        glance: Glance,
        capture: LoadedCapture,
        extract: Callable[[LoadedCapture], list[Extracted]],
        judge_column: int,
    ) -> None:
        self.number, self.glance = number, glance
        self._capture, self._extract, self._judge_column = capture, extract, judge_column
        self.marks = Marks()

    @cached_property
    def results(self) -> list[Extracted]:
        results, self.marks = self._extract(self._capture), pixel_marks(self._capture.cube, self.glance.rows)
        del self._capture  # which holds the cube
        return results

    @property
    def judged(self) -> Extracted:
        """The result of the method that compares the frames with each other."""
        return self.results[self._judge_column]


class Burst:
    """Keeps a bounded number of frames. The method `judge` compares them, to find out whether they show one person."""

    def __init__(self, judge: BaseMethod) -> None:
        self._judge = judge
        self.n_seen = self.n_good = 0
        self._best: list[Frame] = []
        self._looks: list[Frame] = []  # one frame for each distinct appearance
        self._likenesses: dict[frozenset[int], float] = {}
        self._crowded: Frame | None = None

    def add(self, frame: Frame | None, *, check: bool = False) -> None:
        """None stands for a frame without a face. With `check`, a familiar thumbnail does not spare a comparison."""
        self.n_seen += 1
        if frame is None:
            return
        is_new = self.is_new_look(frame) or (check and not self._is_known(frame))
        self.n_good += frame.glance.is_good
        self._best = sorted([*self._best, frame], key=_penalty)[:_MAX_USED]
        if not is_new:
            return
        if isinstance(frame.judged.error, SeveralFacesError):
            self._crowded = frame
        self._looks.append(frame)
        if len(self._looks) > _MAX_LOOKS:
            self._looks.remove(max(self._looks[:-1], key=self._redundancy))
            kept = {one.number for one in (*self._best, *self._looks)}
            self._likenesses = {pair: z for pair, z in self._likenesses.items() if pair <= kept}

    def likeness_of(self, frame: Frame) -> float | None:
        """A further frame's score against this burst's person, or None if the burst has no usable face."""
        best = None
        for known in (*reversed(self._looks), *self._best[:1]):
            if known.judged.template:
                best = max(self._compare(known, frame), -np.inf if best is None else best)
                if best >= ONE_PERSON:
                    break
        return best

    def results(self, label: str, n_methods: int) -> list[Extracted]:
        frames = sorted({*self._best, *self._looks, *filter(None, [self._crowded])}, key=_penalty)
        usable = [frame for frame in frames if frame.judged.template]
        crowded = [frame for frame in frames if isinstance(frame.judged.error, SeveralFacesError)]
        if crowded or not usable:
            nothing = Extracted(label, error=NoFaceError("no face was found in any frame", "no_face_found"))
            worst = (crowded or frames)[0].judged if frames else nothing
            return [self._failed(label, worst)] * n_methods
        if self._shows_several_people(usable):
            error = SeveralFacesError("its frames show more than one person", "several_people")
            return [self._failed(label, Extracted(label, error=error))] * n_methods

        best, *others = usable
        own = [frame for frame in others if self._belongs_with(best, frame)]
        used = [best, *(frame for frame in own if _penalty(frame) <= _penalty(best) + _USED_PENALTY)]
        different = [best]
        for frame in own:
            is_new = not any(frame.glance.looks_like(kept.glance) for kept in different)
            if is_new and frame.glance.is_good and _penalty(frame) <= _penalty(best) + _ENROLLED_PENALTY:
                different.append(frame)
        return [
            self._pooled(label, column, used[:_MAX_USED], different[:_MAX_ENROLLED])
            for column in range(n_methods)
        ]

    def _pooled(
        self, label: str, column: int, used: Sequence[Frame], different: Sequence[Frame]
    ) -> Extracted:
        if (best := used[0].results[column]).error:
            return self._failed(label, best)
        own_used, own_different = (
            tuple(replace(one, label=label) for frame in frames if (one := frame.results[column]).template)
            for frames in (used, different)
        )
        skins = [one.skin for one in own_used if one.skin]
        return replace(
            best,
            label=label,
            skin=mean_sample(skins) if skins else None,
            burst=BurstFrames(self.n_seen, used[0].number, own_used, own_different),
        )

    def _failed(self, label: str, frame: Extracted) -> Extracted:
        return replace(
            frame, label=label, error=frame.error and frame.error.about(label), burst=BurstFrames(self.n_seen)
        )

    def is_new_look(self, frame: Frame) -> bool:
        return not any(frame.glance.looks_like(look.glance) for look in self._looks)

    def _is_known(self, frame: Frame) -> bool:
        return bool(frame.judged.template) and (self.likeness_of(frame) or 0) >= ONE_PERSON

    def _belongs_with(self, best: Frame, other: Frame) -> bool:
        """Whether two frames may be pooled. One without a skin sample must not pass on the other's."""
        first, second = best.judged, other.judged
        is_same_kind = first.bands == second.bands and bool(first.skin) == bool(second.skin)
        return is_same_kind and self._likeness(best, other) >= ONE_PERSON

    def _shows_several_people(self, frames: Sequence[Frame]) -> bool:
        """Whether a good frame is not joined to the best by any chain of frames that could be one person."""
        joined, rest = [frames[0]], list(frames[1:])
        for member in joined:  # which grows meanwhile
            alike = [frame for frame in rest if self._likeness(member, frame) >= TWO_PEOPLE]
            joined += alike
            rest = [frame for frame in rest if frame not in alike]
        return any(frame.glance.is_good for frame in rest)

    def _redundancy(self, frame: Frame) -> float:
        """Highest for the frame to drop first: an unusable one, or else the one that is most like another."""
        if not frame.judged.template:
            return np.inf
        others = (look for look in self._looks if look is not frame and look.judged.template)
        return max((self._likeness(frame, look) + _penalty(frame) / 10 for look in others), default=0)

    def _likeness(self, first: Frame, second: Frame) -> float:
        if (pair := frozenset((first.number, second.number))) not in self._likenesses:
            self._likenesses[pair] = self._compare(first, second)
        return self._likenesses[pair]

    def _compare(self, first: Frame, second: Frame) -> float:
        matcher = self._judge.matcher(
            stack(self._judge.name, [first.judged.unwrap()]), People(np.zeros(1, int))
        )
        known = self._judge.known_impostors(second.judged.occlusion)
        assert known is not None
        return float(matcher(second.judged.unwrap()).scores[0] - known.mean) / known.spread


def _penalty(frame: Frame) -> float:
    return frame.glance.penalty
