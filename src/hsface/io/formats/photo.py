"""Photographs, and the single images that make up a band folder."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile

from hsface.errors import HsfaceError
from hsface.io.formats.jpeg import decode_without_end_marker
from hsface.io.formats.limits import check_size
from hsface.io.formats.pixels import Gamma, collapse_grey
from hsface.io.formats.signatures import is_heif, open_with_pillow, read_head
from hsface.io.formats.stored import Stored
from hsface.io.options import ReadOptions

_PLAIN_PNG = ("L", "LA", "RGB", "RGBA", "I;16B", "LA;16B", "RGB;16B", "RGBA;16B")  # Pillow's names


def read(path: Path, options: ReadOptions) -> Stored:
    with _open(path) as image:
        if image.format == "PNG":
            return _read_png(image, path)
        orientation = _orientation(image)
        codec, _, offset, arguments = image.tile[0] if image.tile else (None, None, 0, None)
        if codec == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255:
            pixels = _decode_deep_netpbm(image, path, offset)
        else:
            pixels = _decode_jpeg(image, path) if image.format == "JPEG" else _decode(image)
    return Stored(collapse_grey(np.atleast_3d(pixels)), orientation=orientation)


def shape(path: Path) -> tuple[int, int, int]:
    """Rows, columns and channels, from the header alone."""
    with _open(path) as image:
        return image.height, image.width, 1 if Image.getmodebase(image.mode) == "L" else 3


@contextmanager
def _open(path: Path) -> Iterator[ImageFile.ImageFile]:
    with _open_heif(path) if is_heif(read_head(path)) else open_with_pillow(path) as image:
        check_size((image.height, image.width))
        yield image


def _open_heif(path: Path) -> ImageFile.ImageFile:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise HsfaceError("a HEIC photograph needs the heic extra: pip install '.[heic]'") from None
    return HeifImageFile(path)


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _decode(image: Image.Image) -> np.ndarray:
    if image.mode == "I" and image.format == "PPM":  # how Pillow opens a 16-bit PGM
        return np.array(image, np.uint16)
    if image.mode in ("L", "RGB", "F") or image.mode.startswith("I"):
        return np.array(image)
    return np.array(image.convert("L" if image.mode in ("1", "LA") else "RGB"))


def _decode_jpeg(image: Image.Image, path: Path) -> np.ndarray:
    """Some cameras leave out the end marker. That is accepted if no pixel is missing."""
    try:
        return _decode(image)
    except OSError:
        if whole := decode_without_end_marker(path.read_bytes()):
            return _decode(whole)
        raise


def _read_png(image: ImageFile.ImageFile, path: Path) -> Stored:
    content = path.read_bytes()
    if image.tile and image.tile[0][3] in _PLAIN_PNG:
        import imagecodecs  # libpng is faster than Pillow, which would also cut 16-bit colour to 8 bits

        pixels = np.atleast_3d(imagecodecs.png_decode(content))
        pixels = pixels[..., : 3 if pixels.shape[2] > 2 else 1]  # without alpha
    else:
        pixels = np.atleast_3d(_decode(image))
    # Pillow would decode the pixels again to look for EXIF.
    orientation = _orientation(image) if b"eXIf" in content else 1
    return Stored(collapse_grey(pixels), orientation=orientation, gamma=_png_gamma(image))


def _png_gamma(image: Image.Image) -> Gamma:
    profile = (image.info.get("icc_profile") or b"").replace(b"\0", b"").lower()  # its name may be in UTF-16
    has_srgb_profile = re.search(rb"s(rgb|gr[ae]y)", profile) and not re.search(rb"linear|g10", profile)
    return "srgb" if "srgb" in image.info or has_srgb_profile else image.info.get("gamma") or None


def _decode_deep_netpbm(image: Image.Image, path: Path, offset: int) -> np.ndarray:
    """The file's own values, where Pillow would stretch 12-bit grey and cut colour to 8 bits."""
    size = (image.height, image.width, len(image.getbands()))
    return np.fromfile(path, ">u2", math.prod(size), offset=offset).reshape(size).astype(np.uint16)
