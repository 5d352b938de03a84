"""Matchers that several methods share."""

from collections.abc import Sequence

import numpy as np

from hsface.classifiers.crc import Crc, Voting, vote, voters
from hsface.classifiers.nearest import People, closeness, unit
from hsface.classifiers.subspace import pls_coefficients, principal_axes
from hsface.methods.comparison import Comparison, Template


def flatten(template: Template, keys: Sequence[str], n_captures: int = 1) -> np.ndarray:
    """These arrays side by side, as float32 of shape (captures, values)."""
    return np.hstack([np.asarray(template[key], np.float32).reshape(n_captures, -1) for key in keys])


class CosineMatcher:
    """The nearest cosine, over all of a template's arrays."""

    def __init__(self, enrolled: Template, people: People) -> None:
        self.keys, self.people = sorted(enrolled), people
        self.references = unit(flatten(enrolled, self.keys, len(people.labels)))

    def __call__(self, probe: Template) -> Comparison:
        cosines = self.people.best(self.references @ unit(flatten(probe, self.keys)[0]))
        return Comparison(cosines, likeness=closeness(2 - 2 * cosines))


class VotingMatcher:
    """One CRC for each voting band of features of shape (captures, bands, values), or one for all joined."""

    def __init__(
        self,
        features: np.ndarray,
        people: People,
        voting: Voting,
        dimensions: int = 500,
        ridge: float = 0.001,
    ) -> None:
        self.voting = voting
        bands = self._voting_bands(features).swapaxes(0, 1)
        self.classifiers = [Crc(band, people, dimensions=dimensions, ridge=ridge) for band in bands]

    def __call__(self, probe: Template) -> Comparison:
        bands = zip(self.classifiers, self._voting_bands(probe["features"]), strict=True)
        return Comparison(vote(np.array([crc.residuals(band) for crc, band in bands])))

    def _voting_bands(self, features: np.ndarray) -> np.ndarray:
        chosen = features[..., voters(self.voting, features.shape[-2]), :].astype(np.float32)
        return chosen.reshape(*features.shape[:-2], 1, -1) if self.voting == "none" else chosen


class PlsMatcher:
    """Partial least squares, from one array's leading principal components to one indicator a person."""

    def __init__(
        self, enrolled: Template, key: str, people: People, n_components: int, dimensions: int = 500
    ) -> None:
        vectors = flatten(enrolled, [key], len(people.labels))
        self.key, self.mean = key, vectors.mean(axis=0)
        self.axes = principal_axes(vectors - self.mean, dimensions)
        targets = np.eye(len(people))[people.labels]
        self.intercept = targets.mean(axis=0)
        inputs = ((vectors - self.mean) @ self.axes).astype(float)
        self.coefficients = pls_coefficients(inputs, targets - self.intercept, n_components)

    def __call__(self, probe: Template) -> Comparison:
        centred = flatten(probe, [self.key])[0] - self.mean
        return Comparison(centred @ self.axes @ self.coefficients + self.intercept)
