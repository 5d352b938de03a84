"""Photographs, and the single images that make up a band folder."""

import math
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from hsface.errors import HsfaceError
from hsface.io.formats.pixels import collapse_grey, turn_upright
from hsface.io.formats.stored import Stored, check_size, too_large
from hsface.io.options import ReadOptions

_FORMATS = ("PNG", "JPEG", "PPM", "BMP", "GIF", "WEBP")
_PLAIN_PNG = ("L", "LA", "RGB", "RGBA", "I;16B", "LA;16B", "RGB;16B", "RGBA;16B")  # Pillow's names


def read(path: Path, options: ReadOptions) -> Stored:
    with _open(path) as image:
        codec, _, offset, arguments = image.tile[0] if image.tile else (None, None, 0, None)
        has_exif = True
        if image.format == "PNG" and arguments in _PLAIN_PNG:
            content = path.read_bytes()
            pixels = _decode_png(content)
            has_exif = b"eXIf" in content  # Pillow would decode the pixels again to look for it
        elif codec == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255:
            pixels = _decode_deep_netpbm(image, path, offset)
        else:
            pixels = _decode(image)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
    return Stored(turn_upright(collapse_grey(np.atleast_3d(pixels)), orientation))


def shape(path: Path) -> tuple[int, int, int]:
    """Rows, columns and channels, from the header alone."""
    with _open(path) as image:
        return image.height, image.width, 1 if Image.getmodebase(image.mode) == "L" else 3


def _open(path: Path) -> ImageFile.ImageFile:
    try:
        image = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large("too many pixels") from None
    except UnidentifiedImageError:
        raise HsfaceError("damaged, or not a PNG, JPEG, PGM, PPM, BMP, GIF or WebP image") from None
    try:
        check_size((image.height, image.width))
    except HsfaceError:
        image.close()
        raise
    return image


def _decode(image: Image.Image) -> np.ndarray:
    if image.mode == "I":  # how Pillow opens a 16-bit PGM
        return np.array(image, np.uint16)
    if image.mode in ("L", "RGB", "F") or image.mode.startswith("I;16"):
        return np.array(image)
    return np.array(image.convert("L" if image.mode in ("1", "LA") else "RGB"))


def _decode_png(content: bytes) -> np.ndarray:
    """libpng is faster than Pillow, which would also cut 16-bit colour to 8 bits. Alpha is dropped."""
    pixels = np.atleast_3d(imagecodecs.png_decode(content))
    return pixels[..., : 3 if pixels.shape[2] > 2 else 1]


def _decode_deep_netpbm(image: Image.Image, path: Path, offset: int) -> np.ndarray:
    """The file's own values, where Pillow would stretch 12-bit grey and cut colour to 8 bits."""
    size = (image.height, image.width, len(image.getbands()))
    return np.fromfile(path, ">u2", math.prod(size), offset=offset).reshape(size).astype(np.uint16)
