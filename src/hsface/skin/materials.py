"""Is a spectrum skin or a picture of it? Mixtures of log reflectance for both, at any camera's bands.

benchmarks/fit_skin.py fits two. "anyone" is of the spectra themselves. "own" is of their ratio to one person's
enrolled spectrum, for that person and for a picture of them.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from hsface.imaging.spectral import interpolation_weights
from hsface.skin.spectra import lamp_covariance, smooth_covariance

MODEL_FILE = Path(__file__).with_name("materials.npz")
GRID_NM = np.arange(400.0, 1001, 10)

_DEGREES_OF_FREEDOM = 12  # each component is a Student's t, since real skin has outliers
_LAMP_TILT = 0.1  # how far the lamp's colour may drift from the gallery's


@dataclass(frozen=True, eq=False)
class Materials:
    """Components of shape (components, bands), each of skin or not. The weights of each kind sum to one."""

    wavelengths: tuple[float, ...]
    means: np.ndarray
    covariances: np.ndarray
    weights: np.ndarray
    is_skin: np.ndarray

    @cached_property
    def skin_mean(self) -> np.ndarray:
        return self.weights[self.is_skin] @ self.means[self.is_skin]

    @cached_property
    def skin_covariance(self) -> np.ndarray:
        weights, offsets = self.weights[self.is_skin], self.means[self.is_skin] - self.skin_mean
        return np.tensordot(weights, self.covariances[self.is_skin], 1) + (weights * offsets.T) @ offsets

    def smooth(self, size: float, length_nm: float) -> np.ndarray:
        return size**2 * smooth_covariance(np.array(self.wavelengths), length_nm)

    def log_likelihoods(self, reflectance: np.ndarray, uncertainty: np.ndarray) -> tuple[float, float]:
        """Of skin and of a picture, for a log reflectance that is known up to the covariance `uncertainty`."""
        n_bands = len(reflectance)
        covariances = self.covariances + uncertainty
        covariances += lamp_covariance(self.wavelengths, n_bands, level=50, tilt=_LAMP_TILT)
        offsets = reflectance - self.means
        squares = (offsets * np.linalg.solve(covariances, offsets[..., None])[..., 0]).sum(axis=1)
        terms = np.log(self.weights) - np.linalg.slogdet(covariances)[1] / 2
        terms -= (_DEGREES_OF_FREEDOM + n_bands) / 2 * np.log1p(squares / _DEGREES_OF_FREEDOM)
        return float(np.logaddexp.reduce(terms[self.is_skin])), float(
            np.logaddexp.reduce(terms[~self.is_skin])
        )


@lru_cache(maxsize=256)
def materials_at(wavelengths: tuple[float, ...], model: Literal["anyone", "own"] = "anyone") -> Materials:
    """Beyond the grid, its ends are held."""
    stored = {name.removeprefix(f"{model}_"): array for name, array in _stored().items()}
    resample = interpolation_weights(GRID_NM, np.array(wavelengths))
    factors = resample @ stored["factors"]
    covariances = factors @ factors.transpose(0, 2, 1)
    covariances += stored["band_errors"][:, None, None] ** 2 * np.eye(len(wavelengths))
    return Materials(
        wavelengths, stored["means"] @ resample.T, covariances, stored["weights"], stored["is_skin"]
    )


@cache
def _stored() -> dict[str, np.ndarray]:
    with np.load(MODEL_FILE) as stored:
        return dict(stored)
