"""Enrolled skin as a reference: it shows the lamp and the camera, which a probe's spectrum is then freed of."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from hsface.skin.materials import GRID_NM, Materials, materials_at
from hsface.skin.sample import SkinSample
from hsface.skin.spectra import Camera, SharedBands, shared_bands, smooth_covariance

Pair = tuple[np.ndarray, np.ndarray]

MIN_BANDS = 6
# The ranges that are tried for bands without wavelengths, in nm, and how many of the best are kept.
_FIRST_NM, _LAST_NM = (400, 420, 450, 470, 500, 550, 650, 700), (620, 650, 680, 700, 720, 780, 850, 900, 1000)
_MIN_RANGE_NM = 140
_OUTLIER = 3  # a capture this many times further from the median than most was taken under another lamp
_KEPT_RANGES = 8
_RANGE_CONFIDENCE = 0.5  # real lamps and filters are not smooth, so the fit of a range is taken with doubt
_BACKDROP_CHANGE, _SCENE_BAND_ERROR = 0.3, 0.015  # in log reflectance, between the scenes of two captures
_LIFT, _INDEPENDENT_SHARE = 1.3, 0.2
# In log reflectance, of a band that lies some nm from where it is taken to be.
_GUESSED_WAVELENGTH_ERROR = 0.012
_INSTRUMENT_SHARE = 0.05  # of the variance among people: what no number of enrolled people averages away


class Reference:
    """The typical log spectra of some people's captures with one camera."""

    def __init__(self, samples: Sequence[SkinSample], n_people: float) -> None:
        self.camera = self.wavelengths, self.n_bands = samples[0].camera
        self.skin = _typical([sample.values for sample in samples])
        self.variances = np.median([sample.variances for sample in samples], axis=0)
        scenes = [sample.scene for sample in samples if not np.isnan(sample.scene[0])]
        self.scene = _typical(scenes) if scenes else None
        self.share_of_people = 1 / n_people + _INSTRUMENT_SHARE
        self._ranges = self._likely_ranges() if self.wavelengths is None and self.n_bands >= MIN_BANDS else []

    @classmethod
    def of_reflectance(cls, wavelengths: tuple[float, ...]) -> "Reference":
        """For captures that a white reference has already freed of their lamp."""
        mean = materials_at(wavelengths).skin_mean
        return cls(
            [SkinSample(wavelengths, mean, np.zeros_like(mean), np.full_like(mean, np.nan))], n_people=5
        )

    def usable_bands(self, camera: Camera) -> SharedBands:
        """Those that this camera shares with the reference's, and that the model covers."""
        return shared_bands(camera, self.camera, (GRID_NM[0] - 5, GRID_NM[-1] + 5))

    def score(self, sample: SkinSample) -> float | None:
        """The log likelihood ratio of anyone's skin to a picture, or None with too few bands."""
        known_variances = self.variances * min(self.share_of_people, 1)
        return self._log_ratio(sample.camera, (sample.values, self.skin), (sample.variances, known_variances))

    def score_against_scene(self, sample: SkinSample) -> float | None:
        """The same, with each side's own scene standing in for its lamp, which is far less exact."""
        if self.scene is None or np.isnan(sample.scene[0]):
            return None
        spectra = sample.values - sample.scene, self.skin - self.scene
        variances = 4 * sample.variances + _SCENE_BAND_ERROR**2, 4 * self.variances
        return self._log_ratio(sample.camera, spectra, variances, backdrop=_BACKDROP_CHANGE)

    def score_as_person(self, sample: SkinSample, own: SkinSample) -> float | None:
        """Of one person's skin to a picture of them, given a capture of theirs with this camera. It is the sharper."""
        spectra, variances = (sample.values, own.values), (sample.variances, own.variances)
        return self._log_ratio(sample.camera, spectra, variances, as_person=True)

    def _log_ratio(
        self,
        camera: Camera,
        spectra: Pair,
        band_variances: Pair,
        *,
        backdrop: float = 0,
        as_person: bool = False,
    ) -> float | None:
        """Each pair holds the probe's, and then the enrolled side's."""
        wavelengths, from_probe, from_known = self.usable_bands(camera)
        difference = from_probe @ spectra[0] - from_known @ spectra[1]
        variances = from_probe @ band_variances[0] + from_known @ band_variances[1]
        is_dead = variances >= 1  # a dead band has a variance of 100
        if (~is_dead).sum() < MIN_BANDS:
            return None
        # Most of a dim or glaring band's error comes from clipping, which moves neighbouring bands together.
        lift = _LIFT * np.sqrt(np.where(is_dead, 0, variances))
        noise = np.outer(lift, lift) * smooth_covariance(np.linspace(0, 1, len(lift)), 0.3)
        noise += np.diag(np.where(is_dead, 1, _INDEPENDENT_SHARE) * variances)
        wavelength_error = 0 if wavelengths else _GUESSED_WAVELENGTH_ERROR
        likelihoods = []
        for log_prior, anyone in [(0.0, materials_at(wavelengths))] if wavelengths else self._ranges:
            uncertainty = noise + anyone.smooth(backdrop, 90) + anyone.smooth(wavelength_error, 15)
            if as_person:
                pair = materials_at(anyone.wavelengths, "own").log_likelihoods(difference, uncertainty)
            else:
                uncertainty += self.share_of_people * anyone.skin_covariance
                pair = anyone.log_likelihoods(difference + anyone.skin_mean, uncertainty)
            likelihoods.append(log_prior + np.array(pair))
        of_skin, of_picture = np.logaddexp.reduce(likelihoods, axis=0)
        return float(of_skin - of_picture)

    def _likely_ranges(self) -> list[tuple[float, Materials]]:
        """Evenly spaced bands over which the enrolled spectrum is most like skin under a smooth lamp."""
        ranges = []
        for first, last in product(_FIRST_NM, _LAST_NM):
            if last - first >= _MIN_RANGE_NM:
                materials = materials_at(tuple(np.linspace(first, last, self.n_bands)))
                position = np.linspace(0, 1, self.n_bands)
                lamp = 0.5**2 * smooth_covariance(position, 0.5) + 0.02**2 * np.eye(self.n_bands)
                fit = materials.log_likelihoods(self.skin, lamp + np.diag(self.variances))[0]
                ranges.append((_RANGE_CONFIDENCE * fit, materials))
        return sorted(ranges, key=lambda pair: -pair[0])[:_KEPT_RANGES]


def _typical(spectra: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of the spectra whose shape is near the median's. A median itself would jump between people."""
    shapes = np.array(spectra) - np.mean(spectra, axis=1, keepdims=True)
    roughness = np.abs(np.diff(shapes - np.median(shapes, axis=0), axis=1)).sum(axis=1)
    return shapes[roughness <= _OUTLIER * np.median(roughness) + 1e-6].mean(axis=0)
