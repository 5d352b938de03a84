"""What every reader returns."""

from typing import NamedTuple

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.limits import format_shape
from hsface.io.formats.pixels import Gamma


class Stored(NamedTuple):
    """A capture as its file holds it, with the bands in the file's order.

    Attributes
    ----------
    band_axis : int or None
        None if the file does not say.
    orientation : int
        The EXIF orientation, which has not been applied.
    gamma : float, "srgb" or None
        The power that the file says the light was raised to, which has not been undone.
    exposure : ndarray of shape (bands,) or (1,), or None
        The integration time, in the camera's own unit.
    is_rescaled : bool
        Whether the file's own gains have been applied, so that a header beside it must not repeat them.
    file_dtype : dtype or None
        The number type in the file, where gains or ignored values may have changed that of `data`.
    lossy_codec : str or None
        The codec of a video's frame, if it may have changed the pixels.
    aspect : float
        A pixel's width over its height, as the file states it. It has not been corrected.
    """

    data: np.ndarray
    wavelengths: np.ndarray | None = None
    bad_bands: tuple[int, ...] = ()
    band_axis: int | None = 2
    orientation: int = 1
    gamma: Gamma = None
    exposure: np.ndarray | None = None
    is_rescaled: bool = False
    file_dtype: np.dtype | None = None
    lossy_codec: str | None = None
    aspect: float = 1.0

    def with_bands_last(self, given_axis: int | None, n_bands: int | None) -> "Stored":
        """As (rows, cols, bands). The file's own band axis comes first, then the user's, and then a guess."""
        if self.data.ndim == 2:
            return self._replace(data=self.data[..., None], band_axis=2)
        axis = given_axis if self.band_axis is None else self.band_axis
        if axis is None:
            axis = _guess_band_axis(self.data.shape, n_bands)
        return self._replace(data=np.moveaxis(self.data, axis, 2), band_axis=2)


def _guess_band_axis(shape: tuple[int, ...], n_bands: int | None) -> int:
    """The only axis of length `n_bands`, or else an end axis that is much shorter or the odd one out."""
    if n_bands is not None and shape.count(n_bands) == 1:
        return shape.index(n_bands)
    for axis, others in ((2, shape[:2]), (0, shape[1:])):
        is_much_shorter = 2 * shape[axis] <= min(others)
        is_odd_one_out = others[0] == others[1] != shape[axis]
        if (is_much_shorter or is_odd_one_out) and n_bands not in others:
            return axis
    raise HsfaceError(
        f"it is unclear which axis of {format_shape(shape)} holds the bands", "band_axis_unclear"
    )
