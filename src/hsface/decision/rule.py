"""The rule for a match. It is the same for every method and every size of gallery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hsface.decision.answer import Condition
from hsface.errors import HsfaceError
from hsface.matching.impostors import Impostors

DEFAULT_FMR = 0.01


def checked_fmr(fmr: float) -> float:
    if not 0 < fmr < 1:
        raise HsfaceError(f"the false-match rate lies between 0 and 1, got {fmr}")
    return fmr


@dataclass(frozen=True)
class Rule:
    """Sets the threshold so that no impostor distribution exceeds the rate `fmr`. Without any, nobody matches."""

    sources: Sequence[Impostors]
    fmr: float

    @property
    def threshold(self) -> float:
        return max((source.threshold(self.fmr) for source in self.sources), default=math.inf)

    def stranger_chance(self, score: float) -> float:
        return max((source.rate(score) for source in self.sources), default=1.0)

    def unmet(self, scores: np.ndarray, person: int) -> Condition | None:
        """The first condition that this person's score fails, or None for a match."""
        if not scores[person] >= self.threshold:
            return "low_score"
        lead = scores[person] - np.delete(scores, person).max(initial=-np.inf)
        # A lead within the spread of impostors' scores could be chance.
        if abs(lead) <= self.sources[0].spread:
            return "near_equal"
        return None if lead > 0 else "other_person"
