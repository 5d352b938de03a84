"""The chip: a face cut out level and at a standard size, with its bands registered and blended."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hsface.face import networks
from hsface.face.landmarks import eye_centres, mesh_view
from hsface.imaging import geometry
from hsface.imaging.blend import GAMMA, BandStatistics, blend, tone_map
from hsface.imaging.noise import coarse_noise, is_white
from hsface.imaging.register import register_bands

SHAPE = (192, 160)
EYE_DISTANCE = 44
BETWEEN_EYES = np.array([79.5, 88.0])


@dataclass(frozen=True, eq=False)
class Chip:
    """A face in the standard frame.

    Attributes
    ----------
    bands : ndarray of shape (bands, 192, 160)
        In linear light.
    image : ndarray of shape (192, 160)
        Their blend, still linear.
    grey : ndarray of shape (192, 160)
        The blend as a camera would show it, from 0 to 1.
    noise : ndarray of shape (bands,)
        Each band's noise in one pixel of the chip, were those pixels independent.
    weights : ndarray of shape (bands,)
        Each band's share of the blend.
    motions : ndarray of shape (bands, 3, 3)
        From the chip's pixels to where each band had them before it was registered.
    is_smoothed : bool
        Whether the capture's neighbouring pixels share their noise, which hides those that were clipped.
    valid : ndarray of bool, of shape (192, 160)
        The pixels that lie inside the capture.
    landmarks : ndarray of shape (468, 3)
    presence : float
        The mesh's logit that it sees a face.
    """

    bands: np.ndarray
    image: np.ndarray
    grey: np.ndarray
    noise: np.ndarray
    weights: np.ndarray
    motions: np.ndarray
    is_smoothed: bool
    valid: np.ndarray
    landmarks: np.ndarray
    presence: float


def to_standard(landmarks: np.ndarray) -> np.ndarray:
    """From the chip's pixels to the image in which the landmarks lie."""
    eyes = eye_centres(landmarks)
    across = eyes[1] - eyes[0]
    # The distance in depth counts too, so that a turned head keeps its size.
    step = complex(*across[:2]) * np.linalg.norm(across) / np.hypot(*across[:2]) / EYE_DISTANCE
    middle = eyes[:, :2].mean(axis=0)
    return geometry.fit_similarity(
        BETWEEN_EYES + np.array([[0, 0], [1, 0]]), middle + np.array([[0, 0], [step.real, step.imag]])
    )


def cut_chip(
    bands: np.ndarray, landmarks: np.ndarray, *, register: bool = True, bad_bands: Sequence[int] = ()
) -> Chip:
    """Cut the face out of a stack of shape (bands, rows, cols), and fit the mesh again on the result."""
    to_capture = to_standard(landmarks)
    cut = np.empty((len(bands), *SHAPE), np.float32)
    for band, plane in zip(bands, cut, strict=True):
        geometry.sample(band, to_capture, SHAPE, out=plane)
    motions = np.tile(np.eye(3), (len(bands), 1, 1))
    if register:
        motions = register_bands(cut)
        # Around the middle pose, which is the one that the landmarks were found on.
        motions = motions @ np.linalg.inv(np.median(motions, axis=0))
        for band, motion, plane in zip(bands, motions, cut, strict=True):
            geometry.sample(band, to_capture @ motion, SHAPE, out=plane)
    # The capture's finest details show white noise, and the chip's coarse ones what neighbouring pixels share.
    statistics = BandStatistics(bands[:, *geometry.bounds(landmarks[:, :2], bands.shape[1:])])
    on_face = geometry.bounds(geometry.apply(np.linalg.inv(to_capture), landmarks[:, :2]), SHAPE)
    scale = geometry.scale_of(to_capture)
    coarse = scale * coarse_noise(cut[:, *on_face], bad_bands)
    is_smoothed = not is_white(statistics.noise, coarse)
    noise = np.maximum(statistics.noise, coarse) if is_smoothed else statistics.noise
    weights = statistics.blend_weights(noise)
    image = blend(cut, weights)
    grey = tone_map(image)
    return Chip(
        cut,
        image,
        grey,
        noise / scale,
        weights,
        motions,
        is_smoothed,
        geometry.in_frame(bands.shape[1:], to_capture, SHAPE),
        *_fit_mesh(grey, landmarks),
    )


def grey_chip(picture: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """A quick chip of a grey or RGB image from 0 to 1, with the mesh's points in it and the mesh's logit."""
    cut = np.atleast_3d(geometry.sample(picture, to_standard(landmarks), SHAPE))
    grey = tone_map((cut ** np.float32(GAMMA)).mean(axis=2))
    return grey, *_fit_mesh(grey, landmarks)


def _fit_mesh(grey: np.ndarray, capture_landmarks: np.ndarray) -> tuple[np.ndarray, float]:
    to_chip = np.linalg.inv(to_standard(capture_landmarks))
    return networks.mesh(grey, mesh_view(geometry.apply(to_chip, capture_landmarks[:, :2])))
