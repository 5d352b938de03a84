"""Plane transforms as 3 x 3 matrices on (x, y) points, with pixel centres at whole numbers."""

import math

import cv2
import numpy as np


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def scale_of(matrix: np.ndarray) -> float:
    return math.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))


def window(centre: np.ndarray, width: float, angle: float, shape: tuple[int, int]) -> np.ndarray:
    """From the pixels of a view of `shape` to an image, where the view is `width` wide and turned."""
    step = width / shape[1]
    cos, sin = step * math.cos(angle), step * math.sin(angle)
    x, y = (shape[1] - 1) / 2, (shape[0] - 1) / 2
    return np.array(
        [[cos, -sin, centre[0] - (cos * x - sin * y)], [sin, cos, centre[1] - (sin * x + cos * y)], [0, 0, 1]]
    )


def whole_frame(frame: tuple[int, ...], shape: tuple[int, int]) -> np.ndarray:
    """From the pixels of a view of `shape` to an image of shape `frame`, all of which it shows."""
    across, down = frame[1] / shape[1], frame[0] / shape[0]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def bounds(points: np.ndarray, frame: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of an image of shape `frame` that hold the points: one of each at the least."""
    left, top = np.clip(points.min(axis=0), 0, np.array(frame[1::-1]) - 1).astype(int)
    right, bottom = np.maximum(points.max(axis=0), 0).astype(int) + 1
    return slice(top, bottom), slice(left, right)


def fit_similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The turn, scale and shift that take `source` nearest to `target`, by least squares."""
    a, b = source[:, 0] + 1j * source[:, 1], target[:, 0] + 1j * target[:, 1]
    factor = np.vdot(a - a.mean(), b - b.mean()) / np.vdot(a - a.mean(), a - a.mean())
    shift = b.mean() - factor * a.mean()
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]]
    )


def thin_plate_weights(anchors: np.ndarray, points: np.ndarray, smoothing: float) -> np.ndarray:
    """W such that `W @ values` is the thin-plate spline through `values` at the anchors, taken at the points.

    scipy.interpolate has this too, but importing it takes longer than identifying a face.
    """

    def basis(at: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(at[:, None] - anchors, axis=2)
        return np.column_stack([distances**2 * np.log(np.maximum(distances, 1e-12)), np.ones(len(at)), at])

    n_anchors, at_anchors = len(anchors), basis(anchors)
    system = np.vstack([at_anchors, np.hstack([at_anchors[:, n_anchors:].T, np.zeros((3, 3))])])
    system[:n_anchors, :n_anchors] += smoothing * np.eye(n_anchors)
    return basis(points) @ np.linalg.inv(system)[:, :n_anchors]


def sample(
    image: np.ndarray,
    to_image: np.ndarray,
    shape: tuple[int, int],
    outside: float | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """A float32 view of an image, averaged first where the view is much coarser than the image.

    What lies beyond the image takes the value `outside`, or else that of the nearest edge.
    """
    if (factor := int(scale_of(to_image) + 0.25)) > 1:
        image, to_image = _shrink_around(image, to_image, shape, factor)
    return cv2.warpAffine(
        np.ascontiguousarray(image, np.float32),
        to_image[:2],
        shape[::-1],
        dst=out,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
        borderValue=(outside or 0.0,) * 3,
    )


def in_frame(frame: tuple[int, ...], to_image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Which pixels of a view lie inside an image of shape `frame`."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(np.ones(frame[:2], np.uint8), to_image[:2], shape[::-1], flags=flags).astype(bool)


def _shrink_around(
    image: np.ndarray, to_image: np.ndarray, shape: tuple[int, int], factor: int
) -> tuple[np.ndarray, np.ndarray]:
    """Average blocks of `factor` pixels, over just the part of the image that the view needs."""
    size = np.array(image.shape[1::-1])
    factor = min(factor, *size)
    corners = apply(to_image, np.array([[0, 0], [shape[1], 0], [0, shape[0]], shape[::-1]]))
    left, top = start = np.clip(corners.min(0) - 2 * factor, 0, size - factor).astype(int)
    cols, rows = (np.clip(corners.max(0) + 2 * factor, start + factor, size).astype(int) - start) // factor
    part = np.ascontiguousarray(image[top : top + rows * factor, left : left + cols * factor], np.float32)
    to_small = np.diag([1 / factor, 1 / factor, 1])
    to_small[:2, 2] = (0.5 - start) / factor - 0.5
    return cv2.resize(part, (cols, rows), interpolation=cv2.INTER_AREA), to_small @ to_image
