"""One capture against one reference: the whole face, and then each area."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hsface.errors import Problem
from hsface.skin.bands import MIN_BANDS, noise_covariance, usable_bands
from hsface.skin.contrasts import (
    is_shading_known,
    shading_ratio,
    surroundings_ratios,
    with_shading,
    with_surroundings,
    worst_area,
)
from hsface.skin.materials import materials_at
from hsface.skin.reference import Reference, mean_skin
from hsface.skin.room import changed_light
from hsface.skin.sample import SkinSample
from hsface.skin.verdict import SkinCause, SkinFinding, SkinVerdict


class Thresholds(NamedTuple):
    """The lowest log likelihood ratios that pass: of the whole face, of each area, and of the shading alone."""

    face: float
    area: float
    face_shading: float = -np.inf
    eyes_shading: float = -np.inf

    def raised(self, offset: float) -> "Thresholds":
        return Thresholds(*(threshold + offset for threshold in self))


# Chosen on simulated cubes of seeds from 1, with the printer left out of the model.
FOR_A_MATCH = Thresholds(face=1.8, area=-0.5)
# On weak bands the face's shading must give half the evidence that a plain shadow would, within these limits. The
# eyes have fewer pixels, and need a share of that.
_SHADING_LIMITS, _SHARE_FOR_THE_EYES = (0.7, 1.4), 0.75
_AREA_ON_WEAK_BANDS = 0.5
# A face that would not match opens no door, and someone watches an enrolment.
LENIENT = Thresholds(face=-3.0, area=-5.0)

WEAK_BANDS = Problem(
    "these bands are too few, or too close, to tell every ink from skin. Some printers' prints may pass the skin "
    "check, and it may refuse up to one live face in five: calibrate it on your own live faces and prints",
    "weak_bands",
)

_FEW_BANDS, _WATER_NM = 12, (1350, 1600)
_MIN_TYPICAL_RATIO = 2.0
_BACKDROP_CHANGE, _SCENE_BAND_ERROR = 0.3, 0.015  # in log reflectance, between the scenes of two captures
_MIN_RATIO_AGAINST_SCENE, _MIN_GAIN_FROM_SCENE = 3.3, 4.0


def judge(
    reference: Reference,
    sample: SkinSample,
    thresholds: Thresholds,
    person: Hashable = None,
    own: Sequence[SkinSample] = (),
) -> SkinVerdict:
    """Judge it as a person's skin if their `own` captures are given, and otherwise, less sharply, as anyone's."""
    if not reference.can_check(sample):
        return SkinVerdict(
            reason=f"its skin cannot be checked, since it shares under {MIN_BANDS} bands with the gallery"
        )
    shading, surroundings = shading_ratio(sample, reference), surroundings_ratios(sample, reference)
    face = with_shading(reference.likelihoods(sample, person, own), shading)
    face = with_surroundings(face, {"grey print": surroundings["grey print"]})
    area = worst_area(sample, reference)
    face_score = float(face.log_ratio) - thresholds.face
    area_score = area.log_ratio - thresholds.area if area else np.inf
    shading_score = shading - thresholds.face_shading
    if np.isfinite(thresholds.eyes_shading) and is_shading_known(sample, "eyes"):
        shading_score = min(shading_score, shading_ratio(sample, reference, "eyes") - thresholds.eyes_shading)
    score = round(min(face_score, area_score, shading_score), 3)
    if score >= 0:
        return SkinVerdict("passed", score, "")
    if area and area_score < min(face_score, 0):
        finding = SkinFinding("area", area.other, area.area, area.compared_with)
    elif face_score >= 0:
        finding = SkinFinding("shading", "print")
    else:
        cause = (_changed_light(reference, sample, shading) if area_score >= 0 else None) or "face"
        # A capture in another light is enrolled, so a screen must not pass for one.
        if cause == "lamp" and (
            face.likeliest_other == "screen" or surroundings["screen"] < FOR_A_MATCH.face
        ):
            cause = "screen_or_lamp"
        finding = SkinFinding(cause, None if cause in ("lamp", "camera") else face.likeliest_other)
    return SkinVerdict("failed", score, str(finding), finding)


def has_weak_bands(sample: SkinSample) -> bool:
    """Whether its camera can check skin, but only with many live faces refused."""
    reference = Reference({0: [sample]})
    return reference.can_check(sample) and are_weak(reference.materials(sample.camera).wavelengths)


@lru_cache(maxsize=256)
def for_a_match(wavelengths: tuple[float, ...]) -> Thresholds:
    """The thresholds for these bands. Weak bands may miss an ink's absorption, so the shading must then favour skin."""
    if not are_weak(wavelengths):
        return FOR_A_MATCH
    plain_shadow = materials_at(wavelengths).shading_at(1).likelihoods(np.zeros((1, len(wavelengths))))
    needed = float(np.clip(plain_shadow.log_ratio[0] / 2, *_SHADING_LIMITS))
    return FOR_A_MATCH._replace(
        area=_AREA_ON_WEAK_BANDS, face_shading=needed, eyes_shading=_SHARE_FOR_THE_EYES * needed
    )


@lru_cache(maxsize=256)
def are_weak(wavelengths: tuple[float, ...]) -> bool:
    """Whether these bands tell skin from ink too poorly to keep both error rates low."""
    ratio = Reference.of_reflectance(wavelengths).likelihoods(mean_skin(wavelengths)).log_ratio
    sees_water = any(_WATER_NM[0] <= nm <= _WATER_NM[1] for nm in wavelengths)
    return bool(ratio < _MIN_TYPICAL_RATIO or (len(wavelengths) < _FEW_BANDS and not sees_water))


def _changed_light(reference: Reference, sample: SkinSample, shading: float) -> SkinCause | None:
    """The light is blamed if the surroundings changed as the face did, and the face is skin against them."""
    if reference.scene is None or sample.scene is None or shading < 0:
        return None
    wavelengths, from_probe, from_known = usable_bands(sample.camera, reference.camera)
    change = from_probe @ sample.scene.values[0] - from_known @ reference.scene
    variances = from_probe @ (sample.variances + sample.scene.variances[0]) + _SCENE_BAND_ERROR**2
    as_seen_and_corrected = from_probe @ sample.values - np.outer((0, 1), change)
    both = SkinSample(wavelengths, as_seen_and_corrected, variances)
    found = with_shading(reference.likelihoods(both, backdrop=_BACKDROP_CHANGE), shading)
    as_seen, corrected = found.of("skin")
    if found.log_ratio[1] < _MIN_RATIO_AGAINST_SCENE or corrected - as_seen < _MIN_GAIN_FROM_SCENE:
        return None
    materials = reference.materials(sample.camera)
    changes = changed_light(materials.wavelengths)
    uncertainty = noise_covariance(variances) + materials.smooth(_BACKDROP_CHANGE)
    is_lamp = changes.kinds[changes.log_terms(change[None], uncertainty).argmax()] == "lamp"
    return "lamp" if is_lamp else "camera"
