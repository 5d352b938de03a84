"""Noise that neighbouring pixels share, as they do after demosaicing, resampling or denoising."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

_MIN_BANDS = 4  # fewer cannot tell one band's noise from a colour
_MIN_PIXELS = 1000
_BANDS_A_NEIGHBOUR = 12  # for every so many bands, one more neighbour on each side may share their noise
_RIDGE = 1e-9
# With few bands, colour stays in the coarse details, and adds up to 40 % to white noise.
_MAX_WHITE_RATIO = 1.5
_SCALES = (1.0, 2.0)  # of a difference of Gaussians, once the image is halved
_MAD_TO_SIGMA = 1 / 0.6745


def is_white(fine: np.ndarray, coarse: np.ndarray) -> bool:
    """Whether most bands have about as much noise in their finest details as in their coarse ones."""
    return bool(np.sum(coarse > _MAX_WHITE_RATIO * fine) <= np.count_nonzero(coarse) / 2)


def coarse_noise(bands: np.ndarray, bad_bands: Sequence[int] = ()) -> np.ndarray:
    """For each band, the white noise that would disturb a patch of some 8 x 8 pixels as much as its own noise does.

    At that scale the scene's details outweigh the noise, but all bands show them. So the noise is what a regression
    on the other bands leaves (Roger and Arnold 1996). The bands must be registered. Zero where it cannot be measured.
    """
    noise, good = np.zeros(len(bands)), np.setdiff1d(np.arange(len(bands)), bad_bands)
    if len(good) < _MIN_BANDS or bands[0].size < _MIN_PIXELS:
        return noise
    details = np.array([_coarse_details(bands[index]) for index in good], float)
    products = details @ details.T
    sizes = np.maximum(np.sqrt(products.diagonal()), np.finfo(np.float32).tiny)
    products /= np.outer(sizes, sizes)
    # Interpolation and smoothing along the spectrum give a band's noise to those beside it, so these predict nothing.
    is_apart = np.abs(good[:, None] - good) > len(good) // _BANDS_A_NEIGHBOUR
    systems = products * is_apart[:, None] * is_apart[..., None] + _RIDGE * np.eye(len(good))
    coefficients = np.linalg.solve(systems, (products * is_apart)[..., None])[..., 0] * sizes[:, None] / sizes
    residuals = np.abs(details - coefficients @ details).astype(np.float32)
    residuals.sort(axis=1)  # faster than np.median
    noise[good] = _MAD_TO_SIGMA * residuals[:, residuals.shape[1] // 2] / _gain_of_white_noise()
    return noise


def _coarse_details(image: np.ndarray) -> np.ndarray:
    halved = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)
    fine, coarse = (cv2.GaussianBlur(halved, (0, 0), scale) for scale in _SCALES)
    return (fine - coarse).ravel()


@cache
def _gain_of_white_noise() -> float:
    impulse = np.zeros((64, 64), np.float32)
    impulse[32, 32] = 1
    return 2 * float(np.linalg.norm(_coarse_details(impulse)))
