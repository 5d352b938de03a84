"""A CSV file that lists captures: path, person, and optionally visit, role and any labels of the user's own."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from hsface.errors import HsfaceError, Problem
from hsface.io.datasets.dataset import Capture, Dataset
from hsface.io.datasets.table import read_rows
from hsface.io.names import absolute, person_name

SUFFIXES = (".csv", ".tsv", ".txt")
_HEADINGS = {
    "path": ("path", "filepath", "file", "filename", "capture", "cube", "image"),
    "person": ("person", "personid", "subject", "subjectid", "identity", "name", "label"),
    "visit": ("visit", "session"),
    "role": ("role", "split", "set"),
}
_ROLES = {
    "gallery": ("gallery", "enrol", "enroll", "enrolled", "enrolment", "enrollment"),
    "probe": ("probe", "probes", "test", "testing", "query"),
    "stranger": ("stranger", "strangers", "impostor", "imposter", "unknown"),
    "attack": ("attack", "attacks", "spoof"),
    "train": ("train", "training", "background", "world"),
}


def read_manifest(path: Path) -> Dataset:
    captures: dict[tuple[Path, str | None], Capture] = {}
    people: dict[Path, str] = {}
    problems = []
    for line, row, labels in read_rows(path, _HEADINGS, {"path", "person"}, "a manifest"):
        file = path.parent / row["path"].replace("\\", "/")
        role = _role(row.get("role", ""), line)
        visit = re.sub(r"^(\d+)[.,]0+$", r"\1", row.get("visit", ""))  # a column with gaps is saved as 1.0
        capture = Capture(file, person_name(row["person"]), visit or None, role, labels)
        key = absolute(file)
        if not (row["path"] and row["person"]):
            missing = "person" if row["path"] else "path"
            problems.append(Problem(f"line {line} has no {missing}", "bad_row", path))
        elif people.setdefault(key, capture.person) != capture.person:
            raise HsfaceError(
                f"line {line} gives {row['path']} to {capture.person}, but it is {people[key]}'s"
            )
        elif captures.setdefault((key, role), capture) is not capture:
            problems.append(Problem(f"line {line} lists {row['path']} again", "bad_row", path))
    if not captures:
        cause = f": {problems[0].cause}" if problems else ""
        raise HsfaceError(f"lists no captures{cause}")
    # A few missing files are listed, to fail like any other bad capture. If all are, the manifest is at fault.
    if not any(file.exists() for file in people):
        raise HsfaceError(f"lists no captures that exist, starting with {next(iter(people))}")
    problems += [Problem(note, "namesakes", path) for note in _similar_names(set(people.values()))]
    return Dataset(_with_train_as_gallery(list(captures.values())), "manifest", problems)


def _with_train_as_gallery(captures: list[Capture]) -> list[Capture]:
    """In a split into train and test, nobody else is there to enrol, so "train" means the gallery."""
    if any(capture.role in ("gallery", None) for capture in captures):
        return captures
    return [replace(capture, role="gallery") if capture.role == "train" else capture for capture in captures]


def _role(text: str, line: int) -> str | None:
    role = next((role for role, words in _ROLES.items() if text.lower() in words), None)
    if text and role is None:
        raise HsfaceError(
            f"line {line} has the role {text!r}: expected gallery, probe, stranger, attack or train"
        )
    return role


def _similar_names(people: set[str]) -> list[str]:
    """Spreadsheets turn 007 into 7, and typists alice into Alice. Only the user knows if they are one."""
    spellings = defaultdict(list)
    for person in sorted(people):
        spellings[person.casefold().lstrip("0")].append(person)
    return [
        f"{' and '.join(names)} are taken as different people"
        for names in spellings.values()
        if len(names) > 1
    ]
