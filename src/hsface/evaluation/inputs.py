"""From a dataset and its companions (probes, strangers, attacks, training people) to captures with roles."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.io import Capture, Dataset, ReadOptions, scan
from hsface.io.names import absolute, person_name
from hsface.pipeline.captures import announced

Captures = str | os.PathLike[str] | Dataset | Iterable[Any]
Attacks = Captures | Mapping[str, Captures]

_FORMS = "a path, a scanned dataset, (cube, person) pairs, or cubes with labels=[person, ...]"
_KIND_COLUMNS = ("kind", "attack", "attack type", "species")
_MAX_KINDS = 8  # more folders than this, with no folders inside them, are taken for people


def gather(
    dataset: Sequence[Capture],
    probes: Sequence[Capture] = (),
    strangers: Sequence[Capture] = (),
    training: Sequence[Capture] = (),
) -> list[Capture]:
    """Join the sets. With `probes`, all of `dataset` is enrolled. Attacks and training captures keep their role."""
    sets = {"gallery": dataset, "probe": probes, "stranger": strangers, "train": training}
    captures = []
    for role, members in sets.items():
        for capture in members:
            keeps_role = capture.role in ("attack", "train") or (role == "gallery" and not probes)
            captures.append(capture if keeps_role else replace(capture, role=role))
    return captures


def as_attacks(found: Dataset, root: Path | None, live: Sequence[Capture]) -> list[Capture]:
    """The captures under `root` as attacks. Their kind is the folder above the person's, or else the root."""
    if root is None or not root.is_dir():
        return [_attack(capture, root.stem if root else "attack") for capture in found.captures]
    root = absolute(root)
    folders = [
        [person_name(part) for part in absolute(capture.path).parent.parts[len(root.parts) :]]
        for capture in found.captures
    ]
    first_level = {own[0] for own in folders if own}
    is_crowd = len(first_level) > _MAX_KINDS and max(map(len, folders)) == 1
    names_people = is_crowd or any(capture.person in first_level for capture in live)
    attacks = []
    for capture, own in zip(found.captures, folders, strict=True):
        if own and found.layout == "folders" and not names_people:
            attacks.append(_attack(replace(capture, person=own[:2][-1]), own[0]))
        else:
            attacks.append(_attack(capture, root.name))
    return attacks


def attack_kind(capture: Capture) -> str | None:
    """Such as "print". None for a live face."""
    return (_labelled_kind(capture) or "attack") if capture.role == "attack" else None


def require_column(captures: Sequence[Capture], column: str) -> None:
    if not any(capture.label(column) for capture in captures):
        headings = dict.fromkeys(name for c in captures for name in ("person", "visit", *c.labels))
        filled = [heading for heading in headings if any(capture.label(heading) for capture in captures)]
        raise HsfaceError(
            f"no capture has a {column!r}: choose from {', '.join(filled)}, or give a manifest with that column"
        )


def _labelled_kind(capture: Capture) -> str | None:
    return next(filter(None, map(capture.label, _KIND_COLUMNS)), None)


def _attack(capture: Capture, kind: str) -> Capture:
    labels = capture.labels if _labelled_kind(capture) else {**capture.labels, "kind": kind}
    return replace(capture, role="attack", labels=labels)


class Scanner:
    """Takes captures in any form that a script or a command has them.

    `scan_path` may replace the usual scan, to print what it finds. Cubes in memory are numbered in place of a path.
    """

    def __init__(self, options: ReadOptions, scan_path: Callable[..., Dataset] | None = None) -> None:
        self._options, self._scan_path, self._numbers = options, scan_path or _scan, count()

    def gather(self, *sets: Captures | None, attacks: Sequence[Attacks | None]) -> list[Capture]:
        """`sets` are in the order that the function `gather` takes them."""
        live = gather(*([] if given is None else self._dataset(given).captures for given in sets))
        return live + [one for given in attacks if given is not None for one in self._attacks(given, live)]

    def _attacks(self, given: Attacks, live: list[Capture]) -> list[Capture]:
        if isinstance(given, Mapping):
            return [
                replace(capture, role="attack", labels={"kind": str(kind)})
                for kind, own in given.items()
                for capture in self._dataset(own).captures
            ]
        # The scan need not ask whether a folder is a person or a kind of attack: `as_attacks` settles that.
        root = Path(given) if isinstance(given, str | os.PathLike) else None
        return as_attacks(self._dataset(given, names_count=False), root, live)

    def _dataset(self, given: Captures, *, names_count: bool = True) -> Dataset:
        if isinstance(given, Dataset):
            return given
        if isinstance(given, str | os.PathLike):
            return self._scan_path(Path(given), self._options, names_count=names_count)
        if not isinstance(given, Iterable) or not (captures := [self._capture(item) for item in given]):
            raise HsfaceError(f"expected {_FORMS}, got {given!r}")
        return Dataset(captures, "manifest")

    def _capture(self, item: object) -> Capture:
        if isinstance(item, Capture):
            return item
        source, person = item if isinstance(item, tuple | list) and len(item) == 2 else (None, None)
        if isinstance(source, str | os.PathLike):
            return Capture(Path(source), str(person))
        if not isinstance(source, Cube | np.ndarray):
            raise HsfaceError(f"expected {_FORMS}, got an item of type {type(item).__name__}")
        cube = source if isinstance(source, Cube) else Cube(source)
        return Capture(Path(f"<cube {next(self._numbers)}>"), str(person), cube=cube)


def _scan(path: Path, options: ReadOptions, *, names_count: bool) -> Dataset:
    return announced(scan(path, options), names_count=names_count)


def with_labels(captures: Captures, labels: Iterable[Any]) -> list[tuple[Any, Any]]:
    """(capture, person) pairs."""
    if isinstance(captures, str | os.PathLike) or not isinstance(captures, Iterable):
        raise HsfaceError(
            "labels go with a list of cubes or paths: a folder or a manifest names its own people"
        )
    captures, labels = list(captures), list(labels)
    if len(captures) != len(labels):
        raise HsfaceError(f"expected one label for each capture, got {len(labels)} for {len(captures)}")
    return list(zip(captures, labels, strict=True))
