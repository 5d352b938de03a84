"""From a path to a cube: decode the file, arrange its array, calibrate it and select its bands."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.io.arranging import arrange, in_rising_order, with_square_pixels
from hsface.io.calibration import References, calibrate
from hsface.io.datasets.layouts import known_wavelengths
from hsface.io.failures import reporting
from hsface.io.formats import band_folder, envi, specim
from hsface.io.formats.envi_files import header_of
from hsface.io.formats.readers import read_file
from hsface.io.formats.signatures import check_readable
from hsface.io.formats.stored import Stored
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
    return read_with_defaults(Path(path), replace(options or ReadOptions(), **fields))[0]


def read_with_defaults(
    path: Path,
    options: ReadOptions,
    *,
    own_wavelengths_win: bool = False,
    frame: Stored | None = None,
    references: References | None = None,
) -> tuple[Cube, ReadOptions]:
    """The cube, and the options with which `read` gives the same cube again.

    Parameters
    ----------
    own_wavelengths_win : bool
        Use the options' wavelengths only if the file has none that fit it.
    frame : Stored, optional
        A frame that is already decoded. `path` then only names it.
    references : References, optional
        Keeps the dark and white references from one call to the next.
    """
    with reporting(path):
        # Of a Specim folder, one file inside is read, with the references that lie beside it.
        source, with_references = specim.locate(path, options) or (path, options)
        of_dataset = known_wavelengths(path)
        with reporting(source):
            decode = _decode_with_own_wavelengths if own_wavelengths_win else _decode
            stored = frame or decode(source, options)
            if own_wavelengths_win and stored.wavelengths is not None:
                options = replace(options, wavelengths=None)
            stored = arrange(stored, options, None if of_dataset is None else of_dataset.size)

        wavelengths, n_bands = stored.wavelengths, stored.data.shape[2]
        if wavelengths is None and of_dataset is not None and of_dataset.size == n_bands:
            wavelengths = of_dataset
        if wavelengths is not None and wavelengths.size != n_bands:
            origin = "the file" if options.wavelengths is None else "the option"
            cause = f"has {n_bands} bands, but {origin} gives {wavelengths.size} wavelengths"
            raise HsfaceError(cause, "option_misfit", option="wavelengths")

        with_references = replace(with_references, wavelengths=options.wavelengths)
        data = _calibrated(stored, with_references, {} if references is None else references)
        data = with_square_pixels(data, options.aspect or stored.aspect)
        cube = in_rising_order(data, wavelengths, stored.bad_bands)
        return cube if options.bands is None else select_bands(cube, options.bands), options


def _decode(path: Path, options: ReadOptions) -> Stored:
    if path.is_dir():
        return band_folder.read(path, options)
    check_readable(path)
    header = header_of(path)
    return envi.read(path, options, header) if header else read_file(path, options)


def _decode_with_own_wavelengths(path: Path, options: ReadOptions) -> Stored:
    """The file with its own wavelengths, or with none if they are damaged or do not fit its bands."""
    try:
        stored = _decode(path, replace(options, wavelengths=None))
    except HsfaceError:
        return _decode(path, options)
    counts = (math.prod(options.mosaic_shape),) if options.mosaic_shape else stored.data.shape
    is_usable = stored.wavelengths is not None and stored.wavelengths.size in counts
    return stored if is_usable else stored._replace(wavelengths=None)


def _calibrated(capture: Stored, options: ReadOptions, known: References) -> np.ndarray:
    def reference(role: str, path: Path | str | None) -> Stored | None:
        if not path:
            return None
        if (key := (path, capture.data.shape)) not in known:
            with reporting(Path(f"{role} {path}")):
                known[key] = _read_reference(Path(path), capture, options)
        return known[key]

    dark = reference("the dark reference", options.dark)
    white = reference("the white reference", options.white)
    white_dark = specim.dark_of_white(Path(options.white)) if options.dark and options.white else None
    return calibrate(
        capture, dark, white, reference("the white's dark frame", white_dark), is_mosaic=bool(options.mosaic)
    )


def _read_reference(path: Path, capture: Stored, options: ReadOptions) -> Stored:
    _, n_cols, n_bands = capture.data.shape
    options = ReadOptions(
        options.wavelengths, band_axis=options.band_axis, folders="bands", mosaic=options.mosaic
    )
    reference = arrange(_decode(path, options), options, n_bands)
    _, found_cols, found_bands = reference.data.shape
    if found_cols not in (n_cols, 1) or found_bands != n_bands:
        raise HsfaceError(
            f"has {found_cols} columns and {found_bands} bands, "
            f"but the capture has {n_cols} columns and {n_bands} bands"
        )
    return reference
