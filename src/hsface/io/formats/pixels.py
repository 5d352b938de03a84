"""What the photograph and TIFF readers both do to a decoded picture."""

import numpy as np

# EXIF orientation: whether to mirror, then how many quarter turns anticlockwise.
_ORIENTATIONS = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation not in _ORIENTATIONS:
        return pixels
    mirror, turns = _ORIENTATIONS[orientation]
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, turns))


def collapse_grey(pixels: np.ndarray) -> np.ndarray:
    """One band for a grey picture that was saved in colour."""
    if pixels.shape[2] == 3 and all(np.array_equal(pixels[..., 0], pixels[..., band]) for band in (1, 2)):
        return pixels[..., :1].copy()
    return pixels
