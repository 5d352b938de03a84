"""Captures with their labels."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hsface.errors import ReadError
from hsface.io.failures import reporting
from hsface.io.formats import reader_for
from hsface.io.names import PHOTO_SUFFIXES, TIFF_SUFFIXES, suffix


@dataclass(frozen=True)
class Capture:
    """One cube or photograph on disk. `role` is "gallery", "probe" or "stranger" if a manifest gives one."""

    path: Path
    person: str
    visit: str | None = None
    role: str | None = None


@dataclass(frozen=True)
class Dataset:
    """What `scan` found.

    Attributes
    ----------
    captures : list of Capture
        In natural order of their paths, or in a manifest's own order.
    layout : {"orl", "polyu", "uwa", "hyper-skin", "cave", "manifest", "folders", "capture"}
    problems : list of str
        One line for each thing that was left out and that the user may have expected.
    """

    captures: list[Capture]
    layout: str
    problems: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """Such as "40 people, 400 photographs"."""
        people = len({capture.person for capture in self.captures})
        kinds = Counter("photograph" if is_photograph(capture.path) else "cube" for capture in self.captures)
        counts = " and ".join(plural(kinds[kind], kind) for kind in sorted(kinds)) or "no captures"
        return f"{people} {'person' if people == 1 else 'people'}, {counts}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def is_photograph(path: Path) -> bool:
    """Judged without decoding pixels: by the suffix, or by a TIFF's number of bands."""
    if suffix(path) in TIFF_SUFFIXES:
        with suppress(ReadError), reporting(path):
            return reader_for(path).shape(path)[2] in (1, 3)
    return suffix(path) in PHOTO_SUFFIXES
