"""Which files of one folder are captures, and whether the folder itself is one."""

import re
from contextlib import suppress
from pathlib import Path

from hsface.errors import HsfaceError, Problem, ReadError
from hsface.io.datasets.by_products import Previews, lesser_products
from hsface.io.failures import reporting
from hsface.io.formats.bands_or_photos import band_series
from hsface.io.formats.envi_files import find_data_file, header_of
from hsface.io.formats.envi_header import read_header
from hsface.io.formats.signatures import format_of, is_video, read_head
from hsface.io.names import ENVI_DATA_SUFFIXES, FORMAT_BY_SUFFIX, has_preview_word, is_document, suffix
from hsface.io.options import ReadOptions


def captures_in(folder: Path, files: list[Path], options: ReadOptions) -> tuple[list[Path], list[Problem]]:
    """The captures among these files, and a problem for each other file that the user may have meant as one.

    If the files are a cube's bands or a burst's frames, `folder` stands for them.
    """
    formats, problems = _formats(files)

    def in_format(*names: str) -> list[Path]:
        return [file for file, name in formats.items() if name in names]

    cubes = in_format("envi", "matlab", "hdf5", "numpy")
    previews = Previews(cubes, in_format("tiff"))
    # The previews of numbered cubes form a series too, which must not be taken for bands.
    images = [image for image in in_format("photo", "tiff") if not previews.is_namesake(image)]
    with reporting(folder):
        bands = band_series(images, options)
    captures = cubes + in_format("video")
    if bands is None:
        captures += [image for image in images if image not in previews]
    else:
        others = [image for image in images if image not in bands.files and not has_preview_word(image)]
        cause = "skipped: it lies among a cube's bands but is not one of them"
        problems += [Problem(cause, "skipped", image) for image in others]

    lesser = lesser_products(captures, options)
    for path, kept in lesser.items():
        problems.append(Problem(f"left out, since {kept.name} is the same exposure", "same_exposure", path))
    captures = [path for path in captures if path not in lesser]

    if options.folders == "frames" and not all(map(is_video, captures)):
        return [folder, *filter(is_video, captures)], problems
    return [folder, *captures] if bands else captures, problems


def _formats(files: list[Path]) -> tuple[dict[Path, str], list[Problem]]:
    formats, problems = {}, []
    for file in files:
        try:
            with reporting(file):
                if name := _format(file):
                    formats[file] = name
        except ReadError as error:
            problems.append(Problem(f"skipped: {error.problem.cause}", "skipped", file))
    return formats, problems


def _format(file: Path) -> str | None:
    """None for a document, and for data that a header stands for. A file with a known suffix is not opened."""
    if is_document(file):
        return None
    if header := header_of(file):
        if header == file:
            return "envi"
        _check_is_data_of(header, file)
        return None
    if suffix(file) in FORMAT_BY_SUFFIX:
        return FORMAT_BY_SUFFIX[suffix(file)]
    if suffix(file) not in ENVI_DATA_SUFFIXES and file.is_file() and _is_text(read_head(file)):
        return None
    return format_of(file)


def _check_is_data_of(header: Path, file: Path) -> None:
    """A header is one capture, so a second data file beside it would otherwise go unmentioned."""
    data_file = file
    with suppress(HsfaceError, OSError):  # the header's faults are reported when it is read
        data_file = find_data_file(header, read_header(header))
    if not data_file.samefile(file):
        raise HsfaceError(f"its header is read with {data_file.name}: name this file to read it")


def _is_text(head: bytes) -> bool:
    is_netpbm = re.match(rb"P[1-6]\s", head)
    return not is_netpbm and not re.search(rb"[\x00-\x08\x0e-\x1a]", head) and head.isascii()
