"""A cube kept as a folder with one image a band."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.failures import reporting
from hsface.io.formats.bands_or_photos import band_series
from hsface.io.formats.limits import check_size, format_shape
from hsface.io.formats.pixels import to_linear, turn_upright
from hsface.io.formats.readers import image_shape, read_file
from hsface.io.formats.series import Series, find_series
from hsface.io.formats.signatures import list_images
from hsface.io.formats.stored import Stored
from hsface.io.names import absolute
from hsface.io.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Stored:
    images = list_images(unwrap(path))
    series = band_series(images, options)
    if series is None and (found := find_series(images)):
        _check_sizes(found[0].files[:1])  # if the images cannot be opened, say that instead
        raise HsfaceError("holds separate captures, not one cube: name one file", "not_bands")
    if series is None:
        raise HsfaceError("is not one capture: it holds no numbered band images and no Specim IQ capture")
    wavelengths = np.array(series.numbers) if series.numbers_are_wavelengths else None
    if wavelengths is None:
        _refuse_gaps(series)
    _check_sizes(series.files)
    return Stored(_stack(series.files), wavelengths, band_axis=0)


def unwrap(folder: Path) -> Path:
    """CAVE's archives unpack to `face_ms/face_ms/`, and either folder stands for the cube."""
    inner = folder / absolute(folder).name
    return inner if inner.name.lower().endswith("_ms") and inner.is_dir() else folder


def _refuse_gaps(series: Series) -> None:
    for (number, file), (following, next_file) in pairwise(zip(series.numbers, series.files, strict=True)):
        if following == number:
            raise HsfaceError(f"{file.name} and {next_file.name} have the same band number")
        if following != number + 1:
            missing = series.name_for(int(number) + 1)
            raise HsfaceError(
                f"a band is missing: no {missing} between {file.name} and {next_file.name}", "band_missing"
            )


def _check_sizes(files: list[Path]) -> None:
    sizes = {}
    for file in files:
        with reporting(Path(file.name)):
            sizes[file] = image_shape(file)[:2]
    usual = Counter(sizes.values()).most_common(1)[0][0]
    for file, size in sizes.items():
        if size != usual:
            raise HsfaceError(
                f"{file.name} is {format_shape(size)}, but other bands are {format_shape(usual)}"
            )
    check_size((*usual, len(files)))


def _stack(files: list[Path]) -> np.ndarray:
    """The bands in linear light, of shape (bands, rows, cols)."""
    first = _read_band(files[0])
    check_size((*first.data.shape[:2], len(files)), first.data.itemsize)
    bands = [first, *map(_read_band, files[1:])]
    dtypes = [band.data.dtype if band.file_dtype is None else band.file_dtype for band in bands]
    for file, dtype in zip(files, dtypes, strict=True):
        if dtype != dtypes[0]:
            raise HsfaceError(f"{file.name} holds {dtype}, but {files[0].name} holds {dtypes[0]}")
    return np.stack(
        [turn_upright(to_linear(band.data, band.gamma), band.orientation)[..., 0] for band in bands]
    )


def _read_band(file: Path) -> Stored:
    with reporting(Path(file.name)):
        band = read_file(file, ReadOptions())
        if band.data.shape[2] != 1:
            raise HsfaceError(f"has {band.data.shape[2]} channels, but a band is one grey image")
    return band
