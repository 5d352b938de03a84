"""Skin, prints and screens, as mixtures of log reflectance at any camera's bands. fitting/skin.py fits them.

A person's enrolled skin is of one of several types, each a Gaussian: `mean + factors @ z`. Each component of the
mixture describes what a camera may see of that person on another day, as `mean + loadings @ z` with a covariance of
its own. That may be their skin, or a print or screen that has their colour.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from hsface.imaging.spectral import interpolation_weights
from hsface.skin.mixture import ANY_LEVEL, Mixture, log_density
from hsface.skin.spectra import smooth_covariance

MODEL_FILE = Path(__file__).with_name("materials.npz")
GRID_NM = np.r_[400.0:700:10, 700:1701:20]

_COLOUR_NM = 90  # the correlation length of a change of colour


@dataclass(frozen=True, eq=False)
class Materials:
    """The fitted model at one camera's bands.

    Attributes
    ----------
    type_weights, type_means, type_factors : ndarray
        Of the skin types. The last stands for everyone, for the components that do not depend on the person.
    seen : Mixture
        The components, for a person of whom nothing is known.
    types, loadings : ndarray
        For each component its skin type, and how it follows the person's `z`.
    contrasts : Mixture
        One area of a face less the bare skin of another.
    shading : Mixture
        A face's dark parts less its light ones, where they are darker by a factor of e.
    surroundings : Mixture
        A face less what lies around it, for skin, screens and grey prints.
    part_error : ndarray
        The covariance of what a real camera adds to the difference between two parts of a face.
    """

    wavelengths: tuple[float, ...]
    type_weights: np.ndarray
    type_means: np.ndarray
    type_factors: np.ndarray
    seen: Mixture
    types: np.ndarray
    loadings: np.ndarray
    contrasts: Mixture
    shading: Mixture
    surroundings: Mixture
    part_error: np.ndarray

    @property
    def skin_mean(self) -> np.ndarray:
        return self.type_means[-1]

    @property
    def skin_covariance(self) -> np.ndarray:
        return self.type_factors[-1] @ self.type_factors[-1].T

    @cached_property
    def within_type(self) -> np.ndarray:
        """The covariance among people of one skin type."""
        return np.tensordot(self.type_weights[:-1], self._type_covariances[0][:-1], 1)

    @cached_property
    def day_to_day(self) -> np.ndarray:
        """The covariance of a person's skin on an ordinary day, given the enrolled one."""
        of_skin = np.where(self.seen.kinds == "skin", self.seen.log_weights, -np.inf)
        usual = [
            np.where(self.types == one, of_skin, -np.inf).argmax() for one in range(self.types.max() + 1)
        ]
        own = self.seen.covariances[usual] - self.loadings[usual] @ self.loadings[usual].mT
        return np.tensordot(self.type_weights[:-1], own, 1)

    def smooth(self, size: float) -> np.ndarray:
        """The covariance of a change of colour."""
        return size**2 * smooth_covariance(np.array(self.wavelengths), _COLOUR_NM)

    def shading_at(self, depth: float) -> Mixture:
        """Where the dark parts are darker by `depth` in log radiance. Twice the depth takes twice the ink."""
        means, covariances = depth * self.shading.means, depth**2 * self.shading.covariances
        return self.shading._replace(means=means, covariances=covariances + self.part_error)

    def of_anyone(self, lamp: np.ndarray) -> Mixture:
        """What a camera sees under a lamp that is known up to the covariance `lamp`."""
        return self.seen._replace(covariances=self.seen.covariances + lamp)

    def of_person(self, enrolled: np.ndarray, error: np.ndarray, lamp: np.ndarray) -> Mixture:
        """The same, given the person's `enrolled` spectrum under that lamp, whose own covariance is `error`."""
        of_types, with_types = self._type_covariances
        offsets = (enrolled - self.type_means)[..., None]
        covariances = of_types + lamp + error
        fits = log_density(offsets, covariances)[:, 0]
        fits[:-1] -= np.logaddexp.reduce(fits[:-1] + np.log(self.type_weights[:-1]))
        fits[-1] = 0

        shared = with_types + lamp
        gains = shared @ np.linalg.inv(covariances + ANY_LEVEL)[self.types]
        return Mixture(
            self.seen.kinds,
            self.seen.log_weights + fits[self.types],
            self.seen.means + (gains @ offsets[self.types])[..., 0],
            self.seen.covariances + lamp - gains @ shared.mT,
        )

    @cached_property
    def _type_covariances(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each type, and between each component and its type."""
        return self.type_factors @ self.type_factors.mT, self.loadings @ self.type_factors[self.types].mT


@lru_cache(maxsize=64)
def materials_at(wavelengths: tuple[float, ...]) -> Materials:
    """A band beyond the fitted range takes the values at the nearest end."""
    stored, resample = _stored(), interpolation_weights(GRID_NM, np.array(wavelengths))
    each_band = np.eye(len(wavelengths))

    def mixture(prefix: str, factors: np.ndarray) -> Mixture:
        errors = stored[f"{prefix}_band_errors"][:, None, None] ** 2 * each_band
        means, weights = stored[f"{prefix}_means"] @ resample.T, stored[f"{prefix}_weights"]
        return Mixture(stored[f"{prefix}_kinds"], np.log(weights), means, factors @ factors.mT + errors)

    loadings = resample @ stored["seen_loadings"]
    return Materials(
        wavelengths,
        stored["type_weights"],
        stored["type_means"] @ resample.T,
        resample @ stored["type_factors"],
        mixture("seen", np.concatenate([loadings, resample @ stored["seen_factors"]], axis=2)),
        stored["seen_types"],
        loadings,
        mixture("contrast", resample @ stored["contrast_factors"]),
        mixture("shading", resample @ stored["shading_factors"]),
        mixture("surroundings", resample @ stored["surroundings_factors"]),
        resample @ stored["part_error"] @ resample.T + stored["part_band_error"] ** 2 * each_band,
    )


@cache
def _stored() -> dict[str, np.ndarray]:
    with np.load(MODEL_FILE) as stored:
        return dict(stored)
