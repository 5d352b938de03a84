"""Published datasets, recognised by their names: whom a capture shows, and at which wavelengths."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hsface.errors import Problem
from hsface.io.datasets.dataset import Capture, Dataset, is_photograph, plural
from hsface.io.formats.series import Series, find_series
from hsface.io.formats.signatures import list_images
from hsface.io.names import absolute, person_name

# Each is matched against the end of an absolute path, in any letter case.
_PATTERNS = {
    "polyu": r"/hyperfacecube_(?P<part>[flr])_(?P<person>\d+)_0*(?P<visit>\d+)\.mat",
    "hyper-skin": r".*/(?P<part>vis|nir)/(.*/)?(?P<person>p\d+)_(?P<visit>[^/_]+_[^/]+)\.mat",
    "uwa": r"/[^/]*session[ _-]?0*(?P<visit>\d+)/(.*/)?(?P<person>\d+)(/[^/\d]+)?",
    "cave": r"/(?P<person>[^/]+)_ms",
    "orl": r"/(?P<person>s\d+)/\d+\.pgm",
}
# PolyU's views and Hyper-Skin's spectral ranges, which cannot be compared with each other. The preferred come first.
_PARTS = {"F": "frontal", "L": "left-profile", "R": "right-profile", "VIS": "VIS", "NIR": "NIR"}


class _Label(NamedTuple):
    layout: str
    person: str
    visit: str | None
    part: str


def label_by_layout(root: Path, paths: list[Path]) -> Dataset | None:
    """The captures as a published dataset, or None if too few of them are named like one."""
    labels = {path: label for path in paths if (label := _label(path))}
    if not labels:
        return None
    layout, _ = Counter(label.layout for label in labels.values()).most_common(1)[0]
    labels = {path: label for path, label in labels.items() if label.layout == layout}
    if not _is_dataset(layout, labels, paths):
        return None

    problems = []
    # In these datasets of cubes every photograph is a preview, so only other cubes are reported.
    if others := [path for path in paths if path not in labels and not is_photograph(path)]:
        cause = f"skipped {plural(len(others), 'file')} outside the {layout} layout, such as {others[0]}"
        problems.append(Problem(cause, "skipped", root))
    parts = [part for part in _PARTS if any(label.part == part for label in labels.values())]
    for part in parts[1:]:
        left_out = [path for path, label in labels.items() if label.part == part]
        cause = (
            f"took the {_PARTS[parts[0]]} cubes and left out {plural(len(left_out), f'{_PARTS[part]} cube')}: "
            f"to use those, name their folder, such as {left_out[0].parent}"
        )
        problems.append(Problem(cause, "part_left_out", root))
    kept = {path: label for path, label in labels.items() if label.part not in parts[1:]}
    return Dataset(_captures(kept), layout, problems)


def known_wavelengths(path: Path) -> np.ndarray | None:
    """The wavelengths of the dataset that `path` belongs to. They hold only if the number of bands agrees."""
    label, series = _label(path), _series_in(path)
    layout = label.layout if label else None
    if layout == "polyu" or any(each.has_uwa_names for each in series):
        return np.linspace(400, 720, 33)
    if label and label.part == "NIR":
        return np.linspace(700, 1000, 31)
    if layout in ("cave", "hyper-skin") or any(each.has_cave_names for each in series):
        return np.linspace(400, 700, 31)
    return None


def _label(path: Path) -> _Label | None:
    """What a known layout says about one capture."""
    text = absolute(path).as_posix()
    for layout, pattern in _PATTERNS.items():
        if not (match := re.search(f"{pattern}$", text, re.I)):
            continue
        # The names of UWA's and CAVE's folders are too plain to go by alone.
        if layout == "uwa" and not any(each.has_uwa_names for each in _series_in(path)):
            continue
        if layout != "cave" or path.is_dir():
            fields = match.groupdict()
            return _Label(layout, fields["person"], fields.get("visit"), fields.get("part", "").upper())
    return None


def _series_in(path: Path) -> list[Series]:
    return find_series(list_images(path)) if path.is_dir() else []


def _is_dataset(layout: str, labels: dict[Path, _Label], paths: list[Path]) -> bool:
    """Whether enough of the captures have this layout's names."""
    if layout == "orl":
        return len(labels) == len(paths)
    if layout == "cave":  # each scene must differ, since alice/face_ms and bob/face_ms are two people
        return len({label.person for label in labels.values()}) == len(paths)
    # Hyper-Skin keeps an MSI file for each cube, so half is enough.
    return 2 * len(labels) >= sum(not is_photograph(path) for path in paths)


def _captures(labels: dict[Path, _Label]) -> list[Capture]:
    """Person 7 of one session is person 0007 of another. The first spelling stands for all."""
    spellings: dict[str, str] = {}
    captures = []
    for path, label in labels.items():
        unpadded = re.sub(r"(?<!\d)0+(?=\d)", "", label.person.lower())
        captures.append(Capture(path, person_name(spellings.setdefault(unpadded, label.person)), label.visit))
    return captures
