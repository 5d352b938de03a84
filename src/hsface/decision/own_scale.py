"""A fixed scale for a method that brings none: how alike the enrolled people are to each other."""

import numpy as np

from hsface.classifiers.nearest import People
from hsface.methods.comparison import Comparison, Evidence, Matcher, Template
from hsface.methods.matchers import flatten

MIN_PEOPLE = 3
_MAX_PROBES = 30
_COHORT_MARGIN = 1.0


class OwnScale:
    """Probes the matcher with enrolled templates, and takes what the other people score as strangers' scores."""

    def __init__(self, matcher: Matcher, enrolled: Template, people: People) -> None:
        self.people, self.keys = people, sorted(enrolled)
        self.vectors = np.nan_to_num(flatten(enrolled, self.keys, len(people.labels)))
        self.mean, self.spread, self.margin = 0.0, np.inf, np.inf
        if len(people) < MIN_PEOPLE:
            return
        strangers = []
        for index in np.unique(np.linspace(0, len(people.labels) - 1, _MAX_PROBES).astype(int)):
            comparison = matcher({key: arrays[index] for key, arrays in enrolled.items()})
            strangers.append(np.delete(_likeness(comparison), people.labels[index]))
        self.mean, self.spread = float(np.mean(strangers)), float(np.std(strangers)) or np.inf
        self.margin = 1 + 12 / (len(people) - 2)  # few people may by chance spread far less than strangers do

    def evidence(self, probe: Template, comparison: Comparison) -> Evidence:
        """A matcher scores people, so each person's z goes to their capture with the nearest template."""
        z = (_likeness(comparison) - self.mean) / self.spread
        nearness = -np.linalg.norm(self.vectors - np.nan_to_num(flatten(probe, self.keys)), axis=1)
        is_nearest = nearness == self.people.best(nearness)[self.people.labels]
        return Evidence(np.where(is_nearest, z[self.people.labels], -np.inf), self.margin, _COHORT_MARGIN)


def _likeness(comparison: Comparison) -> np.ndarray:
    return np.asarray(comparison.scores if comparison.likeness is None else comparison.likeness, float)
