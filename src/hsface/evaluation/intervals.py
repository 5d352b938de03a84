"""The 95 % interval of a rate. People are the independent units, not their captures.

A small sample often holds none of the few people on whom a method fails, and then looks more even than the
population is. So the interval adds one such person to the sample. See benchmarks/interval_coverage.py.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc

_TAIL = 0.025
_TINY = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A figure, its variance from one sample of people to the next, and the number of people behind it."""

    value: float
    variance: float
    people: float

    @classmethod
    def of_mean(cls, values: Sequence[float] | np.ndarray, people: Sequence[Hashable] | np.ndarray) -> Self:
        """The mean over captures, given each one's person. `people` is Kish's effective sample size."""
        labels, mean = np.unique(np.array(people), return_inverse=True)[1], float(np.mean(values))
        shares = np.bincount(labels) / len(labels)
        residuals = np.bincount(labels, np.asarray(values, float) - mean) / len(labels)
        return cls(mean, float(residuals @ residuals), float(1 / (shares @ shares)))

    def scaled(self, factor: float) -> "Estimate":
        """The estimate from `factor` times as many people, if they were like these."""
        return Estimate(self.value, self.variance / factor, self.people * factor)


def rate_interval(rate: Estimate) -> list[float]:
    """The 95 % mid-P Clopper-Pearson interval, with an effective sample size.

    Clopper and Pearson's two beta distributions are those of the sample with one more miss, and with one more hit.
    Here a whole person is added, and each distribution gets the mean and the variance that follow. With one capture
    a person, that is the binomial mid-P interval.
    """
    n, added = rate.people, np.array([0, 1])
    means = np.clip((n * rate.value + added) / (n + 1), _TINY, 1 - _TINY)
    squares = n**2 * rate.variance + n / (n + 1) * (added - rate.value) ** 2
    sizes = np.clip(means * (1 - means) * (n + 1) * (n + 2) / np.maximum(squares, _TINY) - 1, 0.01, 1e9)

    def quantile(level: float) -> float:
        return float(brentq(lambda x: betainc(means * sizes, (1 - means) * sizes, x).mean() - level, 0, 1))

    # Mid-P alone covers too little next to 0 and 1. So no end lies beyond that of a sample without errors.
    faultless = _TAIL ** (1 / n)
    low, high = round(quantile(_TAIL), 10), round(quantile(1 - _TAIL), 10)
    return [min(low, faultless, rate.value), max(high, 1 - faultless, rate.value)]
