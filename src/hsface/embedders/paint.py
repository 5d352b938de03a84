"""Changes to a portrait, so that a network compares like with like."""

from functools import cache

import cv2
import numpy as np

from hsface.acquisition.portrait import Portrait
from hsface.face.chip import BETWEEN_EYES, EYE_DISTANCE, SHAPE
from hsface.face.landmarks import EYE_CORNERS, MOUTH_CORNERS, NOSE_BASE, NOSE_TIP, elongation, eye_centres
from hsface.face.occlusion import Occlusion

_UPPER_FACE = np.s_[52:92, 52:108]
_SKIN_BRIGHTNESS = 0.72
_SHADES = {"mask": 0.5, "glasses": 0.08}
# Where the mesh's points lie in an average face, in eye distances from between the eyes.
_EYE_POINTS = [*EYE_CORNERS[0], *EYE_CORNERS[1]]
_EYE_PLACES = np.array([(-0.72, 0), (-0.28, 0), (0.28, 0), (0.72, 0)])
_LOWER_POINTS = [NOSE_TIP, NOSE_BASE, *MOUTH_CORNERS]
_LOWER_PLACES = np.array([(0, 0.57), (0, 0.69), (-0.4, 1.05), (0.4, 1.05)])
# A face's height is multiplied by this, at each elongation. Most real faces lie between the middle two.
_ELONGATIONS, _HEIGHT_FACTORS = (0.96, 1.12, 1.38, 1.56), (1.5, 1, 1, 1 / 1.5)


def in_proportion(portrait: Portrait) -> Portrait:
    """The portrait with any stretch undone. To a network, all faces that are stretched alike look alike."""
    factor = np.interp(elongation(portrait.landmarks), _ELONGATIONS, _HEIGHT_FACTORS)
    if factor == 1:
        return portrait
    shift = BETWEEN_EYES[1] * (1 - factor)
    picture = cv2.warpAffine(
        portrait.picture,
        np.array([[1, 0, 0], [0, factor, shift]]),
        SHAPE[::-1],
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return Portrait(picture, portrait.landmarks * (1, factor, 1) + (0, shift, 0))


def painted(portrait: Portrait, occlusion: Occlusion) -> Portrait:
    """The portrait with the occlusion painted on, and with average places for the landmarks that it hides."""
    if occlusion == "none":
        return portrait
    # A white or black mask would otherwise set the exposure. The brightest skin does, so that a fringe cannot.
    skin = max(np.percentile(portrait.picture[_UPPER_FACE], 85), portrait.picture.max() / 3, 1)
    picture = np.clip(portrait.picture * np.float32(_SKIN_BRIGHTNESS / skin), 0, 1)
    landmarks = portrait.landmarks.copy()
    if occlusion in ("glasses", "both"):
        picture += _stencil("glasses") * (_SHADES["glasses"] - picture)
        landmarks[_EYE_POINTS, :2] = BETWEEN_EYES + EYE_DISTANCE * _EYE_PLACES
    if occlusion in ("mask", "both"):
        picture += _stencil("mask") * (_SHADES["mask"] - picture)
        above_nose = landmarks[NOSE_BASE, 0], eye_centres(landmarks)[:, 1].mean()
        landmarks[_LOWER_POINTS, :2] = above_nose + EYE_DISTANCE * _LOWER_PLACES
    return Portrait(np.round(255 * picture).astype(np.uint8), landmarks)


def mirrored(portrait: Portrait) -> Portrait:
    """The mirror image. Only the landmarks that a network aligns by are kept on their own side."""
    landmarks = portrait.landmarks * (-1, 1, 1) + (SHAPE[1] - 1, 0, 0)
    for row in (_EYE_POINTS, list(MOUTH_CORNERS)):
        landmarks[row] = landmarks[row[::-1]]
    return Portrait(np.ascontiguousarray(portrait.picture[:, ::-1]), landmarks)


@cache
def _stencil(occlusion: Occlusion) -> np.ndarray:
    """From 0 to 1, of shape (192, 160, 1). It is larger than a real one, and the same for every face."""
    rows, cols = np.indices(SHAPE)
    x, y = np.abs(cols - BETWEEN_EYES[0]) / EYE_DISTANCE, (rows - BETWEEN_EYES[1]) / EYE_DISTANCE
    if occlusion == "mask":
        depth = 22 * (y - 0.1 - 0.2 * np.minimum(2 * x, 1))
    else:
        depth = 10 * (1 - ((x - 0.5) / 0.6) ** 2 - ((y - 0.06) / 0.4) ** 2)
    return np.clip(depth + 0.5, 0, 1).astype(np.float32)[..., None]
