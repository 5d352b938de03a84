"""Whether captures show one person. Only a method with known impostor scores can tell that from a pair of them.

Each rate here is a false match rate, and stands for the method's threshold at that rate. So a higher rate means a
lower score.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hsface.classifiers.nearest import People
from hsface.gallery.records import Recipe, Row
from hsface.matching.comparison import Matcher, Template
from hsface.matching.contract import stack
from hsface.matching.impostors import Impostors
from hsface.methods.base import Method

SAME_FACE_RATE = 0.001  # stricter than identification, since an audit searches once for every capture
LOOK_ALIKE_RATE = 0.15  # a pair that scores lower is no more alike than look-alikes are
# A pair that scores lower is clearly of two people. Texture alone often fails in other light, and an occlusion hides
# much, so on such weak evidence the score must be lower still.
_UNLIKE_RATE, _UNLIKE_RATE_ON_WEAK_EVIDENCE = 0.3, 0.85
# A capture that scores lower against each of several is suspect. This finds most of the strangers whom the rate for
# weak evidence lets pass, but also many genuine masked faces, so it is no ground to refuse one.
_SUSPECT_RATE = 0.6
_MAX_COMPARED = 100  # of one person's captures, the newest


class Mismatch(NamedTuple):
    """A capture is unlike its person's others: clearly, or only enough to be suspect. `nearest` is one of those."""

    nearest: Row
    is_clear: bool


def alike_pairs(method: Method, templates: Sequence[Template], rate: float) -> np.ndarray | None:
    """A boolean matrix of the pairs that match at this rate, or None if the method cannot tell."""
    known = method.known_impostors()
    return _pair_scores(method, templates) >= known.threshold(rate) if known else None


def groups_of(alike: np.ndarray) -> np.ndarray:
    """The connected component of each capture, in a boolean matrix of alike pairs."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(alike, directed=False)[1]


def is_strong_evidence(template: Template) -> bool:
    """Whether a network saw the unoccluded face. Otherwise some genuine pairs score as low as impostors do."""
    return bool("embeddings" in template and template.get("visible", 1) > 0.9)


def mismatch(method: Method, recipe: Recipe, own: Sequence[Row], new: Template) -> Mismatch | None:
    """Set if a new capture is unlike all of a person's captures."""
    if not (own and (known := method.known_impostors())):
        return None
    own = own[-_MAX_COMPARED:]
    templates = [recipe.unpack_one(row.template) for row in own]
    scores = _matcher(method, templates)(new).scores
    is_clear = bool((scores < np.minimum(_unlike_below(known, templates), _unlike_below(known, [new]))).all())
    return Mismatch(own[int(scores.argmax())], is_clear) if is_clear or _is_suspect(known, scores) else None


def outsiders(method: Method, recipe: Recipe, own: Sequence[Row]) -> list[tuple[Row, Row]]:
    """The captures that are unlike the rest of a person's, each with a typical one of the rest.

    The rest is the largest group of alike captures, so that two captures of a stranger cannot vouch for each other.
    """
    if len(own) < 2 or not (known := method.known_impostors()):
        return []
    own = own[-_MAX_COMPARED:]
    templates = [recipe.unpack_one(row.template) for row in own]
    scores, limits = _pair_scores(method, templates), _unlike_below(known, templates)
    groups = groups_of(scores >= np.minimum.outer(limits, limits))
    main = int(np.bincount(groups)[groups].argmax())  # of equal groups, the one that was enrolled first
    return [
        (row, own[main])
        for index, row in enumerate(own)
        if groups[index] != groups[main] or _is_suspect(known, np.delete(scores[index], index))
    ]


def _is_suspect(known: Impostors, scores: np.ndarray) -> bool:
    return len(scores) > 1 and bool(scores.max() < known.threshold(_SUSPECT_RATE))


def _unlike_below(known: Impostors, templates: Sequence[Template]) -> list[float]:
    rates = (_UNLIKE_RATE if is_strong_evidence(one) else _UNLIKE_RATE_ON_WEAK_EVIDENCE for one in templates)
    return [known.threshold(rate) for rate in rates]


def _matcher(method: Method, templates: Sequence[Template]) -> Matcher:
    """A matcher that gives one score for each of these templates."""
    return method.matcher(stack(method.name, templates), People(np.arange(len(templates))))


def _pair_scores(method: Method, templates: Sequence[Template]) -> np.ndarray:
    matcher = _matcher(method, templates)
    scores = np.array([matcher(template).scores for template in templates])
    return np.maximum(scores, scores.T)  # an occluded face scores better as the probe
