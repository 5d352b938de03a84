"""Impostor scores among the enrolled people, which give any method a threshold."""

import math
from collections.abc import Iterator

import numpy as np

from hsface.classifiers.nearest import People
from hsface.errors import HsfaceError, ModelError
from hsface.matching.comparison import Template, select
from hsface.matching.contract import checked_comparison
from hsface.matching.impostors import Impostors
from hsface.matching.method import BaseMethod

MIN_PEOPLE = 8  # for a method without known impostors. Fewer say too little about the spread
_FEWEST_FOR_A_SPREAD = 4
_FOLDS = 6
_MAX_PROBES, _MAX_PROBES_A_PERSON = 150, 5
# A small gallery's standard deviation is shrunk towards that of the known impostors, which count as so many people.
# Theirs is scaled, since the best of several scores varies less than a single score does.
_KNOWN_AS_PEOPLE, _BEST_SCORE_SPREAD = 6, 0.7
# How many standard deviations higher the best score is in the whole gallery than in a fold (Gumbel's distribution).
_WHOLE_GALLERY_SHIFT = math.sqrt(6) / math.pi * math.log(_FOLDS / (_FOLDS - 1))
# One person's captures are not independent, and two people who are each other's nearest give one score twice.
_INDEPENDENT_SHARE = 0.6  # of the scores, and at most one a person
_FALSE_OUTLIER_RATE = 0.01  # for the whole gallery


def measure_gallery(method: BaseMethod, enrolled: Template, people: People) -> Impostors | None:
    """The distribution of the next impostor's best score. None if too few people are enrolled."""
    known = method.known_impostors()
    if len(people) < (2 if known else MIN_PEOPLE):
        return None
    by_person = [scores for scores in _best_scores(method, enrolled, people) if scores]
    # Twins, or one person under two names, are no strangers to each other. They must not lock everyone else out.
    twins = outliers(by_person, known, at_most=max(2, len(by_person) // 4))
    strangers = [scores for place, scores in enumerate(by_person) if place not in twins]
    has_enough = len(strangers) >= (1 if known else _FEWEST_FOR_A_SPREAD)
    return _next_stranger(strangers, known) if has_enough else None


def outliers(by_person: list[list[float]], known: Impostors | None, *, at_most: int) -> list[int]:
    """The indices of the people who score far above all the rest, even if there are several (Rosner 1983)."""
    order = np.argsort([np.mean(scores) for scores in by_person]).tolist()
    for n_left in range(max(len(order) - at_most, 0 if known else _FEWEST_FOR_A_SPREAD), len(order)):
        rest = _next_stranger([by_person[place] for place in order[:n_left]], known) if n_left else known
        if rest and np.mean(by_person[order[n_left]]) > rest.threshold(_FALSE_OUTLIER_RATE / len(order)):
            return order[n_left:]
    return []


def _best_scores(method: BaseMethod, enrolled: Template, people: People) -> Iterator[list[float]]:
    """Each person's best scores against a matcher that was fitted without them, by cross-validation."""
    folds = np.arange(len(people)) % _FOLDS
    probed = np.random.default_rng(0).permutation(len(people))[:_MAX_PROBES]
    n_captures = min(_MAX_PROBES // len(probed), _MAX_PROBES_A_PERSON)
    for fold in np.unique(folds[probed]):
        stays = folds[people.labels] != fold
        others = People(np.unique(people.labels[stays], return_inverse=True)[1])
        matcher = method.matcher(select(enrolled, stays), others)
        for person in probed[folds[probed] == fold]:
            scores = []
            for capture in np.flatnonzero(people.labels == person)[:n_captures]:
                try:
                    comparison = matcher(select(enrolled, capture))
                except ModelError:
                    raise
                except HsfaceError:  # as a probe, it would get no score either
                    continue
                scores.append(float(np.max(checked_comparison(method.name, comparison, len(others)).scores)))
            yield list(filter(math.isfinite, scores))


def _next_stranger(by_person: list[list[float]], known: Impostors | None) -> Impostors:
    """Student's prediction interval."""
    scores = np.concatenate(by_person)
    count = max(min(len(by_person), _INDEPENDENT_SHARE * len(scores)), 1)
    deviations = scores - scores.mean()
    # Best scores often have a long upper tail. This is the variance of the normal distribution with the same tail.
    of_upper_tail = math.sqrt(2 / 3 * np.mean(np.maximum(deviations, 0) ** 4))
    variance = max(np.mean(deviations**2), of_upper_tail)
    squares, freedom = count * float(variance), count - 1
    if known:
        squares += _KNOWN_AS_PEOPLE * (_BEST_SCORE_SPREAD * known.spread) ** 2
        freedom += _KNOWN_AS_PEOPLE
    spread = math.sqrt(squares / freedom * (1 + 1 / count))
    return Impostors(float(scores.mean()) + _WHOLE_GALLERY_SHIFT * spread, spread, freedom)
