"""Intervals from resampling whole people, since one person's probes go together."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from hsface.evaluation import metrics

N_RESAMPLES = 1000
_N_THRESHOLDS = 200  # on each side, at its quantiles


def draws(strata: Sequence[Hashable], seed: int) -> np.ndarray:
    """How often each person is drawn, as (resamples, people). Each stratum keeps its size."""
    rng, counts = np.random.default_rng(seed), np.zeros((N_RESAMPLES, len(strata)))
    for stratum in dict.fromkeys(strata):
        members = [index for index, own in enumerate(strata) if own == stratum]
        counts[:, members] = rng.multinomial(
            len(members), np.full(len(members), 1 / len(members)), N_RESAMPLES
        )
    return counts


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95 %."""
    return np.percentile(resampled, [2.5, 97.5]).tolist()


def resampled_means(values: np.ndarray, people: np.ndarray, seed: int) -> np.ndarray:
    labels = np.unique(people, return_inverse=True)[1]
    counts = draws([0] * (labels.max() + 1), seed)
    return counts @ np.bincount(labels, values) / (counts @ np.bincount(labels))


def rate_interval(hits: np.ndarray, people: np.ndarray, seed: int) -> list[float]:
    """A 95 % interval for the mean of `hits`."""
    if hits.all() or not hits.any():
        # Every resample would agree. This is the exact binomial bound, with each person as one trial.
        bound = 0.025 ** (1 / len(np.unique(people)))
        return [bound, 1.0] if hits.all() else [0.0, 1 - bound]
    return interval(resampled_means(hits, people, seed))


class PairScores:
    """Genuine and impostor scores, by the person who gave the probe.

    Enrolled people and strangers are resampled apart. The same people and seed give the same resamples, so the
    resampled figures of two methods can be subtracted.
    """

    def __init__(
        self, genuine: Mapping[str, np.ndarray], impostor: Mapping[str, np.ndarray], seed: int
    ) -> None:
        self.people, self._seed = sorted({*genuine, *impostor}), seed
        self.strata = [person in genuine for person in self.people]
        self._sides = [
            [side.get(person, np.empty(0)) for person in self.people] for side in (genuine, impostor)
        ]
        self.genuine, self.impostor = (
            np.concatenate([np.empty(0), *side.values()]) for side in (genuine, impostor)
        )

    def __bool__(self) -> bool:
        return bool(self.genuine.size and self.impostor.size)

    def eer(self) -> float:
        return metrics.equal_error_rate(*metrics.error_rates(self.genuine, self.impostor))

    def separation(self) -> float:
        return metrics.separation(self.genuine, self.impostor)

    def resampled_eers(self) -> np.ndarray:
        quantiles = [
            np.quantile(side, np.linspace(0, 1, _N_THRESHOLDS)) for side in (self.genuine, self.impostor)
        ]
        thresholds = np.append(np.unique(quantiles), np.inf)
        counts, shares_below = draws(self.strata, self._seed), []
        for side in self._sides:
            below = counts @ np.array([metrics.count_below(own, thresholds) for own in side])
            shares_below.append(below / np.where(below[:, -1:] > 0, below[:, -1:], np.nan))
        # A resample may hold only people whose captures all failed. It takes the sample's own rate.
        return np.nan_to_num(metrics.equal_error_rates(1 - shares_below[1], shares_below[0]), nan=self.eer())

    def resampled_separations(self) -> np.ndarray:
        counts, means, variances = draws(self.strata, self._seed), [], []
        for side in self._sides:
            n, total, squares = (counts @ [[len(own), own.sum(), own @ own] for own in side]).T
            means.append(total / np.maximum(n, 1))
            variances.append(squares / np.maximum(n, 1) - means[-1] ** 2)
        return (means[0] - means[1]) / np.sqrt(np.maximum((variances[0] + variances[1]) / 2, 1e-24))
