"""A physical model of skin reflectance: a melanin filter over a scattering dermis of blood and water.

Melanin and scattering follow the formulas of Jacques (2013). The absorption of blood and water is our
fit of Gaussian peaks to the tables of Prahl, and of Hale and Querry (1973).
"""

import numpy as np
from numpy.typing import ArrayLike

# (centre in nm, width in nm, height in 1/cm)
_OXYGENATED_BLOOD = (
    (415, 10.4, 1950),
    (402, 32.4, 782),
    (497, 49.2, 104),
    (542, 11.8, 217),
    (576, 8.6, 253),
    (660, 17.9, 0.478),
    (920, 127, 6.64),
)
_SPENT_BLOOD = (
    (432, 8.9, 2660),
    (405, 19.6, 1320),
    (490, 88.1, 79),
    (554, 25.1, 233),
    (710, 148, 4.68),
    (763, 11.9, 3.08),
    (923, 43.3, 2.44),
)
_WATER = (
    (749, 16.3, 0.0121),
    (960, 137.6, 0.0478),
    (983, 35.6, 0.4),
    (1189, 49.2, 0.961),
    (1457, 38.4, 23.6),
    (1552, 125.1, 7.51),
)
_EPIDERMIS_CM = 0.006
_VESSEL_CM = 0.004


def blood_absorption(nm: np.ndarray, oxygen: ArrayLike) -> np.ndarray:
    """Whole blood's absorption in 1/cm, at an oxygen saturation from 0 to 1."""
    oxygen = np.asarray(oxygen)
    return oxygen * _peaks(nm, _OXYGENATED_BLOOD) + (1 - oxygen) * _peaks(nm, _SPENT_BLOOD)


def skin_reflectance(
    nm: np.ndarray,
    *,
    melanin: ArrayLike = 0.05,
    blood: ArrayLike = 0.01,
    oxygen: ArrayLike = 0.7,
    water: ArrayLike = 0.65,
    scattering: ArrayLike = 1.4,
    sheen: ArrayLike = 0.04,
) -> np.ndarray:
    """Reflectance from 0 to 1 at the wavelengths `nm`. Give parameters as columns to get many spectra.

    `melanin`, `blood` and `water` are volume fractions, `scattering` is the power by which scattering
    falls with wavelength, and `sheen` is the share of light that the surface turns back.
    """
    in_vessel = blood_absorption(nm, oxygen) * _VESSEL_CM + 1e-12
    # Blood is packed in vessels, which shade themselves where it absorbs most.
    absorption = np.asarray(blood) * -np.expm1(-in_vessel) / _VESSEL_CM
    absorption = absorption + np.asarray(water) * _peaks(nm, _WATER) + 0.1 + 30 * np.exp((154 - nm) / 66.2)
    ratio = 8 / 3 * absorption / (46 * (nm / 500) ** -np.asarray(scattering))
    dermis = 1 + ratio - np.sqrt(ratio**2 + 2 * ratio)  # Kubelka-Munk, for a thick layer
    epidermis = np.exp(-2 * _EPIDERMIS_CM * np.asarray(melanin) * 6.6e11 * nm**-3.33)
    return np.asarray(sheen) + 0.85 * epidermis * dermis


def _peaks(nm: np.ndarray, peaks: tuple[tuple[float, float, float], ...]) -> np.ndarray:
    centre, width, height = np.array(peaks).T
    return np.exp(-0.5 * ((nm[:, None] - centre) / width) ** 2) @ height
