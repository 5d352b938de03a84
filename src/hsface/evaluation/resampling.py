"""How much the figures of a score distribution vary, from resampling whole people."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hsface.evaluation import metrics
from hsface.evaluation.intervals import Estimate

_N_RESAMPLES = 1000
# The quantiles of each side that serve as thresholds. They lie closest in the tails, where the errors are.
_LEVELS = np.sin(np.linspace(0, np.pi / 2, 200)) ** 2

OwnScores = Iterable[tuple[str, ArrayLike]]


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95 %."""
    return np.percentile(resampled, [2.5, 97.5]).tolist()


class PairScores:
    """Genuine and impostor scores, each given as (person, scores), where the person is the probe's.

    Enrolled people and strangers are resampled apart. The same people and seed give the same resamples, so the
    resampled figures of two methods can be subtracted.
    """

    def __init__(self, genuine: OwnScores, impostor: OwnScores, seed: int) -> None:
        sides: list[dict[str, list[ArrayLike]]] = [defaultdict(list), defaultdict(list)]
        for side, given in zip(sides, (genuine, impostor), strict=True):
            for person, scores in given:
                side[person].append(scores)
        self.people, self._seed = sorted({*sides[0], *sides[1]}), seed
        self.strata = [person in sides[0] for person in self.people]
        self._sides = [[np.concatenate([[], *side[person]]) for person in self.people] for side in sides]
        self.genuine, self.impostor = (np.concatenate([[], *side]) for side in self._sides)
        self.n_genuine_people = sum(own.size > 0 for own in self._sides[0])

    def __bool__(self) -> bool:
        return bool(self.genuine.size and self.impostor.size)

    @cached_property
    def error_rates(self) -> tuple[np.ndarray, np.ndarray]:
        return metrics.error_rates(self.genuine, self.impostor)

    def eer(self) -> Estimate:
        """People count twice: the EER is the mean of two rates, so one who always fails moves it half as far."""
        value = float(metrics.equal_error_rate(*self.error_rates))
        return Estimate(value, float(self.resampled_eers().var()), 2 * self.n_genuine_people)

    def reject_rate_at(self, fmr: float, n_impostors: int) -> Estimate | None:
        """The FNMR at an FMR. None if so few impostors cannot resolve that rate."""
        if not self or n_impostors * fmr < 1 - 1e-9:
            return None
        value = float(metrics.reject_rate_at(*self.error_rates, fmr))
        resampled = metrics.reject_rate_at(*self._resampled_error_rates, fmr)
        return Estimate(value, float(resampled.var()), self.n_genuine_people)

    def separation(self) -> float:
        return metrics.separation(self.genuine, self.impostor)

    def resampled_eers(self) -> np.ndarray:
        return metrics.equal_error_rate(*self._resampled_error_rates)

    def _draws(self) -> np.ndarray:
        """How often each person is drawn, as (resamples, people). Each stratum keeps its size."""
        rng, counts = np.random.default_rng(self._seed), np.zeros((_N_RESAMPLES, len(self.people)))
        for stratum in dict.fromkeys(self.strata):
            members = np.flatnonzero(np.equal(self.strata, stratum))
            size = len(members)
            counts[:, members] = rng.multinomial(size, np.full(size, 1 / size), _N_RESAMPLES)
        return counts

    @cached_property
    def _resampled_error_rates(self) -> tuple[np.ndarray, np.ndarray]:
        quantiles = [np.quantile(side, _LEVELS, method="nearest") for side in (self.genuine, self.impostor)]
        thresholds = np.append(np.unique(quantiles), np.inf)
        counts, shares_below = self._draws(), []
        for side in self._sides:
            by_person = np.array([metrics.count_below(own, thresholds) for own in side])
            below = counts @ by_person
            # A resample may hold only people whose captures all failed. It takes the sample's own rates.
            below[below[:, -1] == 0] = by_person.sum(axis=0)
            shares_below.append(below / below[:, -1:])
        return 1 - shares_below[1], shares_below[0]

    def resampled_separations(self) -> np.ndarray:
        counts, means, variances = self._draws(), [], []
        for side in self._sides:
            n, total, squares = (counts @ [[len(own), own.sum(), own @ own] for own in side]).T
            means.append(total / np.maximum(n, 1))
            variances.append(squares / np.maximum(n, 1) - means[-1] ** 2)
        return (means[0] - means[1]) / np.sqrt(np.maximum((variances[0] + variances[1]) / 2, 1e-24))
