"""Painting over a face: so that a network compares like with like, and so that no cue sees what a cover shows."""

from functools import cache
from typing import Literal

import cv2
import numpy as np

from hsface.acquisition.portrait import Portrait
from hsface.face import regions
from hsface.face.chip import BETWEEN_EYES, EYE_DISTANCE, SHAPE
from hsface.face.landmarks import EYE_CORNERS, MOUTH_CORNERS, NOSE_BASE, NOSE_TIP, eye_centres

Cover = Literal["open", "mask", "glasses", "both"]
COVERS: tuple[Cover, ...] = ("open", "mask", "glasses", "both")
ENROLLED_COVERS = COVERS[:3]  # a gallery keeps one embedding for each

_UPPER_FACE = np.s_[52:92, 52:108]
_SKIN_BRIGHTNESS = 0.72
_SHADES = {"mask": 0.5, "glasses": 0.08}
_BLACK = (12, 12, 12)
# Where the mesh's points lie in an average face, in eye distances from between the eyes.
_EYE_POINTS = [*EYE_CORNERS[0], *EYE_CORNERS[1]]
_EYE_PLACES = np.array([(-0.72, 0), (-0.28, 0), (0.28, 0), (0.72, 0)])
_LOWER_POINTS = [NOSE_TIP, NOSE_BASE, *MOUTH_CORNERS]
_LOWER_PLACES = np.array([(0, 0.57), (0, 0.69), (-0.4, 1.05), (0.4, 1.05)])
_MASK_OUTLINE = [197, 350, 345, 454, 288, 379, 152, 150, 58, 234, 116, 121]  # from the nose, around the jaw
_EYE_REACH = 8  # pixels beyond an eyelid, which takes in the eye
_WIDEST_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15))  # between regions, as an open mouth is
_BLANK_SOFTNESS = 1.5  # a network is upset by a hard edge


def painted(portrait: Portrait, cover: Cover) -> Portrait:
    """The portrait with the cover painted on, and with average places for the landmarks that it hides."""
    if cover == "open":
        return portrait
    # A white or black cover would otherwise set the exposure. The brightest skin does, so that a fringe cannot.
    skin = max(np.percentile(portrait.picture[_UPPER_FACE], 85), portrait.picture.max() / 3, 1)
    picture = np.clip(portrait.picture * np.float32(_SKIN_BRIGHTNESS / skin), 0, 1)
    landmarks = portrait.landmarks.copy()
    if cover in ("glasses", "both"):
        picture += _stencil("glasses") * (_SHADES["glasses"] - picture)
        landmarks[_EYE_POINTS, :2] = BETWEEN_EYES + EYE_DISTANCE * _EYE_PLACES
    if cover in ("mask", "both"):
        picture += _stencil("mask") * (_SHADES["mask"] - picture)
        above_nose = landmarks[NOSE_BASE, 0], eye_centres(landmarks)[:, 1].mean()
        landmarks[_LOWER_POINTS, :2] = above_nose + EYE_DISTANCE * _LOWER_PLACES
    return Portrait(np.round(255 * picture).astype(np.uint8), landmarks)


def wearing(portrait: Portrait, cover: Cover) -> Portrait:
    """A stand-in for a face under a real cover, which follows the face and is unlike the one that `painted` gives."""
    picture = portrait.picture.copy()
    if cover in ("mask", "both"):
        cv2.fillPoly(picture, [portrait.landmarks[_MASK_OUTLINE, :2].astype(np.int32)], (215,) * 3)
    if cover in ("glasses", "both"):
        for x, y in _eye_pixels(portrait):
            cv2.ellipse(picture, (x, y + 2), (19, 13), 0, 0, 360, _BLACK, cv2.FILLED)
    return Portrait(picture, portrait.landmarks)


def in_wide_frames(portrait: Portrait) -> list[Portrait]:
    """In clear glasses with heavy frames: oval ones, and square ones."""
    oval_ones, square_ones = portrait.picture.copy(), portrait.picture.copy()
    left, right = _eye_pixels(portrait)
    for x, y in (left, right):
        cv2.ellipse(oval_ones, (x, y + 2), (18, 13), 0, 0, 360, _BLACK, 3)
        cv2.rectangle(square_ones, (x - 17, y - 9), (x + 17, y + 12), _BLACK, 2)
    for picture in (oval_ones, square_ones):
        cv2.line(picture, (left[0] + 18, left[1] - 2), (right[0] - 18, right[1] - 2), _BLACK, 2)
    return [Portrait(picture, portrait.landmarks) for picture in (oval_ones, square_ones)]


def in_round_frames(portrait: Portrait) -> list[Portrait]:
    """Small ones, and large ones. They move a face another way than wide frames do."""
    pictures = {radius: portrait.picture.copy() for radius in (14, 17)}
    for radius, picture in pictures.items():
        for x, y in _eye_pixels(portrait):
            cv2.circle(picture, (x, y + 1), radius, _BLACK, 2)
    return [Portrait(picture, portrait.landmarks) for picture in pictures.values()]


def blanked(picture: np.ndarray, labels: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """A chip in which the covered regions of the forehead, the eyes and the lower face each have one flat colour."""
    nearest, distance = regions.nearest_regions(labels)
    is_within = distance <= _EYE_REACH * regions.named("eyelid")[nearest]
    part_of_face = np.searchsorted(sorted(regions.SUBSETS.values()), np.arange(len(covered)), side="right")
    result = np.atleast_3d(picture).astype(np.float32)
    for part in np.unique(part_of_face[covered]):
        area = (covered & (part_of_face == part))[nearest] & is_within
        if area.any():
            without_gaps = cv2.morphologyEx(area.astype(np.float32), cv2.MORPH_CLOSE, _WIDEST_GAP)
            share = cv2.GaussianBlur(without_gaps, (0, 0), _BLANK_SOFTNESS)[..., None]
            result += share * (np.median(picture[area], axis=0) - result)
    return result.reshape(picture.shape).astype(picture.dtype)


def mirrored(portrait: Portrait) -> Portrait:
    """The mirror image. Only the landmarks that a network aligns by are kept on their own side."""
    landmarks = portrait.landmarks * (-1, 1, 1) + (SHAPE[1] - 1, 0, 0)
    for row in (_EYE_POINTS, list(MOUTH_CORNERS)):
        landmarks[row] = landmarks[row[::-1]]
    return Portrait(np.ascontiguousarray(portrait.picture[:, ::-1]), landmarks)


def _eye_pixels(portrait: Portrait) -> list[list[int]]:
    return eye_centres(portrait.landmarks)[:, :2].round().astype(int).tolist()


@cache
def _stencil(cover: Cover) -> np.ndarray:
    """From 0 to 1, of shape (192, 160, 1). It is larger than a real cover, and the same for every face."""
    rows, cols = np.indices(SHAPE)
    x, y = np.abs(cols - BETWEEN_EYES[0]) / EYE_DISTANCE, (rows - BETWEEN_EYES[1]) / EYE_DISTANCE
    if cover == "mask":
        depth = 22 * (y - 0.1 - 0.2 * np.minimum(2 * x, 1))
    else:
        depth = 10 * (1 - ((x - 0.5) / 0.6) ** 2 - ((y - 0.06) / 0.4) ** 2)
    return np.clip(depth + 0.5, 0, 1).astype(np.float32)[..., None]
