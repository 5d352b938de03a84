"""What a file may ask to be done to its decoded pixels: rotation, gamma, gains and no-data values."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Gamma = float | Literal["srgb"] | None

_PHOTOGRAPH_GAMMA = 1 / 2.2  # what the methods take a photograph to have
_GAMMA_TOLERANCE = 0.01  # writers round it to 0.45 or 0.45455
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
    """One band for a grey image that was saved in colour."""
    if pixels.shape[2] == 3 and all(np.array_equal(pixels[..., 0], pixels[..., band]) for band in (1, 2)):
        return pixels[..., :1].copy()
    return pixels


def to_linear(pixels: np.ndarray, gamma: Gamma) -> np.ndarray:
    """Values in proportion to the light, as a cube's are, over the same range. Float if they change."""
    if gamma == "srgb":  # IEC 61966-2-1
        share = pixels / (white := _white(pixels))
        linear = np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)
        return white * linear.astype(np.float32)
    if gamma is None or abs(gamma - 1) < _GAMMA_TOLERANCE:
        return pixels
    return _raise_to(pixels, 1 / gamma)


def to_photograph_gamma(pixels: np.ndarray, gamma: Gamma) -> np.ndarray:
    """Values encoded as an ordinary photograph's are, in the same type."""
    if gamma is None or gamma == "srgb" or abs(gamma - _PHOTOGRAPH_GAMMA) < _GAMMA_TOLERANCE:
        return pixels
    return np.round(_raise_to(pixels, _PHOTOGRAPH_GAMMA / gamma)).astype(pixels.dtype)


def _white(pixels: np.ndarray) -> np.float32:
    return np.float32(np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1)


def _raise_to(pixels: np.ndarray, power: float) -> np.ndarray:
    white = _white(pixels)
    return np.asarray(white * (pixels / white) ** np.float32(power))


def as_float(data: np.ndarray) -> np.ndarray:
    """`data` in the float type that calibration works in, not copied if it already is."""
    return data.astype(np.float64 if data.itemsize == 8 else np.float32, copy=False)


def mask_values(data: np.ndarray, no_data_values: Iterable[float]) -> np.ndarray:
    """NaN in place of the values that stand for no data. The type is kept if there are none."""
    ignored = np.zeros((), bool)
    for value in no_data_values:
        ignored = ignored | (data == float(value))  # a Python float is rounded to the data's precision
    return mask(data, ignored)


def mask(data: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    if ignored.any():
        data = as_float(data)
        data[ignored] = np.nan
    return data


def rescale(data: np.ndarray, gain: ArrayLike, offset: ArrayLike) -> np.ndarray:
    """data * gain + offset, along the last axis and in place if possible. The type is kept if nothing changes."""
    gain, offset = np.asarray(gain, float), np.asarray(offset, float)
    if (gain == 1).all() and not offset.any():
        return data
    data = as_float(data)
    data *= gain
    data += offset
    return data
