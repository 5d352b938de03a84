"""Open-set trials: galleries drawn from a table of evidence, and judged by hsface's own rule.

A verifier compares pairs of captures, so a gallery's evidence is just some columns of one table.
"""

from dataclasses import dataclass

import numpy as np

from hsface.classifiers.nearest import People
from hsface.decision.rule import OperatingPoint, standing_of
from hsface.methods.comparison import Evidence

SIZES = (1, 2, 5, 12, 30)
DRAWS = 40


@dataclass(frozen=True)
class Table:
    """Arrays of shape (probes, enrolled). `same_photo` pairs are never counted as right matches."""

    z: np.ndarray
    margin: np.ndarray
    cohort_margin: np.ndarray
    same_person: np.ndarray
    same_photo: np.ndarray

    @classmethod
    def of(cls, verifier, probes, enrolled_photos):
        """`probes` maps each photograph to its template, or to None if it could not be used."""
        nothing = Evidence(np.full(len(enrolled_photos), -np.inf), np.inf, 0)
        rows = [nothing if template is None else verifier(template) for template in probes.values()]
        return cls(
            *(
                np.array([np.broadcast_to(getattr(row, key), row.z.shape) for row in rows], float)
                for key in ("z", "margin", "cohort_margin")
            ),
            np.array([[probe.person == own.person for own in enrolled_photos] for probe in probes]),
            np.array([[probe == own for own in enrolled_photos] for probe in probes]),
        )


@dataclass(frozen=True)
class Rates:
    """In %. A stranger's claims are to each enrolled person in turn. Right matches are NaN without such probes."""

    strangers_identified: float
    strangers_verified: float
    rightly_identified: float
    rightly_verified: float


def galleries(n_enrolled, size):
    """Each person alone, or seeded draws of so many."""
    rng = np.random.default_rng(size)
    return (
        np.arange(n_enrolled)[:, None]
        if size == 1
        else np.array([rng.permutation(n_enrolled)[:size] for _ in range(DRAWS)])
    )


def slack(table, drawn, is_search):
    """For each (probe, gallery), the best person's column, and by how much the fixed scale's margin could rise
    before the match is lost: negative if it would have to fall, and -inf if another condition fails."""
    people, point = People(np.arange(drawn.shape[1])), OperatingPoint()
    z = table.z[:, drawn]
    best, slacks = z.argmax(axis=2), np.full(z.shape[:2], -np.inf)
    for probe, draw in zip(*np.nonzero(z.max(axis=2) > 1.5), strict=True):  # no lower z can match
        columns = drawn[draw]
        evidence = Evidence(z[probe, draw], -np.inf, table.cohort_margin[probe, columns])
        if standing_of(best[probe, draw], evidence, people, is_search=is_search).unmet(point) is None:
            evidence = Evidence(evidence.z, table.margin[probe, columns], evidence.cohort_margin)
            standing = standing_of(best[probe, draw], evidence, people, is_search=is_search)
            slacks[probe, draw] = standing.z - standing.fixed_scale.needed(point)
    return np.take_along_axis(drawn, best.T, axis=1).T, slacks


class Cell:
    """All the probes of a table against some galleries."""

    def __init__(self, table, drawn):
        self.size = drawn.shape[1]
        best, self.search = slack(table, drawn, is_search=True)
        self.claim = self.search if self.size == 1 else slack(table, drawn, is_search=False)[1]
        self.is_stranger = ~table.same_person[:, drawn].any(axis=2)
        self.is_known = ~self.is_stranger & ~table.same_photo[:, drawn].any(axis=2)
        self.is_right = np.take_along_axis(table.same_person, best, axis=1)

    def rates(self, extra_margin=0.0):
        search, claim = self.search >= extra_margin, self.claim >= extra_margin
        right = [
            100 * (ok & self.is_right)[self.is_known].mean() if self.is_known.any() else np.nan
            for ok in (search, claim)
        ]
        return Rates(
            100 * search[self.is_stranger].mean(), 100 * claim[self.is_stranger].mean() / self.size, *right
        )

    def extra_margin_for(self, percent):
        """The least that holds the strangers who are identified to this rate."""
        slacks = np.sort(self.search[self.is_stranger])[::-1]
        return slacks[int(len(slacks) * percent / 100)] + 1e-6
