"""The text header of a raw cube, in ENVI's syntax or in ESRI's."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hsface.errors import HsfaceError

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
# The axes of (rows, cols, bands), in the order that the file nests them.
INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
_MAX_HEADER_BYTES = 2**22
# The no-break space and the micro sign of a Windows code page, which are not UTF-8, and the zero-width space.
_ODD_CHARACTERS = {0xDCA0: " ", 0xDCB5: "\N{MICRO SIGN}", 0x200B: ""}
_ESRI_SIZE = re.compile(r"ncols[\s=]+\d", re.IGNORECASE)


class Layout(NamedTuple):
    """How the numbers lie in the data file."""

    shape: tuple[int, ...]  # rows, cols, bands
    dtype: np.dtype
    interleave: str
    offset: int

    @property
    def file_size(self) -> int:
        return self.offset + math.prod(self.shape) * self.dtype.itemsize


class Header(dict[str, str]):
    """An ENVI header's fields by lower-case key, without braces. A field with an empty value is absent."""

    def numbers(self, key: str) -> np.ndarray:
        try:
            return np.array([float(item) for item in self.get(key, "").replace(",", " ").split()])
        except ValueError as error:
            raise HsfaceError(f"the header's '{key}' is not numeric ({str(error)[:80]})") from None

    def number(self, key: str, default: float | None = None) -> float:
        values = self.numbers(key)
        if values.size > 1:
            raise self.invalid(key, "one number")
        if values.size == 1:
            return float(values[0])
        if default is None:
            raise HsfaceError(f"the header has no '{key}'")
        return float(default)

    def integer(self, key: str, default: int | None = None) -> int:
        value = self.number(key, default)
        if not (value >= 0 and value.is_integer()):
            raise self.invalid(key, "a whole number")
        return int(value)

    def invalid(self, key: str, expected: str) -> HsfaceError:
        return HsfaceError(f"the header's '{key}' must be {expected}, got {self.get(key, '')[:40]!r}")

    @property
    def has_shape(self) -> bool:
        """False for a header that only adds fields, such as wavelengths, to a TIFF."""
        return "samples" in self and "lines" in self

    def shape(self) -> tuple[int, ...]:
        return self.integer("lines"), self.integer("samples"), self.integer("bands")

    def layout(self) -> Layout:
        shape = self.shape()
        code = self.integer("data type")
        if code not in DATA_TYPES:
            kind = "complex" if code in (6, 9) else "unknown"
            raise HsfaceError(
                f"data type {code} is {kind}: expected one of {', '.join(map(str, DATA_TYPES))}"
            )
        byte_order = self.integer("byte order", 0)
        if byte_order > 1:
            raise self.invalid("byte order", "0 or 1")
        dtype = np.dtype((">" if byte_order else "<") + DATA_TYPES[code])
        interleave = self._interleave("interleave", default="bsq" if shape[2] == 1 else "")
        return Layout(shape, dtype, interleave, self.integer("header offset", 0))

    def _interleave(self, key: str, default: str) -> str:
        interleave = self.get(key, default).lower()
        if interleave not in INTERLEAVES:
            raise self.invalid(key, "bsq, bil or bip")
        return interleave


class EsriHeader(Header):
    """ESRI's header of a .bil, .bip or .bsq file. The fields that mean the same as ENVI's have ENVI's keys."""

    @property
    def has_shape(self) -> bool:
        return True

    def shape(self) -> tuple[int, ...]:
        return self.integer("nrows"), self.integer("ncols"), self.integer("nbands", 1)

    def layout(self) -> Layout:
        layout = Layout(
            self.shape(), self._dtype(), self._interleave("layout", "bil"), self.integer("skipbytes", 0)
        )
        band_row_bytes = layout.shape[1] * layout.dtype.itemsize
        row_bytes = band_row_bytes * layout.shape[2]
        unpadded = {
            "bil": {"bandrowbytes": band_row_bytes, "totalrowbytes": row_bytes},
            "bip": {"totalrowbytes": row_bytes},
            "bsq": {"bandgapbytes": 0},
        }
        for key, size in unpadded[layout.interleave].items():
            if self.integer(key, size) != size:
                raise self.invalid(key, f"{size}, since padding is not supported")
        return layout

    def _dtype(self) -> np.dtype:
        # Cameras give their sensor's depth, such as 12, and store each value in 16 bits.
        n_bits = self.integer("nbits", 8)
        if not (8 <= n_bits <= 16 or n_bits in (32, 64)):
            raise self.invalid("nbits", "8 to 16, 32 or 64")
        kind = {"u": "u", "s": "i", "f": "f"}.get(self.get("pixeltype", "unsignedint")[0].lower())
        if kind is None:
            raise self.invalid("pixeltype", "UNSIGNEDINT, SIGNEDINT or FLOAT")
        order = {"i": "<", "l": "<", "m": ">", "b": ">"}.get(self.get("byteorder", "I")[0].lower())
        if order is None:
            raise self.invalid("byteorder", "I or M")
        return np.dtype(f"{order}{kind}{math.ceil(n_bits / 8)}")


def read_header(path: Path) -> Header:
    if path.stat().st_size > _MAX_HEADER_BYTES:
        raise HsfaceError(f"the header is over the limit of {_MAX_HEADER_BYTES:,} bytes")
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape").translate(_ODD_CHARACTERS)
    # All kinds of space become one.
    stripped = map(str.strip, unicodedata.normalize("NFKC", text).split("\n"))
    lines = [line for line in stripped if line and not line.startswith(";")]
    if lines and lines[0].upper().startswith("ENVI"):
        return Header(_envi_fields(iter(lines[1:])))
    if any(_ESRI_SIZE.match(line) for line in lines):
        return EsriHeader(_esri_fields(iter(lines)))
    raise HsfaceError(
        "not an ENVI header: it must be ASCII or UTF-8 text that starts with ENVI, or ESRI's kind"
    )


def _envi_fields(lines: Iterator[str]) -> Iterator[tuple[str, str]]:
    key = ""
    for line in lines:
        if not line.startswith("{"):  # otherwise the list of the key on the line before
            name, _, line = line.partition("=")
            key = " ".join(name.lower().replace("_", " ").split())
        line = line.lstrip(' \t"')
        value = _braced_value(key, line, lines) if line.startswith("{") else line.partition(";")[0]
        if value := value.strip(' \t"'):
            yield key, value


def _braced_value(key: str, first_line: str, lines: Iterator[str]) -> str:
    pieces = [first_line.removeprefix("{")]
    while "}" not in pieces[-1]:
        pieces.append(next(lines, ""))
        if not pieces[-1]:
            raise HsfaceError(f"the header's {key[:40]!r} has no closing brace")
    return " ".join(pieces).rpartition("}")[0]


def _esri_fields(lines: Iterator[str]) -> Iterator[tuple[str, str]]:
    """A keyword and its value a line. Cameras add their wavelengths between WAVELENGTHS and WAVELENGTHS_END."""
    envi_keys = {
        "nodata": "data ignore value",
        "nodata_value": "data ignore value",
        "wavelength_units": "wavelength units",
    }
    for line in lines:
        key, *values = line.lower().replace("=", " ").split() or [""]
        if key == "wavelengths" and not values:
            while (item := next(lines, "WAVELENGTHS_END")).upper() != "WAVELENGTHS_END":
                values.append(item)
            yield key, ",".join(values)
        elif values:
            yield envi_keys.get(key, key), " ".join(values) if key == "wavelengths" else values[0]
