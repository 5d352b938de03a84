"""What a file's name says about it."""

import os
import re
import unicodedata
from pathlib import Path

TIFF_SUFFIXES = (".tif", ".tiff")
PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".pnm", ".bmp", ".gif", ".webp")
IMAGE_SUFFIXES = PHOTO_SUFFIXES + TIFF_SUFFIXES
CUBE_SUFFIXES = (".hdr", ".mat", ".npy", ".npz")
ENVI_DATA_SUFFIXES = (".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".spe")

_CLUTTER = re.compile(r"\..*|__macosx|@eadir|\$recycle\.bin|(readme|licen[cs]e)(\..*)?", re.I)
_REFERENCE = re.compile(r"(?<![a-z])(dark|white)[ _-]?(ref(erence)?s?|current|frame)(?![a-z])", re.I)
_PREVIEW = re.compile(r"(?<![a-z])(s?rgb|preview|thumb(nail)?|quicklook)(?![a-z])", re.I)


def suffix(path: Path) -> str:
    return path.suffix.lower()


def absolute(path: Path) -> Path:
    """Without `.` and `..`, but with links kept: a link's own name is the one the user chose."""
    return Path(os.path.normpath(path.absolute()))


def person_name(text: str) -> str:
    """macOS decomposes accents and Hangul in file names, where a keyboard composes them."""
    return unicodedata.normalize("NFC", text)


def natural_key(path: Path) -> tuple[list[list[str | int]], str]:
    """Sorts s2 before s10, whatever the letter case."""
    parts = (re.split(r"(\d+)", part.casefold()) for part in path.parts)
    return [[int(run) if index % 2 else run for index, run in enumerate(runs)] for runs in parts], str(path)


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries in natural order, without hidden files and what operating systems leave."""
    entries = (entry for entry in folder.iterdir() if not _CLUTTER.fullmatch(entry.name))
    return sorted(entries, key=lambda entry: natural_key(Path(entry.name)))


def is_reference(path: Path) -> bool:
    # A bare "white" may also be a person's folder, and "dark" the lighting of a photograph.
    bare_cube = path.stem.lower() in ("dark", "white") and suffix(path) in CUBE_SUFFIXES + TIFF_SUFFIXES
    return bare_cube or bool(_REFERENCE.search(path.stem))


def has_preview_word(image: Path) -> bool:
    return bool(_PREVIEW.search(image.stem))
