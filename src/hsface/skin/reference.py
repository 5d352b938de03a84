"""Enrolled skin as a reference: it shows the lamp and the camera, which a probe's spectrum is then freed of."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from hsface.skin.materials import GRID_NM, Materials, materials_at
from hsface.skin.sample import SkinSample
from hsface.skin.spectra import Wavelengths, shared_bands, smooth_covariance

MIN_BANDS = 6
# The ranges that are tried for bands without wavelengths, in nm, and how many of the best are kept.
_FIRST_NM, _LAST_NM = (400, 420, 450, 470, 500, 550, 650, 700), (620, 650, 680, 700, 720, 780, 850, 900, 1000)
_MIN_RANGE_NM = 140
_KEPT_RANGES = 6
_GUESSED_WAVELENGTH_ERROR = (
    0.012  # in log reflectance, of a band that lies some nm from where it is taken to be
)
_INSTRUMENT_SHARE = 0.05  # of the variance among people: what no number of enrolled people averages away


class Reference:
    """The median log spectra of some people's captures with one camera."""

    def __init__(self, samples: Sequence[SkinSample], n_people: float) -> None:
        self.wavelengths, self.n_bands = samples[0].camera
        self.skin = np.median([sample.values for sample in samples], axis=0)
        self.variances = np.median([sample.variances for sample in samples], axis=0)
        scenes = [sample.scene for sample in samples if not np.isnan(sample.scene[0])]
        self.scene = np.median(scenes, axis=0) if scenes else None
        self.share_of_people = (
            1 if n_people < 3 else 1.4
        ) / n_people + _INSTRUMENT_SHARE  # a median is noisier
        self._ranges = self._likely_ranges() if self.wavelengths is None and self.n_bands >= MIN_BANDS else []

    @classmethod
    def of_reflectance(cls, wavelengths: tuple[float, ...]) -> "Reference":
        """For captures that a white reference has already freed of their lamp."""
        mean = materials_at(tuple(np.clip(wavelengths, GRID_NM[0], GRID_NM[-1]))).skin_mean
        return cls(
            [SkinSample(wavelengths, mean, np.zeros_like(mean), np.full_like(mean, np.nan))], n_people=5
        )

    def usable_bands(self, camera: tuple[Wavelengths, int]) -> tuple[np.ndarray, np.ndarray]:
        """Those of its bands that this camera shares and the model covers, and how to resample to them."""
        indices, resample = shared_bands(*camera, self.wavelengths, self.n_bands)
        if self.wavelengths is None:
            return indices, resample
        nm = np.array(self.wavelengths)[indices]
        inside = (nm > GRID_NM[0] - 5) & (nm < GRID_NM[-1] + 5)
        return indices[inside], resample[inside]

    def score(self, sample: SkinSample, *, against_scene: bool = False) -> float | None:
        """The log likelihood ratio of skin to picture, or None with too few bands.

        With `against_scene`, each side's own scene stands in for its lamp, which is far less exact.
        """
        bands, resample = self.usable_bands(sample.camera)
        variances = resample @ sample.variances + self.variances[bands] * min(self.share_of_people, 1)
        if (variances < 1).sum() < MIN_BANDS:  # a dead band has a variance of 100
            return None
        difference = resample @ sample.values - self.skin[bands]
        if against_scene:
            if self.scene is None or np.isnan(sample.scene[0]):
                return None
            difference, variances = (
                difference - resample @ sample.scene + self.scene[bands],
                4 * variances + 0.015**2,
            )
        # Clipping lifts all the dim bands together, and in the violet that would look like ink.
        lift = 3 * np.sqrt(np.minimum(variances, 0.25))
        likelihoods = []
        for log_prior, materials in self._hypotheses(bands, sample):
            uncertainty = (
                self.share_of_people * materials.skin_covariance + np.diag(variances) + np.outer(lift, lift)
            )
            if against_scene:
                uncertainty += materials.smooth(0.3, 90)
            if self.wavelengths is None and sample.wavelengths is None:
                uncertainty += materials.smooth(_GUESSED_WAVELENGTH_ERROR, 15)
            likelihoods.append(
                log_prior + np.array(materials.log_likelihoods(difference + materials.skin_mean, uncertainty))
            )
        of_skin, of_picture = np.logaddexp.reduce(likelihoods, axis=0)
        return float(of_skin - of_picture)

    def _hypotheses(self, bands: np.ndarray, sample: SkinSample) -> list[tuple[float, Materials]]:
        if not (wavelengths := self.wavelengths or sample.wavelengths):
            return self._ranges
        return [(0.0, materials_at(tuple(np.clip(np.array(wavelengths)[bands], GRID_NM[0], GRID_NM[-1]))))]

    def _likely_ranges(self) -> list[tuple[float, Materials]]:
        """Evenly spaced bands over which the enrolled spectrum is most like skin under a smooth lamp."""
        ranges = []
        for first, last in product(_FIRST_NM, _LAST_NM):
            if last - first >= _MIN_RANGE_NM:
                materials = materials_at(tuple(np.linspace(first, last, self.n_bands)))
                position = np.linspace(0, 1, self.n_bands)
                lamp = 0.5**2 * smooth_covariance(position, 0.5) + 0.02**2 * np.eye(self.n_bands)
                ranges.append(
                    (materials.log_likelihoods(self.skin, lamp + np.diag(self.variances))[0], materials)
                )
        return sorted(ranges, key=lambda pair: -pair[0])[:_KEPT_RANGES]
