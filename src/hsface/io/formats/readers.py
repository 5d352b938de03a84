"""Hands a file to the reader of its format. A reader is imported on first use, since its library is slow to load."""

from pathlib import Path

from hsface.io.formats.signatures import format_of
from hsface.io.formats.stored import Stored
from hsface.io.options import ReadOptions


def read_file(path: Path, options: ReadOptions) -> Stored:
    """Read a file on its own, whatever ENVI header lies beside it."""
    match format_of(path):
        case "photo":
            from hsface.io.formats.photo import read
        case "tiff":
            from hsface.io.formats.tiff import read
        case "matlab":
            from hsface.io.formats.matlab import read
        case "hdf5":
            from hsface.io.formats.hdf5 import read
        case "numpy":
            from hsface.io.formats.numpy_files import read
        case "video":
            from hsface.io.formats.video import read
    return read(path, options)


def image_shape(path: Path) -> tuple[int, int, int]:
    """Rows, columns and bands of a TIFF or a photograph, without decoding its pixels."""
    if format_of(path) == "tiff":
        from hsface.io.formats.tiff import shape
    else:
        from hsface.io.formats.photo import shape
    return shape(path)
