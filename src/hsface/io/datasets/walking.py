"""Finds the captures in a folder tree, in a burst's folder, and beside a new file."""

import os
import re
from collections import deque
from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path

from hsface.errors import Problem
from hsface.io.datasets.contents import captures_in
from hsface.io.formats import specim
from hsface.io.formats.band_folder import unwrap
from hsface.io.formats.signatures import is_video
from hsface.io.names import (
    absolute,
    header_candidates,
    is_clutter,
    is_reference,
    list_folder,
    natural_key,
    suffix,
)
from hsface.io.options import ReadOptions

_MAX_BANDS = 1000  # in a watched folder of bands


def find_captures(root: Path, options: ReadOptions) -> tuple[list[Path], list[Problem]]:
    """The captures at and under `root` in natural order, and a problem for each thing that was skipped."""
    captures: list[Path] = []
    problems: list[Problem] = []
    seen = set()
    pending = deque([root])
    while pending:
        folder = pending.popleft()
        real = folder.resolve()
        if real in seen or (folder != root and root.resolve().is_relative_to(real)):
            problems.append(Problem(f"skipped, since it leads back to {real}", "skipped", folder))
            continue
        seen.add(real)
        try:
            if specim.locate(folder, options):
                captures.append(folder)
                continue
            entries = _without_references(list_folder(unwrap(folder)), options)
            subfolders = {entry: entry.is_symlink() for entry in entries if entry.is_dir()}
        except OSError as error:
            problems.append(Problem(f"skipped: {error.strerror}", "skipped", folder))
            continue
        for subfolder, is_link in subfolders.items():
            # Links wait until last, so that a folder is found under its own name first.
            (pending.append if is_link else pending.appendleft)(subfolder)
        found, skipped = captures_in(folder, [entry for entry in entries if entry not in subfolders], options)
        captures += found
        problems += skipped
    return sorted(captures, key=natural_key), problems


def is_burst(path: Path, options: ReadOptions) -> bool:
    if path.is_dir():
        return options.folders == "frames" and not specim.locate(path, options)
    return options.frame is None and is_video(path)


def frame_files(folder: Path, options: ReadOptions) -> list[Path]:
    """The images or cubes of a folder that is a burst, in natural order."""
    files = _without_references(filter(Path.is_file, list_folder(unwrap(folder))), options)
    found, _ = captures_in(folder, files, replace(options, folders="photos"))
    return sorted((path for path in found if not is_video(path)), key=natural_key)


def captures_beside(file: Path, options: ReadOptions, suffixes: Container[str] | None = None) -> list[Path]:
    """What a scan finds among the files in this file's folder, or among those with these suffixes.

    A watched folder may hold many thousands of files. So unless they could be one cube's bands, only those are
    looked at that have this file's numbers in their names, as its previews and other products do.
    """
    names = os.listdir(file.parent)  # noqa: PTH208 (a Path for each of many thousands is slow)
    if suffixes or len(names) > _MAX_BANDS:
        numbers = set(re.findall(r"\d+", file.stem))
        longest = max(numbers, key=len, default="")
        names = [name for name in names if longest in name]
        names = [name for name in names if set(re.findall(r"\d+", Path(name).stem)) <= numbers]
    files = [file.with_name(name) for name in names if not is_clutter(Path(name))]
    files = [each for each in files if each.is_file() and (not suffixes or suffix(each) in suffixes)]
    return captures_in(file.parent, _without_references(files, options), options)[0]


def _without_references(entries: Iterable[Path], options: ReadOptions) -> list[Path]:
    """Leave out what is named like a dark or white reference, and those that the user gave."""
    given = {absolute(Path(path)) for path in (options.dark, options.white) if path}
    given |= {header for path in given for header in header_candidates(path)}
    return [entry for entry in entries if not is_reference(entry) and absolute(entry) not in given]
