"""Published datasets, recognised by their names: who a capture shows, and at which wavelengths."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hsface.io.formats.bands_or_photos import is_cave_series, is_uwa_series
from hsface.io.formats.series import Series, find_series
from hsface.io.formats.signatures import list_images
from hsface.io.names import absolute

# Each is matched against the end of an absolute path, in any letter case.
_PATTERNS = {
    "polyu": r"/hyperfacecube_(?P<part>[flr])_(?P<person>\d+)_0*(?P<visit>\d+)\.mat",
    "hyper-skin": r".*/(?P<part>vis|nir)/(.*/)?(?P<person>p\d+)_(?P<visit>[^/_]+_[^/]+)\.mat",
    "uwa": r"/[^/]*session[ _-]?0*(?P<visit>\d+)/(.*/)?(?P<person>\d+)(/[^/\d]+)?",
    "cave": r"/(?P<person>[^/]+)_ms",
    "orl": r"/(?P<person>s\d+)/\d+\.pgm",
}
# The parts of a dataset that must not be mixed, the preferred one first.
PARTS = {
    "polyu": {"F": "frontal", "L": "left-profile", "R": "right-profile"},
    "hyper-skin": {"VIS": "VIS", "NIR": "NIR"},
}


class Label(NamedTuple):
    layout: str
    person: str
    visit: str | None
    part: str | None


def label(path: Path) -> Label | None:
    """What a known layout says about one capture."""
    text = absolute(path).as_posix()
    for layout, pattern in _PATTERNS.items():
        match = re.search(f"{pattern}$", text, re.I)
        if match and _has_right_content(path, layout):
            fields = match.groupdict()
            return Label(layout, match["person"], fields.get("visit"), fields.get("part", "").upper() or None)
    return None


def known_wavelengths(path: Path) -> np.ndarray | None:
    """The wavelengths of the dataset that `path` belongs to. They hold only if the number of bands agrees."""
    found = label(path)
    layout = found.layout if found else None
    if layout == "polyu" or _holds(path, is_uwa_series):
        return np.linspace(400, 720, 33)
    if found and found.part == "NIR":
        return np.linspace(700, 1000, 31)
    if layout in ("cave", "hyper-skin") or _holds(path, is_cave_series):
        return np.linspace(400, 700, 31)
    return None


def _has_right_content(path: Path, layout: str) -> bool:
    """The names of UWA's and CAVE's folders are too plain to go by alone."""
    if layout == "uwa":
        return _holds(path, is_uwa_series)
    return layout != "cave" or path.is_dir()


def _holds(path: Path, is_wanted: Callable[[Series], bool]) -> bool:
    return path.is_dir() and any(map(is_wanted, find_series(list_images(path))))
