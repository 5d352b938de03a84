"""ENVI: a text header beside a file of raw numbers."""

import math
import re
from pathlib import Path

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.stored import Stored, as_float, check_size, from_micrometres, guess_nanometres
from hsface.io.names import ENVI_DATA_SUFFIXES, suffix
from hsface.io.options import ReadOptions

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
# The axes of (rows, cols, bands), in the order that the file nests them.
_INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
_MAX_HEADER_BYTES = 2**22

Header = dict[str, str]


def read(path: Path, options: ReadOptions) -> Stored:
    """Read a cube, given its header or its data file."""
    is_header = suffix(path) == ".hdr"
    header = _parse_header(path if is_header else _first_file(header_candidates(path), "ENVI header"))
    shape = [_integer(header, key) for key in ("lines", "samples", "bands")]
    check_size(shape)
    _refuse_packed_data(header)
    data_path = path if not is_header else _first_file(_data_candidates(path), "data file")
    data = _apply_scale_and_ignore_value(_load(data_path, header, shape), header)
    wavelengths = _wavelengths(header) if options.wavelengths is None else None
    return Stored(data, wavelengths, _bad_bands(header, shape[2]))


def header_candidates(data_path: Path) -> list[Path]:
    stems = dict.fromkeys([data_path.name, data_path.stem])
    return [data_path.with_name(stem + end) for stem in stems for end in (".hdr", ".HDR")]


def _data_candidates(header_path: Path) -> list[Path]:
    ends = [*ENVI_DATA_SUFFIXES, "", *map(str.upper, ENVI_DATA_SUFFIXES)]
    return [header_path.with_name(header_path.stem + end) for end in ends]


def _first_file(candidates: list[Path], what: str) -> Path:
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    tried = ", ".join(path.name for path in candidates if not path.suffix.isupper())
    raise HsfaceError(f"its {what} is missing: tried {tried}")


def _parse_header(path: Path) -> Header:
    """Fields by lower-case key, without braces. A field with an empty value counts as absent."""
    if path.stat().st_size > _MAX_HEADER_BYTES:
        raise HsfaceError(f"the header is over the limit of {_MAX_HEADER_BYTES:,} bytes")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = (line for line in map(str.strip, text.split("\n")) if line and not line.startswith(";"))
    if not next(lines, "").upper().startswith("ENVI"):
        raise HsfaceError("not an ENVI header: it must be ASCII or UTF-8 text that starts with ENVI")
    header = {}
    key = ""
    for line in lines:
        if not line.startswith("{"):  # otherwise the list of the key on the line before
            name, _, line = line.partition("=")
            key = " ".join(name.lower().replace("_", " ").split())
        line = line.lstrip(' \t"')
        if line.startswith("{"):
            pieces = [line[1:]]
            while "}" not in pieces[-1]:
                pieces.append(next(lines, ""))
                if not pieces[-1]:
                    raise HsfaceError(f"the header's {key[:40]!r} has no closing brace")
            value = " ".join(pieces).rpartition("}")[0]
        else:
            value = line.partition(";")[0]
        if value := value.strip(' \t"'):
            header[key] = value
    return header


def _numbers(header: Header, key: str) -> np.ndarray:
    try:
        return np.array([float(item) for item in header.get(key, "").replace(",", " ").split()])
    except ValueError as error:
        raise HsfaceError(f"the header's '{key}' is not numeric ({str(error)[:80]})") from None


def _number(header: Header, key: str, default: float | None = None) -> float:
    values = _numbers(header, key)
    if values.size == 1:
        return float(values[0])
    if values.size:
        raise HsfaceError(f"the header's '{key}' must be one number, got {header[key][:40]!r}")
    if default is None:
        raise HsfaceError(f"the header has no '{key}'")
    return default


def _integer(header: Header, key: str, default: float | None = None) -> int:
    value = _number(header, key, default)
    if not (value >= 0 and value.is_integer()):
        raise HsfaceError(f"the header's '{key}' must be a whole number, got {header[key][:40]!r}")
    return int(value)


def _refuse_packed_data(header: Header) -> None:
    for key in ("file compression", "major frame offsets", "minor frame offsets"):
        if _numbers(header, key).any():
            raise HsfaceError(f"the header's '{key}' is not supported: save the cube without it")


def _load(path: Path, header: Header, shape: list[int]) -> np.ndarray:
    code = _integer(header, "data type")
    if code not in DATA_TYPES:
        kind = "complex" if code in (6, 9) else "unknown"
        raise HsfaceError(f"data type {code} is {kind}: expected one of {', '.join(map(str, DATA_TYPES))}")
    byte_order = _integer(header, "byte order", 0.0)
    if byte_order > 1:
        raise HsfaceError(f"the header's 'byte order' must be 0 or 1, got {byte_order}")
    dtype = np.dtype("<>"[byte_order] + DATA_TYPES[code])
    interleave = header.get("interleave", "bsq" if shape[2] == 1 else "").lower()
    if interleave not in _INTERLEAVES:
        raise HsfaceError(f"the header's 'interleave' must be bsq, bil or bip, got {interleave[:40]!r}")
    offset = _integer(header, "header offset", 0.0)
    expected, found = offset + math.prod(shape) * dtype.itemsize, path.stat().st_size
    if found < expected:
        raise HsfaceError(f"{path.name} is too short: expected {expected} bytes, found {found}")
    axes = _INTERLEAVES[interleave]
    data = np.fromfile(path, dtype, math.prod(shape), offset=offset)
    return data.reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes))


def _apply_scale_and_ignore_value(data: np.ndarray, header: Header) -> np.ndarray:
    if "data ignore value" in header and (ignored := data == _number(header, "data ignore value")).any():
        data = as_float(data)
        data[ignored] = np.nan
    scale = _number(header, "reflectance scale factor", 1.0)
    if not 0 <= scale < math.inf:
        raise HsfaceError(f"the header's 'reflectance scale factor' must be positive, got {scale:g}")
    if scale not in (0, 1):  # some writers put 0 for "none"
        data = as_float(data)
        data /= scale
    return data


def _wavelengths(header: Header) -> np.ndarray | None:
    values = _numbers(header, "wavelength")
    unit = header.get("wavelength units", "").lower()
    if not values.size:
        return None
    if not unit:
        return guess_nanometres(values)
    if re.match(r"nm\b|nano", unit):
        return values
    # U+FFFD is what remains of a micro sign that was saved in a Windows code page.
    if re.match(r"(u|mu|\u00b5|\u03bc|\ufffd) ?m?\b|micro", unit):
        return from_micrometres(values)
    return None


def _bad_bands(header: Header, n_bands: int) -> tuple[int, ...]:
    good = _numbers(header, "bbl")
    if good.size not in (0, n_bands):
        raise HsfaceError(f"the header's 'bbl' has {good.size} entries for {n_bands} bands")
    return tuple(np.flatnonzero(good == 0).tolist())
