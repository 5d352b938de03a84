"""The texture of a frontal face, as blocks of gradient directions, and its comparison block by block."""

from functools import cache

import cv2
import numpy as np

from hsface.face.chip import SHAPE
from hsface.face.sketch import sketches

_DIRECTIONS = 8
_CELL = 8
_ROWS, _COLS = np.arange(20, 164, _CELL), np.arange(28, 136, _CELL)  # cell centres, 2 x 2 to a block
_SHIFTS = [(dy, dx) for dy in (0, -3, 3) for dx in (0, -3, 3)]
_MIRROR_PENALTY = 0.02
GRID = (len(_ROWS) // 2, len(_COLS) // 2)
# The outer blocks, and most of all the corners, show as much backdrop as head.
_FOCUS = np.ones(GRID, np.float32)
_FOCUS[:, [0, -1]] = 0.6
_FOCUS[np.ix_([0, -2, -1], [0, -1])] = 0.2
_LEAST_BLOCKS = 10
_SAMPLE = 1000  # captures that are enough to learn the mean face from
_KEPT = 24  # of a block's 32 whitened directions; the rest hold little but noise
_CHUNK = 256  # captures compared at once, to stay in the processor's cache


def describe(frontal: np.ndarray) -> np.ndarray:
    """Histograms of the face and of its mirror image, each at nine shifts, of which the first is none.

    Returns uint8 of shape (2, 9, blocks, 32).
    """
    smooth = cv2.GaussianBlur(frontal, (0, 0), 0.8)
    size, angle = cv2.cartToPolar(cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1))
    size, position = np.sqrt(size), angle * np.float32(_DIRECTIONS / (2 * np.pi))
    offsets = np.abs(position - np.arange(_DIRECTIONS, dtype=np.float32)[:, None, None])
    votes = size * np.maximum(1 - np.minimum(offsets, _DIRECTIONS - offsets), 0)
    pooled = np.array([cv2.GaussianBlur(plane, (0, 0), 2.5) for plane in votes])
    energy = np.sqrt(np.maximum(cv2.blur((pooled**2).sum(axis=0), (25, 25)), 0))  # running sums can dip below
    dense = np.sqrt(pooled / (energy + 0.3 * energy[60:140, 50:110].mean() + 1e-9))
    dense = np.clip(160 * dense + 0.5, 0, 255).astype(np.uint8)
    mirrored = dense[(_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS, :, ::-1]
    cells = np.array(
        [[view[:, _ROWS + dy][..., _COLS + dx] for dy, dx in _SHIFTS] for view in (dense, mirrored)]
    )
    blocks = cells.reshape(2, len(_SHIFTS), _DIRECTIONS, GRID[0], 2, GRID[1], 2).transpose(
        0, 1, 3, 5, 4, 6, 2
    )
    return blocks.reshape(2, len(_SHIFTS), -1, 4 * _DIRECTIONS)


def block_weights(labels: np.ndarray, visible: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """How far each block can be trusted, from 0 to 1. Hair and ears go with the nearest region."""
    seen = valid.astype(np.float32)
    if (labels >= 0).any() and not visible.all():
        outside = (labels < 0).astype(np.uint8)
        nearest = cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
        seen *= visible[labels[labels >= 0][nearest.astype(int) - 1]]
    top, left = _ROWS[0] - _CELL // 2, _COLS[0] - _CELL // 2
    share = (
        seen[top : SHAPE[0] - 32, left : SHAPE[1] - left]
        .reshape(GRID[0], 2 * _CELL, GRID[1], -1)
        .mean(axis=(1, 3))
    )
    return np.clip(2 * share - 1, 0, 1).ravel()


@cache
def _sketched_blocks() -> np.ndarray:
    return np.array([describe(sketch)[0, 0] for sketch in sketches(12)], np.float32).mean(axis=0)


class BlockMatcher:
    """Compares a probe with all enrolled captures at once, over the blocks that both show.

    A typical face is taken away first, so that what all faces share counts for little. With `adapt`, it is the
    gallery's mean, and the blocks are whitened too. That needs many people: otherwise it is a drawing.
    """

    def __init__(self, blocks: np.ndarray, weights: np.ndarray, *, adapt: bool) -> None:
        self.weights = np.ascontiguousarray(weights.T)
        # Most of a cell's mean is contrast, not direction.
        self.projection = np.kron(np.eye(4), np.eye(_DIRECTIONS) - 0.7 / _DIRECTIONS).astype(np.float32)
        if not adapt:
            self.typical = _sketched_blocks() @ self.projection
        else:
            step = -(-len(blocks) // _SAMPLE)
            sample, seen = blocks[::step] @ self.projection, weights[::step, :, None]
            typical = (sample * seen).sum(axis=0) / (seen.sum(axis=0) + 1e-6)
            spread = ((sample - typical) * seen).transpose(1, 0, 2)
            own = spread.transpose(0, 2, 1) @ spread / len(sample)
            # Few captures say little about one block, so each borrows from all the others.
            variances, axes = np.linalg.eigh(0.6 * own + 0.4 * own.mean(axis=0))
            whiten = axes / np.sqrt(variances + 0.1 * variances.mean(axis=1, keepdims=True) + 1e-3)[:, None]
            whiten = whiten[..., -_KEPT:]
            self.projection, self.typical = self.projection @ whiten, (typical[:, None] @ whiten)[:, 0]
        chunks = (
            blocks[start : start + _CHUNK].transpose(1, 0, 2) for start in range(0, len(blocks), _CHUNK)
        )
        self.units = [self._units(chunk).transpose(0, 2, 1).copy() for chunk in chunks]

    def compare(self, views: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each enrolled capture, the mean cosine of the blocks, each at its best shift."""
        units = self._units(views.reshape(-1, *views.shape[2:]).transpose(1, 0, 2))
        sides = np.stack([weights, weights.reshape(GRID)[:, ::-1].ravel()], axis=1) * _FOCUS.reshape(-1, 1)
        sums = np.empty((2, self.weights.shape[1]), np.float32)
        for number, enrolled in enumerate(self.units):
            chunk = np.s_[:, number * _CHUNK : (number + 1) * _CHUNK]
            best = (units @ enrolled).reshape(len(units), 2, len(_SHIFTS), -1).max(axis=2)
            sums[chunk] = np.einsum("bsn,bs,bn->sn", best, sides, self.weights[chunk])
        # The floor keeps a few lucky blocks from deciding, where two captures have little in common.
        means = sums / np.maximum(sides.T @ self.weights, _LEAST_BLOCKS)
        return np.maximum(means[0], means[1] - _MIRROR_PENALTY)

    def _units(self, blocks: np.ndarray) -> np.ndarray:
        vectors = np.ascontiguousarray(blocks, np.float32) @ self.projection
        vectors -= self.typical[:, None]
        vectors /= np.sqrt(np.einsum("bni,bni->bn", vectors, vectors))[..., None] + 1e-6
        return vectors
