"""Biometric metrics, from scores alone. Higher scores mean more alike, and a score at the threshold is accepted."""

import numpy as np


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
    """The false match and false non-match rates (FMR, FNMR) at rising thresholds: every score, and one above all."""
    if thresholds is None:
        thresholds = np.append(np.unique(np.concatenate([genuine, impostor])), np.inf)
    accepted = len(impostor) - count_below(impostor, thresholds)
    return accepted / len(impostor), count_below(genuine, thresholds) / len(genuine)


def equal_error_rate(fmr: np.ndarray, fnmr: np.ndarray) -> np.ndarray:
    """Of one curve or of each row: the mean of the two rates, on the better side of their crossing (FVC2000)."""
    after = np.argmax(fmr <= fnmr, axis=-1, keepdims=True)
    meets_exactly = np.take_along_axis(fmr == fnmr, after, -1)
    before = np.where(meets_exactly, after, np.maximum(after - 1, 0))
    return np.take_along_axis(fmr + fnmr, np.concatenate([before, after], -1), -1).min(axis=-1) / 2


def reject_rate_at(fmr: np.ndarray, fnmr: np.ndarray, target: float) -> np.ndarray:
    """Of one curve or of each row: the FNMR at an FMR."""
    return np.where(fmr <= target + 1e-12, fnmr, 1).min(axis=-1)


def separation(genuine: np.ndarray, impostor: np.ndarray) -> float:
    """d': the distance between the two means, over the root of the mean variance. Zero if neither spreads."""
    spread = np.sqrt((genuine.var() + impostor.var()) / 2)
    return float((genuine.mean() - impostor.mean()) / spread) if spread > 0 else 0.0


def count_below(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(scores), thresholds)
