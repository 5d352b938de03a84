"""Brings what any reader returns to one form: upright, with square pixels, and the bands last and in rising order."""

from dataclasses import replace

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.io.formats.limits import check_size, format_shape
from hsface.io.formats.pixels import to_linear, to_photograph_gamma, turn_upright
from hsface.io.formats.stored import Stored
from hsface.io.options import ReadOptions


def arrange(stored: Stored, options: ReadOptions, likely_n_bands: int | None) -> Stored:
    """As an upright array of (rows, cols, bands). `likely_n_bands` helps to find the band axis of a bare array."""
    wavelengths = stored.wavelengths if options.wavelengths is None else np.asarray(options.wavelengths)
    n_bands = likely_n_bands if wavelengths is None else wavelengths.size
    stored = stored._replace(data=_as_native_numbers(stored.data))
    data = stored.with_bands_last(options.band_axis, n_bands).data
    if options.mosaic_shape:
        data = _split_mosaic(data, options.mosaic_shape)
        if stored.lossy_codec:  # the spectra lie in the finest detail, which is what it drops
            raise HsfaceError(
                f"its codec {stored.lossy_codec!a} is lossy, which mixes a mosaic's bands: record it as FFV1, "
                "uncompressed, or as PNG or TIFF frames",
                "lossy_mosaic",
            )
        # A header's one wavelength is that of the whole frame.
        if options.wavelengths is None and n_bands == 1:
            wavelengths = None
    is_photograph = wavelengths is None and not options.mosaic
    data = (to_photograph_gamma if is_photograph else to_linear)(data, stored.gamma)
    data = turn_upright(data, stored.orientation)
    return stored._replace(data=data, wavelengths=wavelengths, band_axis=2, orientation=1, gamma=None)


def with_square_pixels(data: np.ndarray, aspect: float) -> np.ndarray:
    """Resample the rows of an image that is `aspect` times too tall."""
    n_rows, n_cols, n_bands = data.shape
    if (wanted := max(round(n_rows / aspect), 1)) == n_rows:
        return data
    import cv2

    check_size((wanted, n_cols, n_bands), 4)
    resized = np.empty((n_bands, wanted, n_cols), data.dtype)
    for index in range(n_bands):
        method = cv2.INTER_AREA if wanted < n_rows else cv2.INTER_LINEAR
        band = cv2.resize(data[..., index].astype(float), (n_cols, wanted), interpolation=method)
        resized[index] = band if data.dtype.kind == "f" else band.round()
    return np.moveaxis(resized, 0, 2)


def in_rising_order(data: np.ndarray, wavelengths: np.ndarray | None, bad_bands: tuple[int, ...]) -> Cube:
    """The cube with its bands sorted by wavelength."""
    if not all(0 <= band < data.shape[2] for band in bad_bands):
        raise HsfaceError(f"lists bad bands beyond its {data.shape[2]} bands")
    cube = Cube(data, None, bad_bands)
    if wavelengths is not None and (np.diff(wavelengths) < 0).any():
        order = np.argsort(wavelengths, kind="stable")
        cube, wavelengths = cube.take_bands(order), wavelengths[order]
    return replace(cube, wavelengths=wavelengths)


def _as_native_numbers(data: np.ndarray) -> np.ndarray:
    if data.dtype == bool:
        data = data.astype(np.uint8)
    if data.ndim not in (2, 3) or data.dtype.kind not in "uif":
        raise HsfaceError(
            f"holds {format_shape(data.shape)} of {data.dtype}: expected 2 or 3 axes of real numbers"
        )
    if not data.dtype.isnative:
        data = data.byteswap(inplace=True).view(data.dtype.newbyteorder("="))
    return data


def _split_mosaic(frame: np.ndarray, pattern: tuple[int, int]) -> np.ndarray:
    """One band for each filter of the pattern, row by row. Incomplete patterns at the edges are dropped."""
    height, width = pattern
    n_rows, n_cols = frame.shape[0] // height, frame.shape[1] // width
    if frame.shape[2] != 1 or not n_rows or not n_cols:
        raise HsfaceError(
            f"a mosaic is one grey frame of at least {format_shape(pattern)}, "
            f"but it holds {format_shape(frame.shape)}",
            "option_misfit",
            option="mosaic",
        )
    tiles = frame[: n_rows * height, : n_cols * width].reshape(n_rows, height, n_cols, width)
    return tiles.transpose(0, 2, 1, 3).reshape(n_rows, n_cols, height * width)
