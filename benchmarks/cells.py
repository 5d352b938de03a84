"""Open-set trials: galleries drawn from a table of evidence, and judged by hsface's own rule.

A verifier compares pairs of captures, so a gallery's evidence is just some columns of one table.
"""

from dataclasses import dataclass, replace

import numpy as np

from hsface.classifiers.nearest import People
from hsface.decision.rule import OperatingPoint, standing_of
from hsface.methods.comparison import Evidence
from hsface.methods.fusion.matcher import FusionVerifier

SIZES = (1, 2, 5, 13, 30, 100, 500)
DRAWS = 40
MIN_EXCESS = 1.5  # over the margin; no lower z can match, even with the margin lowered a little


@dataclass(frozen=True)
class Table:
    """Arrays of shape (probes, enrolled). `same_photo` pairs are never counted as right matches."""

    rank_z: np.ndarray
    z: np.ndarray
    margin: np.ndarray
    cohort_margin: np.ndarray
    max_trials: np.ndarray
    same_person: np.ndarray
    same_photo: np.ndarray

    @classmethod
    def of(cls, verifier, probes, enrolled_photos):
        """`probes` maps each photograph to its template, or to None if it could not be used."""
        nothing = Evidence(np.full(len(enrolled_photos), -np.inf), np.inf, 0)
        rows, rank_z = zip(
            *(
                (nothing, nothing.z) if template is None else _compared(verifier, template)
                for template in probes.values()
            ),
            strict=True,
        )
        return cls(
            np.array(rank_z, float),
            *(
                np.array([np.broadcast_to(getattr(row, key), row.z.shape) for row in rows], float)
                for key in ("z", "margin", "cohort_margin")
            ),
            np.array([row.max_trials for row in rows]),
            *(_equal(probes, enrolled_photos, key) for key in ("person", "path")),
        )


def _compared(verifier, template):
    """The evidence, and the z that ranks. They differ for fusion under a cover."""
    if isinstance(verifier, FusionVerifier):
        return verifier.compare(template)[:2]
    evidence = verifier(template)
    return evidence, evidence.z


def _equal(probes, enrolled, key):
    return np.equal.outer(
        *(np.array([str(getattr(photo, key)) for photo in side]) for side in (probes, enrolled))
    )


@dataclass(frozen=True)
class Rates:
    """In %. A stranger's claims are to each enrolled person in turn. A rate is NaN without such probes."""

    strangers_identified: float
    strangers_verified: float
    rightly_identified: float
    rightly_verified: float


def galleries(n_enrolled, size):
    """Each person alone, or seeded draws of so many."""
    rng = np.random.default_rng(size)
    if size == 1:
        return np.arange(n_enrolled)[:, None]
    n_draws = 1 if size == n_enrolled else DRAWS if size < 100 else DRAWS // 8
    return np.array([rng.permutation(n_enrolled)[:size] for _ in range(n_draws)])


def slack(table, drawn, is_search):
    """For each (probe, gallery), the best person's column, and by how much the fixed scale's margin could rise
    before the match is lost: negative if it would have to fall, and -inf if another condition fails."""
    people, point = People(np.arange(drawn.shape[1])), OperatingPoint()
    z = table.z[:, drawn]
    best, slacks = table.rank_z[:, drawn].argmax(axis=2), np.full(z.shape[:2], -np.inf)
    best_columns = np.take_along_axis(drawn, best.T, axis=1).T
    with np.errstate(invalid="ignore"):
        excess = np.take_along_axis(table.z - table.margin, best_columns, axis=1)
    for probe, draw in zip(*np.nonzero(excess > MIN_EXCESS), strict=True):
        columns = drawn[draw]
        evidence = Evidence(
            z[probe, draw], -np.inf, table.cohort_margin[probe, columns], {}, table.max_trials[probe]
        )
        if standing_of(best[probe, draw], evidence, people, is_search=is_search).unmet(point) is None:
            evidence = replace(evidence, margin=table.margin[probe, columns])
            standing = standing_of(best[probe, draw], evidence, people, is_search=is_search)
            slacks[probe, draw] = standing.z - standing.fixed_scale.needed(point)
    return best_columns, slacks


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
        return Rates(
            _percent(search[self.is_stranger]),
            _percent(claim[self.is_stranger]) / self.size,
            *(_percent((passed & self.is_right)[self.is_known]) for passed in (search, claim)),
        )

    def extra_margin_for(self, percent):
        """The least that holds the strangers who are identified to this rate."""
        slacks = np.sort(self.search[self.is_stranger])[::-1]
        return slacks[int(len(slacks) * percent / 100)] + 1e-6 if len(slacks) else -np.inf


def _percent(outcomes):
    return 100 * outcomes.mean() if outcomes.size else np.nan
