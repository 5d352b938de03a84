"""A bank of 3-D Gabor wavelets."""

from functools import lru_cache

import numpy as np
from scipy import fft

_FREQUENCIES = (0.25, 0.177, 0.125, 0.088)  # cycles a pixel, half an octave apart


def gabor_magnitudes(stack: np.ndarray) -> np.ndarray:
    """For (bands, rows, cols), the size of 52 responses (4 frequencies, 13 directions), sampled coarsely."""
    spectrum = fft.fftn(stack.astype(np.float32))
    step = -(-len(stack) // 4)
    return np.array(
        [np.abs(fft.ifftn(spectrum * wavelet))[::step, 2::4, 2::4] for wavelet in _bank(stack.shape)]
    )


@lru_cache(maxsize=2)
def _bank(shape: tuple[int, ...]) -> list[np.ndarray]:
    """The wavelets' transfer functions, without any response to a constant."""
    grid = np.stack(np.meshgrid(*map(fft.fftfreq, shape), indexing="ij"), axis=-1)
    quarter = np.arange(4) * np.pi / 4
    directions = [(1.0, 0.0, 0.0)] + [
        (np.cos(polar), np.sin(polar) * np.sin(azimuth), np.sin(polar) * np.cos(azimuth))
        for polar in quarter[1:]
        for azimuth in quarter
    ]
    bank = [
        np.exp(-((grid - frequency * np.array(direction)) ** 2).sum(axis=-1) / (2 * (0.4 * frequency) ** 2))
        for frequency in _FREQUENCIES
        for direction in directions
    ]
    return [(wavelet * grid.any(axis=-1)).astype(np.float32) for wavelet in bank]
