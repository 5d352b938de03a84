"""Which captures are enrolled, and which are probes. A split is the same for every method."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from pathlib import Path

import numpy as np

from hsface.errors import HsfaceError, bad_option
from hsface.io import Capture
from hsface.io.names import natural_key

KINDS = ("first", "random", "visit", "kfold", "loo", "roles")
NEVER_ENROLLED = ("stranger", "attack", "train")
_LEFT_OUT_PARTS = 10
_MIN_PEOPLE_TO_LEAVE_OUT = 3  # a matcher that learns needs two to remain


@dataclass(frozen=True)
class Split:
    """Indices of captures. A probe whose person has nothing in `gallery` is a stranger."""

    gallery: list[int]
    probes: list[int]
    training: list[int] = field(default_factory=list)
    round: int = 0


@dataclass(frozen=True)
class Protocol:
    """A rule for splitting a dataset.

    Attributes
    ----------
    split : {"first", "random", "visit", "kfold", "loo", "roles"}
        Enrol each person's first `train` captures, or as many at random; enrol the first `train` sessions;
        probe with each of `folds` parts in turn, or with each capture in turn; or follow the captures' roles.
    repeats : int
        How often a random split is drawn.
    hold_out : bool
        For "kfold": deal people, not captures. Each part is tested in turn, and the others are for training. Within
        a part, the captures' roles say which are probes, or else each person's first `train` are enrolled.
    """

    split: str = "random"
    train: int = 1
    repeats: int = 10
    folds: int = 5
    seed: int = 0
    hold_out: bool = False

    def __post_init__(self) -> None:
        if self.split not in KINDS:
            raise bad_option("split", ", ".join(KINDS), self.split)
        if self.train < 1 or self.repeats < 1 or self.folds < 2 or self.seed < 0:
            raise HsfaceError("train and repeats must be at least 1, folds at least 2, and seed at least 0")
        if self.hold_out and self.split != "kfold":
            raise bad_option("hold_out", "the split kfold", self.split)

    def splits(self, captures: Sequence[Capture]) -> list[Split]:
        known = [index for index, capture in enumerate(captures) if capture.role not in NEVER_ENROLLED]
        always_probed = [i for i, capture in enumerate(captures) if capture.role in ("stranger", "attack")]
        training = [index for index, capture in enumerate(captures) if capture.role == "train"]
        by_person = defaultdict(list)
        for index in known:
            by_person[captures[index].person].append(index)
        _require_apart(captures, set(by_person))

        splits: list[Split] = []
        for people in self._groups_under_test(list(by_person.values())):
            tested = {index for own in people for index in own}
            all_training = training + sorted(set(known) - tested)
            for probes in self._probe_sets(captures, people):
                if probes and (gallery := sorted(tested - set(probes))):
                    number = 0 if self.split == "loo" else len(splits)  # one probe is too few for a round
                    splits.append(Split(gallery, sorted(probes) + always_probed, all_training, number))
        if not splits:
            raise HsfaceError(f"the split ({self}) leaves nothing to enrol, or no probe")
        return splits

    def leaving_out(self, captures: Sequence[Capture], splits: Sequence[Split]) -> list[Split]:
        """Splits that each take a tenth of the people out of a gallery, and probe it with those people.

        Each probe of `splits` becomes an impostor once. With under three people there are no such splits.
        """
        # Held-out folds stay apart, so that nobody meets a method that was trained on them.
        families = [[split] for split in splits] if self.hold_out else [list(splits)]
        reduced: list[Split] = []
        for family in families:
            people = sorted({captures[index].person for split in family for index in split.gallery})
            if len(people) < _MIN_PEOPLE_TO_LEAVE_OUT:
                continue
            probes = {i for split in family for i in split.probes if captures[i].role not in NEVER_ENROLLED}
            order = np.random.default_rng(self.seed).permutation(len(people))
            for part, split in zip(range(_LEFT_OUT_PARTS), cycle(family)):
                absent = {people[index] for index in order[part::_LEFT_OUT_PARTS]}
                gallery = [index for index in split.gallery if captures[index].person not in absent]
                if impostors := sorted(index for index in probes if captures[index].person in absent):
                    reduced.append(replace(split, gallery=gallery, probes=impostors, round=len(reduced)))
        return reduced

    def __str__(self) -> str:
        return {
            "first": f"each person's first {self.train} enrolled",
            "random": f"{self.train} of each person enrolled at random, {self.repeats} times, seed {self.seed}",
            "visit": f"the first {self.train} visit(s) enrolled",
            "kfold": f"{self.folds}-fold{' over people, the others for training' * self.hold_out}, seed {self.seed}",
            "loo": "leave one out",
            "roles": "gallery and probes as given",
        }[self.split]

    def _groups_under_test(self, people: list[list[int]]) -> list[list[list[int]]]:
        if not self.hold_out:
            return [people]
        if len(people) < 2 * self.folds:
            raise HsfaceError(f"{len(people)} people are too few for {self.folds} folds of two or more")
        order = np.random.default_rng(self.seed).permutation(len(people))
        return [[people[index] for index in order[fold :: self.folds]] for fold in range(self.folds)]

    def _probe_sets(self, captures: Sequence[Capture], people: list[list[int]]) -> list[list[int]]:
        """The probes of each split. `people` has the indices of each person's captures."""
        rng, kind = np.random.default_rng(self.seed), self.split
        tested = sorted(index for own in people for index in own)
        repeated = [own for own in people if len(own) > 1]  # a person's only capture is always enrolled
        if self.hold_out:
            kind = "roles" if any(capture.role == "probe" for capture in captures) else "first"
        elif column := {"visit": "visit", "roles": "role"}.get(kind):
            for capture in (captures[index] for index in tested):
                if getattr(capture, column) is None:
                    cause = f"it has no {column}: give a manifest with a {column} column"
                    raise HsfaceError(cause, path=capture.path)
        match kind:
            case "first":
                return [[index for own in people for index in own[self.train :]]]
            case "random":
                return [
                    [index for own in people for index in rng.permutation(own)[self.train :].tolist()]
                    for _ in range(self.repeats)
                ]
            case "kfold":
                dealt = [index for own in repeated for index in rng.permutation(own).tolist()]
                return [dealt[fold :: self.folds] for fold in range(self.folds)]
            case "loo":
                return [[index] for own in repeated for index in own]
            case "visit":
                visits = {str(captures[index].visit) for index in tested}
                later = sorted(visits, key=lambda visit: natural_key(Path(visit)))[self.train :]
                return [[index for index in tested if captures[index].visit in later]]
            case _:
                return [[index for index in tested if captures[index].role == "probe"]]


def _require_apart(captures: Sequence[Capture], known: set[str]) -> None:
    strangers, training = ({c.person for c in captures if c.role == role} for role in ("stranger", "train"))
    if both := sorted(strangers & known):
        raise HsfaceError(f"{both[0]!r} is among both the strangers and the people to be recognised")
    if both := sorted(training & (known | strangers)):
        raise HsfaceError(
            f"{both[0]!r} has the role train, which is for people who are neither enrolled nor probed: "
            "to enrol a capture, give it the role gallery"
        )
