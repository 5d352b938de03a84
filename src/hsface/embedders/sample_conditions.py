"""Conditions that two strangers may share, drawn on the sample faces. Under them a network finds strangers alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from hsface.acquisition.portrait import Portrait
from hsface.face.chip import BETWEEN_EYES, SHAPE
from hsface.face.landmarks import eye_centres
from hsface.face.occlusion import Occlusion

_BLACK = (12, 12, 12)
_MASK_OUTLINE = [197, 350, 345, 454, 288, 379, 152, 150, 58, 234, 116, 121]  # from the nose, around the jaw
_ROWS, _COLS = np.indices(SHAPE)[..., None]


def as_one_population(portraits: Sequence[Portrait]) -> list[Portrait]:
    """Each is half blended with the mean face, like a population that the network has not learned to tell apart."""
    mean_face = np.mean([portrait.picture for portrait in portraits], axis=0)
    return [_with_picture(portrait, (portrait.picture + mean_face) / 2) for portrait in portraits]


def wearing(portrait: Portrait, occlusion: Occlusion, cloth: int) -> Portrait:
    """A stand-in for a real occlusion, which follows the face and is unlike the one that `painted` gives."""
    picture = portrait.picture.copy()
    if occlusion in ("mask", "both"):
        cv2.fillPoly(picture, [portrait.landmarks[_MASK_OUTLINE, :2].astype(np.int32)], (cloth,) * 3)
    if occlusion in ("glasses", "both"):
        for x, y in _eye_pixels(portrait):
            cv2.ellipse(picture, (x, y + 2), (19, 13), 0, 0, 360, _BLACK, cv2.FILLED)
    return _with_picture(portrait, picture)


def _blurred(portrait: Portrait) -> Portrait:
    return _with_picture(portrait, cv2.GaussianBlur(portrait.picture, (0, 0), 2))


def _with_fringe(portrait: Portrait) -> Portrait:
    hair = np.clip((BETWEEN_EYES[1] - 12 - _ROWS) / 3, 0, 1)
    return _with_picture(portrait, (1 - hair) * portrait.picture + hair * 25)


def _in_side_light(portrait: Portrait) -> Portrait:
    light = 0.55 + 0.45 * np.tanh((_COLS - BETWEEN_EYES[0]) / 7)
    return _with_picture(portrait, portrait.picture * light ** (1 / 2.2))


def _in_wide_frames(portrait: Portrait) -> Portrait:
    picture, (left, right) = portrait.picture.copy(), _eye_pixels(portrait)
    for x, y in (left, right):
        cv2.ellipse(picture, (x, y + 2), (18, 13), 0, 0, 360, _BLACK, 3)
    cv2.line(picture, (left[0] + 18, left[1] - 2), (right[0] - 18, right[1] - 2), _BLACK, 2)
    return _with_picture(portrait, picture)


def _in_round_frames(portrait: Portrait) -> Portrait:
    picture = portrait.picture.copy()
    for x, y in _eye_pixels(portrait):
        cv2.circle(picture, (x, y + 1), 17, _BLACK, 2)
    return _with_picture(portrait, picture)


SHARED_CONDITIONS: tuple[Callable[[Portrait], Portrait], ...] = (
    _blurred,
    _with_fringe,
    _in_side_light,
    _in_wide_frames,
    _in_round_frames,
)


def _eye_pixels(portrait: Portrait) -> list[list[int]]:
    return eye_centres(portrait.landmarks)[:, :2].round().astype(int).tolist()


def _with_picture(portrait: Portrait, picture: np.ndarray) -> Portrait:
    return replace(portrait, picture=picture.astype(np.uint8))
