"""Making a cube finite: missing and hot pixels filled, and dead bands interpolated."""

import math
from dataclasses import replace

import cv2
import numpy as np

from hsface.cube import Cube
from hsface.imaging.spectral import interpolation_weights, mix_bands

_NO_DATA = np.float64(1e30)  # beyond this lie only markers for a missing value, and infinity
_HOT_PIXEL = 8  # how far beyond the cube's usual range, in widths of that range
_MAX_PIXELS = 2**24  # at this size, any face that the detector can find is still larger than the chip
_STUCK_SPREAD = 0.05  # the spread along a stuck line, as a share of that along the lines beside it
_SAMPLES_A_LINE = 24


def reduced(cube: Cube) -> Cube:
    """Average blocks of pixels if the frame is very large, so that no later step copies the full size."""
    rows, cols = cube.data.shape[:2]
    factor = min(math.ceil(math.sqrt(rows * cols / _MAX_PIXELS)), rows, cols)
    if factor == 1:
        return cube
    rows, cols = rows // factor, cols // factor
    total = np.zeros((rows, cols, cube.n_bands), np.float32)
    for top, left in np.ndindex(factor, factor):
        total += cube.data[top::factor, left::factor][:rows, :cols]
    total /= factor**2
    return replace(cube, data=total if cube.data.dtype.kind == "f" else total.round().astype(cube.data.dtype))


def repair(cube: Cube) -> Cube:
    """A finite cube of the same shape, unless it has over 16 megapixels.

    An ignored or hot pixel, or a stuck line, is filled from those around it. A bad, empty or constant band is
    interpolated from its neighbours, which adds nothing to the statistics, and is listed in `bad_bands`.
    """
    stack = reduced(cube).stack
    if stack.dtype.kind == "f" and not (stack.min() > -_NO_DATA and stack.max() < _NO_DATA):
        stack = np.array([_fill_holes(band) for band in stack])
    if not cube.is_photograph:
        stack = _without_hot_pixels(_without_stuck_lines(stack))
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


def _without_stuck_lines(stack: np.ndarray) -> np.ndarray:
    """A line scanner's stuck element gives one value all along a column or a row of one band."""
    for _ in ("columns", "rows"):
        if min(stack.shape[1:]) >= _SAMPLES_A_LINE and (stuck := _stuck_columns(stack)).any():
            stack = stack.astype(np.float32)
            for band, column in zip(*np.nonzero(stuck), strict=True):
                good = np.flatnonzero(~stuck[band])
                nearest = good[np.argsort(np.abs(good - column))[:2]]
                stack[band, :, column] = stack[band][:, nearest].mean(axis=1)
        stack = stack.swapaxes(1, 2)
    return stack


def _stuck_columns(stack: np.ndarray) -> np.ndarray:
    """A mask of shape (bands, cols). More than two side by side are not stuck, but a margin or a saturated wall."""
    samples = stack[:, :: stack.shape[1] // _SAMPLES_A_LINE].astype(np.float32, order="C")
    samples -= samples.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.einsum("bsc,bsc->bc", samples, samples))
    padded = np.pad(spreads, ((0, 0), (2, 2)))
    left, right = np.maximum(padded[:, :-4], padded[:, 1:-3]), np.maximum(padded[:, 3:-1], padded[:, 4:])
    return spreads < _STUCK_SPREAD * np.minimum(left, right)


def _without_hot_pixels(stack: np.ndarray) -> np.ndarray:
    """A hot pixel takes the median around it. A small bright object survives, being its own median."""
    step = max(min(stack.shape[1:]) // 24, 1)
    low, high = np.percentile(stack[:, ::step, ::step].astype(float), [1, 99])
    low, high = low - _HOT_PIXEL * (high - low), high + _HOT_PIXEL * (high - low)
    has_no_cold = (stack.dtype.kind == "u" and low <= 0) or low <= stack.min()
    if low == high or (has_no_cold and stack.max() <= high):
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
