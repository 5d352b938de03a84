"""A burst: many frames of one person, of which a few are kept.

The frames are chosen by quality, and never by their score against anyone who is enrolled. A longer burst therefore
gives an impostor no more tries.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from hsface.acquisition.following import Observation
from hsface.classifiers.nearest import People
from hsface.errors import NoFaceError, SeveralFacesError
from hsface.matching.contract import stack
from hsface.matching.method import BaseMethod
from hsface.pipeline.checksums import Checksums, strip_checksums
from hsface.pipeline.extracted import BurstFrames, Extracted
from hsface.pipeline.loaded import LoadedCapture
from hsface.skin.sample import mean_sample

_MAX_USED, _MAX_ENROLLED, _MAX_APPEARANCES = 5, 3, 12
_USED_PENALTY, _ENROLLED_PENALTY = 1.0, 3.0  # how much worse than the best frame another may be
# Scores between two frames, in standard deviations above the most alike impostors. The first is a match at a rate of
# 1 %. Below the second the frames show two people, and a frame between the two is only left out.
SAME_PERSON_SCORE, OTHER_PERSON_SCORE = 2.33, 0.5


class Frame:
    """A frame with a face. Its templates, one for each method, are extracted only when they are asked for."""

    def __init__(
        self,
        number: int,
        observation: Observation,
        capture: LoadedCapture,
        extract: Callable[[LoadedCapture], list[Extracted]],
        comparing_column: int,
    ) -> None:
        self.number, self.observation = number, observation
        self._capture, self._extract, self._comparing_column = capture, extract, comparing_column
        self.marks = Checksums()

    @cached_property
    def results(self) -> list[Extracted]:
        results, self.marks = (
            self._extract(self._capture),
            strip_checksums(self._capture.cube, self.observation.rows),
        )
        del self._capture  # which holds the cube
        return results

    @property
    def compared(self) -> Extracted:
        """The result of the method that compares the frames with each other."""
        return self.results[self._comparing_column]


class Burst:
    """Keeps a bounded number of frames. The `method` compares them, to find out whether they show one person."""

    def __init__(self, method: BaseMethod) -> None:
        self._method = method
        self.n_seen = self.n_good = 0
        self._best: list[Frame] = []
        self._appearances: list[Frame] = []  # one frame for each distinct appearance
        self._scores: dict[frozenset[int], float] = {}
        self._crowded: Frame | None = None

    def add(self, frame: Frame | None, *, check: bool = False) -> None:
        """None stands for a frame without a face. With `check`, a familiar thumbnail does not spare a comparison."""
        self.n_seen += 1
        if frame is None:
            return
        is_new = self.has_new_appearance(frame) or (check and not self._is_known(frame))
        self.n_good += frame.observation.is_good
        self._best = sorted([*self._best, frame], key=_penalty)[:_MAX_USED]
        if not is_new:
            return
        if isinstance(frame.compared.error, SeveralFacesError):
            self._crowded = frame
        self._appearances.append(frame)
        if len(self._appearances) > _MAX_APPEARANCES:
            self._appearances.remove(max(self._appearances[:-1], key=self._redundancy))
            kept = {one.number for one in (*self._best, *self._appearances)}
            self._scores = {pair: z for pair, z in self._scores.items() if pair <= kept}

    def score_of(self, frame: Frame) -> float | None:
        """A further frame's score against this burst's person, or None if the burst has no usable face."""
        best = None
        for known in (*reversed(self._appearances), *self._best[:1]):
            if known.compared.template:
                best = max(self._compare(known, frame), -np.inf if best is None else best)
                if best >= SAME_PERSON_SCORE:
                    break
        return best

    def results(self, label: str, n_methods: int) -> list[Extracted]:
        frames = sorted({*self._best, *self._appearances, *filter(None, [self._crowded])}, key=_penalty)
        usable = [frame for frame in frames if frame.compared.template]
        crowded = [frame for frame in frames if isinstance(frame.compared.error, SeveralFacesError)]
        if crowded or not usable:
            nothing = Extracted(label, error=NoFaceError("no face was found in any frame", "no_face_found"))
            worst = (crowded or frames)[0].compared if frames else nothing
            return [self._failed(label, worst)] * n_methods
        if self._shows_several_people(usable):
            error = SeveralFacesError("its frames show more than one person", "several_people")
            return [self._failed(label, Extracted(label, error=error))] * n_methods

        best, *others = usable
        own = [frame for frame in others if self._belongs_with(best, frame)]
        used = [best, *(frame for frame in own if _penalty(frame) <= _penalty(best) + _USED_PENALTY)]
        different = [best]
        for frame in own:
            is_new = not any(frame.observation.looks_like(kept.observation) for kept in different)
            if is_new and frame.observation.is_good and _penalty(frame) <= _penalty(best) + _ENROLLED_PENALTY:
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

    def has_new_appearance(self, frame: Frame) -> bool:
        return not any(frame.observation.looks_like(kept.observation) for kept in self._appearances)

    def _is_known(self, frame: Frame) -> bool:
        return bool(frame.compared.template) and (self.score_of(frame) or 0) >= SAME_PERSON_SCORE

    def _belongs_with(self, best: Frame, other: Frame) -> bool:
        """Whether two frames may be pooled. One without a skin sample must not pass on the other's."""
        first, second = best.compared, other.compared
        is_same_kind = first.bands == second.bands and bool(first.skin) == bool(second.skin)
        return is_same_kind and self._score(best, other) >= SAME_PERSON_SCORE

    def _shows_several_people(self, frames: Sequence[Frame]) -> bool:
        """Whether a good frame is not joined to the best by any chain of frames that could be one person."""
        joined, rest = [frames[0]], list(frames[1:])
        for member in joined:  # which grows meanwhile
            alike = [frame for frame in rest if self._score(member, frame) >= OTHER_PERSON_SCORE]
            joined += alike
            rest = [frame for frame in rest if frame not in alike]
        return any(frame.observation.is_good for frame in rest)

    def _redundancy(self, frame: Frame) -> float:
        """Highest for the frame to drop first: an unusable one, or else the one that is most like another."""
        if not frame.compared.template:
            return np.inf
        others = (kept for kept in self._appearances if kept is not frame and kept.compared.template)
        return max((self._score(frame, kept) + _penalty(frame) / 10 for kept in others), default=0)

    def _score(self, first: Frame, second: Frame) -> float:
        if (pair := frozenset((first.number, second.number))) not in self._scores:
            self._scores[pair] = self._compare(first, second)
        return self._scores[pair]

    def _compare(self, first: Frame, second: Frame) -> float:
        matcher = self._method.matcher(
            stack(self._method.name, [first.compared.unwrap()]), People(np.zeros(1, int))
        )
        known = self._method.known_impostors(second.compared.occlusion)
        assert known is not None
        return float(matcher(second.compared.unwrap()).scores[0] - known.mean) / known.spread


def _penalty(frame: Frame) -> float:
    return frame.observation.penalty
