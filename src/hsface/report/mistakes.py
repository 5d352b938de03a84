"""A result's worst mistakes, with their faces and scores."""

from contextlib import suppress
from functools import cache

import numpy as np

from hsface.errors import ReadError
from hsface.evaluation.attempts import Attempt
from hsface.evaluation.result import Result
from hsface.report.page import cube_data_uri

_MAX_MISTAKES = 6
_THUMBNAIL_SIDE = 160


def mistakes(result: Result) -> list[list[dict[str, object]]]:
    """Each has the probe, an enrolled capture of the answer, and one of the right person if that is another."""

    @cache
    def thumbnail(index: int) -> str:
        with suppress(ReadError):  # a model that ran elsewhere may have scores for a file that we cannot read
            return cube_data_uri(result.reader(result.captures[index].source).cube, _THUMBNAIL_SIDE)
        return ""

    return [
        [
            {"role": role, "capture": result.captures[index], "image": thumbnail(index), "figures": figures}
            for role, index, figures in _captures_of(result, attempt)
        ]
        for attempt in _worst(result)
    ]


def _worst(result: Result) -> list[Attempt]:
    """Each capture once: false matches first, then by how far the right person trailed."""
    wrong = [one for one in result.probes if not one.is_first and np.isfinite(one.scores).any()]
    wrong += [one for own in (result.strangers, *result.attacks.values()) for one in own if one.is_match]
    wrong.sort(key=lambda a: (not a.is_match, 0 if a.truth is None else a.scores[a.truth] - a.scores.max()))
    worst: dict[int, Attempt] = {}
    for attempt in wrong:
        worst.setdefault(attempt.capture, attempt)
    return list(worst.values())[:_MAX_MISTAKES]


def _captures_of(result: Result, attempt: Attempt) -> list[tuple[str, int, str]]:
    """Each capture's part in the mistake, its index, and its figures."""
    answer = attempt.answer
    usable = [index for index in attempt.split.gallery if result.extracted[index].template is not None]
    if answer.capture is not None:
        usable.insert(0, answer.capture)  # the nearest capture stands for its person
    enrolled = {result.captures[index].person: index for index in reversed(usable)}

    def score_of(person: str) -> str:
        return f"score {attempt.scores[result.people.index(person)]:.3g}"

    first = answer.candidates[0].name if answer.candidates else result.people[attempt.scores.argmax()]
    role = "Attack" if attempt.attack else "Stranger" if attempt.truth is None else "Probe"
    needed = "" if answer.needed is None else f", {answer.needed:.3g} needed"
    shown = [
        (role, attempt.capture, answer.status + needed),
        ("Matched as" if answer.name else "Ranked first", enrolled[first], score_of(first)),
    ]
    if attempt.person in enrolled and attempt.person != first:
        shown.append(("Enrolled", enrolled[attempt.person], score_of(attempt.person)))
    return shown
