"""A cube kept as a folder with one image a band."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.failures import reporting
from hsface.io.formats import reader_for
from hsface.io.formats.bands_or_photos import band_series
from hsface.io.formats.series import Series, find_series
from hsface.io.formats.stored import Stored, check_size, format_shape
from hsface.io.names import absolute, list_folder
from hsface.io.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Stored:
    entries = list_folder(unwrap(path))
    series = band_series(entries, options)
    if series is None and (found := find_series(entries)):
        _check_sizes(found[0].files[:1])  # if the images cannot be opened, say that instead
        raise HsfaceError(
            "holds separate captures, not one cube: name one file, "
            "or give --folders bands if the numbered images are a cube's bands"
        )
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
            first, start, end = series.files[0].name, len(series.before), -len(series.after)
            missing = f"{first[:start]}{int(number) + 1:0{len(first[start:end])}}{first[end:]}"
            raise HsfaceError(f"a band is missing: no {missing} between {file.name} and {next_file.name}")


def _check_sizes(files: list[Path]) -> None:
    sizes = {}
    for file in files:
        with reporting(Path(file.name)):
            sizes[file] = reader_for(file).shape(file)[:2]
    usual = Counter(sizes.values()).most_common(1)[0][0]
    for file, size in sizes.items():
        if size != usual:
            raise HsfaceError(
                f"{file.name} is {format_shape(size)}, but other bands are {format_shape(usual)}"
            )
    check_size((*usual, len(files)))


def _stack(files: list[Path]) -> np.ndarray:
    first = _read_band(files[0])
    bands = np.empty((len(files), *first.shape), first.dtype)
    bands[0] = first
    for index, file in enumerate(files[1:], 1):
        band = _read_band(file)
        if band.dtype != first.dtype:
            raise HsfaceError(f"{file.name} holds {band.dtype}, but {files[0].name} holds {first.dtype}")
        bands[index] = band
    return bands


def _read_band(file: Path) -> np.ndarray:
    with reporting(Path(file.name)):
        pixels = reader_for(file).read(file, ReadOptions()).data
        if pixels.shape[2] != 1:
            raise HsfaceError(f"has {pixels.shape[2]} channels, but a band is one grey image")
    return pixels[..., 0]
