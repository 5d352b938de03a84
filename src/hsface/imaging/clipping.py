"""Noise that a camera or its software has clipped at zero. Stacks are (bands, rows, cols)."""

import math
from statistics import NormalDist

import numpy as np

_N_PAIRS = 4096  # of neighbouring pixels that are looked at in each band
_MIN_CLIPPED = 0.01  # a smaller share of pixels hardly moves a mean
# Where nearly all of a pixel's neighbours are clipped too, that part of the scene is black, and not noisy.
_MAX_CLIPPED_NEIGHBOURS = 0.75
# The mean of what clipping takes from a standard normal distribution whose mean is z.
_Z = np.linspace(0, 6, 61)
_MEAN_DEFICIT = [NormalDist().pdf(z) - z * NormalDist().cdf(-z) for z in _Z]


def unclipped(bands: np.ndarray, measured_in: tuple[slice, slice]) -> np.ndarray:
    """The stack with each zero replaced by the mean of the negative values that it may stand for.

    Noise that is clipped at zero lifts the mean of a dim band, and the more so the darker the skin. This undoes that.
    """
    pixels, neighbours = _pairs(bands[:, *measured_in])
    is_zero = pixels == 0
    is_clipped = is_zero & ~is_zero.all(axis=0)  # what is zero in all bands was masked
    dim = np.flatnonzero(is_clipped.sum(axis=1) > _MIN_CLIPPED * is_clipped.shape[1])
    depths = {band: _depth(neighbours[band, is_clipped[band]]) for band in dim if pixels[band].min() == 0}
    if not any(depths.values()):
        return bands
    result, is_lit = bands.astype(np.float32), bands[is_zero.sum(axis=1).argmin()] != 0
    for band, depth in depths.items():
        result[band] -= np.float32(depth) * (is_lit & (bands[band] == 0))
    return result


def clipping_bias(noisiness: np.ndarray) -> np.ndarray:
    """The share by which clipping at zero lifts a mean, for normal noise of `noisiness` times that mean."""
    return noisiness * np.interp(1 / np.maximum(noisiness, 1e-9), _Z, _MEAN_DEFICIT)


def _pairs(bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pixels spread over the frame and the right neighbour of each, as (bands, pixels)."""
    step = max(1, round(math.sqrt(bands[0].size / _N_PAIRS)))
    left, right = bands[:, ::step, :-1:step], bands[:, ::step, 1::step]
    return left.reshape(len(bands), -1), right.reshape(len(bands), -1)


def _depth(neighbours: np.ndarray) -> float:
    """How far below zero the clipped pixels lay on average, judged from their neighbours, which had the same light.

    The neighbours' mean and their share of zeros give both parameters of a normal distribution censored at zero.
    """
    share = float(np.mean(neighbours == 0))
    if not 0 < share < _MAX_CLIPPED_NEIGHBOURS:
        return 0.0
    z = -NormalDist().inv_cdf(share)  # the mean, in standard deviations
    density = NormalDist().pdf(z)
    sigma = float(neighbours.mean()) / (z * (1 - share) + density)
    return sigma * (density / share - z)
