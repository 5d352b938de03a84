"""What a file's name says about it."""

import os
import re
import unicodedata
from pathlib import Path


def _suffixes(names: str) -> tuple[str, ...]:
    return tuple(f".{name}" for name in names.split())


TIFF_SUFFIXES = _suffixes("tif tiff")
PHOTO_SUFFIXES = _suffixes(
    "png apng jpg jpeg jpe jfif mpo pbm pgm ppm pnm pfm bmp dib gif webp heic heif avif jp2 j2k tga pcx qoi"
)
IMAGE_SUFFIXES = PHOTO_SUFFIXES + TIFF_SUFFIXES
VIDEO_SUFFIXES = _suffixes(
    "mp4 m4v mov avi mkv webm mpg mpeg wmv flv ts mts m2ts h264 264 h265 hevc mjpeg mjpg"
)
HDF5_SUFFIXES = _suffixes("h5 hdf5 he5 nc nc4")
CUBE_SUFFIXES = _suffixes("hdr mat npy npz") + HDF5_SUFFIXES
ENVI_DATA_SUFFIXES = _suffixes("img dat raw bsq bil bip spe")
CAMERA_RAW_SUFFIXES = _suffixes("dng cr2 cr3 nef nrw arw orf pef raf rw2 srw")
# The format that a suffix suggests. A file's content overrules it.
FORMAT_BY_SUFFIX = {
    ".mat": "matlab",
    **dict.fromkeys((".npy", ".npz"), "numpy"),
    **dict.fromkeys(HDF5_SUFFIXES, "hdf5"),
    **dict.fromkeys(TIFF_SUFFIXES, "tiff"),
    **dict.fromkeys(PHOTO_SUFFIXES, "photo"),
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
}

_DOCUMENT_SUFFIXES = _suffixes(
    "txt csv tsv md log json xml xsl yaml yml ini html htm pdf doc docx xls xlsx ods odt "
    "db sqlite gallery keys lnk ico py m ipynb sta enp ovr xmp"
)
# What operating systems, file servers and unfinished copies leave among the captures.
_CLUTTER = re.compile(
    r"\..*|~\$.*|__macosx|(readme|licen[cs]e)(\..*)?"
    r"|[#@$~]?(recycle([ ._-]?bin|r|d)?|trash(box|es)?)|network trash folder|temporary items"
    r"|[#@~](recently-|share)?snap(shots?)?|system volume information|lost\+found"
    r"|@(eadir|tmp|transcode)|[@_]*thumb(nail)?s|@__thumb"
    r"|.*\.(part|partial|filepart|tmp|temp|crdownload|download)",
    re.I,
)
_REFERENCE = re.compile(
    r"(?<![a-z])(white[ _-]?dark|dark|white)[ _-]?(ref(erence)?s?|current|frame)(?![a-z])", re.I
)
_PREVIEW = re.compile(r"(?<![a-z])(s?rgb|preview|thumb(nail)?|quicklook)(?![a-z])", re.I)


def suffix(path: Path) -> str:
    return path.suffix.lower()


def is_document(path: Path) -> bool:
    """Whether the suffix is that of notes, tables, scripts or side files, which are never captures."""
    return suffix(path) in _DOCUMENT_SUFFIXES


def header_candidates(data_path: Path) -> list[Path]:
    """The names that a data file's ENVI header may have: `a.img.hdr` or `a.hdr`."""
    stems = dict.fromkeys([data_path.name, data_path.stem])
    return [data_path.with_name(stem + end) for stem in stems for end in (".hdr", ".HDR")]


def absolute(path: Path) -> Path:
    """Without `.` and `..`, but with links kept: a link's own name is the one the user chose."""
    return Path(os.path.normpath(path.absolute()))


def person_name(text: str) -> str:
    """The name as a keyboard types it. macOS decomposes accents and Hangul in file names."""
    return unicodedata.normalize("NFC", text)


def natural_key(path: Path) -> tuple[list[list[str | int]], str]:
    """Sorts s2 before s10, whatever the letter case."""
    return [_text_and_numbers(part) for part in path.parts], str(path)


def _text_and_numbers(name: str) -> list[str | int]:
    runs = re.split(r"(\d+)", name.casefold())  # the digits are at the odd places
    return [int(run) if index % 2 else run for index, run in enumerate(runs)]


def is_clutter(relative_path: Path) -> bool:
    """Whether it is, or lies in, something hidden, deleted, unfinished or made by a file server."""
    return any(map(_CLUTTER.fullmatch, relative_path.parts))


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries in natural order, without clutter."""
    entries = (entry for entry in folder.iterdir() if not is_clutter(Path(entry.name)))
    return sorted(entries, key=lambda entry: natural_key(Path(entry.name)))


def is_reference(path: Path) -> bool:
    """Whether it is named like a dark or white reference."""
    # A bare "white" may also be a person's folder, and "dark" the lighting of a photograph.
    bare_cube = path.stem.lower() in ("dark", "white") and suffix(path) in CUBE_SUFFIXES + TIFF_SUFFIXES
    return bare_cube or bool(_REFERENCE.search(path.stem))


def has_preview_word(image: Path) -> bool:
    return bool(_PREVIEW.search(image.stem))
