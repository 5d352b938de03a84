"""A second look at what the detector found, or at a frame that was said to be a cropped face."""

from collections.abc import Iterator

import cv2
import numpy as np

from hsface.acquisition.aligned import AlignedFace
from hsface.face import networks
from hsface.face.chip import BETWEEN_EYES, EYE_DISTANCE
from hsface.imaging import geometry

_SURE_PRESENCE = 3.0  # the mesh's logit; scikit-image's sample pictures without a face stay under 0
# Between the covered faces of the simulated cubes and scikit-image's sample pictures without a face.
_MIN_IF_DETECTED, _MIN_IF_CROPPED = 1.6, 3.0
_NO_DETECTION = -1.0
_CENTRE = BETWEEN_EYES + np.array([0, 0.3 * EYE_DISTANCE])
_VIEW = geometry.window(_CENTRE, 4.3 * EYE_DISTANCE, 0, networks.DETECTOR_SHAPE)


def is_face(aligned: AlignedFace, *, was_detected: bool) -> bool:
    """By a sum of signs, since a mask and dark glasses can take away any one of them."""
    if aligned.chip.presence > _SURE_PRESENCE:
        return True
    grey, minimum = aligned.grey, _MIN_IF_DETECTED if was_detected else _MIN_IF_CROPPED
    signs = aligned.chip.presence / 5 + 2 * _symmetry(grey) + 6 * max(_eye_darkness(grey) - 0.3, 0)
    return any(signs + logit > minimum for logit in _detector_logits(grey))


def _detector_logits(grey: np.ndarray) -> Iterator[float]:
    """The cheapest first: what no detection counts as, and then those of the picture and of a brighter one."""
    yield _NO_DETECTION
    for picture in (grey, np.sqrt(grey)):
        for box in networks.detect(picture, _VIEW):
            if np.linalg.norm(box.centre - _CENTRE) < 0.8 * EYE_DISTANCE:
                yield box.logit


def _symmetry(grey: np.ndarray) -> float:
    """The best correlation of the coarse detail with its mirror image. A turned head has its axis off centre."""
    detail = (cv2.GaussianBlur(grey, (0, 0), 2.5) - cv2.GaussianBlur(grey, (0, 0), 9))[48:160, 28:132]
    detail -= detail.mean()
    products = [np.vdot(detail, np.roll(detail[:, ::-1], shift, axis=1)) for shift in range(-16, 17, 4)]
    return float(max(products)) / max(float(np.vdot(detail, detail)), 1e-12)


def _eye_darkness(grey: np.ndarray) -> float:
    """How much darker than the brow the lighter of the two eyes is, from 0 to 1. Dark glasses make it large."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 4)
    lighter_eye = max(smooth[78:100, 46:70].min(), smooth[78:100, 90:114].min())
    return max(1 - float(lighter_eye) / max(float(smooth[52:72, 60:100].max()), 1e-6), 0)
