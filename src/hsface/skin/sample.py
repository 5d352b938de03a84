"""What the skin check needs of a capture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hsface.face.chip import Chip
from hsface.face.regions import named
from hsface.skin.spectra import (
    DEAD_VARIANCE,
    Camera,
    Spectra,
    Wavelengths,
    as_wavelengths,
    mean_spectra,
    zone_spectra,
)

# Groups of regions that are large enough to measure. Brows and lips are in none, since they are not bare skin.
AREAS = {
    "forehead": named("forehead"),
    "cheeks": named("cheek"),
    "nose": named("nose"),
    "eyes": named("eyelid", "under_eye", "glabella"),
    "right eye": named("right_eyelid", "right_under_eye"),
    "left eye": named("left_eyelid", "left_under_eye"),
    "mouth": named("upper_lip", "mouth_corner"),
    "chin": named("chin", "jaw"),
}
# Where dark pixels are compared with light ones.
SHADED = {"face": ~named("lips"), "eyes": named("eye", "glabella")}
_DARK_PERCENTILES, _LIGHT_PERCENTILES = (5, 25), (50, 90)
_MIN_SHADED_PIXELS = 400
_SHADING_BLUR = 1.5  # so that pixels are ranked by the face, and not by their noise
_HEADER = b"skn\xc3"


@dataclass(frozen=True, eq=False)
class SkinSample:
    """Log spectra of one capture, of shape (bands,).

    Attributes
    ----------
    wavelengths : tuple of float or None
    values, variances : ndarray
        The visible skin's mean, and the variance that noise gives it.
    scene : ndarray
        The mean of what lies around the face. NaN if it is not known.
    areas, shading : Spectra or None
        What is visible of each of `AREAS`; and the dark pixels less the light ones in each of `SHADED`.
        A gallery keeps no areas, and may lack the shading.
    was_refused : bool
        Whether it failed the check at enrolment, and was enrolled by force.
    """

    wavelengths: Wavelengths
    values: np.ndarray
    variances: np.ndarray
    scene: np.ndarray
    areas: Spectra | None = None
    shading: Spectra | None = None
    was_refused: bool = False

    @property
    def camera(self) -> Camera:
        return self.wavelengths, len(self.variances)

    def take_bands(self, bands: Sequence[int]) -> "SkinSample":
        """As a camera with only these bands would have seen it."""
        bands = list(bands)
        areas, shading = (
            part and Spectra(part.values[:, bands], part.variances[:, bands])
            for part in (self.areas, self.shading)
        )
        wavelengths = self.wavelengths and tuple(self.wavelengths[band] for band in bands)
        return SkinSample(
            wavelengths, self.values[bands], self.variances[bands], self.scene[bands], areas, shading
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> "SkinSample":
        was_refused, n_bands = np.frombuffer(stored, "<f4", count=2, offset=len(_HEADER))
        rows = np.frombuffer(stored, "<f4", offset=len(_HEADER) + 8).reshape(-1, int(n_bands))
        (nm, values, variances, scene), *parts = np.split(rows, [4, 4 + 2 * len(SHADED)])
        shading, areas = (Spectra(*np.split(part, 2)) if len(part) else None for part in parts)
        return cls(as_wavelengths(nm), values, variances, scene, areas, shading, bool(was_refused))

    def to_bytes(self) -> bytes:
        """The header, and as float32 `was_refused`, the number of bands, and the rows that there are."""
        rows = [
            self.wavelengths or np.full(len(self.values), np.nan),
            self.values,
            self.variances,
            self.scene,
        ]
        for part in filter(None, (self.shading, self.shading and self.areas)):
            rows += [*part.values, *part.variances]
        return (
            _HEADER + np.append([self.was_refused, len(self.values)], np.array(rows)).astype("<f4").tobytes()
        )


def mean_sample(samples: Sequence[SkinSample]) -> SkinSample:
    """The mean of frames from one camera, over the parts that the first shows.

    The variances stay as they are, since much of them stands for clipping, which every frame shares.
    """

    def mean(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.mean([np.where(np.isnan(array), arrays[0], array) for array in arrays], axis=0)

    def mean_part(parts: Sequence[Spectra | None]) -> Spectra | None:
        return parts[0] and Spectra(mean([part.values for part in parts if part]), parts[0].variances)

    return replace(
        samples[0],
        values=mean([sample.values for sample in samples]),
        areas=mean_part([sample.areas for sample in samples]),
        shading=mean_part([sample.shading for sample in samples]),
    )


def sample_skin(
    chip: Chip, labels: np.ndarray, spectra: Spectra, visible: np.ndarray, wavelengths: Wavelengths
) -> SkinSample | None:
    """From an aligned face, its regions' spectra and which of them are visible. None if no bare skin shows."""
    zones = zone_spectra(spectra, visible)
    if not zones.seen[-1]:
        return None
    values, variances = zones.values[-1], zones.variances[-1]
    areas = spectra.pooled([np.flatnonzero(area & visible) for area in AREAS.values()])
    bad_bands = np.flatnonzero(np.nanmin(spectra.variances, axis=0) >= DEAD_VARIANCE).tolist()
    shading = _shading(chip, labels, visible, bad_bands)
    sample = SkinSample(wavelengths, values, variances, _scene(chip), areas, shading)
    # Rounded as it is stored, so that a cache changes no score.
    return SkinSample.from_bytes(sample.to_bytes())


def _shading(chip: Chip, labels: np.ndarray, visible: np.ndarray, bad_bands: Sequence[int]) -> Spectra:
    brightness = cv2.GaussianBlur(chip.image.astype(np.float32), (0, 0), _SHADING_BLUR).ravel()
    groups = []
    for area in SHADED.values():
        pixels = np.flatnonzero(np.append(area & visible, False)[labels] & chip.valid)
        ranked = pixels[np.argsort(brightness[pixels])] if len(pixels) >= _MIN_SHADED_PIXELS else pixels[:0]
        for low, high in (_DARK_PERCENTILES, _LIGHT_PERCENTILES):
            groups.append(ranked[len(ranked) * low // 100 : len(ranked) * high // 100])
    means = mean_spectra(chip, groups, bad_bands)
    return Spectra(means.values[::2] - means.values[1::2], means.variances[::2] + means.variances[1::2])


def _scene(chip: Chip) -> np.ndarray:
    """The log of the mean spectrum along the chip's sides, which show backdrop, hair and clothes."""
    sides = np.r_[0:14:2, -14:0:2]
    pixels = chip.bands[:, ::4, sides][:, chip.valid[::4, sides]]
    if not pixels.size:
        return np.full(len(pixels), np.nan)
    return np.log(np.maximum(pixels.mean(axis=1, dtype=float), 1e-30))
