"""Resampling along the wavelength axis."""

import numpy as np


def interpolation_weights(source: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """W of shape (wanted, source), such that `W @ spectrum` interpolates linearly and holds the ends."""
    return np.array([np.interp(wanted, source, unit) for unit in np.eye(len(source))]).T


def mix_bands(stack: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weights @ stack` along the band axis, in float32. Goes band by band, so the stack is never copied."""
    mixed = np.zeros((len(weights), *stack.shape[1:]), np.float32)
    for new, old in zip(*np.nonzero(weights), strict=True):
        mixed[new] += np.float32(weights[new, old]) * stack[old]
    return mixed
