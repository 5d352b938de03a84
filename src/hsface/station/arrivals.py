"""What new files in a watched folder amount to. These run in a worker, since they open the files."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hsface.cube import Cube
from hsface.errors import HsfaceError, ReadError
from hsface.gallery import Gallery
from hsface.io.datasets.walking import find_captures
from hsface.io.formats import specim
from hsface.io.formats.envi_files import header_of
from hsface.io.names import (
    CUBE_SUFFIXES,
    ENVI_DATA_SUFFIXES,
    IMAGE_SUFFIXES,
    is_document,
    is_reference,
    suffix,
)

_DRAFT_SUFFIXES = (".part", ".partial", ".tmp", ".temp", ".crdownload", ".filepart")


def captures_of(gallery: Gallery, root: Path, files: Sequence[Path]) -> list[Path | None]:
    """The capture that each file is, or is a part of. None for a note, a reference, a preview or a draft."""

    @cache
    def captures_in(folder: Path) -> list[Path]:
        try:
            return find_captures(folder, gallery.options)[0]
        except ReadError:
            return [folder]  # reading it says why

    def capture_of(file: Path) -> Path | None:
        if suffix(file) in _DRAFT_SUFFIXES or any(
            part.startswith(".") for part in file.relative_to(root).parts
        ):
            return None
        for folder in file.parents[:2]:
            if folder.is_relative_to(root) and specim.locate(folder, gallery.options):
                return folder
        if is_document(file) or is_reference(header_of(file) or file):
            return None
        # Cubes are known by their names, which spares a look at the thousands that the folder may hold.
        if suffix(file) in CUBE_SUFFIXES + ENVI_DATA_SUFFIXES or header_of(file):
            return header_of(file) or file
        if file in captures_in(file.parent):
            return file
        return (
            file.parent
            if suffix(file) in IMAGE_SUFFIXES and file.parent in captures_in(file.parent)
            else None
        )

    return [capture_of(file) for file in files]


def look_at(gallery: Gallery, capture: Path) -> tuple[str, bool]:
    """A digest of the capture as it is now, and whether more of it may be on its way."""
    try:
        cube = gallery.read(capture)
    except ReadError as error:
        return str(error), True
    return cube.digest(), _ends_in_zeros(cube) or _lacks_bands(gallery, capture, cube)


def _ends_in_zeros(cube: Cube) -> bool:
    """As a preallocated file does. Whatever the interleave, the last row of an outer band is written last."""
    return any(not cube.data[-1, :, band].any() for band in {0, cube.n_bands - 1} - set(cube.bad_bands))


def _lacks_bands(gallery: Gallery, capture: Path, cube: Cube) -> bool:
    """A folder of bands starts as one picture, and a preview may come before its cube."""
    try:
        bands = gallery.description["bands"]
    except HsfaceError:
        return False
    if not bands or (bands["count"] <= 3 and not bands["wavelengths"]):  # a gallery of photographs
        return False
    return (capture.is_dir() or cube.is_photograph) and cube.n_bands < bands["count"]
