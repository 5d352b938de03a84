"""How likely a stranger is to look as alike as a candidate does.

The probe is a stranger to everyone but its own person, so its likeness to the other enrolled people is a sample
of what a stranger scores: with this camera, this noise and this cover. The candidate is judged against that.
"""

import numpy as np
from scipy.special import ndtri, stdtr

from hsface.errors import HsfaceError
from hsface.methods.base import SMALL_GALLERY, Comparison

DEFAULT_FMR = 0.01
_PRIOR_FREEDOM = 10
_PRIOR_WEIGHT = 2


def check_fmr(fmr: float) -> None:
    if not 0 < fmr < 1:
        raise HsfaceError(f"the false-match rate lies between 0 and 1, got {fmr}")


def stranger_chance(comparison: Comparison, person: int) -> float:
    """The chance that a stranger is as like `person` as the probe is: a Student's t tail."""
    likeness = comparison.scores if comparison.likeness is None else comparison.likeness
    prior = comparison.prior
    others = np.delete(likeness, person).astype(float)
    n = len(others)
    if prior is not None and n + 1 < SMALL_GALLERY:
        mean = (_PRIOR_WEIGHT * prior[0] + others.sum()) / (_PRIOR_WEIGHT + n)
        squares = _PRIOR_FREEDOM * prior[1] ** 2 + ((others - mean) ** 2).sum()
        freedom: float = _PRIOR_FREEDOM + n
        spread = np.sqrt(squares / freedom)
    elif n >= 2:
        # Growing this slowly, the degrees of freedom held the false-match rate in galleries of 12 to 30.
        mean, freedom = others.mean(), min(n - 1, 3 + 0.29 * n, comparison.freedom)
        spread = others.std(ddof=1) * np.sqrt(1 + 1 / n)
        if n >= 100:  # enough to see the tail itself
            spread = max(spread, (np.partition(others, -5)[-5] - mean) / ndtri(1 - 5 / n))
    else:
        return 1.0
    return float(stdtr(freedom, (mean - likeness[person]) / spread)) if spread > 0 else 1.0


def search_chance(chance: float, n_people: int) -> float:
    """The chance that a stranger reaches that far with any of the enrolled people."""
    return float(-np.expm1(n_people * np.log1p(-chance))) if chance < 1 else 1.0
