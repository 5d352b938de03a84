"""The bands of a face as most face networks take an image: registered, and aligned on ArcFace's template."""

import numpy as np

from hsface.cube import Cube
from hsface.face.chip import BETWEEN_EYES, EYE_DISTANCE, to_standard
from hsface.face.crop import sample_bands
from hsface.face.locate import Face
from hsface.imaging import geometry

# In the template's 112 pixels, the eyes lie 35.24 apart and at a height of 51.6.
_WIDTH = 112 / 35.24 * EYE_DISTANCE
_CENTRE = BETWEEN_EYES + np.array([0, (55.5 - 51.6) / 35.24 * EYE_DISTANCE])


def to_chip(shape: tuple[int, int]) -> np.ndarray:
    """From the template's pixels to the standard chip's. The template's height sets the scale."""
    return geometry.window(_CENTRE, _WIDTH * shape[1] / shape[0], 0, shape)


def aligned_bands(cube: Cube, face: Face, shape: tuple[int, int]) -> np.ndarray:
    """As (rows, cols, bands), with the cube's own values."""
    bands = sample_bands(cube, to_standard(face.landmarks) @ to_chip(shape), shape, face)
    return np.moveaxis(bands, 0, 2).astype(np.float32)


def full_scale(bands: np.ndarray) -> float:
    """The value that stands for white: nearly the brightest, whatever the camera's units and exposure."""
    return max(float(np.percentile(bands[::2, ::2], 99.5)), 1e-12)
