"""From one capture's template to an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hsface.errors import HsfaceError
from hsface.gallery.threshold import search_chance, stranger_chance
from hsface.methods.base import Comparison, Matcher, PersonIndex
from hsface.methods.extraction import Extracted


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


@dataclass(frozen=True)
class Identification:
    """The answer for one capture.

    Attributes
    ----------
    status : {"match", "unknown", "no_face", "several_faces", "not_skin", "error"}
    name : str or None
        None unless the status is "match".
    candidates : list of Candidate
        The best first, for "unknown" too.
    stranger_chance : float or None
        How likely a stranger is to look this alike. A match needs it at or under the false-match rate.
    details : dict
        What the method has to add, such as the visible share of the face.
    error : str or None
        Why there is no comparison.
    """

    path: str
    status: str
    name: str | None = None
    candidates: list[Candidate] = field(default_factory=list)
    stranger_chance: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


def compare(matcher: Matcher, probe: Extracted) -> Comparison | HsfaceError:
    """The comparison, or the error that stands in its way."""
    if probe.error:
        return probe.error
    try:
        return matcher(probe.unwrap())
    except HsfaceError as error:
        return type(error)(f"{probe.label}: {error}")


def decide(
    label: str,
    comparison: Comparison | HsfaceError,
    names: Sequence[str],
    *,
    fmr: float,
    top: int = 5,
    claim: int | None = None,
) -> Identification:
    """Identify among all the people, or verify a `claim`. Either way, only the best-scoring person can match."""
    if isinstance(comparison, HsfaceError):
        return Identification(label, comparison.status, error=str(comparison))
    order = np.argsort(-comparison.scores, kind="stable")
    person = int(order[0]) if claim is None else claim
    chance = stranger_chance(comparison, person)
    chance = search_chance(chance, len(names)) if claim is None else chance
    matched = chance <= fmr and person == order[0]
    return Identification(
        label,
        "match" if matched else "unknown",
        names[person] if matched else None,
        [
            Candidate(names[index], float(comparison.scores[index]))
            for index in (order[:top] if claim is None else [claim])
        ],
        chance,
        _with_names(comparison.details, names),
    )


def _with_names(value: Any, names: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_names(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_names(item, names) for item in value]
    return names[value] if isinstance(value, PersonIndex) else value
