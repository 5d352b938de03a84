"""From a dataset and its companions (probes, strangers, pictures, training people) to one list of captures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hsface.io import Capture, Dataset
from hsface.io.names import absolute, person_name

_KIND_COLUMNS = ("kind", "attack", "attack type", "species")
_MAX_KINDS = 8


def gather(
    dataset: Sequence[Capture],
    probes: Sequence[Capture] = (),
    strangers: Sequence[Capture] = (),
    training: Sequence[Capture] = (),
) -> list[Capture]:
    """With `probes`, all of `dataset` is enrolled."""
    return [
        *(_with_role(dataset, "gallery") if probes else dataset),
        *_with_role(probes, "probe"),
        *_with_role(strangers, "stranger"),
        *_with_role(training, "train"),
    ]


def as_attacks(found: Dataset, root: Path | None, others: Sequence[Capture]) -> list[Capture]:
    """The captures under `root` as pictures, each with its kind: the folder above its person's, or else the root."""
    if root is None or not root.is_dir():
        return [_attack(capture, root.stem if root else "attack") for capture in found.captures]
    root, people = absolute(root), {capture.person for capture in others}
    attacks = []
    folders = [
        [person_name(part) for part in absolute(c.path).parent.parts[len(root.parts) :]]
        for c in found.captures
    ]
    # The first level of folders names people if any of them is known, or if they are many and hold no folders.
    first_level = {own[0] for own in folders if own}
    is_crowd = len(first_level) > _MAX_KINDS and max(map(len, folders)) == 1
    has_kinds = found.layout == "folders" and not first_level & people and not is_crowd
    for capture, own in zip(found.captures, folders, strict=True):
        if has_kinds and own:
            attacks.append(_attack(replace(capture, person=own[min(1, len(own) - 1)]), own[0]))
        else:
            attacks.append(_attack(capture, root.name))
    return attacks


def attack_kind(capture: Capture) -> str:
    return next(filter(None, map(capture.label, _KIND_COLUMNS)), "attack")


def _attack(capture: Capture, kind: str) -> Capture:
    has_kind = any(map(capture.label, _KIND_COLUMNS))
    return replace(
        capture, role="attack", labels=capture.labels if has_kind else {**capture.labels, "kind": kind}
    )


def _with_role(captures: Sequence[Capture], role: str) -> list[Capture]:
    """A picture stays a picture, and a training capture stays out of the test."""
    return [
        capture if capture.role in ("attack", "train") else replace(capture, role=role)
        for capture in captures
    ]
