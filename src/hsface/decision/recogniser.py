"""A method fitted on enrolled people, which turns a probe into an answer. Every answer is made here."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hsface.classifiers.nearest import People
from hsface.decision.answer import Candidate, Condition, Identification
from hsface.decision.calibration import Calibration
from hsface.decision.gallery_impostors import MIN_PEOPLE, measure_gallery
from hsface.decision.rule import DEFAULT_FMR, Rule
from hsface.errors import HsfaceError, ModelError, NotSkinError, Problem
from hsface.face.occlusion import Occlusion
from hsface.matching.comparison import Comparison, PersonIndex, Template, flatten, select
from hsface.matching.contract import checked_comparison
from hsface.matching.impostors import Impostors
from hsface.matching.method import BaseMethod
from hsface.pipeline.extracted import Extracted
from hsface.skin.camera import CameraSkin
from hsface.skin.check import SkinCheck, is_checkable
from hsface.skin.sample import SkinSample
from hsface.skin.verdict import LACKS_REFERENCE, NO_REFERENCE, SkinVerdict


class Recogniser:
    """Fitted on the enrolled captures.

    Parameters
    ----------
    method : BaseMethod
    enrolled : Template
        Their references, stacked.
    owners, skins, capture_ids : sequence
        For each capture its person, its skin sample, and what an answer calls it.
    calibration : Calibration, optional
    skin_offset : float
        What a calibration adds to the skin check's threshold.
    camera_skin : CameraSkin, optional
        The skin reference of that calibration.
    requires_skin : bool
        Whether even a photograph needs a skin check to match. A cube always does.

    Attributes
    ----------
    names : list of str
        The people in sorted order, which is that of the scores.
    """

    def __init__(
        self,
        method: BaseMethod,
        enrolled: Template,
        owners: Sequence[str],
        skins: Sequence[SkinSample | None],
        capture_ids: Sequence[int],
        *,
        calibration: Calibration | None = None,
        skin_offset: float = 0,
        camera_skin: CameraSkin | None = None,
        requires_skin: bool = False,
    ) -> None:
        self.method, self.capture_ids, self._enrolled = method, capture_ids, enrolled
        self.calibration, self._requires_skin = calibration, requires_skin
        self.names, self.people = People.of(owners)
        self.matcher = method.matcher(enrolled, self.people)
        self.skin_check = SkinCheck(skins, self.people.labels, offset=skin_offset, camera_skin=camera_skin)

    @cached_property
    def gallery_impostors(self) -> Impostors | None:
        """Measured on first use, unless the caller sets it from an earlier measurement."""
        return measure_gallery(self.method, self._enrolled, self.people)

    def rule(self, fmr: float, occlusion: Occlusion, calibration: Calibration | None) -> Rule:
        known, gallery = self.method.known_impostors(occlusion), self.gallery_impostors
        if calibration:
            return Rule(calibration.sources(known, gallery, occlusion, fmr), fmr)
        return Rule([source for source in (known, gallery) if source], fmr)

    def compare(self, probe: Extracted) -> Comparison | HsfaceError:
        """The scores, or the error that prevents them."""
        if probe.error:
            return probe.error
        try:
            frames = probe.burst.used if probe.burst else [probe]
            found = [self.matcher(frame.unwrap()) for frame in frames]
            return _mean([checked_comparison(self.method.name, one, len(self.names)) for one in found])
        except ModelError:
            raise
        except HsfaceError as error:
            return error.about(probe.label)

    def answer(
        self,
        probe: Extracted,
        comparison: Comparison | HsfaceError,
        fmr: float = DEFAULT_FMR,
        *,
        top: int = 5,
        claim: int | None = None,
    ) -> Identification:
        """Identify among all the people, or verify a `claim`. Either way, only the best-scoring person can match."""
        known: dict[str, Any] = {"quality": probe.quality, "warnings": list(probe.origin.notices)}
        known["frames"] = probe.burst and probe.burst.counts()
        if isinstance(comparison, HsfaceError):
            return Identification.of_failure(probe.label, comparison, **known)
        scores, rule = comparison.scores, self.rule(fmr, probe.occlusion, self.calibration)
        ranking = np.argsort(-scores, kind="stable")
        person = int(ranking[0]) if claim is None else claim
        unmet = rule.unmet(scores, person)

        skin = SkinVerdict()
        if self.method.skin_check:
            skin = self._skin_verdict(probe, int(ranking[0]), would_match=unmet is None)
        known |= {"skin": skin.status, "skin_score": skin.score}
        if skin.status == "failed":
            return Identification.of_failure(probe.label, NotSkinError(skin.problem()), **known)
        if unmet is None and skin.status == "unchecked" and self.needs_skin(probe):
            unmet = "skin_unchecked"
        capture = self._nearest_capture(probe, comparison, person)
        return Identification(
            probe.label,
            "unknown" if unmet else "match",
            None if unmet else self.names[person],
            [
                Candidate(self.names[one], float(scores[one]))
                for one in (ranking[:top] if claim is None else [claim])
            ],
            rule.stranger_chance(float(scores[person])),
            _with_names(comparison.details, self.names),
            reason=self._reason(unmet, scores, person, rule.threshold, skin),
            unmet=unmet,
            capture=self.capture_ids[capture],
            likeness=_finite(float(scores[person])),
            needed=_finite(rule.threshold),
            cues={cue: round(float(part[capture]), 3) for cue, part in comparison.cues.items()},
            **known,
        )

    @property
    def requires_skin(self) -> bool:
        return self._requires_skin or (self.method.skin_check and self.skin_check.applies)

    def needs_skin(self, probe: Extracted) -> bool:
        """Whether this probe is no match unless its skin passes."""
        return self.requires_skin or (self.method.skin_check and _could_be_checked(probe))

    def with_camera_skin(self, camera_skin: CameraSkin | None) -> Self:
        other = copy(self)
        other.skin_check = self.skin_check.with_camera_skin(camera_skin)
        return other

    def strict_skin_score(self, probe: Extracted, comparison: Comparison) -> float | None:
        """The skin score under a match's threshold, before calibration. A stranger's skin is judged as anyone's."""
        best = int(comparison.scores.argmax())
        is_stranger = self.rule(DEFAULT_FMR, probe.occlusion, None).unmet(comparison.scores, best)
        score = self._checked(probe, None if is_stranger else best, would_match=True).score
        return None if score is None else score + self.skin_check.offset

    def _skin_verdict(self, probe: Extracted, nearest: int, *, would_match: bool) -> SkinVerdict:
        """In a burst, the mean of the frames must pass, and no frame that was used may fail on its own."""
        verdict = self._checked(probe, nearest, would_match=would_match)
        if would_match and verdict.status == "passed" and probe.burst and len(probe.burst.used) > 1:
            alone = (self._checked(frame, nearest, would_match=False) for frame in probe.burst.used)
            return next((one for one in alone if one.status == "failed"), verdict)
        return verdict

    def _checked(self, probe: Extracted, nearest: int | None, *, would_match: bool) -> SkinVerdict:
        is_reflectance = probe.origin.is_reflectance
        return self.skin_check(probe.skin, nearest, would_match=would_match, is_reflectance=is_reflectance)

    def _nearest_capture(self, probe: Extracted, comparison: Comparison, person: int) -> int:
        """By the method's own scores if it gives one a capture, and else by the distance of the templates."""
        own = np.flatnonzero(self.people.labels == person)
        if comparison.cues:
            return int(own[np.sum([part[own] for part in comparison.cues.values()], axis=0).argmax()])
        keys = sorted(self._enrolled)
        differences = flatten(select(self._enrolled, own), keys, len(own)) - flatten(probe.unwrap(), keys)
        return int(own[np.nansum(differences**2, axis=1).argmin()])

    def _reason(
        self, unmet: Condition | None, scores: np.ndarray, person: int, needed: float, skin: SkinVerdict
    ) -> str:
        if math.isinf(needed):
            return too_few_people(self.method, len(self.names))
        name = self.names[person]
        rival = int(np.where(np.arange(len(scores)) == person, -np.inf, scores).argmax())
        figures = "{}, and {} is needed".format(*_told_apart(scores[person], needed))
        if unmet == "low_score":
            return f"not alike enough to {name}: {figures}"
        if unmet == "near_equal":
            both = f"{name} ({scores[person]:.3g}) and {self.names[rival]} ({scores[rival]:.3g})"
            return f"{both} are about equally alike: if they are one person, merge them"
        if unmet == "other_person":
            return f"{self.names[rival]} fits better than {name}"
        if unmet == "skin_unchecked":
            code = LACKS_REFERENCE.code if skin is NO_REFERENCE else unmet
            return Problem(f"it looks like {name}, but {skin.reason}", code)
        unchecked = ", but the skin was not checked" if skin.status == "unchecked" else ""
        return f"alike to {name}: {figures}{unchecked}"


def too_few_people(method: BaseMethod, n_people: int) -> Problem:
    cause = (
        f"{method.name} takes its threshold from the enrolled people, so it needs {MIN_PEOPLE} people "
        f"before anyone can match, and has {n_people}"
    )
    return Problem(cause, "too_few_people", needed=MIN_PEOPLE, enrolled=n_people)


def _could_be_checked(probe: Extracted) -> bool:
    """Whether its face was found in a cube with enough bands, even if no bare skin shows."""
    if probe.skin:
        return is_checkable(probe.skin.camera)
    return bool(probe.quality and probe.bands and is_checkable((probe.bands.wavelengths, probe.bands.count)))


def _mean(frames: Sequence[Comparison]) -> Comparison:
    """The mean scores, with the first frame's details. A mean varies no more than one score does."""
    scores = np.mean([frame.scores for frame in frames], axis=0, dtype=float)
    cues = {
        cue: np.mean([frame.cues.get(cue, 0 * part) for frame in frames], axis=0)
        for cue, part in frames[0].cues.items()
    }
    return replace(frames[0], scores=np.where(np.isnan(scores), -np.inf, scores), cues=cues)


def _told_apart(first: float, second: float) -> tuple[str, str]:
    """With enough decimals that two different numbers do not read the same."""
    decimals = next((n for n in range(1, 6) if round(first, n) != round(second, n)), 6)
    return f"{first:.{decimals}f}", f"{second:.{decimals}f}"


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _with_names(value: Any, names: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_names(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_names(item, names) for item in value]
    return names[value] if isinstance(value, PersonIndex) else value
