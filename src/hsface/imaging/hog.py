"""Histograms of oriented gradients (Dalal and Triggs 2005)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def hog(images: np.ndarray, *, bins: int = 9, cell: int = 8, block: int = 2) -> np.ndarray:
    """Unsigned gradient histograms in overlapping blocks, normalised by L2-Hys.

    Takes a stack of shape (n, rows, cols) and returns (n, features), ordered as in scikit-image.
    """
    images = np.asarray(images, float)
    down, across = np.zeros((2, *images.shape))
    down[:, 1:-1] = images[:, 2:] - images[:, :-2]
    across[:, :, 1:-1] = images[:, :, 2:] - images[:, :, :-2]
    n, rows, cols = len(images), images.shape[1] // cell, images.shape[2] // cell
    down, across = down[:, : rows * cell, : cols * cell], across[:, : rows * cell, : cols * cell]
    direction = (np.degrees(np.arctan2(down, across)) % 180 * bins / 180).astype(int) % bins
    first_bin = (
        np.arange(0, n * rows * cols * bins, bins).reshape(n, rows, cols).repeat(cell, 1).repeat(cell, 2)
    )
    sums = np.bincount(
        (first_bin + direction).ravel(), np.hypot(down, across).ravel(), n * rows * cols * bins
    )
    cells = sums.reshape(n, rows, cols, bins) / cell**2
    blocks = np.moveaxis(sliding_window_view(cells, (block, block), axis=(1, 2)), 3, -1)
    blocks = blocks.reshape(n, -1, block * block * bins)
    return _unit(np.minimum(_unit(blocks), 0.2)).reshape(n, -1)


def _unit(blocks: np.ndarray) -> np.ndarray:
    return blocks / np.sqrt((blocks**2).sum(axis=2, keepdims=True) + 1e-10)
