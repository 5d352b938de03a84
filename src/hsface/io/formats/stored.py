"""What every reader returns, and the limits it checks before it allocates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hsface.errors import HsfaceError

MAX_VALUES = 2**32
MAX_PIXELS = 2**27


class Stored(NamedTuple):
    """A capture as its file holds it: bands in the file's order, on an axis that may be unknown."""

    data: np.ndarray
    wavelengths: np.ndarray | None = None
    bad_bands: tuple[int, ...] = ()
    band_axis: int | None = 2


def check_size(shape: Sequence[int]) -> None:
    """Refuse a claimed shape that is empty or too large. Which axis holds the bands does not matter."""
    sides = sorted(int(side) for side in shape)
    if not sides or sides[0] < 1:
        raise HsfaceError(f"holds no pixels: its size is {format_shape(shape) or 'one value'}")
    if math.prod(sides) > MAX_VALUES or math.prod(sides[-2:]) > MAX_PIXELS:
        raise too_large(f"{format_shape(shape)} values")


def too_large(claim: str) -> HsfaceError:
    return HsfaceError(f"claims {claim}, over the limit of {MAX_PIXELS:,} a band or {MAX_VALUES:,} in all")


def format_shape(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))


def as_float(data: np.ndarray) -> np.ndarray:
    """`data` in the float type that calibration works in, not copied if it already is."""
    return data.astype(np.float64 if data.itemsize == 8 else np.float32, copy=False)


def guess_nanometres(values: np.ndarray) -> np.ndarray | None:
    """Wavelengths that came without a unit, if their size shows it. Band numbers give None."""
    values = np.asarray(values, float).ravel()
    if ((values >= 200) & (values <= 3000)).all():
        return values
    if ((values >= 0.2) & (values <= 3)).all() and (values % 1).any():
        return from_micrometres(values)
    return None


def from_micrometres(values: np.ndarray) -> np.ndarray:
    # Rounded, or 0.41 in single precision would fall outside `--bands 410-500nm`.
    return np.round(values * 1000, 3)
