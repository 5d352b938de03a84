"""ENVI and ESRI: a text header beside a file of raw numbers, or beside a TIFF."""

import math
import re
from pathlib import Path

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.envi_files import find_data_file, is_container
from hsface.io.formats.envi_header import INTERLEAVES, Header, Layout, read_header
from hsface.io.formats.limits import check_length, check_size, format_shape
from hsface.io.formats.pixels import as_float, mask_values, rescale
from hsface.io.formats.readers import read_file
from hsface.io.formats.stored import Stored
from hsface.io.formats.wavelengths import from_labels, to_nanometres
from hsface.io.options import ReadOptions

_MAX_TRAILER_BYTES = 4096  # a camera's own notes after the pixels
_RAW_FILE_TYPES = re.compile(r"envi( ?standard| classification)?|other|unknown")
_NO_IMAGE_FILE_TYPES = re.compile(r"spectral library|meta|virtual|fft")
# Both pairs start from the stored numbers. Reflectance is preferred to radiance.
_GAIN_FIELDS = (
    ("data reflectance gain values", "data reflectance offset values"),
    ("data gain values", "data offset values"),
)


def read(path: Path, options: ReadOptions, header_path: Path) -> Stored:
    """Read a cube. `path` is either the header itself or the data file that the user chose."""
    header = read_header(header_path)
    if header.has_shape:
        check_size(header.shape())
    data_path = find_data_file(header_path, header) if path == header_path else path
    # Given wavelengths must also get the user past a damaged list in the header.
    wavelengths = _wavelengths(header) if options.wavelengths is None else None
    if is_container(data_path, header):
        stored = _read_container(data_path, header, options)
    else:
        stored = Stored(_read_raw(data_path, header))
    n_bands = stored.data.shape[2]
    return stored._replace(
        data=_physical_values(stored, header),
        wavelengths=stored.wavelengths if wavelengths is None else wavelengths,
        bad_bands=_bad_bands(header, n_bands) or stored.bad_bands,
        exposure=_exposure(header, n_bands),
    )


def _read_raw(path: Path, header: Header) -> np.ndarray:
    for key in ("file compression", "major frame offsets", "minor frame offsets"):
        if header.numbers(key).any():
            raise HsfaceError(f"the header's '{key}' is not supported: save the cube without it")
    layout, size = header.layout(), path.stat().st_size
    file_type = " ".join(header.get("file type", "envi").lower().split())
    # Cameras put all sorts of names there, so an unknown one passes if the size proves that the data are raw.
    is_raw = _RAW_FILE_TYPES.fullmatch(file_type) or size == layout.file_size
    if not is_raw or _NO_IMAGE_FILE_TYPES.search(file_type):
        raise HsfaceError(
            f"the header's 'file type' {header['file type'][:40]!r} is not supported for {path.name}: "
            "save the cube as ENVI Standard"
        )
    check_size(layout.shape, layout.dtype.itemsize)
    check_length(layout.file_size, size, path.name)
    if size > layout.file_size:
        _check_surplus(path, layout, size)
    axes = INTERLEAVES[layout.interleave]
    data = np.fromfile(path, layout.dtype, math.prod(layout.shape), offset=layout.offset)
    return data.reshape([layout.shape[axis] for axis in axes]).transpose(np.argsort(axes))


def _check_surplus(path: Path, layout: Layout, size: int) -> None:
    """Refuse a file that is longer than its header says, unless the rest is padding, a note or further lines."""
    surplus, data_bytes = size - layout.file_size, layout.file_size - layout.offset
    with path.open("rb") as file:
        head = file.read(min(surplus, _MAX_TRAILER_BYTES))
        file.seek(layout.file_size)
        tail = file.read(_MAX_TRAILER_BYTES)
    is_multiple = surplus % data_bytes == 0
    has_more_lines = layout.interleave != "bsq" and surplus % (data_bytes // layout.shape[0]) == 0
    is_padded = _is_filler(tail) or (surplus <= _MAX_TRAILER_BYTES and not _is_filler(head))
    if is_multiple or not (has_more_lines or is_padded):
        likely = (
            f"its 'data type' probably has {size // data_bytes} times as many bytes a value"
            if is_multiple
            else f"it probably lacks 'header offset = {layout.offset + surplus}', or has a wrong size"
        )
        raise HsfaceError(
            f"the header does not fit {path.name}: expected {layout.file_size} bytes, found {size}: {likely}"
        )


def _is_filler(content: bytes) -> bool:
    """One repeated byte, or text and zeros."""
    return len(set(content)) == 1 or all(byte in (0, 9, 10, 13) or 32 <= byte < 127 for byte in content)


def _read_container(path: Path, header: Header, options: ReadOptions) -> Stored:
    """The file's own reader decodes it, and the header settles which axis holds the bands."""
    stored = read_file(path, options)
    data = np.atleast_3d(stored.data)
    if not header.has_shape:
        n_bands = header.integer("bands", header.numbers("wavelength").size)
        return stored.with_bands_last(options.band_axis, n_bands or None)
    if stored.band_axis is None:
        arrangements = [np.moveaxis(data, axis, 2) for axis in (2, 0, 1)]
    else:  # the second is that of a TIFF with one page for each row
        arrangements = [np.moveaxis(data, stored.band_axis, 2), np.moveaxis(data, 2, 0)]
    for cube in arrangements:
        if cube.shape == header.shape():
            return stored._replace(data=cube, band_axis=2)
    found, described = format_shape(data.shape), format_shape(header.shape())
    raise HsfaceError(f"the header describes {described}, but {path.name} holds {found}")


def _physical_values(stored: Stored, header: Header) -> np.ndarray:
    """(stored * gain + offset) / scale factor, with NaN for the ignored value."""
    data = stored.data
    if "data ignore value" in header:
        data = mask_values(data, [header.number("data ignore value")])
    for gain_key, offset_key in _GAIN_FIELDS:
        gain = _for_each_band(header, gain_key, data.shape[2], default=1)
        offset = _for_each_band(header, offset_key, data.shape[2], default=0)
        if not gain.any():
            raise header.invalid(gain_key, "other than 0")
        if not stored.is_rescaled and ((gain != 1).any() or offset.any()):
            data = rescale(data, gain, offset)
            break
    scale = header.number("reflectance scale factor", 1)
    if not 0 <= scale < math.inf:
        raise header.invalid("reflectance scale factor", "positive")
    if scale not in (0, 1):  # some writers put 0 for "none"
        data = as_float(data)
        data /= scale
    return data


def _for_each_band(header: Header, key: str, n_bands: int, default: float) -> np.ndarray:
    values = header.numbers(key)
    if values.size not in (0, 1, n_bands):
        raise HsfaceError(f"the header's '{key}' has {values.size} entries for {n_bands} bands")
    if not np.isfinite(values).all():
        raise header.invalid(key, "finite")
    return values if values.size else np.array([default], float)


def _wavelengths(header: Header) -> np.ndarray | None:
    """From the list of wavelengths, whose entries may carry their unit, or else from the band names."""
    unit = header.get("wavelength units") or header.get("wavelength unit", "")
    key = "wavelength" if "wavelength" in header else "wavelengths"
    listed = header.get(key, "")
    wavelengths = from_labels(_items(listed)) if re.search(r"\d\s*(nm|um)", listed) else None
    if wavelengths is None:
        wavelengths = to_nanometres(header.numbers(key), unit)
    names = _items(header.get("band names", ""))
    if wavelengths is None and len(names) == header.integer("bands", len(names)):
        return from_labels(names, unit)
    return wavelengths


def _items(text: str) -> list[str]:
    return [item for item in text.split(",") if item.strip()]


def _bad_bands(header: Header, n_bands: int) -> tuple[int, ...]:
    is_good = header.numbers("bbl")
    if is_good.size not in (0, n_bands):
        raise HsfaceError(f"the header's 'bbl' has {is_good.size} entries for {n_bands} bands")
    return tuple(np.flatnonzero(is_good == 0).tolist())


def _exposure(header: Header, n_bands: int) -> np.ndarray | None:
    """Specim's integration time. A camera with two detectors gives one for each, and the bands of the first."""
    times = [
        re.match(r"\d+\.?\d*", header.get(key, "").replace(",", ".")) for key in ("tint", "tint1", "tint2")
    ]
    both, first, second = (float(match[0]) if match else 0.0 for match in times)
    if first and second and (last_band := re.search(r"(\d+)\s*$", header.get("vimg1", "")[-20:])):
        return np.where(np.arange(n_bands) < int(last_band[1]), first, second)
    return np.array([both]) if both else None
