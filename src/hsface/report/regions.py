"""The regions drawn over a face, and their spectra."""

import cv2
import matplotlib
import numpy as np
from matplotlib.axes import Axes

from hsface.face import regions
from hsface.report.plots import plot_files

# Each zone has its own family of colours, shuffled so that neighbours differ.
_ZONES = {
    "forehead": ("Blues", 0, 10),
    "around the eyes": ("Greens", 10, 19),
    "lower face": ("YlOrRd", 19, 36),
}
_COLOURS = np.vstack(
    [
        matplotlib.colormaps[name](0.35 + 0.6 * (np.arange(stop - start) * 0.382 % 1))[:, :3]
        for name, start, stop in _ZONES.values()
    ]
)


def draw_regions(image: np.ndarray, landmarks: np.ndarray, side: int = 560) -> np.ndarray:
    """An RGB image, enlarged, with each region tinted and numbered."""
    image, points = _enlarged(image, landmarks, side)
    labels = regions.label_image(points, image.shape)
    tinted = np.where(labels[..., None] >= 0, 0.5 * image + 0.5 * _COLOURS[labels], image)
    canvas = np.round(255 * tinted).astype(np.uint8)
    canvas[cv2.morphologyEx(labels.astype(np.int16), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0] = 255
    for region in np.unique(labels[labels >= 0]):
        depth = cv2.distanceTransform((labels == region).astype(np.uint8), cv2.DIST_L2, 3)
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        text = str(region + 1)
        corner = int(x) - 4 * len(text), int(y) + 5
        cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 0), 1, cv2.LINE_AA)
    return canvas / 255


def draw_landmarks(image: np.ndarray, landmarks: np.ndarray, side: int = 560) -> np.ndarray:
    image, points = _enlarged(image, landmarks, side)
    canvas = np.round(255 * image).astype(np.uint8)
    for x, y in np.round(points[:, :2]).astype(int).tolist():
        cv2.circle(canvas, (x, y), 2, (0, 200, 255), -1, cv2.LINE_AA)
    return canvas / 255


def plot_spectra(positions: np.ndarray, spectra: np.ndarray, x_label: str) -> bytes:
    def draw(axes: Axes) -> None:
        marker = "." if len(positions) < 4 else None
        for zone, (_, start, stop) in _ZONES.items():
            for region in range(start, stop):
                label = zone if region == start + 1 else None
                axes.plot(positions, spectra[region], color=_COLOURS[region], label=label, marker=marker)
        axes.set(title="Mean spectrum of each region", xlabel=x_label, ylabel="Value")
        axes.legend(fontsize=8)

    return plot_files(draw)["png"]


def _enlarged(image: np.ndarray, landmarks: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    scale = side / max(image.shape[:2])
    return cv2.resize(image, None, fx=scale, fy=scale), (landmarks + 0.5) * scale - 0.5
