"""The one way in: a path to a cube."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.io.datasets.layouts import known_wavelengths
from hsface.io.failures import reporting
from hsface.io.formats import band_folder, reader_for, specim
from hsface.io.formats.stored import Stored, as_float, format_shape
from hsface.io.options import ReadOptions, select_bands


def read(path: Path | str, options: ReadOptions | None = None, **fields: Any) -> Cube:
    """Read one capture: a file, a folder of bands or a Specim IQ folder.

    Parameters
    ----------
    path : path
    options : ReadOptions, optional
    **fields
        Fields of `ReadOptions`, which override those of `options`.

    Raises
    ------
    ReadError
        For any failure, with one line that gives the path and the cause.
    """
    path = Path(path)
    options = replace(options or ReadOptions(), **fields)
    with reporting(path):
        source, options = (path.is_dir() and specim.locate(path, options)) or (path, options)
        with reporting(source):
            stored = _load(source, options)
        given = stored.wavelengths if options.wavelengths is None else np.asarray(options.wavelengths)
        wavelengths = known_wavelengths(path) if given is None else given
        data = _bands_last(stored, options, None if wavelengths is None else wavelengths.size)
        if wavelengths is not None and wavelengths.size != data.shape[2]:
            if given is not None:
                source_name = "the file" if options.wavelengths is None else "the option"
                raise HsfaceError(
                    f"has {data.shape[2]} bands, but {source_name} gives {given.size} wavelengths: "
                    "give one for each band with --wavelengths"
                )
            wavelengths = None
        cube = _in_rising_order(_calibrate(data, options), wavelengths, stored.bad_bands)
        return cube if options.bands is None else select_bands(cube, options.bands)


def _load(path: Path, options: ReadOptions) -> Stored:
    stored: Stored = (band_folder if path.is_dir() else reader_for(path)).read(path, options)
    data = stored.data
    if data.dtype == bool:
        data = data.astype(np.uint8)
    if data.ndim not in (2, 3) or data.dtype.kind not in "uif":
        raise HsfaceError(
            f"holds {format_shape(data.shape)} of {data.dtype}: expected 2 or 3 axes of real numbers"
        )
    if not data.dtype.isnative:
        data = data.byteswap(inplace=True).view(data.dtype.newbyteorder("="))
    return stored._replace(data=data)


def _bands_last(stored: Stored, options: ReadOptions, n_bands: int | None) -> np.ndarray:
    if stored.data.ndim == 2:
        return stored.data[..., None]
    axis = options.band_axis if stored.band_axis is None else stored.band_axis
    return np.moveaxis(stored.data, _band_axis(stored.data.shape, n_bands) if axis is None else axis, 2)


def _band_axis(shape: tuple[int, ...], n_bands: int | None) -> int:
    """The one axis as long as the wavelengths, else an end axis that is much shorter or the odd one out."""
    if n_bands is not None and shape.count(n_bands) == 1:
        return shape.index(n_bands)
    for axis, picture in ((2, shape[:2]), (0, shape[1:])):
        stands_out = 2 * shape[axis] <= min(picture) or picture[0] == picture[1] != shape[axis]
        if stands_out and n_bands not in picture:
            return axis
    raise HsfaceError(
        f"it is unclear which axis of {format_shape(shape)} holds the bands: give --band-axis 0, 1 or 2"
    )


def _calibrate(data: np.ndarray, options: ReadOptions) -> np.ndarray:
    """(raw - dark) / (white - dark), with NaN where the white is no brighter than the dark."""
    if not (options.dark or options.white):
        return data
    dark = _reference("--dark", options.dark, data.shape, options) if options.dark else np.zeros(1)
    data = as_float(data)
    data -= dark.astype(data.dtype)
    if options.white:
        span = _reference("--white", options.white, data.shape, options) - dark
        if not (span > 0).any():
            raise HsfaceError("the --white reference is nowhere brighter than the dark: are they swapped?")
        data /= np.where(span > 0, span, np.nan).astype(data.dtype)
    return data


def _reference(option: str, path: Path | str, shape: tuple[int, ...], options: ReadOptions) -> np.ndarray:
    """A reference averaged over its lines, of shape (cols or 1, bands)."""
    options = ReadOptions(band_axis=options.band_axis, wavelengths=options.wavelengths, folders="bands")
    with reporting(Path(f"{option} {path}")):
        data = _bands_last(_load(Path(path), options), options, shape[2])
        if data.shape[1:] not in (shape[1:], (1, shape[2])):
            found, expected = (f"{each[1]} columns and {each[2]} bands" for each in (data.shape, shape))
            raise HsfaceError(f"has {found}, but the capture has {expected}")
        return np.asarray(np.nanmean(data, axis=0, dtype=np.float64))


def _in_rising_order(data: np.ndarray, wavelengths: np.ndarray | None, bad_bands: tuple[int, ...]) -> Cube:
    if not all(0 <= band < data.shape[2] for band in bad_bands):
        raise HsfaceError(f"lists bad bands beyond its {data.shape[2]} bands")
    cube = Cube(data, None, bad_bands)
    if wavelengths is not None and (np.diff(wavelengths) < 0).any():
        order = np.argsort(wavelengths, kind="stable")
        cube, wavelengths = cube.take_bands(order), wavelengths[order]
    return replace(cube, wavelengths=wavelengths)
