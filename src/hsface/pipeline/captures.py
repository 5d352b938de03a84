"""Which captures a command takes: of a scanned dataset, and of the files that appear in a watched folder."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from hsface.errors import Problem, ReadError
from hsface.io import Capture, Dataset, ReadOptions
from hsface.io.datasets.walking import captures_beside
from hsface.io.formats import specim
from hsface.io.formats.envi_files import header_of
from hsface.io.names import (
    CUBE_SUFFIXES,
    ENVI_DATA_SUFFIXES,
    IMAGE_SUFFIXES,
    is_clutter,
    is_document,
    is_reference,
    suffix,
)

_log = logging.getLogger(__name__)


def announced(dataset: Dataset, *, names_count: bool = True) -> Dataset:
    """Log what a scan left out or doubted, so that no guess is silent."""
    for problem in dataset.problems:
        if names_count or problem.code != "person_in_doubt":
            _log.warning("%s", problem)
    return dataset


def to_enrol(
    dataset: Dataset, path: Path, refuse: Callable[[Problem], object] | None = None
) -> list[Capture]:
    """A manifest's probes, strangers, attacks and training people are not meant to be enrolled.

    If `refuse` is given, captures whose person is in doubt are left out too, and it is called with the reason.
    """
    if refuse:
        for doubt in dict.fromkeys(capture.doubt for capture in dataset.captures if capture.doubt):
            refuse(doubt.reworded(f"not enrolled, since {doubt.cause}"))
    others = Counter(capture.role for capture in dataset.captures if capture.role not in (None, "gallery"))
    if others:
        listed = ", ".join(f"{count} {role}" for role, count in others.items())
        _log.warning(
            "%s", Problem(f"only the role gallery is enrolled: left out {listed}", "other_roles", path)
        )
    return [one for one in dataset.captures if one.role in (None, "gallery") and not (refuse and one.doubt)]


def strangers_in(dataset: Dataset, path: Path) -> list[Capture]:
    """A manifest's strangers if it names any, and else all but its attacks."""
    named = [capture for capture in dataset.captures if capture.role == "stranger"]
    return named or live_in(dataset, path)


def live_in(dataset: Dataset, _: Path) -> list[Capture]:
    return [capture for capture in dataset.captures if capture.role != "attack"]


def attacks_in(dataset: Dataset, _: Path) -> list[Capture]:
    """A manifest's attacks, and every capture that has no role."""
    return [capture for capture in dataset.captures if capture.role in (None, "attack")]


def captures_of(files: Sequence[Path], root: Path, options: ReadOptions) -> list[Path | None]:
    """The capture that each file under `root` is, or is a part of. None for a file that a scan would pass over."""

    band_folders: set[Path] = set()

    def capture_of(file: Path) -> Path | None:
        if is_clutter(file.relative_to(root)):
            return None
        for folder in file.parents[:2]:
            if folder.is_relative_to(root) and specim.locate(folder, options):
                return folder
        cube = header_of(file) or file
        if is_document(file) or is_reference(cube):
            return None
        if file.parent in band_folders and suffix(file) in IMAGE_SUFFIXES:
            return file.parent
        if suffix(cube) in ENVI_DATA_SUFFIXES:  # its header may still come
            return file.parent if options.folders == "frames" else cube
        try:
            found = captures_beside(cube, options, CUBE_SUFFIXES if suffix(cube) in CUBE_SUFFIXES else None)
        except (ReadError, OSError):
            found = [file.parent]  # reading it says why
        if cube in found:
            return cube
        if file.parent in found and (suffix(file) in IMAGE_SUFFIXES or options.folders == "frames"):
            band_folders.add(file.parent)
            return file.parent
        return None

    return [capture_of(file) for file in files]
