"""Noise that neighbouring pixels share, as they do after demosaicing, resampling or denoising."""

from collections.abc import Sequence
from functools import cache, lru_cache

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
    details = _coarse_details(bands)[good].astype(float)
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


def _coarse_details(bands: np.ndarray) -> np.ndarray:
    """A difference of Gaussians of each band at half its size, as (bands, pixels)."""
    rows, cols = bands.shape[1:]
    fine, coarse = (_halving_blur(rows, scale) @ bands @ _halving_blur(cols, scale).T for scale in _SCALES)
    return (fine - coarse).reshape(len(bands), -1)


@lru_cache(maxsize=256)
def _halving_blur(size: int, scale: float) -> np.ndarray:
    """The matrix that halves a column of pixels and blurs it. One product then filters all the bands."""
    halving = cv2.resize(np.eye(size, dtype=np.float32), (size, size // 2), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(halving, (1, 0), 0, sigmaY=scale)


@cache
def _gain_of_white_noise() -> float:
    impulse = np.zeros((1, 64, 64), np.float32)
    impulse[0, 32, 32] = 1
    return 2 * float(np.linalg.norm(_coarse_details(impulse)))
