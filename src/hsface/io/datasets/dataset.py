"""Captures with their labels."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hsface.cube import Cube
from hsface.errors import Problem, ReadError
from hsface.io.failures import reporting
from hsface.io.formats.readers import image_shape
from hsface.io.formats.signatures import is_video, likely_format


@dataclass(frozen=True)
class Capture:
    """One cube or photograph, and what is known of it.

    Attributes
    ----------
    visit : str or None
        The session in which it was recorded.
    role : {"gallery", "probe", "stranger", "attack", "train"} or None
    labels : dict
        Its cells in a manifest, by their headings.
    cube : Cube, optional
        For a capture in memory, whose `path` is only a name.
    doubt : Problem, optional
        Why its `person` is only a guess.
    """

    path: Path
    person: str
    visit: str | None = None
    role: str | None = None
    labels: dict[str, str] = field(default_factory=dict, compare=False)
    cube: Cube | None = field(default=None, repr=False)
    doubt: Problem | None = field(default=None, compare=False, repr=False)

    @property
    def source(self) -> Path | Cube:
        return self.cube or self.path

    def label(self, column: str) -> str | None:
        """Its cell in a column of the manifest, however the heading is spelt. None if there is no such column."""
        own = {"person": self.person, "visit": self.visit, "role": self.role}
        cells = {**self.labels, **{heading: cell for heading, cell in own.items() if cell is not None}}
        return {plain_heading(heading): cell for heading, cell in cells.items()}.get(plain_heading(column))


@dataclass(frozen=True)
class Dataset:
    """What `scan` found.

    Attributes
    ----------
    captures : list of Capture
        In natural order of their paths, or in a manifest's own order.
    layout : {"orl", "polyu", "uwa", "hyper-skin", "cave", "manifest", "folders", "capture"}
    problems : list of Problem
        What was left out although the user may have expected it, and whose person is in doubt.
    has_mosaics : bool
        Whether single images are a snapshot camera's frames, and so cubes.
    has_bursts : bool
        Whether folders are bursts, as videos always are.
    """

    captures: list[Capture]
    layout: str
    problems: list[Problem] = field(default_factory=list)
    has_mosaics: bool = False
    has_bursts: bool = False

    def __repr__(self) -> str:
        n_people = len({capture.person for capture in self.captures})
        return f"<Dataset of {plural(len(self.captures), 'capture')} and {n_people} people, layout {self.layout}>"

    def summary(self) -> str:
        """Such as "40 people, 400 photographs"."""
        people = len({capture.person for capture in self.captures})
        kinds = Counter(self._kind_of(capture.path) for capture in self.captures)
        counts = " and ".join(plural(kinds[kind], kind) for kind in sorted(kinds)) or "no captures"
        return f"{people} {'person' if people == 1 else 'people'}, {counts}"

    def _kind_of(self, path: Path) -> str:
        if is_video(path) or (self.has_bursts and path.is_dir()):
            return "burst"
        return "cube" if self.has_mosaics or not is_photograph(path) else "photograph"


def plain_heading(heading: str) -> str:
    """Without case, spaces and punctuation, so that "Person ID" equals "person_id"."""
    return re.sub(r"[\W_]", "", heading.lower())


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def is_photograph(path: Path) -> bool:
    """Judged without decoding pixels: by the format, or by a TIFF's number of bands."""
    with suppress(ReadError), reporting(path):
        name = likely_format(path)
        return name == "photo" or (name == "tiff" and image_shape(path)[2] in (1, 3))
    return False
