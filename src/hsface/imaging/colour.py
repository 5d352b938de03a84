"""Rendering a cube as an image, and turning a photograph back into linear light."""

import numpy as np

from hsface.cube import Cube
from hsface.imaging.blend import GAMMA, blend, tone_map

_CHANNELS_NM = np.array([[605], [545], [460]])
_ENOUGH_VALUES, _ENOUGH_BANDS = 2**25, 8


def thinned(cube: Cube) -> Cube:
    """A view of every few bands of a large cube, which show the scene as well as all of them do."""
    step = min(1 + cube.data.size // _ENOUGH_VALUES, max(cube.n_bands // _ENOUGH_BANDS, 1))
    wavelengths = None if cube.wavelengths is None else cube.wavelengths[::step]
    return Cube(
        cube.data[..., ::step], wavelengths, tuple(b // step for b in cube.bad_bands if b % step == 0)
    )


def picture_of(cube: Cube) -> np.ndarray:
    """The image in which faces are sought: a photograph as it is, and a cube as the blend of its bands."""
    if not cube.is_photograph:
        return tone_map(blend(thinned(cube).stack))
    picture = np.maximum(cube.data[..., 0] if cube.n_bands == 1 else cube.data, 0, dtype=np.float32)
    return picture / max(picture.max(), np.finfo(np.float32).tiny)


def linear_bands(cube: Cube) -> np.ndarray:
    """The stack of shape (bands, rows, cols) in linear light, which a photograph's gamma hides."""
    if not cube.is_photograph:
        return cube.stack
    return np.moveaxis(np.atleast_3d(picture_of(cube)), 2, 0) ** np.float32(GAMMA)


def render(bands: np.ndarray, wavelengths: np.ndarray | None) -> np.ndarray:
    """An RGB picture from 0 to 1 of a linear stack. It is grey unless the bands span the visible range."""
    if wavelengths is None and len(bands) == 3:
        channels = list(bands)
    elif wavelengths is not None and np.abs(wavelengths - _CHANNELS_NM).min(axis=1).max() < 30:
        sensitivities = np.exp(-0.5 * ((wavelengths - _CHANNELS_NM) / 28) ** 2).astype(np.float32)
        channels = [blend(bands, weights / weights.sum()) for weights in sensitivities]
    else:
        channels = [blend(bands)] * 3
    return tone_map(np.dstack(channels))
