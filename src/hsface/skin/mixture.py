"""Mixtures of Student's t distributions over log spectra, and the likelihood ratios that they give.

The level of a spectrum depends on exposure and distance, so every density here ignores it.
"""

from typing import NamedTuple

import numpy as np

ANY_LEVEL = 10.0**2  # added to every covariance, so that the level says nothing
_DEGREES_OF_FREEDOM = 25  # heavier tails than a Gaussian's, since real skin has outliers


class Likelihoods(NamedTuple):
    """The weighted log densities of one spectrum or several, with the components of `kinds` along the last axis."""

    log_terms: np.ndarray
    kinds: np.ndarray

    def of(self, kind: str) -> np.ndarray:
        return np.logaddexp.reduce(self.log_terms[..., self.kinds == kind], axis=-1)

    def against(self, kind: str) -> np.ndarray:
        """The log likelihood ratio of skin to this kind alone."""
        return self.of("skin") - self.of(kind)

    @property
    def of_other(self) -> np.ndarray:
        return np.logaddexp.reduce(self.log_terms[..., self.kinds != "skin"], axis=-1)

    @property
    def log_ratio(self) -> np.ndarray:
        """Of skin to all other kinds together."""
        return self.of("skin") - self.of_other

    @property
    def likeliest_other(self) -> str:
        return str(self.kinds[np.where(self.kinds == "skin", -np.inf, self.log_terms).argmax()])


class Mixture(NamedTuple):
    """Components along the first axis. `kinds` names each, and the weights of skin and of the rest each sum to one."""

    kinds: np.ndarray
    log_weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def log_terms(self, spectra: np.ndarray, noise: np.ndarray | float = 0) -> np.ndarray:
        """Each component's weighted log density, as (spectra, components). `noise` is added to each covariance.

        A stack of noises, of shape (noises, 1, bands, bands), gives a stack of results.
        """
        return self.log_weights + log_density(spectra.T - self.means[..., None], self.covariances + noise).mT

    def likelihoods(self, spectra: np.ndarray, noise: np.ndarray | float = 0) -> Likelihoods:
        return Likelihoods(self.log_terms(spectra, noise), self.kinds)


def log_density(offsets: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """For offsets from the mean, of shape (..., bands, spectra), up to a constant. Returns (..., spectra)."""
    n_bands, n_spectra = offsets.shape[-2:]
    if n_spectra < n_bands:
        # NumPy has no batched triangular solver, but a Cholesky factor whitens the rows that border its matrix.
        bordered = np.zeros((*covariances.shape[:-2], n_bands + n_spectra, n_bands + n_spectra))
        np.add(covariances, ANY_LEVEL, out=bordered[..., :n_bands, :n_bands])
        bordered[..., n_bands:, :n_bands] = offsets.mT
        bordered[..., n_bands:, n_bands:] = 1e30 * np.eye(n_spectra)
        roots = np.linalg.cholesky(bordered)
        whitened = roots[..., n_bands:, :n_bands].mT
    else:
        roots = np.linalg.cholesky(covariances + ANY_LEVEL)
        whitened = np.linalg.inv(roots).astype(offsets.dtype) @ offsets
    log_scale = np.log(np.diagonal(roots, axis1=-2, axis2=-1)[..., :n_bands]).sum(axis=-1, keepdims=True)
    squares = np.einsum("...bs,...bs->...s", whitened, whitened)
    return -(_DEGREES_OF_FREEDOM + n_bands) / 2 * np.log1p(squares / _DEGREES_OF_FREEDOM) - log_scale


def bounded(log_ratio: np.ndarray | float, misses: float, false_alarms: float) -> np.ndarray:
    """The log likelihood ratio that is left if the model takes these shares of true and false cases for the other."""
    return np.asarray(
        np.logaddexp(log_ratio, np.log(misses)) - np.logaddexp(log_ratio + np.log(false_alarms), 0)
    )
