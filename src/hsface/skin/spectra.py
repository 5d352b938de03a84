"""Comparing skin spectra under a lamp that we do not know.

Spectra are logarithms of radiance, so a lamp is an added term that drops out of any difference taken under
it. A difference is then judged by its Mahalanobis length under a covariance that says how skin varies.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hsface.imaging.spectral import interpolation_weights
from hsface.skin.model import skin_reflectance

Wavelengths = tuple[float, ...] | None
MAX_BANDS = 40  # skin has no finer spectral detail, and narrower bands are only noisier
DEAD_VARIANCE = 100  # of a bad band: so unsure that it counts for nothing
MAX_NOISE_VARIANCE = 2  # of a band that is lost in its noise
_SAME_BAND_NM = 2.5
_MAX_GAP_NM = 25  # blood's absorption bands are too narrow to interpolate across more

Camera = tuple[Wavelengths, int]  # the number of bands tells apart those without wavelengths


class SharedBands(NamedTuple):
    """The bands that two cameras have in common, and for each the matrix that takes its spectra there."""

    wavelengths: Wavelengths
    from_first: np.ndarray
    from_second: np.ndarray

    @property
    def n_bands(self) -> int:
        return len(self.from_first)


@dataclass(frozen=True, eq=False)
class Spectra:
    """Log spectra and the variance that noise gives them, as (n, bands). A row of NaN was not seen."""

    values: np.ndarray
    variances: np.ndarray

    @classmethod
    def unseen(cls, n_bands: int) -> "Spectra":
        return cls(*np.full((2, 1, n_bands), np.nan))

    @property
    def seen(self) -> np.ndarray:
        return ~np.isnan(self.values[:, 0])


def is_dead(variances: np.ndarray) -> np.ndarray:
    """Which bands are bad, and not merely noisy. The variances may be those of a difference between two spectra."""
    return variances > 3 * MAX_NOISE_VARIANCE


@lru_cache(maxsize=64)
def shared_bands(first: Camera, second: Camera, within_nm: tuple[float, float] = (0, np.inf)) -> SharedBands:
    """The coarser camera's bands, as far as the finer one covers them.

    Without wavelengths on both sides, the bands are taken to be the same if their number is.
    """
    if first[1] == second[1] and (known := first[0] or second[0]) and not (first[0] and second[0]):
        return shared_bands((known, first[1]), (known, first[1]), within_nm)
    if first[0] is None or second[0] is None:
        n_shared = first[1] if first[1] == second[1] else 0
        return SharedBands(None, np.eye(first[1])[:n_shared], np.eye(second[1])[:n_shared])
    first_nm, second_nm = np.array(first[0]), np.array(second[0])
    coarser, finer = sorted((second_nm, first_nm), key=lambda nm: -round(np.ptp(nm) / max(len(nm) - 1, 1)))
    nm = coarser[_covered(coarser, finer)]
    nm = nm[(nm >= within_nm[0]) & (nm <= within_nm[1])]
    return SharedBands(
        tuple(nm.tolist()),
        *(interpolation_weights(own, nm).reshape(-1, len(own)) for own in (first_nm, second_nm)),
    )


def as_wavelengths(nm: np.ndarray | None) -> Wavelengths:
    """Hashable, and rounded as they are stored. NaN stands for unknown."""
    return None if nm is None or np.isnan(nm).any() else tuple(nm.astype(np.float32).tolist())


@lru_cache(maxsize=32)
def skin_covariance(wavelengths: Wavelengths, n_bands: int) -> np.ndarray:
    """How log reflectance differs among people: the physical model's spread, and smooth departures from it."""
    if wavelengths is None:
        position = np.linspace(0, 1, n_bands)
        return 0.15**2 * smooth_covariance(position, 0.5) + 0.05**2 * smooth_covariance(position, 0.1)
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
    # The sizes below were chosen to agree with measured skin. Violet readings are the least sure.
    violet = 1 + 6 * np.exp(-np.maximum(nm - 400, 0) / 18)
    fine = np.outer(violet, violet) * (0.009**2 * smooth_covariance(nm, 15) + 0.0044**2 * np.eye(n_bands))
    return 0.4 * np.cov(np.log(skins).T) + fine + 0.023**2 * smooth_covariance(nm, 44)


def lamp_covariance(wavelengths: Wavelengths, n_bands: int, *, level: float, tilt: float) -> np.ndarray:
    """How the light may change: in level, in colour temperature, and a little in curvature."""
    slope = np.linspace(-1, 1, n_bands) if wavelengths is None else np.log(wavelengths) / 0.28
    slope = slope - slope.mean()
    return level**2 + tilt**2 * np.outer(slope, slope) + (tilt / 5) ** 2 * np.outer(slope**2, slope**2)


def _covered(wanted: np.ndarray, nm: np.ndarray) -> np.ndarray:
    """Which wanted bands a camera has, or has close neighbours of on both sides."""
    edges, above = np.r_[-np.inf, nm, np.inf], np.searchsorted(nm, wanted) + 1
    is_own = np.abs(wanted[:, None] - nm).min(axis=1) <= _SAME_BAND_NM
    return is_own | (edges[above] - edges[above - 1] <= _MAX_GAP_NM)


def smooth_covariance(position: np.ndarray, length: float) -> np.ndarray:
    return np.exp(-0.5 * ((position[:, None] - position) / length) ** 2)
