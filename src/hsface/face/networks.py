"""Google's BlazeFace detector and Face Mesh, run through OpenCV. Images are grey or RGB, from 0 to 1."""

import threading
from dataclasses import dataclass

import cv2
import numpy as np

from hsface import downloads
from hsface.imaging import geometry

DETECTOR_SHAPE = (128, 128)
MESH_SHAPE = (192, 192)
_MIN_LOGIT = -0.5
_ANCHORS = np.array(
    [
        ((col + 0.5) * 128 / cells, (row + 0.5) * 128 / cells)
        for cells, repeats in ((16, 2), (8, 6))
        for row in range(cells)
        for col in range(cells)
        for _ in range(repeats)
    ]
)
_loaded = threading.local()  # an OpenCV network holds its input, so threads cannot share one


@dataclass(frozen=True, eq=False)
class Detection:
    """A square box, and six (x, y) points: the eyes (the image's left one first), nose, mouth and ears."""

    centre: np.ndarray
    size: float
    points: np.ndarray
    logit: float

    @property
    def angle(self) -> float:
        across = self.points[1] - self.points[0]
        return float(np.arctan2(across[1], across[0]))

    def overlaps(self, other: "Detection") -> bool:
        return bool(np.hypot(*(self.centre - other.centre)) < 0.5 * max(self.size, other.size))


def detect(image: np.ndarray, to_image: np.ndarray) -> list[Detection]:
    """The faces in one view of an image, in the image's coordinates."""
    view = geometry.sample(image, to_image, DETECTOR_SHAPE, outside=0.3)
    boxes, logits = _run(downloads.DETECTOR, 2 * view - 1, ["regressors", "classificators"])
    likely = logits.ravel() > _MIN_LOGIT
    boxes, logits = boxes.reshape(-1, 8, 2)[likely].astype(float), logits.ravel()[likely]
    sizes = boxes[:, 1].mean(axis=1) * geometry.scale_of(to_image)
    points = geometry.apply(to_image, np.delete(boxes, 1, axis=1) + _ANCHORS[likely, None] - 0.5)
    found = []
    left = np.argsort(-logits)
    while left.size:
        # Neighbouring anchors see the same face: their mean is steadier than the best of them.
        same = np.hypot(*(points[left, 0] - points[left[0], 0]).T) <= 0.3 * abs(sizes[left[0]])
        weights = 1 / (1 + np.exp(-logits[left[same]]))
        mean = np.average(points[left[same]], axis=0, weights=weights)
        size = np.average(sizes[left[same]], weights=weights)
        found.append(Detection(mean[0], float(size), mean[1:], float(logits[left[0]])))
        left = left[~same]
    return found


def mesh(image: np.ndarray, to_image: np.ndarray) -> tuple[np.ndarray, float]:
    """The 468 (x, y, depth) landmarks of the face that fills a view, and the logit that there is one."""
    view = geometry.sample(image, to_image, MESH_SHAPE)
    points, presence = _run(downloads.MESH, view, ["conv2d_21", "conv2d_31"])
    points = points.reshape(-1, 3).astype(float)
    flat = geometry.apply(to_image, points[:, :2] - 0.5)
    return np.column_stack([flat, points[:, 2] * geometry.scale_of(to_image)]), presence.item()


def _run(model: str, view: np.ndarray, outputs: list[str]) -> list[np.ndarray]:
    if not hasattr(_loaded, model):
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        setattr(_loaded, model, cv2.dnn.readNetFromTFLite(np.fromfile(downloads.model_path(model), np.uint8)))
    network = getattr(_loaded, model)
    planes = np.broadcast_to(np.moveaxis(np.atleast_3d(view), 2, 0), (3, *view.shape[:2]))
    network.setInput(np.ascontiguousarray(planes[None], np.float32))
    if len(network.getUnconnectedOutLayersNames()) < len(outputs):
        # OpenCV 5.0 knows only the first output of a TFLite model, and gives the others one at a time.
        return [network.forward(name).copy() for name in outputs]
    return list(network.forward(outputs))
