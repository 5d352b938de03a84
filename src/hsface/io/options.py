"""What the user can tell a reader, and how the text of those options is parsed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError, bad_option

MAX_WAVELENGTHS = 100_000
_NUMBER = r"(\d+(?:\.\d+)?)"
_BAND_RANGE = re.compile(rf"{_NUMBER}(nm)?(?:-{_NUMBER}(nm)?)?")


@dataclass(frozen=True)
class ReadOptions:
    """What a file does not say about itself, and which part of it is wanted.

    Every field is kept in a type that JSON holds, so ``ReadOptions(**json.loads(json.dumps(asdict(options))))``
    equals ``options``.

    Attributes
    ----------
    wavelengths : sequence of float or str, optional
        In nm and in the file's band order, or as text: ``400:700:10`` (inclusive) or ``400,410,420``.
        They replace the file's own, and are kept as a tuple.
    bands : str, optional
        The bands to keep: ``7-30`` or ``1-5,9`` (from 1, inclusive, by rising wavelength) or ``450-680nm``.
    variable : str, optional
        The array to take from a MATLAB, HDF5 or .npz file.
    band_axis : {0, 1, 2}, optional
        The axis of a bare array that holds the bands.
    dark, white : path, optional
        References that turn raw counts into reflectance. They are kept as text.
    folders : {"auto", "bands", "photos", "frames"}
        What a folder of numbered images is. With "frames", a folder's images or cubes are one burst.
    mosaic : str, optional
        The filter pattern of a snapshot camera's frame, as rows and columns: ``4x4``.
    person_level : int, optional
        Which folder above a capture names its person: 1 for ``alice/x.hdr``, 2 for ``alice/day1/x.hdr``.
    aspect : float, optional
        How many times too tall the image is, as when a line scan ran at the wrong speed.
    frame : int, optional
        Take only this frame of a video, counted from 0.
    """

    wavelengths: Sequence[float] | np.ndarray | str | None = None
    bands: str | None = None
    variable: str | None = None
    band_axis: int | None = None
    dark: Path | str | None = None
    white: Path | str | None = None
    folders: str = "auto"
    mosaic: str | None = None
    person_level: int | None = None
    aspect: float | None = None
    frame: int | None = None

    def __post_init__(self) -> None:
        if self.wavelengths is not None:
            object.__setattr__(self, "wavelengths", _parse_wavelengths(self.wavelengths))
        if self.bands is not None:
            _parse_bands(self.bands)
        if self.band_axis not in (None, 0, 1, 2):
            raise bad_option("band_axis", "0, 1 or 2", self.band_axis)
        if self.band_axis is not None:
            object.__setattr__(self, "band_axis", int(self.band_axis))
        for name in ("dark", "white"):
            if path := getattr(self, name):
                object.__setattr__(self, name, os.fspath(path))
        if self.folders not in ("auto", "bands", "photos", "frames"):
            raise bad_option("folders", "auto, bands, photos or frames", self.folders)
        if self.aspect is not None and not 0.1 <= self.aspect <= 10:
            raise bad_option("aspect", "a number from 0.1 to 10", self.aspect)
        if self.mosaic is not None:
            object.__setattr__(self, "mosaic", "{}x{}".format(*_parse_mosaic(self.mosaic)))
        for name, lowest in (("frame", 0), ("person_level", 1)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value >= lowest):
                raise bad_option(name, f"a whole number from {lowest}", value)

    @property
    def mosaic_shape(self) -> tuple[int, int] | None:
        return None if self.mosaic is None else _parse_mosaic(self.mosaic)


def select_bands(cube: Cube, text: str) -> Cube:
    """The bands of `cube` that the text names."""
    ranges, in_nm = _parse_bands(text)
    positions = cube.wavelengths if in_nm else np.arange(1, cube.n_bands + 1)
    if positions is None:
        raise HsfaceError(
            f"the bands {text} need wavelengths, and there are none",
            "option_misfit",
            option="bands",
            needs="wavelengths",
        )
    keep = np.zeros(cube.n_bands, bool)
    for low, high in ranges:
        inside = (low <= positions) & (positions <= high)
        if not inside.any() or (not in_nm and high > cube.n_bands):
            extent = f"{positions[0]:g}-{positions[-1]:g}{'nm' if in_nm else ''}"
            raise HsfaceError(
                f"{text} asks for bands that are not there: it has {extent}", "option_misfit", option="bands"
            )
        keep |= inside
    return cube if keep.all() else cube.take_bands(np.flatnonzero(keep))


def _parse_mosaic(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d?)[x\u00d7]([1-9]\d?)", str(text).lower().replace(" ", ""))
    if not match or match.groups() == ("1", "1"):
        raise bad_option("mosaic", "the pattern's rows and columns, such as 4x4 or 5x5", text)
    return int(match[1]), int(match[2])


def _parse_wavelengths(given: Sequence[float] | np.ndarray | str) -> tuple[float, ...]:
    try:
        values = np.asarray(_expand(given) if isinstance(given, str) else given, float)
        if values.ndim == 1 and values.size and np.isfinite(values).all() and (values > 0).all():
            return tuple(values.tolist())
    except (ArithmeticError, TypeError, ValueError):
        pass
    raise bad_option("wavelengths", "nm as FIRST:LAST:STEP or as 400,410,420", given)


def _expand(text: str) -> list[float]:
    text = text.lower().replace("nm", "")
    if ":" not in text:
        return [float(item) for item in text.replace(",", " ").split()]
    first, last, step = map(float, text.split(":"))
    steps = (last - first) / step + 1e-9  # so that rounding cannot drop the last band
    if not 0 <= steps < MAX_WAVELENGTHS:
        raise ValueError(text)
    return [round(first + step * index, 9) for index in range(int(steps) + 1)]


def _parse_bands(text: str) -> tuple[list[tuple[float, float]], bool]:
    """Inclusive ranges, and whether they are in nm. One `nm` anywhere counts for all."""
    compact = str(text).lower().replace(" ", "")
    in_nm = "nm" in compact
    matches = [_BAND_RANGE.fullmatch(item) for item in compact.split(",")]
    ranges = [(float(match[1]), float(match[3] or match[1])) for match in matches if match]
    if not all(matches) or not all(0 < low <= high for low, high in ranges) or ("." in compact and not in_nm):
        raise bad_option("bands", "ranges from 1, such as 7-30 or 1-5,9, or 450-680nm", text)
    return ranges, in_nm
