"""Comparing skin spectra under a lamp that we do not know.

Spectra are logarithms of radiance, so a lamp is an added term that drops out of any difference taken under
it. A difference is then judged by its Mahalanobis length under a covariance that says how skin varies.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hsface.face import regions
from hsface.face.chip import Chip
from hsface.face.skin_model import skin_reflectance

Wavelengths = tuple[float, ...] | None
_LEAST_PIXELS = 8


@dataclass(frozen=True, eq=False)
class Spectra:
    """Log spectra and the variance that noise gives them, as (n, bands). A row of NaN was not seen."""

    values: np.ndarray
    variances: np.ndarray

    @property
    def seen(self) -> np.ndarray:
        return ~np.isnan(self.values[:, 0])

    def pooled(self, groups: list[np.ndarray]) -> "Spectra":
        """The mean over each group of rows, in which a less noisy row counts for more."""
        values, variances = np.full((2, len(groups), self.values.shape[1]), np.nan)
        for index, rows in enumerate(groups):
            if len(rows):
                weights = 1 / (np.median(self.variances[rows], axis=1) + 1e-5)
                weights /= weights.sum()
                values[index], variances[index] = (
                    weights @ self.values[rows],
                    weights**2 @ self.variances[rows],
                )
        return Spectra(values, variances)


def region_spectra(chip: Chip, labels: np.ndarray, bad_bands: tuple[int, ...] = ()) -> Spectra:
    """Each region's spectrum, over its pixels of middling brightness: not hair, shadow or glint."""
    bands, image = chip.bands.reshape(len(chip.bands), -1), chip.image.ravel()
    floor = max(1e-4 * float(image.max()), 1e-30)
    values, variances = np.full((2, len(regions.NAMES), len(bands)), np.nan)
    for region, pixels in enumerate(regions.region_pixels(labels, chip.valid)):
        if len(pixels) >= _LEAST_PIXELS:
            pixels = pixels[np.argsort(image[pixels])][len(pixels) * 3 // 10 : len(pixels) * 8 // 10]
            mean = np.maximum(bands[:, pixels].mean(axis=1, dtype=float), floor)
            noisiness = np.minimum(chip.noise / mean, 3)
            # Clipping, in the dark or in the glare, biases a band, and no number of pixels cures that.
            bias = noisiness**4 / 14 + 0.7 * chip.clipped
            values[region], variances[region] = np.log(mean), noisiness**2 / len(pixels) + bias**2
    variances[:, list(bad_bands)] = 100  # so unsure that they count for nothing
    return Spectra(values, variances)


@lru_cache(maxsize=32)
def skin_covariance(wavelengths: Wavelengths, n_bands: int) -> np.ndarray:
    """How log reflectance differs among people: the physical model's spread, and smooth departures from it."""
    if wavelengths is None:
        position = np.linspace(0, 1, n_bands)
        return 0.15**2 * _smooth(position, 0.5) + 0.05**2 * _smooth(position, 0.1)
    nm = np.array(wavelengths)
    draws = np.random.default_rng(0).random((5, 500, 1))
    skins = skin_reflectance(
        np.clip(nm, 380, 1700),
        melanin=0.03 * 20 ** draws[0],
        blood=0.008 * 10 ** draws[1],
        oxygen=0.4 + 0.6 * draws[2],
        scattering=1 + 2 * draws[3],
        sheen=0.02 + 0.1 * draws[4],
    )
    # The sizes below were fitted to measured skin (docs/fusion.md). Violet readings are the least sure.
    violet = 1 + 6 * np.exp(-np.maximum(nm - 400, 0) / 18)
    fine = np.outer(violet, violet) * (0.009**2 * _smooth(nm, 15) + 0.0044**2 * np.eye(n_bands))
    return 0.4 * np.cov(np.log(skins).T) + fine + 0.023**2 * _smooth(nm, 44)


def lamp_covariance(wavelengths: Wavelengths, n_bands: int, *, level: float, tilt: float) -> np.ndarray:
    """How the light may change: in level, in colour temperature, and a little in curvature."""
    slope = np.linspace(-1, 1, n_bands) if wavelengths is None else np.log(wavelengths) / 0.28
    slope = slope - slope.mean()
    return level**2 + tilt**2 * np.outer(slope, slope) + (tilt / 5) ** 2 * np.outer(slope**2, slope**2)


def whitener(covariance: np.ndarray) -> np.ndarray:
    """W such that the length of `difference @ W` is the Mahalanobis distance."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def _smooth(position: np.ndarray, length: float) -> np.ndarray:
    return np.exp(-0.5 * ((position[:, None] - position) / length) ** 2)
