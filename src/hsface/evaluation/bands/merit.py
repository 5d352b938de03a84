"""A quick estimate of how good a set of bands is, from one acquisition of each capture with all of them.

Running a method takes seconds for each set, and a search tries hundreds. This takes milliseconds.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import cv2
import numpy as np

from hsface.acquisition.acquire import AcquiredFace
from hsface.acquisition.quality import LIMITS
from hsface.classifiers.nearest import closeness, standardised
from hsface.errors import NoFaceError
from hsface.evaluation import metrics
from hsface.evaluation.bands.filters import evenly_spread
from hsface.face import regions
from hsface.face.chip import EYE_DISTANCE, cut_chip
from hsface.matching.comparison import Template
from hsface.methods.base import Method
from hsface.skin.check import SkinCheck
from hsface.skin.measuring import region_groups
from hsface.skin.sample import SkinSample, sample_skin
from hsface.skin.spectra import MAX_BANDS, Wavelengths

_FACE_AREA = np.s_[48:160, 32:128]  # of the chip: from the forehead to the chin
_FINE_BLUR, _COARSE_BLUR = 0.7, 3.0  # in pixels of the halved chip
_SHRINKAGE = 0.05  # of the within-person covariance towards its diagonal, since few people estimate it poorly
_MIN_BAND_VARIANCE = 0.002**2  # in log radiance: the error that remains after calibration
_SPECTRA_WEIGHT = 0.35  # of the spectra's d', where the image's has a weight of 1, as in fusion
_SKIN_SCORE_SCALE = 1.5  # a score this far from the threshold counts as about a quarter of an error
_MAX_CHECKED = 16  # of live faces, and of each kind of attack


class BandFeatures(Method):
    """For each band, the facial detail, signal and noise that it adds to a blended image; and the skin's spectrum."""

    name: ClassVar[str] = "band-features"

    def extract_face(self, acquired: AcquiredFace) -> Template:
        cube, aligned = acquired.cube, acquired.aligned
        chip, labels, groups = aligned.chip, aligned.labels, aligned.groups
        if cube.n_bands > MAX_BANDS:  # the aligned face has averaged its neighbouring bands
            chip = cut_chip(cube.stack, acquired.face.landmarks)
            labels = regions.label_image(chip.landmarks, chip.valid.shape)
            groups = region_groups(chip, labels, cube.bad_bands)
        if (skin := sample_skin(groups, labels, aligned.visible, None)) is None:
            raise NoFaceError("no bare skin shows")
        brightness = _blurred(chip.image, _COARSE_BLUR)
        brightness += 0.1 * brightness.mean()
        detail = [
            weight * (_blurred(band, _FINE_BLUR) - _blurred(band, _COARSE_BLUR)) / brightness
            for weight, band in zip(chip.weights, chip.bands, strict=True)
        ]
        scale = min(acquired.quality.measures["eye_distance"] / EYE_DISTANCE, 1)
        return {
            "detail": np.reshape(detail, (cube.n_bands, -1)).astype(np.float32),
            "signal": chip.weights * np.exp(skin.values),
            "noise": chip.weights * chip.noise * scale,
            "spectrum": skin.values,
            "skin": np.frombuffer(skin.to_bytes(), np.uint8),
        }


class Separation:
    """d' between genuine and impostor pairs, from the blended image and the skin's spectra together."""

    def __init__(self, templates: Sequence[Template], people: Sequence[str]) -> None:
        self.detail = np.stack([template["detail"] for template in templates], axis=1)
        self.spectra, self.signal, self.noise = (
            np.array([template[key] for template in templates]) for key in ("spectrum", "signal", "noise")
        )
        self.first, self.second = np.triu_indices(len(people), 1)
        self.is_genuine = np.array(people)[self.first] == np.array(people)[self.second]
        changes = self.spectra[self.first[self.is_genuine]] - self.spectra[self.second[self.is_genuine]]
        self.within = changes.T @ changes / (2 * len(changes))
        # The level changes with exposure and shading. Shrinking towards that would drown the spectrum's shape.
        shape_variances = (changes - changes.mean(axis=1, keepdims=True)).var(axis=0) / 2
        self.within += np.diag(_SHRINKAGE * shape_variances + _MIN_BAND_VARIANCE)
        self.total = np.atleast_2d(np.cov(self.spectra.T))

    def __call__(self, bands: Sequence[int]) -> float:
        chosen = list(bands)
        images = standardised(self.detail[chosen].sum(axis=0))
        of_images = self._separation((images @ images.T)[self.first, self.second])
        # Noise hardly moves a correlation of pixels, but it does harm landmarks and finer descriptors.
        signal = np.maximum(self.signal[:, chosen].sum(axis=1), 1e-30)
        noise = np.linalg.norm(self.noise[:, chosen], axis=1) / signal
        of_images /= float(np.hypot(1, np.median(noise) / LIMITS["noise"].weak))

        whiten = np.linalg.inv(np.linalg.cholesky(self.within[np.ix_(chosen, chosen)])).T
        ratios, axes = np.linalg.eigh(whiten.T @ self.total[np.ix_(chosen, chosen)] @ whiten)
        # Each direction is weighted by the share of its variance that lies between people.
        gains = np.maximum(1 - 1 / np.maximum(ratios, 1e-12), 0)
        points = self.spectra[:, chosen] @ whiten @ axes * np.sqrt(gains)
        squares = ((points[self.first] - points[self.second]) ** 2).sum(axis=1)
        of_spectra = self._separation(closeness(squares + 1))
        return (of_images + _SPECTRA_WEIGHT * of_spectra) / float(np.hypot(1, _SPECTRA_WEIGHT))

    def _separation(self, scores: np.ndarray) -> float:
        return metrics.separation(scores[self.is_genuine], scores[~self.is_genuine])


class SkinErrors:
    """BPCER plus the worst kind's APCER under the real skin check, with a soft threshold so that near misses count."""

    def __init__(
        self,
        live: Sequence[Template],
        people: Sequence[str],
        attacks_by_kind: Sequence[Sequence[Template]],
        wavelengths: Wavelengths,
    ) -> None:
        self.live, self.people, self.wavelengths = live, people, wavelengths
        self.checked = [
            [group[index] for index in evenly_spread(len(group), _MAX_CHECKED)]
            for group in (live, *attacks_by_kind)
        ]

    def __call__(self, bands: Sequence[int]) -> float:
        check = SkinCheck([self._sample(template, list(bands)) for template in self.live], self.people)
        passing = []
        for group in self.checked:
            scores = [check(self._sample(one, list(bands)), would_match=True).score for one in group]
            if None in scores:  # too few of these bands are inside the skin model's range
                return 2.0
            passing.append(np.mean(0.5 + 0.5 * np.tanh(np.array(scores) / (2 * _SKIN_SCORE_SCALE))))
        return float(1 - passing[0] + max(passing[1:]))

    def _sample(self, template: Template, bands: list[int]) -> SkinSample:
        sample = SkinSample.from_bytes(template["skin"].tobytes())
        # Areas cost most of the time, and say nothing of a print or screen that shows the whole face.
        return replace(sample, wavelengths=self.wavelengths, areas=None).take_bands(bands)


def _blurred(band: np.ndarray, sigma: float) -> np.ndarray:
    halved = cv2.resize(
        band[_FACE_AREA].astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )
    return cv2.GaussianBlur(halved, (0, 0), sigma)
