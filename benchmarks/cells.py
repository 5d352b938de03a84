"""Open-set trials: galleries drawn from a table of scores, and judged by hsface's own thresholds and rule.

Fusion scores each pair of captures on its own, so a gallery's scores are just some columns of one table.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from fitting.trials import equal
from hsface.classifiers.nearest import People
from hsface.decision.gallery_impostors import measure_gallery
from hsface.decision.rule import DEFAULT_FMR, Rule
from hsface.face.occlusion import OCCLUSIONS
from hsface.matching.comparison import Comparison
from hsface.matching.method import BaseMethod


class Lookup(BaseMethod):
    """Stands for fusion on the enrolled photographs, whose scores against each other are known."""

    scores: np.ndarray
    known: dict

    def matcher(self, enrolled, people):
        return lambda probe: Comparison(self.scores[probe["index"], enrolled["index"]])

    def known_impostors(self, occlusion="none"):
        return self.known[occlusion]


@dataclass(frozen=True)
class Rates:
    """In %, and NaN without such probes. `at_least` is the lower end of the strangers' 95 % interval, by people."""

    strangers: float
    at_least: float
    right: float


class Table:
    """Some probes against some enrolled photographs, from {photo: (probe, reference) or None}."""

    def __init__(self, matcher, known, templates, probes, enrolled):
        nothing = np.full(len(enrolled), -np.inf)
        self.scores = np.array([matcher(templates[p][0]).scores if templates[p] else nothing for p in probes])
        self.occlusions = np.array([templates[p][0]["occlusion"] if templates[p] else 0 for p in probes])
        self.people = np.unique([photo.person for photo in probes], return_inverse=True)[1]
        self.same_person, self.same_photo = (equal(probes, enrolled, key) for key in ("person", "path"))
        self.method = Lookup(
            scores=np.array([matcher(templates[p][1]).scores for p in enrolled]), known=known
        )

    def rates(self, drawn):
        n_matched, n_tried, is_right = np.zeros(len(self.people)), np.zeros(len(self.people)), []
        for columns in drawn:
            names = self._identified(columns)
            is_stranger = ~self.same_person[:, columns].any(axis=1)
            n_matched += is_stranger & (names >= 0)
            n_tried += is_stranger
            is_known = ~is_stranger & ~self.same_photo[:, columns].any(axis=1)
            is_right += [names[n] >= 0 and self.same_person[n, names[n]] for n in np.flatnonzero(is_known)]
        by_person = (np.bincount(self.people, counts) for counts in (n_matched, n_tried))
        return Rates(*rate_and_lower_end(*by_person), 100 * np.mean(is_right) if is_right else np.nan)

    def _identified(self, columns):
        """For each probe, the column that it matches, or -1."""
        of_gallery = measure_gallery(self.method, {"index": columns}, People(np.arange(len(columns))))
        sources = [list(filter(None, [self.method.known[one], of_gallery])) for one in OCCLUSIONS]
        rules = [Rule(own, DEFAULT_FMR) for own in sources]
        scores, names = self.scores[:, columns], np.full(len(self.scores), -1)
        thresholds = np.array([rule.threshold for rule in rules])[self.occlusions]
        for probe in np.flatnonzero(scores.max(axis=1) >= thresholds):
            if rules[self.occlusions[probe]].unmet(scores[probe], best := scores[probe].argmax()) is None:
                names[probe] = columns[best]
        return names


def rate_and_lower_end(n_matched, n_tried):
    """The variance of a ratio over clusters, with each person as one."""
    n_people, total = np.count_nonzero(n_tried), n_tried.sum()
    if n_people < 2:
        return np.nan, np.nan
    rate = n_matched.sum() / total
    error = np.sqrt(((n_matched - rate * n_tried) ** 2).sum() * n_people / (n_people - 1)) / total
    return 100 * rate, 100 * (rate - stats.t.ppf(0.975, n_people - 1) * error)
