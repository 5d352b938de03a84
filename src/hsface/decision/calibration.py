"""Setting the threshold from the site's own strangers."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from hsface.decision.rule import Rule
from hsface.errors import HsfaceError
from hsface.face.occlusion import Occlusion
from hsface.matching.impostors import Impostors

_ABOVE_THE_LAST = 1e-3  # in spreads, so that the stranger who sets the threshold does not reach it


@dataclass(frozen=True)
class Calibration:
    """What a site's strangers showed.

    Attributes
    ----------
    fmr : float
        The rate that was measured, which becomes the gallery's default.
    offset : float
        How far every threshold is raised, in spreads of impostors' scores. It is never below zero.
    captures, people, matched_before, matched_after : int
        Of the strangers.
    measured : dict of Impostors
        By occlusion, where there were enough people. They replace the method's known impostors.
    made_under : dict
        The `scoring` that gave the scores, and the number of people who were `enrolled`.
    """

    fmr: float
    offset: float
    captures: int
    people: int
    matched_before: int
    matched_after: int
    measured: dict[str, Impostors] = field(default_factory=dict)
    made_under: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(
            cls(**stored), measured={key: Impostors(**own) for key, own in stored["measured"].items()}
        )

    def sources(
        self, known: Impostors | None, gallery: Impostors | None, occlusion: Occlusion, fmr: float
    ) -> list[Impostors]:
        """The distributions that set the threshold. The measured ones serve no stricter rate than their own."""
        if occlusion in self.measured and fmr >= self.fmr:
            return [self.measured[occlusion], *filter(None, [gallery])]
        return [replace(one, mean=one.mean + self.offset * one.spread) for one in (known, gallery) if one]


class Stranger(NamedTuple):
    """One capture of someone who is not enrolled, with its score against each enrolled person."""

    person: Hashable
    occlusion: Occlusion
    scores: np.ndarray


def strangers_needed(fmr: float) -> int:
    """The next stranger scores higher than all n before with a chance of 1 / (n + 1)."""
    return math.ceil(1 / fmr - 1e-9) - 1


def calibrate(
    strangers: Sequence[Stranger], rule_for: Callable[[Occlusion, Calibration | None], Rule], fmr: float
) -> Calibration:
    """The lowest thresholds that the next stranger reaches with a chance of at most `fmr`.

    Enough captures can raise the thresholds. But one person's captures are not independent, so lowering the threshold
    for an occlusion takes enough people with that occlusion.
    """

    def n_matched(calibration: Calibration | None) -> int:
        return sum(
            rule_for(one.occlusion, calibration).unmet(one.scores, int(one.scores.argmax())) is None
            for one in strangers
        )

    if len(strangers) < strangers_needed(fmr):
        raise HsfaceError(
            f"{len(strangers)} captures of strangers are too few to measure a rate of {fmr:g}: that takes "
            f"{strangers_needed(fmr)} or more. {n_matched(None)} of them match as it is. Nothing was stored",
            "too_few_strangers",
        )
    by_occlusion = defaultdict(list)
    for stranger in strangers:
        by_occlusion[stranger.occlusion].append(stranger)
    measured: dict[str, Impostors] = {}
    offsets = []
    for occlusion, own in by_occlusion.items():
        best = np.array([one.scores.max() for one in own], float)
        if len({one.person for one in own}) >= strangers_needed(fmr):
            measured[occlusion] = _with_threshold(_quantile(best, fmr), float(best.std()), fmr)
        offsets.append(_offsets_that_keep_out(best, rule_for(occlusion, None)))
    # A large group of easy strangers must not hide a hard one, where that has enough captures of its own.
    groups = [np.concatenate(offsets), *(own for own in offsets if len(own) >= strangers_needed(fmr))]
    offset = max(0.0, *(_quantile(group, fmr) + _ABOVE_THE_LAST for group in groups))
    n_people = len({one.person for one in strangers})
    found = Calibration(fmr, offset, len(strangers), n_people, n_matched(None), 0, measured)
    return replace(found, matched_after=n_matched(found))


def _offsets_that_keep_out(scores: np.ndarray, rule: Rule) -> np.ndarray:
    """For each score, the least offset with which any one source refuses it."""
    offsets = [(scores - one.threshold(rule.fmr)) / max(one.spread, 1e-12) for one in rule.sources]
    return np.min(offsets, axis=0) if offsets else np.full(len(scores), -np.inf)


def _quantile(values: np.ndarray, rate: float) -> float:
    """What the next value exceeds with a chance of at most `rate`, whatever the distribution."""
    n_allowed = math.floor(rate * (len(values) + 1) + 1e-9) - 1
    return float(np.sort(values)[::-1][n_allowed])


def _with_threshold(threshold: float, spread: float, fmr: float) -> Impostors:
    return Impostors(threshold + spread * (NormalDist().inv_cdf(fmr) + _ABOVE_THE_LAST), spread)
