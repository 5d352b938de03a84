"""Similarity of vectors, and pooling scores from captures to people."""

from collections.abc import Sequence

import numpy as np


class People:
    """The person of each enrolled capture, as numbers from zero without gaps."""

    def __init__(self, labels: np.ndarray) -> None:
        self.labels = np.asarray(labels)
        self.captures = np.bincount(self.labels)
        self._order = np.argsort(self.labels, kind="stable")
        self._starts = np.cumsum(self.captures) - self.captures

    @classmethod
    def of(cls, owners: Sequence[str]) -> tuple[list[str], "People"]:
        """From each capture's person, the names in sorted order and the people numbered in that order."""
        names = sorted(set(owners))
        number = {name: index for index, name in enumerate(names)}
        return names, cls(np.array([number[name] for name in owners]))

    def __len__(self) -> int:
        return len(self.captures)

    def best(self, values: np.ndarray) -> np.ndarray:
        """Each person's largest value. Captures run along the last axis."""
        return np.maximum.reduceat(values[..., self._order], self._starts, axis=-1)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[..., self._order], self._starts, axis=-1)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Unit length along the last axis. A zero vector stays zero."""
    # Summed in float64, where the squares of a radiance in photons do not overflow.
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=float))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1).astype(np.result_type(vectors, np.float32))


def standardised(vectors: np.ndarray) -> np.ndarray:
    """Centred unit vectors, whose products are correlations."""
    return unit(vectors - vectors.mean(axis=-1, keepdims=True))


def closeness(squared_distances: np.ndarray) -> np.ndarray:
    """Minus the log of a distance, which is distributed about symmetrically among impostors."""
    return -0.5 * np.log(np.maximum(squared_distances, 1e-12))
