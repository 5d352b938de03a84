"""Collaborative representation (Zhang, Yang and Feng 2011), and voting among several such classifiers."""

from typing import Literal

import numpy as np

from hsface.classifiers.nearest import People, unit
from hsface.classifiers.subspace import principal_axes

Voting = Literal["none", "partial", "full"]


class Crc:
    """Writes a probe as a ridge combination of all samples, and asks how well each person's share fits it."""

    def __init__(
        self, samples: np.ndarray, people: People, *, dimensions: int = 500, ridge: float = 0.001
    ) -> None:
        self.people = people
        # Two samples less their mean are each other's negative, and either explains a probe equally well.
        self.mean = samples.mean(axis=0, dtype=np.float32) * (len(samples) > 2)
        self.axes = principal_axes(samples - self.mean, dimensions)
        self.columns = self.reduce(samples).T
        # (A'A + rI)^-1 A' equals A' (AA' + rI)^-1, and the second stays small as the gallery grows.
        gram = self.columns @ self.columns.T + ridge * np.eye(len(self.columns))
        self.projection = np.linalg.solve(gram, self.columns).T

    def reduce(self, samples: np.ndarray) -> np.ndarray:
        return unit(((samples - self.mean) @ self.axes).astype(float))

    def residuals(self, probe: np.ndarray) -> np.ndarray:
        """For each person, the length of what that person's share of the combination leaves unexplained."""
        reduced = self.reduce(probe)
        shares = self.people.total(self.columns * (self.projection @ reduced))
        return np.linalg.norm(reduced[:, None] - shares, axis=0)


def voters(voting: Voting, last: int) -> slice:
    """The bands that vote when the first `last` are in use. With all ten, "full" is the paper's 1 to 10."""
    return slice(2 if voting == "partial" and last >= 4 else 0, last)


def vote(residuals: np.ndarray) -> np.ndarray:
    """From (bands, people) residuals, scores that rank people by their votes, and then by their mean residual.

    The winner's is one plus a share that rises as the residual falls. Votes themselves would give a threshold no
    room, since an impostor can win them all.
    """
    votes = np.bincount(residuals.argmin(axis=1), minlength=residuals.shape[1])
    fit = 1 / (1.001 + residuals.mean(axis=0, dtype=float))
    ranking, scores = np.argsort(-(votes + fit), kind="stable"), np.empty_like(fit)
    scores[ranking] = np.minimum.accumulate(fit[ranking]) - 1e-9 * np.arange(len(fit))
    scores[ranking[0]] += 1
    return scores
