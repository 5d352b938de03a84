"""What the public array functions ask of their input."""

import numpy as np
from numpy.typing import ArrayLike


def as_image(image: ArrayLike) -> np.ndarray:
    """A finite 2-D float64 array, or a ValueError that says what came."""
    array = np.asarray(image)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "buif":
        raise ValueError(
            f"expected a real image of shape (rows, cols), got {array.dtype} of shape {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError("expected a finite image, got one with NaN or infinity")
    return np.ascontiguousarray(array, float)
