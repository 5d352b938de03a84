"""Is one method better than another? Paired differences on the same probes, with people as the independent units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from hsface.errors import HsfaceError
from hsface.evaluation import resampling
from hsface.evaluation.labels import labels_of
from hsface.evaluation.result import Result

_MAX_METHODS_FOR_ALL_PAIRS = 4
_N_SIGN_FLIPS = 9999

Test = tuple[float, list[float], float]  # a difference, its interval and its p-value


@dataclass(frozen=True)
class Difference:
    """A figure of `method` less that of `other`.

    `interval` is a 95 % interval and `p` is two-sided, each for this difference alone. `p_corrected` allows for
    all the differences that were tested together, by Holm's method.
    """

    method: str
    other: str
    figure: str
    difference: float
    interval: list[float]
    p: float
    p_corrected: float


def differences(results: Sequence[Result]) -> list[Difference]:
    """Of rank-1 and the equal error rate: between all pairs, or of over four methods, each against the first."""
    if not are_paired(results):
        raise HsfaceError(
            "a paired comparison needs two results or more, from the same captures and protocol"
        )
    labels, found = labels_of([result.method for result in results]), []
    for first, second in combinations(range(len(results)), 2):
        if first > 0 and len(results) > _MAX_METHODS_FOR_ALL_PAIRS:
            break
        a, b = results[first], results[second]
        gains = (a.ranks == 1).astype(float) - (b.ranks == 1)
        tests = {
            "rank1": rate_difference(gains, a.truth, a.protocol.seed),
            "eer": eer_difference(a.pairs, b.pairs),
        }
        found += [
            Difference(labels[first], labels[second], figure, *test, p_corrected=1.0)
            for figure, test in tests.items()
            if test
        ]
    corrected = holm(np.array([one.p for one in found]))
    return [replace(one, p_corrected=float(p)) for one, p in zip(found, corrected, strict=True)]


def are_paired(results: Sequence[Result]) -> bool:
    """The bands may differ, so that two cameras can be compared."""
    probes = [[(result.captures[a.capture].path, a.round) for a in result.probes] for result in results]
    return len(results) > 1 and all(
        own == probes[0] and result.protocol == results[0].protocol
        for own, result in zip(probes, results, strict=True)
    )


def rate_difference(gains: np.ndarray, people: np.ndarray, seed: int) -> Test:
    """`gains` is each probe's difference. If the methods are equally good, a person's sum has either sign alike."""
    sums = np.bincount(np.unique(people, return_inverse=True)[1], gains)
    sums = sums[sums != 0]
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (_N_SIGN_FLIPS, len(sums)))
    p = (1 + np.sum(np.abs(signs @ sums) >= abs(sums.sum()) - 1e-9)) / (1 + _N_SIGN_FLIPS)
    return float(gains.mean()), resampling.interval(resampling.resampled_means(gains, people, seed)), float(p)


def eer_difference(a: resampling.PairScores, b: resampling.PairScores) -> Test | None:
    """Two methods' scores cannot be swapped, so this is a t-test with the resamples' standard error."""
    from scipy.special import stdtr

    n_people = min(map(a.strata.count, set(a.strata)), default=0)
    if not (a and b) or (a.people, a.strata) != (b.people, b.strata) or n_people < 2:
        return None
    difference, resampled = a.eer() - b.eer(), a.resampled_eers() - b.resampled_eers()
    error = max(resampled.std() * np.sqrt(n_people / (n_people - 1)), 1e-12)
    p = 2 * float(stdtr(n_people - 1, -abs(difference) / error))
    # No n people can show more than that they all agree.
    return difference, resampling.interval(resampled), max(p, 0.5 ** (len(a.people) - 1))


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
