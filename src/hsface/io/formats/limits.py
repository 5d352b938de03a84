"""The checks of a file's claimed size, which every reader makes before it allocates memory."""

import math
import os
from collections.abc import Sequence

from hsface.errors import HsfaceError

# A cube of 2048 x 2048 x 448 takes 3.8 GB as counts, and 7.5 GB as reflectance.
_MAX_MEGABYTES = 8000
_MAX_PIXELS = 2**27


def max_bytes() -> int:
    """The most memory that one decoded capture may take."""
    text = os.environ.get("HSFACE_MAX_CAPTURE_MB", "") or str(_MAX_MEGABYTES)
    if not text.isdecimal():
        raise HsfaceError(f"HSFACE_MAX_CAPTURE_MB takes a whole number, got {text!r}")
    return int(text) * 10**6


def check_size(shape: Sequence[int], itemsize: int = 1) -> None:
    """Refuse a claimed shape that is empty or too large. Which axis holds the bands does not matter."""
    sides = sorted(int(side) for side in shape)
    if not sides or sides[0] < 1:
        raise HsfaceError(f"holds no pixels: its size is {format_shape(shape) or 'one value'}")
    if (size := math.prod(sides) * itemsize) > max_bytes():
        claim = f"{format_shape(shape)} values, or {size / 1e6:,.0f} MB"
        raise HsfaceError(f"claims {claim}, over the limit of {max_bytes() / 1e6:,.0f} MB", "too_large")
    if math.prod(sides[-2:]) > _MAX_PIXELS:
        raise too_many_pixels(format_shape(shape))


def too_many_pixels(claim: str) -> HsfaceError:
    return HsfaceError(f"claims {claim} pixels, over the limit of {_MAX_PIXELS:,} a band")


def check_length(expected: int, found: int, name: str = "") -> None:
    """Refuse a file that has fewer bytes than its header needs."""
    if found < expected:
        raise HsfaceError(
            f"{name} is too short: expected {expected} bytes, found {found}".lstrip(), "cut_off"
        )


def format_shape(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))
