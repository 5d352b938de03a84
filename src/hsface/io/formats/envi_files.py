"""Pairs an ENVI header with its data file, by their names. A path inside a header is never followed."""

import glob
import re
from contextlib import suppress
from pathlib import Path

from hsface.errors import HsfaceError
from hsface.io.formats.envi_header import Header, read_header
from hsface.io.formats.readers import image_shape
from hsface.io.formats.signatures import format_by_signature, read_head
from hsface.io.names import ENVI_DATA_SUFFIXES, FORMAT_BY_SUFFIX, IMAGE_SUFFIXES, header_candidates, suffix

# The values of `file type` which say that the data file is not raw numbers, and its format then.
_CONTAINERS = {"tif": "tiff", "png|jpe?g|gif|bmp": "photo", "hdf|netcdf": "hdf5"}


def header_of(path: Path) -> Path | None:
    """The header that describes this file, or that it is. A preview or note that merely shares its name has none."""
    if suffix(path) == ".hdr":
        return path
    for header_path in filter(Path.is_file, header_candidates(path)):
        if suffix(path) in ENVI_DATA_SUFFIXES or header_path.stem == path.name:
            return header_path
        with suppress(HsfaceError, OSError):  # a damaged header is reported when it is read
            header = read_header(header_path)
            if _is_raw_of_right_size(path, header) or find_data_file(header_path, header) == path:
                return header_path
    return None


def find_data_file(header_path: Path, header: Header) -> Path:
    """The header's neighbour with one of the usual suffixes, or else the only one that fits the header."""
    ends = [*ENVI_DATA_SUFFIXES, "", *map(str.upper, ENVI_DATA_SUFFIXES)]
    usual_names = [header_path.with_name(header_path.stem + end) for end in ends]
    usual = [path for path in usual_names if path.is_file()]
    if not _container_type(header):
        for path in usual:
            if is_container(path, header) or path.stat().st_size >= header.layout().file_size:
                return path
    neighbours = [path for path in _neighbours(header_path) if path not in usual]
    candidates = [*usual, *neighbours]
    fitting = [path for path in candidates if _is_container_described(path, header)]
    fitting = fitting or [path for path in candidates if _is_raw_of_right_size(path, header)]
    if len(fitting) > 1:
        raise HsfaceError(f"both {fitting[0].name} and {fitting[1].name} could be its data: name one of them")
    if fitting or usual:
        return (fitting or usual)[0]  # reading says what is wrong with a file that does not fit
    tried = ", ".join(path.name for path in usual_names if not path.suffix.isupper())
    if _container_type(header):
        raise HsfaceError(
            f"its data file is missing: no file of its name has the 'file type' {header['file type'][:40]}",
            "file_missing",
        )
    sizes = "".join(
        f"; {path.name} has {path.stat().st_size} bytes, not {header.layout().file_size}"
        for path in neighbours
    )
    raise HsfaceError(f"its data file is missing: tried {tried}{sizes}", "file_missing")


def is_container(path: Path, header: Header) -> bool:
    """Whether the data file is in a format of its own, such as TIFF, and not raw numbers."""
    if suffix(path) not in FORMAT_BY_SUFFIX and not format_by_signature(read_head(path)):
        return False
    if _container_type(header) or not header.has_shape:
        return True
    # A header may point at the pixels inside such a file, and raw numbers may start like one by chance.
    if header.integer("header offset", 0):
        return False
    return suffix(path) in IMAGE_SUFFIXES or path.stat().st_size != header.layout().file_size


def _container_type(header: Header) -> str | None:
    file_type = header.get("file type", "").lower()
    return next((name for pattern, name in _CONTAINERS.items() if re.search(pattern, file_type)), None)


def _neighbours(header_path: Path) -> list[Path]:
    """The files whose name is the header's with another suffix."""
    named_alike = header_path.parent.glob(f"{glob.escape(header_path.stem)}.*")
    return sorted(
        path
        for path in named_alike
        if path.stem == header_path.stem and suffix(path) != ".hdr" and path.is_file()
    )


def _is_raw_of_right_size(path: Path, header: Header) -> bool:
    if not header.has_shape or suffix(path) in FORMAT_BY_SUFFIX:
        return False
    return path.stat().st_size == header.layout().file_size


def _is_container_described(path: Path, header: Header) -> bool:
    """Whether the file has the format that the header names, or is a TIFF of the header's size."""
    found = format_by_signature(read_head(path)) or FORMAT_BY_SUFFIX.get(suffix(path))
    if wanted := _container_type(header):
        return found == wanted
    if found != "tiff":
        return False
    return not header.has_shape or sorted(image_shape(path)) == sorted(header.shape())
