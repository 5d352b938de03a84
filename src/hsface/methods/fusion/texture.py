"""The texture of a frontal face, as blocks of gradient directions, and its comparison block by block."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from hsface.face.chip import SHAPE
from hsface.face.regions import nearest_regions
from hsface.methods.fusion.frontal import frontal_map

MODEL_FILE = Path(__file__).with_name("texture_model.npz")
_DIRECTIONS = 8
_CELL = 8
_ROWS, _COLS = np.arange(20, 164, _CELL), np.arange(28, 136, _CELL)  # cell centres, 2 x 2 to a block
_SHIFTS = [(dy, dx) for dy in (0, -3, 3) for dx in (0, -3, 3)]
# The rows and the columns of the cells, by side (as seen, mirrored) and shift.
_CELL_CENTRES = (
    np.array([_ROWS + dy for dy, _ in _SHIFTS])[..., None],
    np.array([[(_COLS + dx, SHAPE[1] - 1 - _COLS - dx)[side] for _, dx in _SHIFTS] for side in (0, 1)])[
        :, :, None
    ],
)
_MIRROR_PENALTY = 0.02
GRID = (len(_ROWS) // 2, len(_COLS) // 2)
# The outer blocks, and most of all the corners, show as much backdrop as head.
_FOCUS = np.ones(GRID, np.float32)
_FOCUS[:, [0, -1]] = 0.6
_FOCUS[np.ix_([0, -2, -1], [0, -1])] = 0.2
_MIN_BLOCKS = 10
_CHUNK = 256  # captures compared at once, to stay in the processor's cache
# Most of a cell's mean is contrast, not direction.
_WITHOUT_CONTRAST = np.kron(np.eye(4), np.eye(_DIRECTIONS) - 0.7 / _DIRECTIONS).astype(np.float32)

# The constants below were chosen on ORL, London, Yale and Canada (docs/methods.md).
# Of the shifts that blur, shadow, glasses and studios cause, against people's differences.
_CONDITION_WEIGHT = 4.0
_SHARED_COVARIANCE = 0.15  # what each block borrows from all the others
_RIDGE = 0.03
_MEAN_DROP_WHEN_COVERED = 0.05  # of strangers' score, from a whole face to none of it
_SPREAD_EXPONENT = -0.25  # strangers' spread goes with this power of the share of blocks compared
_MAX_BLUR_ALLOWANCE = 0.06  # blur takes away the detail in which strangers differ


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
    size, position = np.sqrt(size), angle * np.float32(_DIRECTIONS / (2 * np.pi))
    pooled = np.empty((_DIRECTIONS, *frontal.shape), np.float32)
    for direction, plane in enumerate(pooled):
        offset = np.abs(position - direction)
        votes = size * np.maximum(1 - np.minimum(offset, _DIRECTIONS - offset), 0)
        cv2.GaussianBlur(votes, (0, 0), 2.5, dst=plane)
    squares = np.einsum("dyx,dyx->yx", pooled, pooled)
    energy = np.sqrt(np.maximum(cv2.blur(squares, (25, 25)), 0))  # running sums can dip below
    contrast = energy + 0.3 * energy[60:140, 50:110].mean() + 1e-9
    cells = np.sqrt(pooled[:, *_CELL_CENTRES] / contrast[*_CELL_CENTRES])
    cells = np.moveaxis(np.clip(160 * cells + 0.5, 0, 255).astype(np.uint8), 0, 2)
    cells[1] = cells[1][:, (_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS]  # mirrored directions
    blocks = cells.reshape(2, len(_SHIFTS), _DIRECTIONS, GRID[0], 2, GRID[1], 2).transpose(
        0, 1, 3, 5, 4, 6, 2
    )
    return blocks.reshape(2, len(_SHIFTS), -1, 4 * _DIRECTIONS)


def unshifted_views(blocks: np.ndarray) -> np.ndarray:
    """Views for a capture of which only the stored blocks are left. They score a little lower than all nine."""
    return np.broadcast_to(blocks, (2, 1, *blocks.shape))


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
    share = (
        seen[top : SHAPE[0] - 32, left : SHAPE[1] - left]
        .reshape(GRID[0], 2 * _CELL, GRID[1], -1)
        .mean(axis=(1, 3))
    )
    return np.clip(2 * share - 1, 0, 1).ravel()


@dataclass(frozen=True, eq=False)
class TextureModel:
    """What faces in general look like, fitted once by benchmarks/fit_texture.py and never on a gallery.

    Attributes
    ----------
    mean_face : ndarray of shape (blocks, 32)
    whitening : ndarray of shape (blocks, 32, 32)
        It plays down the directions in which conditions move a block, along with those common among people.
    stranger_mean, stranger_spread : float
        Of the score between the open faces of two people from one studio.
    """

    mean_face: np.ndarray
    whitening: np.ndarray
    stranger_mean: float = 0.0
    stranger_spread: float = 1.0

    @classmethod
    def fit(cls, studios: Sequence[np.ndarray], condition_shifts: np.ndarray) -> "TextureModel":
        """From each studio's blocks, (captures, blocks, 32), and the mean change that each condition makes."""
        studio_means = np.array([blocks.mean(axis=0) for blocks in studios])
        mean_face = studio_means.mean(axis=0)
        covariance = np.mean([_block_covariance(blocks - mean_face) for blocks in studios], axis=0)
        covariance += _CONDITION_WEIGHT * _block_covariance(
            np.vstack([condition_shifts, studio_means - mean_face])
        )
        covariance += _SHARED_COVARIANCE * (covariance.mean(axis=0) - covariance)
        variances, axes = np.linalg.eigh(covariance)
        whitening = axes / np.sqrt(variances + _RIDGE * variances.mean(axis=1, keepdims=True))[:, None]
        return cls(mean_face.astype(np.float32), (_WITHOUT_CONTRAST @ whitening).astype(np.float32))

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{**vars(self), "whitening": self.whitening.astype(np.float16)})

    def z(self, scores: np.ndarray, shared: np.ndarray, blurriness: float) -> np.ndarray:
        """Scores on strangers' scale, given the share of blocks that was compared and the probe's blur, 0 to 1."""
        shared = np.maximum(shared, _MIN_BLOCKS / _FOCUS.size)
        mean = self.stranger_mean - _MEAN_DROP_WHEN_COVERED * (1 - shared) + _MAX_BLUR_ALLOWANCE * blurriness
        return (scores - mean) / (self.stranger_spread * shared**_SPREAD_EXPONENT)


@cache
def fitted_model() -> TextureModel:
    with np.load(MODEL_FILE) as stored:
        whitening = stored["whitening"].astype(np.float32)
        return TextureModel(
            stored["mean_face"], whitening, float(stored["stranger_mean"]), float(stored["stranger_spread"])
        )


def _block_covariance(deviations: np.ndarray) -> np.ndarray:
    by_block = (deviations @ _WITHOUT_CONTRAST).transpose(1, 0, 2)
    return by_block.transpose(0, 2, 1) @ by_block / len(deviations)


class TextureCue:
    """Compares a probe with all enrolled captures at once, over the blocks that both show."""

    def __init__(
        self,
        blocks: np.ndarray,
        weights: np.ndarray,
        model: TextureModel,
        earlier: "TextureCue | None" = None,
    ) -> None:
        """`earlier` was fitted on the first of these captures. The blocks are not copied."""
        self.model, self.blocks, self.weights = model, blocks, weights
        known = [earlier.lengths] if earlier else []
        starts = range(len(earlier.lengths) if earlier else 0, len(blocks), _CHUNK)
        new = (
            _lengths(self._whitened(blocks[start : start + _CHUNK].transpose(1, 0, 2))).T for start in starts
        )
        self.lengths: np.ndarray = np.concatenate([*known, *new])

    def z(self, views: np.ndarray, weights: np.ndarray, blurriness: float) -> np.ndarray:
        return self.model.z(self.scores(views, weights), self.weights @ weights / weights.size, blurriness)

    def scores(self, views: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each enrolled capture, the mean cosine of the blocks, each at its best shift."""
        vectors = self._whitened(views.reshape(-1, *views.shape[2:]).transpose(1, 0, 2))
        # With the whitening folded into the probe, the enrolled blocks serve as they are stored.
        filters = (vectors / _lengths(vectors)[..., None]) @ self.model.whitening.mT
        offsets = (filters @ self.model.mean_face[..., None]).reshape(len(filters), *views.shape[:2], 1)
        sides = np.stack([weights, weights.reshape(GRID)[:, ::-1].ravel()], axis=1) * _FOCUS.reshape(-1, 1)
        sums = np.empty((2, len(self.blocks)), np.float32)
        for start in range(0, len(self.blocks), _CHUNK):
            chunk = np.s_[start : start + _CHUNK]
            products = filters @ self.blocks[chunk].astype(np.float32).transpose(1, 2, 0)
            products = products.reshape(*offsets.shape[:3], -1)
            products -= offsets
            sums[:, chunk] = np.einsum(
                "bsn,bs,nb->sn", products.max(axis=2), sides, self.weights[chunk] / self.lengths[chunk]
            )
        # The floor keeps a few lucky blocks from deciding, where two captures have little in common.
        means = sums / np.maximum((self.weights @ sides).T, _MIN_BLOCKS)
        return np.maximum(means[0], means[1] - _MIRROR_PENALTY)

    def _whitened(self, blocks: np.ndarray) -> np.ndarray:
        return (
            np.ascontiguousarray(blocks, np.float32) - self.model.mean_face[:, None]
        ) @ self.model.whitening


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("bni,bni->bn", vectors, vectors)) + np.float32(1e-6)
