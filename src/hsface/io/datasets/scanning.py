"""A path to a dataset: finds the captures, and says whom each one shows."""

import re
from collections import Counter
from pathlib import Path

from hsface.errors import HsfaceError
from hsface.io.datasets import manifest
from hsface.io.datasets.dataset import Capture, Dataset, is_photograph, plural
from hsface.io.datasets.layouts import PARTS, Label, label
from hsface.io.datasets.walking import find_captures
from hsface.io.failures import reporting
from hsface.io.names import absolute, person_name, suffix
from hsface.io.options import ReadOptions


def scan(path: Path | str, options: ReadOptions | None = None) -> Dataset:
    """List the captures at `path`: one capture, a folder tree of them, or a manifest.

    Damaged captures are listed too, so that `read` reports them.

    Raises
    ------
    ReadError
        If the path is missing or holds no capture, or if a folder could be either bands or photographs.
    """
    path = Path(path)
    with reporting(path):
        if not path.exists():
            raise HsfaceError("no such file or folder")
        if path.is_file() and suffix(path) in manifest.SUFFIXES:
            return manifest.read_manifest(path)
        paths, problems = find_captures(path, options or ReadOptions()) if path.is_dir() else ([path], [])
        if not paths:
            raise HsfaceError(
                "holds no cubes or photographs" + "".join(f" ({line})" for line in problems[:1])
            )
        labels = {path: found for path in paths if (found := label(path))}
        if paths == [path]:
            return Dataset([_capture(path, labels.get(path))], "capture", problems)
        layout = _prevailing_layout(paths, labels)
        if layout is None:
            return Dataset([_capture(path, None) for path in paths], "folders", problems)
        labels = {path: found for path, found in labels.items() if found.layout == layout}
        problems += _outsiders(path, [path for path in paths if path not in labels], layout)
        labels = _one_spelling_each(_one_part(path, labels, layout, problems))
        return Dataset([_capture(*pair) for pair in labels.items()], layout, problems)


def _capture(path: Path, found: Label | None) -> Capture:
    if found:
        return Capture(path, person_name(found.person), found.visit)
    return Capture(path, person_name(absolute(path).parent.name or path.stem))


def _prevailing_layout(paths: list[Path], labels: dict[Path, Label]) -> str | None:
    if not labels:
        return None
    layout, count = Counter(found.layout for found in labels.values()).most_common(1)[0]
    if layout == "orl":
        return layout if count == len(paths) else None
    if layout == "cave":  # alice/face_ms and bob/face_ms are two people
        return layout if count == len(paths) == len({found.person for found in labels.values()}) else None
    # Hyper-Skin keeps an MSI file for each cube, so half is enough.
    return layout if 2 * count >= sum(not is_photograph(path) for path in paths) else None


def _outsiders(root: Path, paths: list[Path], layout: str) -> list[str]:
    """In these datasets of cubes every photograph is a preview, so only other cubes are worth a line."""
    cubes = [path for path in paths if not is_photograph(path)]
    if not cubes:
        return []
    return [f"{root}: skipped {plural(len(cubes), 'file')} outside the {layout} layout, such as {cubes[0]}"]


def _one_part(root: Path, labels: dict[Path, Label], layout: str, problems: list[str]) -> dict[Path, Label]:
    """Keep one view or spectral range, since they cannot be compared with each other."""
    names = PARTS.get(layout, {})
    parts = {part: found for part in names if (found := [p for p in labels if labels[p].part == part])}
    if len(parts) < 2:
        return labels
    kept, *others = parts
    for part in others:
        left_out = plural(len(parts[part]), f"{names[part]} cube")
        problems.append(
            f"{root}: took the {names[kept]} cubes and left out {left_out}: "
            f"to use those, name their folder, such as {parts[part][0].parent}"
        )
    return {path: labels[path] for path in parts[kept]}


def _one_spelling_each(labels: dict[Path, Label]) -> dict[Path, Label]:
    """Person 7 of one visit is person 0007 of another. The first spelling stands for all."""
    spellings: dict[str, str] = {}
    unified = {}
    for path, found in labels.items():
        plain = re.sub(r"(?<!\d)0+(?=\d)", "", found.person.lower())
        unified[path] = found._replace(person=spellings.setdefault(plain, found.person))
    return unified
