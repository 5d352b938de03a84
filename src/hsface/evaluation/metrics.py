"""Biometric metrics, from scores alone. Higher scores mean more alike, and a score at the threshold is accepted."""

import numpy as np

_RESAMPLES = 1000


def ranks(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Where each probe's own person stands in (probes, people), from 1.

    A tie counts against the probe. One that could not be compared, marked by -inf, has rank infinity.
    """
    own = scores[np.arange(len(scores)), truth]
    return np.where(np.isfinite(own), (scores >= own[:, None]).sum(axis=1), np.inf)


def cmc(probe_ranks: np.ndarray, n_people: int) -> np.ndarray:
    """The share of probes at rank 1 or better, 2 or better, and so on."""
    return np.searchsorted(np.sort(probe_ranks), np.arange(1, n_people + 1), side="right") / len(probe_ranks)


def error_rates(
    genuine: np.ndarray, impostor: np.ndarray, thresholds: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The false-accept and false-reject rates at rising thresholds: every score, and one above all."""
    if thresholds is None:
        thresholds = np.append(np.unique(np.concatenate([genuine, impostor])), np.inf)
    accepted = len(impostor) - _below(impostor, thresholds)
    return accepted / len(impostor), _below(genuine, thresholds) / len(genuine)


def equal_error_rate(far: np.ndarray, frr: np.ndarray) -> float:
    """The mean of the two rates where they cross, on the better side of the crossing (as in FVC2000)."""
    after = int(np.argmax(far <= frr))
    before = after if far[after] == frr[after] else max(after - 1, 0)
    return float(min(far[before] + frr[before], far[after] + frr[after]) / 2)


def reject_rate_at(far: np.ndarray, frr: np.ndarray, target: float, n_impostors: int) -> float | None:
    """The false-reject rate at a false-accept rate. None if so few impostors cannot resolve that rate."""
    return float(frr[np.argmax(far <= target + 1e-12)]) if n_impostors * target >= 1 - 1e-9 else None


def rate_interval(hits: np.ndarray, people: np.ndarray, seed: int) -> list[float]:
    """A 95 % interval for the mean of `hits`, resampling whole people, since one person's probes go together."""
    labels = np.unique(people, return_inverse=True)[1]
    if hits.all() or not hits.any():
        # Every resample would agree. This is the exact binomial bound, with each person as one trial.
        bound = 0.025 ** (1 / int(labels.max() + 1))
        return [bound, 1.0] if hits.all() else [0.0, 1 - bound]
    draws = _draws(labels.max() + 1, seed)
    return np.percentile(
        draws @ np.bincount(labels, hits) / (draws @ np.bincount(labels)), [2.5, 97.5]
    ).tolist()


def eer_interval(scores: list[tuple[np.ndarray, np.ndarray]], seed: int) -> list[float]:
    """The same for the equal error rate, from the (genuine, impostor) scores of each person's probes."""
    pooled = [np.concatenate(side) for side in zip(*scores, strict=True)]
    thresholds = np.append(np.unique([np.quantile(side, np.linspace(0, 1, 400)) for side in pooled]), np.inf)
    draws = _draws(len(scores), seed)
    rejected, turned_away = (
        draws @ np.array([_below(own[side], thresholds) for own in scores]) for side in (0, 1)
    )
    rates = zip(
        1 - turned_away / np.maximum(turned_away[:, -1:], 1),
        rejected / np.maximum(rejected[:, -1:], 1),
        strict=True,
    )
    return np.percentile([equal_error_rate(far, frr) for far, frr in rates], [2.5, 97.5]).tolist()


def _below(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(scores), thresholds)


def _draws(n_people: int, seed: int) -> np.ndarray:
    """How often each person is drawn, in each resample."""
    return (
        np.random.default_rng(seed)
        .multinomial(n_people, np.full(n_people, 1 / n_people), _RESAMPLES)
        .astype(float)
    )
