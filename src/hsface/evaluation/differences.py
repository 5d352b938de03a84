"""Is one method better than another? Paired differences on the same probes, with people as the independent units."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from hsface.errors import HsfaceError
from hsface.evaluation.attempts import Attempt, pair_scores
from hsface.evaluation.intervals import Estimate
from hsface.evaluation.labels import find_row, labels_of
from hsface.evaluation.resampling import PairScores
from hsface.evaluation.result import Result
from hsface.io.names import absolute

_MAX_METHODS_FOR_ALL_PAIRS = 4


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


class PairedTest(NamedTuple):
    difference: float
    interval: list[float]
    p: float


def differences(results: Sequence[Result], baseline: str | None = None) -> list[Difference]:
    """Test rank-1, the equal error rate and attacks that match, and between two cameras also right matches.

    Each result is tested against the one that `baseline` names. Without that, all pairs are tested, or of over four
    results, the first against each other. A colour camera's result is tested against its spectral one alone.
    """
    if not are_paired(results):
        raise HsfaceError("a paired comparison needs two results or more, on the same people and probes")
    labels = labels_of([result.row for result in results])
    tests = {
        (labels[first], labels[second], figure): test
        for first, second in _pairs(results, baseline)
        for figure, test in _tests(results[first], results[second]).items()
        if test
    }
    corrected = holm(np.array([test.p for test in tests.values()])).tolist()
    return [Difference(*key, *test, p) for (key, test), p in zip(tests.items(), corrected, strict=True)]


def are_paired(results: Sequence[Result]) -> bool:
    return len(results) > 1 and all(_are_same(results[0], other, lambda r: r.probes) for other in results[1:])


def _are_same(a: Result, b: Result, attempts_of: Callable[[Result], Sequence[Attempt]]) -> bool:
    """Whether both have the same files in the same rounds.

    The files of two cameras differ, so it is also enough if each person's captures agree in their order.
    """

    def paths(result: Result) -> Sequence[object]:
        return [absolute(capture.path) for capture in result.captures]

    def places(result: Result) -> Sequence[object]:
        counters: dict[object, Iterator[int]] = defaultdict(count)
        return [next(counters[capture.person, capture.role]) for capture in result.captures]

    def counted(result: Result, keys: Sequence[object]) -> Counter[object]:
        return Counter((one.person, one.split.round, keys[one.capture]) for one in attempts_of(result))

    return any(counted(a, keys(a)) == counted(b, keys(b)) for keys in (paths, places))


def _pairs(results: Sequence[Result], baseline: str | None) -> list[tuple[int, int]]:
    """The indices of the results that are tested against each other."""
    spectral = [index for index, result in enumerate(results) if result.camera != "rgb"]
    pairs = [
        (first, second)
        for first, second in combinations(spectral, 2)
        if first == spectral[0] or len(spectral) <= _MAX_METHODS_FOR_ALL_PAIRS
    ]
    if baseline is not None:
        chosen = spectral[find_row([results[index].row for index in spectral], baseline)]
        pairs = [(index, chosen) for index in spectral if index != chosen]
    pairs += [
        (first, second)
        for first in spectral
        for second, other in enumerate(results)
        if other.camera == "rgb" and repr(other.method) == repr(results[first].method)
    ]
    return pairs or list(combinations(range(len(results)), 2))


def _tests(a: Result, b: Result) -> dict[str, PairedTest | None]:
    def attacks(result: Result) -> list[Attempt]:
        return [attempt for own in result.attacks.values() for attempt in own]

    tests: dict[str, PairedTest | None] = {}
    if a.has_scores and b.has_scores:
        tests["rank1"] = _test_hits(a.probes, b.probes, lambda one: one.is_first)
        tests["eer"] = eer_difference(a.pairs, pair_scores(b.probes, b.impostors, a.protocol.seed))
    if a.decides and b.decides:
        if a.row.context["bands"] != b.row.context["bands"]:
            tests["match_rate"] = _test_hits(a.probes, b.probes, lambda one: one.is_right_match)
        if a.attacks and _are_same(a, b, attacks):
            tests["attack_match_rate"] = _test_hits(attacks(a), attacks(b), lambda one: one.is_match)
    return tests


def _test_hits(a: list[Attempt], b: list[Attempt], is_hit: Callable[[Attempt], bool]) -> PairedTest:
    # Only each person's sum counts, so it is enough to bring the people into one order.
    a, b = (sorted(side, key=lambda one: one.person) for side in (a, b))
    gains = [float(is_hit(first)) - is_hit(second) for first, second in zip(a, b, strict=True)]
    return rate_difference(np.array(gains), np.array([one.person for one in a]))


def rate_difference(gains: np.ndarray, people: np.ndarray) -> PairedTest:
    """`gains` is each probe's difference. The added person differs in half of their probes, and at least in one."""
    return _t_test(Estimate.of_mean(gains, people), added=max(0.5, len(set(people)) / len(people)))


def eer_difference(a: PairScores, b: PairScores) -> PairedTest | None:
    """The added person differs in half of their genuine scores, which are one of the EER's two sides."""
    if not (a and b) or (a.people, a.strata) != (b.people, b.strata):
        return None
    variance = float(np.var(a.resampled_eers() - b.resampled_eers()))
    return _t_test(Estimate(a.eer().value - b.eer().value, variance, a.n_genuine_people), added=0.25)


def _t_test(difference: Estimate, added: float) -> PairedTest:
    """Student's t, so the 95 % interval leaves out zero exactly where p is under 0.05.

    A small sample often lacks the few people on whom two methods differ strongly, so one is added. That person
    differs from the mean by `added`, or by the difference itself if that is more.
    """
    value, n = difference.value, difference.people
    if n < 1.5:
        return PairedTest(value, [-1.0, 1.0], 1.0)
    error = np.sqrt(difference.variance * n / (n - 1) + (max(added, abs(value)) / n) ** 2)
    ends = np.clip(value + error * stdtrit(n - 1, [0.025, 0.975]), -1, 1)
    return PairedTest(value, ends.tolist(), 2 * float(stdtr(n - 1, -abs(value) / error)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """The p-values, corrected for their number by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
