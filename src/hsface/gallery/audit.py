"""Finding mistakes among enrolled captures: an attack, one face under two names, or a capture under the wrong name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hsface.classifiers.nearest import People
from hsface.decision.rule import Rule
from hsface.errors import Problem
from hsface.gallery.records import Contents, Recipe, Row
from hsface.gallery.same_person import LOOK_ALIKE_RATE, SAME_FACE_RATE, outsiders
from hsface.matching.comparison import Matcher, Template, select
from hsface.methods.base import Method
from hsface.threads import one_thread

_BATCH = 32  # the matcher of the added captures is fitted again after so many


@dataclass(frozen=True)
class Finding:
    """A suspected mistake in a capture. `other` is the person whom it looks like, and `other_capture` the evidence."""

    kind: Literal["same_face", "wrong_person", "not_skin"]
    person: str
    capture: int
    other: str | None = None
    other_capture: int | None = None

    @property
    def reason(self) -> Problem:
        if self.kind == "not_skin":
            cause = f"capture {self.capture} of {self.person!r} is not skin, and serves as no reference"
            return Problem(f"{cause}: remove it, and enrol the live face", self.kind)
        if self.kind == "same_face":
            cause = f"{self.person!r} and {self.other!r} seem to be one person"
            return Problem(f"{cause} (captures {self.capture} and {self.other_capture})", self.kind)
        looks = f"looks like {self.other!r}" if self.other else "is unlike that person's other captures"
        cause = f"capture {self.capture} is filed under {self.person!r}, but {looks}"
        return Problem(f"{cause}: move or remove it if that is wrong", self.kind)


class DuplicateSearch:
    """Searches the enrolled captures for a capture's face under another name.

    A method without known impostor scores finds nothing.
    """

    def __init__(self, method: Method, recipe: Recipe, contents: Contents) -> None:
        self._method, self._recipe, self._rows = method, recipe, list(contents.rows)
        self._known = method.known_impostors()
        measured = contents.impostors.scores if contents.impostors else None
        self._threshold = Rule([one for one in (self._known, measured) if one], SAME_FACE_RATE).threshold
        # Each score depends on one pair only, so several matchers act as one. There is one for the gallery as it was,
        # one for the added captures, and one for the newest of those, which is fitted for each search.
        self._before = [self._fit(self._rows)] if self._rows and self._known else []
        self._matchers = self._before
        self._n_before = self._n_fitted = len(self._rows)

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if self._known and len(self._rows) - self._n_fitted == _BATCH:
            self._matchers = [*self._before, self._fit(self._rows[self._n_before :])]
            self._n_fitted = len(self._rows)

    def examine(self, probe: Template, person: str, capture_id: int) -> Finding | None:
        """A finding if this capture of `person` matches someone else. It may be among the enrolled captures."""
        if not (self._known and self._rows):
            return None
        newest = self._rows[self._n_fitted :]
        matchers = [*self._matchers, self._fit(newest)] if newest else self._matchers
        scores = np.concatenate([matcher(probe).scores for matcher in matchers])
        is_own = np.array([row.person == person for row in self._rows])
        of_others = np.where(is_own, -np.inf, scores)
        if not of_others.max() >= self._threshold:
            return None
        of_own = scores[is_own & np.array([row.id != capture_id for row in self._rows])]
        is_misfiled = of_own.size and of_own.max() < self._known.threshold(LOOK_ALIKE_RATE)
        match = self._rows[of_others.argmax()]
        return Finding(
            "wrong_person" if is_misfiled else "same_face", person, capture_id, match.person, match.id
        )

    def _fit(self, rows: Sequence[Row]) -> Matcher:
        templates = self._recipe.unpack(b"".join(row.template for row in rows))
        return self._method.matcher(templates, People(np.arange(len(rows))))


def find_mistakes(
    contents: Contents,
    method: Method,
    name: str | None = None,
    progress: Callable[[int], object] = lambda _: None,
) -> list[Finding]:
    """The findings among one person's captures, or everybody's. `progress` is told of each capture."""
    recipe, rows = contents.require_recipe(), contents.rows
    chosen = [index for index, row in enumerate(rows) if name in (None, row.person)]
    findings: dict[int, Finding] = {}
    with one_thread():
        search = DuplicateSearch(method, recipe, contents)
        for index in chosen:
            row = rows[index]
            if finding := search.examine(select(contents.templates, index), row.person, row.id):
                findings[row.id] = finding
            progress(1)
        for person in contents.by_person if name is None else [name]:
            for row, typical in outsiders(method, recipe, contents.rows_of(person)):
                findings.setdefault(row.id, Finding("wrong_person", person, row.id, None, typical.id))
        attacks = contents.skin_check().not_skin(chosen) if method.skin_check else []
    not_skin = [Finding("not_skin", rows[index].person, rows[index].id) for index in attacks]
    return [*not_skin, *_without_repeats(list(findings.values()))]


def _without_repeats(findings: Sequence[Finding]) -> list[Finding]:
    """Report each pair of names once, and not at all if a misfiled capture is what joins them."""
    misfiled = [finding for finding in findings if finding.kind == "wrong_person"]
    misfiled_ids = {finding.capture for finding in misfiled if finding.other}
    pairs: dict[frozenset[str | None], Finding] = {}
    for finding in findings:
        if finding.kind == "same_face" and finding.other_capture not in misfiled_ids:
            pairs.setdefault(frozenset((finding.person, finding.other)), finding)
    return [*pairs.values(), *misfiled]
