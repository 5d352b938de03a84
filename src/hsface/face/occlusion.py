"""Occlusion classifier: whether a chip shows a mask or scarf, dark glasses, or no face at all.

It is a small convolutional network, fitted by fitting/occlusion.py. It sees a grey image, so it serves every
camera. docs/results.md has its error rates.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hsface.face.landmarks import MOUTH_CORNERS, eye_centres
from hsface.imaging import geometry

MODEL_FILE = Path(__file__).with_name("occlusion_model.npz")
STRIDES = (2, 1, 2, 2, 1)  # of its 3 x 3 convolutions

Occlusion = Literal["none", "mask", "glasses", "both"]
OCCLUSIONS: tuple[Occlusion, ...] = ("none", "mask", "glasses", "both")  # bit 0 of the index is the mask

# The input runs from the forehead to the chin, with the eyes and the mouth at these places. It is then halved.
_VIEW_SHAPE = (128, 96)
_VIEW_POINTS = np.array([(25.5, 40), (69.5, 40), (47.5, 86)], np.float32)


@dataclass(frozen=True)
class Occluders:
    """What a face wears. `mask` is anything over the mouth and chin, such as a scarf."""

    mask: bool = False
    glasses: bool = False


class Logits(NamedTuple):
    """Each is above zero for yes. `face` is for any face, occluded or not."""

    face: float
    mask: float
    glasses: float

    @property
    def occluders(self) -> Occluders:
        return Occluders(self.mask > 0, self.glasses > 0)


def classify(grey_chip: np.ndarray, landmarks: np.ndarray, presence: float) -> Logits:
    """From a chip with values from 0 to 1, the mesh's points in it, and the mesh's logit that it sees a face."""
    weights, planes = _weights(), view_of(grey_chip, landmarks)[..., None]
    for layer, stride in enumerate(STRIDES):
        padded = np.atleast_3d(cv2.copyMakeBorder(planes, 1, 1, 1, 1, cv2.BORDER_CONSTANT))
        windows = sliding_window_view(padded, (3, 3), axis=(0, 1))[::stride, ::stride]
        planes = np.tensordot(windows.transpose(0, 1, 3, 4, 2), weights[f"kernels{layer}"], 3)
        planes = np.maximum(planes + weights[f"biases{layer}"], 0)
    features = np.append(planes, presence_feature(np.array(presence, np.float32)))
    return Logits(*(weights["output"] @ features + weights["output_biases"]).tolist())


def view_of(grey_chip: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The log of the brightness, of shape (64, 48). Exposure drops out."""
    # Lips are then always in the same place, even on a turned or stretched face.
    points = np.vstack([eye_centres(landmarks), landmarks[list(MOUTH_CORNERS)].mean(axis=0)])[:, :2]
    to_chip = np.vstack([cv2.getAffineTransform(_VIEW_POINTS, points.astype(np.float32)), (0, 0, 1)])
    small: np.ndarray = cv2.resize(
        geometry.sample(grey_chip, to_chip, _VIEW_SHAPE), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )
    small = small / max(float(np.percentile(small[:32, 8:-8], 85)), 1e-3)  # the skin around the eyes
    return np.log(np.clip(small, 0, 4) + 0.15) + 0.2


def presence_feature(presence: np.ndarray) -> np.ndarray:
    return np.clip(presence, -10, 20) / 5 - 1


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(MODEL_FILE) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}
