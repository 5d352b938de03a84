"""How good a capture of a face is, and what to do about it if it is not."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from hsface.acquisition.aligned import AlignedFace
from hsface.cube import Cube
from hsface.errors import Problem
from hsface.face.aspect import picture_aspect
from hsface.face.chip import BETWEEN_EYES, EYE_DISTANCE
from hsface.face.landmarks import eye_centres, head_turn, is_out_of_proportion
from hsface.face.locate import Face
from hsface.imaging import geometry

Verdict = Literal["good", "weak", "unusable"]


@dataclass(frozen=True)
class Quality:
    """A verdict, one reason for each measure that is out of bounds, and all the measures."""

    verdict: Verdict
    reasons: list[str]
    measures: dict[str, float]


class Limit(NamedTuple):
    """Where a measure turns weak and unusable. If `unusable` is the lower, low values are the bad ones."""

    weak: float
    unusable: float
    reason: str

    def verdict(self, value: float) -> Verdict:
        sign = 1 if self.unusable > self.weak else -1
        if sign * value > sign * self.unusable:
            return "unusable"
        return "weak" if sign * value > sign * self.weak else "good"


# Set so that no capture of ORL, London, Yale, Canada or their simulated cubes, occluded or not, is unusable.
LIMITS = {
    "dead_bands": Limit(0, 0.4, "{:.0%} of the bands are empty or constant: check the camera and the file"),
    "saturation": Limit(0.12, 0.45, "{:.0%} of the face is saturated: shorten the exposure or dim the light"),
    "blur": Limit(2.4, 3.6, "the face is blurred ({:.1f} pixels): focus, keep still or move closer"),
    "noise": Limit(0.12, 0.35, "noise is {:.0%} of the signal: add light or lengthen the exposure"),
    "motion": Limit(0.4, 1.5, "the head moved by {:.1f} eye distances between bands: keep still"),
    "eye_distance": Limit(22, 7, "the eyes are only {:.0f} pixels apart: move closer"),
    "turn": Limit(32, 60, "the head is turned by {:.0f} degrees: look at the camera"),
    "visible": Limit(
        0.75, 0.1, "only {:.0%} of the face is visible: uncover it, and bring it into the frame"
    ),
}
_MAX_STRETCH = 1.35
_DOUBTED = 6  # few faces that are neither occluded nor stretched give the mesh a lower logit


def assess(
    cube: Cube, picture: np.ndarray, face: Face, aligned: AlignedFace, n_marked_bad: int = 0
) -> Quality:
    """Assess a repaired cube. Bands that its file itself marked as bad, `n_marked_bad`, are not held against it."""
    n_expected = max(cube.n_bands - n_marked_bad, 1)
    eye_distance = float(np.linalg.norm(np.subtract(*eye_centres(face.landmarks))))
    measures = {
        "dead_bands": (len(cube.bad_bands) - n_marked_bad) / n_expected,
        "saturation": _saturation(aligned),
        "blur": aligned.blur,
        # In the chip's pixels, or in the capture's own if those are coarser.
        "noise": _noise(aligned) * min(eye_distance / EYE_DISTANCE, 1),
        "motion": _motion(aligned),
        "eye_distance": eye_distance,
        "turn": head_turn(aligned.chip.landmarks),
        "visible": aligned.visible_share,
    }
    verdicts = {name: LIMITS[name].verdict(value) for name, value in measures.items()}
    faults = [name for wanted in ("unusable", "weak") for name in measures if verdicts[name] == wanted]
    reasons = [LIMITS[name].reason.format(measures[name]) for name in faults]
    is_doubted = aligned.chip.presence < _DOUBTED and not (aligned.wears_mask or aligned.wears_dark_glasses)
    may_be_stretched = is_doubted or is_out_of_proportion(aligned.chip.landmarks)
    aspect = picture_aspect(picture, face.landmarks) if may_be_stretched else 1
    if max(aspect, 1 / aspect) > _MAX_STRETCH:
        measures["aspect"] = aspect
        reasons.insert(0, _stretched(aspect))
    return Quality(
        verdicts[faults[0]] if faults else "weak" if reasons else "good",
        reasons,
        {name: round(value, 3) for name, value in measures.items()},
    )


def _stretched(aspect: float) -> Problem:
    how = f"{aspect:.1f} times too tall" if aspect > 1 else f"{1 / aspect:.1f} times too wide"
    cause = f"the image is stretched, about {how}: check the scan's speed"
    return Problem(cause, "stretched", options={"aspect": round(aspect, 1 if aspect > 1 else 2)})


def _visible_pixels(aligned: AlignedFace) -> np.ndarray:
    return np.flatnonzero(np.append(aligned.visible, False)[aligned.labels] & aligned.chip.valid)


def _saturation(aligned: AlignedFace) -> float:
    """The share of the visible face that sits at its band's ceiling, weighted as the bands are blended."""
    pixels = aligned.chip.bands.reshape(len(aligned.chip.bands), -1)[:, _visible_pixels(aligned)[::7]]
    if not pixels.size:
        return 0.0
    ceilings = pixels.max(axis=1, keepdims=True)
    shares = (pixels >= ceilings - 1e-5 * np.abs(ceilings)).mean(axis=1)
    return float(max(shares.mean(), shares @ aligned.chip.weights))


def _noise(aligned: AlignedFace) -> float:
    """The blend's noise as a share of the visible face's brightness."""
    chip, pixels = aligned.chip, _visible_pixels(aligned)
    brightness = float(chip.image.ravel()[pixels].mean(dtype=float)) if pixels.size else 0.0
    return min(float(np.linalg.norm(chip.weights * chip.noise)) / max(brightness, 1e-30), 10.0)


def _motion(aligned: AlignedFace) -> float:
    """The span of the path that the point between the eyes took from band to band, in eye distances."""
    path = np.array([geometry.apply(motion, BETWEEN_EYES) for motion in aligned.chip.motions])
    return float(cv2.norm(np.ptp(path, axis=0))) / EYE_DISTANCE
