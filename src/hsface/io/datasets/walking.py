"""Finds the captures in a folder tree."""

import re
from collections import deque
from pathlib import Path

from hsface.io.failures import reporting
from hsface.io.formats import specim
from hsface.io.formats.band_folder import unwrap
from hsface.io.formats.bands_or_photos import band_series
from hsface.io.formats.envi import header_candidates
from hsface.io.names import (
    CUBE_SUFFIXES,
    ENVI_DATA_SUFFIXES,
    IMAGE_SUFFIXES,
    TIFF_SUFFIXES,
    absolute,
    has_preview_word,
    is_reference,
    list_folder,
    natural_key,
    suffix,
)
from hsface.io.options import ReadOptions

_UNSUPPORTED = (".heic", ".heif", ".avif", ".jp2", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".h5", ".hdf5")


def find_captures(root: Path, options: ReadOptions) -> tuple[list[Path], list[str]]:
    """The captures at and under `root` in natural order, and a line for each thing that was skipped."""
    captures: list[Path] = []
    problems: list[str] = []
    references = {absolute(Path(path)) for path in (options.dark, options.white) if path}
    references |= {header for path in references for header in header_candidates(path)}
    seen = set()
    pending = deque([root])
    while pending:
        folder = pending.popleft()
        real = folder.resolve()
        if real in seen or (folder != root and root.resolve().is_relative_to(real)):
            problems.append(f"{folder}: skipped, since it leads back to {real}")
            continue
        seen.add(real)
        try:
            is_specim = specim.locate(folder, options)
            entries = [] if is_specim else list_folder(unwrap(folder))
            entries = [
                entry for entry in entries if not is_reference(entry) and absolute(entry) not in references
            ]
            subfolders = {entry: entry.is_symlink() for entry in entries if entry.is_dir()}
        except OSError as error:
            problems.append(f"{folder}: skipped: {error.strerror}")
            continue
        for subfolder, is_link in subfolders.items():
            # Links wait until last, so that a folder is found under its own name first.
            (pending.append if is_link else pending.appendleft)(subfolder)
        files = [entry for entry in entries if entry not in subfolders]
        with reporting(folder):
            captures += [folder] if is_specim else _captures_among(files, folder, options, problems)
    return sorted(captures, key=natural_key), problems


def _captures_among(files: list[Path], folder: Path, options: ReadOptions, problems: list[str]) -> list[Path]:
    problems += [f"{file}: skipped: {cause}" for file in files if (cause := _why_unreadable(file))]
    cubes = [file for file in files if suffix(file) in CUBE_SUFFIXES]
    tiffs = {file for file in files if suffix(file) in TIFF_SUFFIXES and not has_preview_word(file)}
    stems = {file.stem.lower() for file in (*cubes, *tiffs)}
    stems |= {Path(stem).stem for stem in stems if stem.endswith(ENVI_DATA_SUFFIXES)}
    # The previews of numbered cubes form a series too, which must not be taken for bands.
    images = [file for file in files if suffix(file) in IMAGE_SUFFIXES]
    images = [image for image in images if image in tiffs or image.stem.lower() not in stems]
    series = band_series(images, options)
    if series is None:
        return cubes + [image for image in images if not _is_preview(image, stems)]
    others = [image for image in images if image not in series.files and not has_preview_word(image)]
    problems += [f"{image}: skipped: it lies among a cube's bands but is not one of them" for image in others]
    return [folder, *cubes]


def _is_preview(image: Path, cube_stems: set[str]) -> bool:
    if cube_stems and has_preview_word(image):
        return True
    name = image.name.lower()
    beginnings = {name[: gap.start()] for gap in re.finditer(r"[ ._-]", name)}
    return suffix(image) not in TIFF_SUFFIXES and not beginnings.isdisjoint(cube_stems)


def _why_unreadable(file: Path) -> str | None:
    """Why a file that seems meant as a capture is not one."""
    if suffix(file) in _UNSUPPORTED:
        return f"{suffix(file)} files are not supported"
    if suffix(file) in ENVI_DATA_SUFFIXES and not any(map(Path.exists, header_candidates(file))):
        return "it has no ENVI header"
    return None
