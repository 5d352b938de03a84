"""A drawing of nobody's face, for illustrations and test files that may hold no real one."""

import cv2
import numpy as np

from hsface.face.chip import BETWEEN_EYES, EYE_DISTANCE, SHAPE

# (across, down, half width, half height) in eye distances, and how much darker
_SHADOWS = {
    "eye": (0.5, 0, 0.2, 0.07, 0.55),
    "eye socket": (0.42, 0, 0.33, 0.2, 0.25),
    "eyebrow": (0.55, -0.31, 0.3, 0.07, 0.35),
    "side of the nose": (0.27, 0.45, 0.08, 0.25, 0.12),
    "nostril": (0.17, 0.64, 0.14, 0.06, 0.4),
    "fold": (0.45, 0.8, 0.07, 0.2, 0.1),
    "mouth": (0, 1.06, 0.38, 0.05, 0.4),
    "under the lip": (0, 1.3, 0.25, 0.07, 0.12),
}


def sketches(count: int) -> list[np.ndarray]:
    """Frontal faces that differ only in backdrop and grain."""
    rows, cols = np.indices(SHAPE)
    x, y = np.abs(cols - BETWEEN_EYES[0]) / EYE_DISTANCE, (rows - BETWEEN_EYES[1]) / EYE_DISTANCE

    def oval(across: float, down: float, width: float, height: float, sharpness: float = 1) -> np.ndarray:
        return np.exp(-((((x - across) / width) ** 2 + ((y - down) / height) ** 2) ** sharpness))

    head, face = oval(0, 0, 1.4, 1.8, 6), oval(0, 0.25, 1.15, 1.55, 4)
    skin = (0.85 - 0.2 * x**2 - 0.04 * y**2) * np.prod(
        [1 - dark * oval(*place) for *place, dark in _SHADOWS.values()], axis=0
    )
    grains = np.random.default_rng(0).normal(0, 0.1, (count, *SHAPE))
    return [
        (
            face * skin
            + (1 - face) * (0.25 * head + backdrop * (1 - head))
            + cv2.GaussianBlur(grain, (0, 0), 1.5)
        ).astype(np.float32)
        for backdrop, grain in zip(np.linspace(0.2, 0.9, count), grains, strict=True)
    ]
