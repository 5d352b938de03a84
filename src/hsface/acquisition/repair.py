"""Making a cube finite: missing and hot pixels filled, and dead bands interpolated."""

import cv2
import numpy as np

from hsface.cube import Cube
from hsface.imaging.spectral import interpolation_weights, mix_bands

_NO_DATA = np.float64(1e30)  # beyond this lie only markers for a missing value, and infinity
_HOT_PIXEL = 8  # how far beyond the cube's usual range, in widths of that range


def repair(cube: Cube) -> Cube:
    """A finite cube of the same shape.

    An ignored or hot pixel is filled from those around it. A bad, empty or constant band is interpolated
    from its neighbours, which adds nothing to the statistics, and is listed in `bad_bands`.
    """
    stack = cube.stack
    if stack.dtype.kind == "f" and not (stack.min() > -_NO_DATA and stack.max() < _NO_DATA):
        stack = np.array([_fill_holes(band) for band in stack])
    if not cube.is_photograph:
        stack = _without_hot_pixels(stack)
    constant = [
        index for index, band in enumerate(stack) if np.ptp(band[::8, ::8]) == 0 and np.ptp(band) == 0
    ]
    bad = sorted({*constant, *cube.bad_bands})
    good = np.setdiff1d(np.arange(cube.n_bands), bad)
    if not good.size or not bad:
        return Cube.from_stack(stack, cube.wavelengths, cube.bad_bands)
    positions = np.arange(cube.n_bands) if cube.wavelengths is None else cube.wavelengths
    weights = np.zeros((cube.n_bands, cube.n_bands))
    weights[:, good] = interpolation_weights(positions[good], positions)
    return Cube.from_stack(mix_bands(stack, weights), cube.wavelengths, tuple(bad))


def _without_hot_pixels(stack: np.ndarray) -> np.ndarray:
    """A hot pixel takes the median around it. A small bright object survives, being its own median."""
    step = max(min(stack.shape[1:]) // 24, 1)
    low, high = np.percentile(stack[:, ::step, ::step].astype(float), [1, 99])
    low, high = low - _HOT_PIXEL * (high - low), high + _HOT_PIXEL * (high - low)
    if low == high or (low <= stack.min() and stack.max() <= high):
        return stack
    mended = stack.astype(np.float32, order="C")
    for band in mended:
        np.copyto(band, cv2.medianBlur(band, 3), where=(band < low) | (band > high))
    return mended


def _fill_holes(band: np.ndarray) -> np.ndarray:
    known = np.abs(band, dtype=float) < _NO_DATA
    if not known.any():
        return np.zeros(band.shape, np.float32)
    filled = np.where(known, band, 0).astype(np.float32)
    share = cv2.blur(known.astype(np.float32), (5, 5))
    around = np.where(
        share > 0.01, cv2.blur(filled, (5, 5)) / np.maximum(share, 0.01), np.median(band[known])
    )
    return np.where(known, filled, around).astype(np.float32)
