"""Says whom a capture shows, and in which session, by the folders that it lies in.

The folders directly under the root name the people. Folders named like a session, a date or their content name nobody,
and are passed over. Where the folders allow two readings, the capture gets the likelier one and a `doubt`.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from hsface.errors import HsfaceError, Problem
from hsface.io.datasets.dataset import Capture, Dataset
from hsface.io.formats import specim
from hsface.io.names import absolute, person_name
from hsface.io.options import ReadOptions

_MONTH, _DAY, _YEAR = r"(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])", r"(19|20)\d\d"
_SESSION_NAME = re.compile(
    r"(visit|session|sess?|day|week|month|year|timepoint|take|trial|run|round|follow[ _-]?up)[ _#-]*\d+([ _-].*|[a-z])?"
    r"|(visit|session|day|week)[ _-]+([a-z]|one|two|three)|baseline|follow[ _-]?up"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(
    rf"({_YEAR}[._ -]{_MONTH}([._ -]{_DAY})?|{_DAY}[._ -]{_DAY}[._ -]{_YEAR}"
    rf"|{_YEAR}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01]))([ _T-]\d[\d.:_hms-]*)?"
)
_CONTENT_NAME = re.compile(
    r"(burst|frame|clip|video|capture|shot|seq(uence)?|scan|cube|band|image|photo|retake|raw|reflectance)s?[ _#-]*\d*",
    re.IGNORECASE,
)
_PART_NAME = re.compile(
    r"train(ing)?|test(ing)?|val(id(ation)?)?|gallery|enrol+|probes?|strangers?", re.IGNORECASE
)


def label_by_level(paths: list[Path], person_level: int) -> Dataset:
    """The person is the folder so many levels above each capture."""
    captures = []
    for path in paths:
        folders = absolute(path).parents
        if person_level > max(len(folders) - 1, 1):
            cause = f"level {person_level} is above the top folder for {path}"
            raise HsfaceError(cause, "option_misfit", option="person_level")
        captures.append(_capture_of(folders[person_level - 1], path))
    return Dataset(captures, "folders")


def label_by_folders(root: Path, paths: list[Path], options: ReadOptions) -> Dataset:
    root = absolute(root)
    named = {path: _named_folders(root, path, options) for path in paths}
    # For each top folder, the named subfolders that hold its captures. An empty tuple stands for the folder itself.
    subfolders: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for top, *below in filter(None, named.values()):
        subfolders[top.name].add(tuple(folder.name for folder in below))
    captures = []
    for path, folders in named.items():
        if folders:
            captures.append(_label_in_folder(path, folders, subfolders))
        else:
            captures.append(_label_in_root(root, path, paths[0], options, has_people=bool(subfolders)))
    return Dataset(captures, "folders", list(dict.fromkeys(each.doubt for each in captures if each.doubt)))


def _named_folders(root: Path, path: Path, options: ReadOptions) -> list[Path]:
    """The folders on the way down from `root` to a capture that could be named after a person."""
    path = absolute(path)
    above = [folder for folder in path.parents[::-1] if root in folder.parents and not _names_nobody(folder)]
    # A folder of bands or frames directly under the root is itself a person's. So is a burst that is the root.
    if not above and (path != root or options.folders == "frames") and _may_name_a_person(path, options):
        return [path]
    return above


def _label_in_folder(path: Path, folders: list[Path], subfolders: dict[str, set[tuple[str, ...]]]) -> Capture:
    top, below = folders[0], tuple(folder.name for folder in folders[1:])
    has_own_captures = () in subfolders[top.name]
    has_one_subfolder_among_others = len(subfolders[top.name]) == 1 and len(subfolders) > 1
    if has_own_captures or has_one_subfolder_among_others:
        return _capture_of(top, path)
    # alice/indoor and alice/outdoor look just like class_a/alice and class_a/bob. A name that recurs is less
    # likely a person's.
    recurs = sum(below in others for others in subfolders.values()) > 1
    cause = f"it is unclear whether {top.name!r} is a person, or holds a folder for each of several"
    capture = _capture_of(top if recurs else folders[-1], path)
    return _in_doubt(capture, cause, top, [top.name, folders[-1].name])


def _label_in_root(root: Path, path: Path, first: Path, options: ReadOptions, *, has_people: bool) -> Capture:
    """No folder under the root names this capture's person. If the root is itself a capture, it comes `first`."""
    if not has_people and absolute(first) == root and _may_name_a_person(root, options):
        cause = f"it is unclear whether this folder of bands shows {root.name!r} or {root.parent.name!r}"
        return _in_doubt(_capture_of(root.parent, path), cause, first, [root.name, root.parent.name])
    person = root.parent if absolute(path) == root else root
    capture = _capture_of(person, path)
    if has_people:
        return _in_doubt(capture, "it lies beside the people's folders, and in none of them", path, [])
    if _is_session(person) or _CONTENT_NAME.fullmatch(person.name):
        cause = (
            f"it is unclear whether {person.name!r} is a person, or holds captures of {person.parent.name!r}"
        )
        return _in_doubt(capture, cause, person, [person.name, person.parent.name])
    return capture


def _capture_of(person: Path, path: Path) -> Capture:
    """The folders between the person's and the capture are its session. So is a capture's folder named like one."""
    between = absolute(path).relative_to(person).parts
    session = "/".join(between[:-1]) or None
    if len(between) == 1 and path.is_dir() and _is_session(path):
        session = path.name
    return Capture(path, person_name(person.name or path.stem), session)


def _in_doubt(capture: Capture, cause: str, about: Path, people: list[str]) -> Capture:
    return replace(capture, doubt=Problem(cause, "person_in_doubt", about, people=people))


def _may_name_a_person(capture: Path, options: ReadOptions) -> bool:
    """A folder of bands or frames may. A Specim camera names its folders by number."""
    return capture.is_dir() and not _names_nobody(capture) and not specim.locate(capture, options)


def _names_nobody(folder: Path) -> bool:
    says_what_it_holds = _CONTENT_NAME.fullmatch(folder.name) or _PART_NAME.fullmatch(folder.name)
    return bool(says_what_it_holds) or _is_session(folder)


def _is_session(folder: Path) -> bool:
    if folder.name.isdecimal() and _DATE_NAME.fullmatch(folder.name):
        # One of many numbered people may look like a date by chance.
        numbered = (other.name for other in folder.parent.iterdir() if other.name.isdecimal())
        return all(map(_DATE_NAME.fullmatch, numbered))
    return bool(_SESSION_NAME.fullmatch(folder.name) or _DATE_NAME.fullmatch(folder.name))
