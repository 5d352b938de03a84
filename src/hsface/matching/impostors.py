"""The distribution of impostors' scores, from which the threshold for any rate follows."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Impostors:
    """A normal distribution whose standard deviation is `spread`. Measured on few people, it is Student's t instead."""

    mean: float
    spread: float
    freedom: float | None = None

    @classmethod
    def of(cls, scores: np.ndarray) -> Self:
        return cls(float(np.mean(scores)), float(np.std(scores)))

    def threshold(self, rate: float) -> float:
        """The score that this share of impostors reaches."""
        z = -NormalDist().inv_cdf(rate)
        return self.mean + self.spread * (z if self.freedom is None else _z_to_t(z, self.freedom))

    def rate(self, threshold: float) -> float:
        """The share of impostors that reaches this score."""
        t = (threshold - self.mean) / max(self.spread, 1e-12)
        return math.erfc((t if self.freedom is None else _t_to_z(t, self.freedom)) / math.sqrt(2)) / 2


# Wallace's approximation (1959) is within a few per cent from five degrees of freedom on. Importing SciPy's exact
# functions would add a third to the time of a single answer.
def _t_to_z(t: float, freedom: float) -> float:
    return math.copysign(_wallace_factor(freedom) * math.sqrt(freedom * math.log1p(t * t / freedom)), t)


def _z_to_t(z: float, freedom: float) -> float:
    return math.copysign(math.sqrt(freedom * math.expm1((z / _wallace_factor(freedom)) ** 2 / freedom)), z)


def _wallace_factor(freedom: float) -> float:
    return (8 * freedom + 1) / (8 * freedom + 3)
