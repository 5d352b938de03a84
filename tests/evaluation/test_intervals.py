import numpy as np
import pytest
from scipy import stats

from hsface.evaluation.acceptance import check_rate, overall
from hsface.evaluation.intervals import Estimate, rate_interval


def of_counts(hits, n_probes=1):
    """From each person's number of hits."""
    values = np.arange(n_probes) < np.array(hits)[:, None]
    return Estimate.of_mean(values.ravel(), np.arange(len(hits)).repeat(n_probes))


def binomial(k, n):
    return of_counts([1] * k + [0] * (n - k))


@pytest.mark.parametrize(("k", "n"), [(3, 10), (20, 40), (97, 100), (1, 500)])
def test_with_one_probe_a_person_it_is_the_binomial_mid_p_interval(k, n):
    low, high = rate_interval(binomial(k, n))
    assert stats.binom.sf(k, n, low) + stats.binom.pmf(k, n, low) / 2 == pytest.approx(0.025, abs=1e-6)
    assert stats.binom.cdf(k - 1, n, high) + stats.binom.pmf(k, n, high) / 2 == pytest.approx(0.025, abs=1e-6)


@pytest.mark.parametrize("k", [0, 12])
def test_a_faultless_sample_has_scipys_exact_bound(k):
    exact = stats.binomtest(k, 12).proportion_ci()
    assert rate_interval(of_counts([k // 3] * 12, 4)) == pytest.approx([exact.low, exact.high])


def test_repeating_each_probe_adds_nothing():
    assert rate_interval(of_counts([50, 0] * 20, 50)) == pytest.approx(rate_interval(binomial(20, 40)))


def test_one_more_miss_never_raises_an_end(rng):
    assert rate_interval(of_counts([3] + [4] * 11, 4))[0] == pytest.approx(
        0.735, abs=0.001
    )  # as for 48 of 48
    for _ in range(150):
        n_probes = rng.choice([1, 4, 30])
        hits = rng.binomial(n_probes, rng.beta(rng.uniform(0.2, 8), 0.3, rng.integers(2, 40)))
        fewer = hits.copy()
        fewer[rng.choice(np.flatnonzero(hits == hits.max()))] -= hits.max() > 0
        before, after = (rate_interval(of_counts(own, n_probes)) for own in (hits, fewer))
        assert 0 <= before[0] <= of_counts(hits, n_probes).value <= before[1] <= 1
        assert np.all(np.array(after) <= np.array(before) + 1e-9)


@pytest.mark.parametrize(("n_people", "rate", "at_most"), [(10, 0.7, 0.99), (100, 0.9, 0.98), (10, 0.97, 1)])
def test_coverage_with_correlated_probes(rng, n_people, rate, at_most):
    own = rng.beta(2 * rate, 2 * (1 - rate), (400, n_people))
    ends = np.array([rate_interval(of_counts(hits, 6)) for hits in rng.binomial(6, own)])
    assert 0.93 <= np.mean((ends[:, 0] <= rate) & (rate <= ends[:, 1])) <= at_most


def test_verdicts_and_the_people_that_it_would_take():
    few = check_rate(binomial(0, 40), 0.01, 40)
    assert (few["verdict"], 40 + few["more_people"]) == ("too_few", np.ceil(np.log(0.025) / np.log(0.99)))
    assert [check_rate(binomial(0, n), 0.01, n)["verdict"] for n in (367, 368)] == ["too_few", "pass"]
    assert check_rate(binomial(4, 40), 0.01, 40)["verdict"] == "fail"
    assert check_rate(binomial(2, 40), 0.05, 40)["more_people"] is None
    assert check_rate(None, 0.01, 0)["more_people"] == 368
    total = 40 + check_rate(binomial(4, 40), 0.05, 40)["more_people"]
    verdicts = [
        check_rate(binomial(k, 10 * k), 0.05, 10 * k)["verdict"] for k in (total // 10 - 1, total // 10 + 1)
    ]
    assert verdicts == ["too_few", "fail"]
    assert [overall(own) for own in (["pass", "too_few"], ["too_few", "fail"])] == ["too_few", "fail"]
