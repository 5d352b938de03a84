"""Saves a cube as ENVI, TIFF or NumPy."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.files import write_files
from hsface.io.formats.envi_header import DATA_TYPES
from hsface.io.names import suffix

Writer = Callable[[Cube, BinaryIO], None]


def write(cube: Cube, path: Path | str, *, overwrite: bool = False) -> None:
    """Save `cube` in the format that the suffix names: .hdr or .img, .tif, .npy or .npz.

    All but .npy keep the wavelengths and bad bands. A face is personal data, so only its owner can read
    the file. It appears whole or not at all, and replaces another only if `overwrite` is set.
    """
    contents = {target: partial(writer, cube) for target, writer in _writers(Path(path)).items()}
    write_files(contents, overwrite=overwrite, renewable=False)


def _writers(path: Path) -> dict[Path, Writer]:
    match suffix(path):
        case ".hdr":  # the header comes last, so that it never stands without its data
            return {path.with_suffix(".img"): _envi_data, path: _envi_header}
        case ".img":
            return {path: _envi_data, path.with_suffix(".hdr"): _envi_header}
        case ".tif" | ".tiff":
            return {path: _tiff}
        case ".npy":
            return {path: lambda cube, file: np.save(file, cube.data, allow_pickle=False)}
        case ".npz":
            return {path: _npz}
    raise HsfaceError(f"{path}: cannot write this kind of file: use .hdr, .img, .tif, .npy or .npz")


def _envi_type(cube: Cube) -> int:
    """The code of the narrowest ENVI type that holds the values: there is none for int8 or float16."""
    kinds = "f" if cube.data.dtype.kind == "f" else "ui"
    fitting = [
        code for code, name in DATA_TYPES.items() if name[0] in kinds and np.can_cast(cube.data.dtype, name)
    ]
    if not fitting:
        raise ValueError(f"ENVI has no type for {cube.data.dtype}")
    return min(fitting, key=lambda code: DATA_TYPES[code][1])


def _envi_data(cube: Cube, file: BinaryIO) -> None:
    dtype = "<" + DATA_TYPES[_envi_type(cube)]
    for band in cube.stack:
        file.write(np.ascontiguousarray(band, dtype).data)


def _envi_header(cube: Cube, file: BinaryIO) -> None:
    fields: dict[str, object] = dict(zip(("lines", "samples", "bands"), cube.data.shape, strict=True))
    fields |= {"header offset": 0, "file type": "ENVI Standard", "data type": _envi_type(cube)}
    fields |= {"interleave": "bsq", "byte order": 0}
    if cube.wavelengths is not None:
        fields |= {"wavelength units": "Nanometers", "wavelength": _envi_list(cube.wavelengths)}
    if cube.bad_bands:
        fields["bbl"] = _envi_list(1 - _bad_band_flags(cube))
    file.write("".join(["ENVI\n", *(f"{key} = {value}\n" for key, value in fields.items())]).encode())


def _envi_list(values: np.ndarray) -> str:
    return "{" + ", ".join(map(str, values.tolist())) + "}"


def _bad_band_flags(cube: Cube) -> np.ndarray:
    return np.isin(np.arange(cube.n_bands), cube.bad_bands).astype(np.uint8)


def _tiff(cube: Cube, file: BinaryIO) -> None:
    from tifffile import TiffWriter

    wavelengths = None if cube.wavelengths is None else cube.wavelengths.tolist()
    notes = json.dumps({"wavelengths": wavelengths, "bad_bands": [int(band) for band in cube.bad_bands]})
    with TiffWriter(file, bigtiff=cube.data.nbytes > 2**31) as tiff:
        for index, band in enumerate(cube.stack):
            tiff.write(band, photometric="minisblack", description=None if index else notes, metadata=None)


def _npz(cube: Cube, file: BinaryIO) -> None:
    arrays: dict[str, Any] = {"cube": cube.data, "hsface_bad_bands": _bad_band_flags(cube)}
    if cube.wavelengths is not None:
        arrays["wavelengths"] = cube.wavelengths
    np.savez(file, **arrays)
