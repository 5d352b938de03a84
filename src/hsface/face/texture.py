"""The texture of a frontal face, as blocks of gradient directions."""

import cv2
import numpy as np

from hsface.face.chip import SHAPE
from hsface.face.frontal import frontal_map
from hsface.face.regions import nearest_regions

DIRECTIONS = 8
_CELL = 8
_ROWS, _COLS = np.arange(20, 164, _CELL), np.arange(28, 136, _CELL)  # cell centres, 2 x 2 to a block
_SHIFTS = [(dy, dx) for dy in (0, -3, 3) for dx in (0, -3, 3)]
# The rows and the columns of the cells, by side (as seen, mirrored) and shift.
_SHIFTED_COLS = np.array([_COLS + dx for _, dx in _SHIFTS])[:, None]
_CELL_CENTRES = (
    np.array([_ROWS + dy for dy, _ in _SHIFTS])[..., None],
    np.array([_SHIFTED_COLS, SHAPE[1] - 1 - _SHIFTED_COLS]),
)
GRID = (len(_ROWS) // 2, len(_COLS) // 2)


def texture_of(grey: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The views that `describe` gives of a chip warped to the frontal shape, and the map of that warp."""
    places = frontal_map(landmarks)
    return describe(cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)), places


def describe(frontal: np.ndarray) -> np.ndarray:
    """Histograms of the face and of its mirror image, each at nine shifts, of which the first is none.

    Returns uint8 of shape (2, 9, blocks, 32).
    """
    smooth = cv2.GaussianBlur(frontal, (0, 0), 0.8)
    size, angle = cv2.cartToPolar(cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1))
    size, position = np.sqrt(size), angle * np.float32(DIRECTIONS / (2 * np.pi))
    pooled = np.empty((DIRECTIONS, *frontal.shape), np.float32)
    for direction, plane in enumerate(pooled):
        offset = np.abs(position - direction)
        votes = size * np.maximum(1 - np.minimum(offset, DIRECTIONS - offset), 0)
        cv2.GaussianBlur(votes, (0, 0), 2.5, dst=plane)
    squares = np.einsum("dyx,dyx->yx", pooled, pooled)
    energy = np.sqrt(np.maximum(cv2.blur(squares, (25, 25)), 0))  # running sums can dip below
    contrast = energy + 0.3 * energy[60:140, 50:110].mean() + 1e-9
    cells = np.sqrt(pooled[:, *_CELL_CENTRES] / contrast[*_CELL_CENTRES])
    cells = np.moveaxis(np.clip(160 * cells + 0.5, 0, 255).astype(np.uint8), 0, 2)
    cells[1] = cells[1][:, (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS]  # mirrored directions
    blocks = cells.reshape(2, len(_SHIFTS), DIRECTIONS, GRID[0], 2, GRID[1], 2).transpose(0, 1, 3, 5, 4, 6, 2)
    return blocks.reshape(2, len(_SHIFTS), -1, 4 * DIRECTIONS)


def block_weights(
    places: np.ndarray, labels: np.ndarray, valid: np.ndarray, visible: np.ndarray
) -> np.ndarray:
    """How much of each block is visible, from 0 to 1. Hair and ears go with the nearest region.

    `places` is the frontal warp, `labels` and `valid` are the chip's, and `visible` has one value a region.
    """
    # Zero is beyond the chip, one is outside the regions, and the regions follow.
    coded = cv2.remap(((labels + 2) * valid).astype(np.uint8), places, None, cv2.INTER_NEAREST)
    labels, seen = coded.astype(int) - 2, (coded > 0).astype(np.float32)
    if (labels >= 0).any() and not visible.all():
        seen *= visible[nearest_regions(labels)[0]]
    top, left = _ROWS[0] - _CELL // 2, _COLS[0] - _CELL // 2
    blocks = seen[top : SHAPE[0] - 32, left : SHAPE[1] - left].reshape(GRID[0], 2 * _CELL, GRID[1], -1)
    return np.clip(2 * blocks.mean(axis=(1, 3)) - 1, 0, 1).ravel()
