"""The bands on which skin can be checked: where they lie, and how far each can be trusted."""

from itertools import product
from typing import NamedTuple

import numpy as np

from hsface.skin.materials import GRID_NM, Materials, materials_at
from hsface.skin.spectra import Camera, SharedBands, is_dead, shared_bands, smooth_covariance

MIN_BANDS = 6
# The ranges that are tried for bands without wavelengths, in nm, and how many of the best are kept.
_FIRST_NM, _LAST_NM = (400, 420, 450, 470, 500, 550, 650, 700), (620, 650, 680, 700, 720, 780, 850, 900, 1000)
_RANGES = [(first, last) for first, last in product(_FIRST_NM, _LAST_NM) if last - first >= 140]
_RANGES += [(900, 1700), (950, 1650), (1000, 1700), (400, 1700)]
_KEPT_RANGES = 5
_RANGE_CONFIDENCE = 0.5  # real lamps and filters are not smooth, so the fit of a range is taken with doubt
_GUESSED_WAVELENGTH_ERROR = 0.012  # in log reflectance, of a band that lies some nm from its guessed place
_CLIPPING_REACH = 0.3  # as a share of the camera's range


class BandGuess(NamedTuple):
    """Where a camera's bands may lie, and the covariance of the error that comes of not knowing."""

    log_prior: float
    materials: Materials
    error: np.ndarray | float

    @classmethod
    def known(cls, wavelengths: tuple[float, ...]) -> "BandGuess":
        return cls(0, materials_at(wavelengths), 0)


def usable_bands(camera: Camera, other: Camera) -> SharedBands:
    """The bands that two cameras share, and that the model covers."""
    return shared_bands(camera, other, (GRID_NM[0] - 5, GRID_NM[-1] + 5))


def band_guesses(camera: Camera, skin: np.ndarray, variances: np.ndarray) -> list[BandGuess]:
    """For a camera without wavelengths, the ranges over which its spectrum is most like skin under a smooth lamp."""
    wavelengths, n_bands = camera
    if wavelengths or n_bands < MIN_BANDS:
        return []
    lamp = 0.5**2 * smooth_covariance(np.linspace(0, 1, n_bands), 0.5) + np.diag(variances + 0.025**2)
    guesses = []
    for first, last in _RANGES:
        nm = np.linspace(first, last, n_bands)
        materials = materials_at(tuple(nm))
        (fit,) = materials.seen.likelihoods(skin[None], lamp).of("skin")
        error = _GUESSED_WAVELENGTH_ERROR**2 * smooth_covariance(nm, 15)
        guesses.append(BandGuess(_RANGE_CONFIDENCE * fit, materials, error))
    return sorted(guesses, key=lambda guess: -guess.log_prior)[:_KEPT_RANGES]


def noise_covariance(variances: np.ndarray) -> np.ndarray:
    """A dim or glaring band's error counts twice: as its own noise, and as clipping that its neighbours share."""
    shared = np.sqrt(np.where(is_dead(variances), 0, variances))
    along_bands = smooth_covariance(np.linspace(0, 1, len(shared)), _CLIPPING_REACH)
    return np.diag(variances) + np.outer(shared, shared) * along_bands
