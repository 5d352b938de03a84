"""What the skin check needs of a capture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hsface.face.chip import Chip
from hsface.face.regions import named
from hsface.skin.measuring import PixelGroups, zone_spectra
from hsface.skin.spectra import Camera, Spectra, Wavelengths, as_wavelengths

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
_SIDE_WIDTH = 24
_NEAR_FACE = np.ones((21, 21), np.uint8)  # ears and temples
_HEADER = b"skn\xc5"


@dataclass(frozen=True, eq=False)
class SkinSample:
    """Log spectra of one capture, of shape (bands,).

    Attributes
    ----------
    wavelengths : tuple of float or None
    values, variances : ndarray
        The visible skin's mean, and the variance that noise gives it.
    scene : Spectra or None
        One row, for what lies beside the face.
    areas, shading : Spectra or None
        What is visible of each of `AREAS`; and the dark pixels less the light ones in each of `SHADED`.
        A gallery keeps no areas, and may lack the shading.
    was_refused : bool
        Whether it failed the check at enrolment, and was enrolled by force.
    """

    wavelengths: Wavelengths
    values: np.ndarray
    variances: np.ndarray
    scene: Spectra | None = None
    areas: Spectra | None = None
    shading: Spectra | None = None
    was_refused: bool = False

    @property
    def camera(self) -> Camera:
        return self.wavelengths, len(self.variances)

    def take_bands(self, bands: Sequence[int]) -> "SkinSample":
        """As a camera with only these bands would have seen it."""
        bands = list(bands)
        scene, areas, shading = (
            part and Spectra(part.values[:, bands], part.variances[:, bands])
            for part in (self.scene, self.areas, self.shading)
        )
        wavelengths = self.wavelengths and tuple(self.wavelengths[band] for band in bands)
        return SkinSample(wavelengths, self.values[bands], self.variances[bands], scene, areas, shading)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "SkinSample":
        was_refused, n_bands = np.frombuffer(stored, "<f4", count=2, offset=len(_HEADER))
        rows = np.frombuffer(stored, "<f4", offset=len(_HEADER) + 8).reshape(-1, int(n_bands))
        (nm, values, variances), *parts = np.split(rows, [3, 5, 5 + 2 * len(SHADED)])
        scene, shading, areas = (Spectra(*np.split(part, 2)) if len(part) else None for part in parts)
        scene = scene if scene and scene.seen[0] else None
        return cls(as_wavelengths(nm), values, variances, scene, areas, shading, bool(was_refused))

    def to_bytes(self) -> bytes:
        """The header, and as float32 `was_refused`, the number of bands, and the rows that there are."""
        rows = [self.wavelengths or np.full(len(self.values), np.nan), self.values, self.variances]
        scene = self.scene or Spectra.unseen(len(self.values))
        for part in filter(None, (scene, self.shading, self.shading and self.areas)):
            rows += [*part.values, *part.variances]
        return (
            _HEADER + np.append([self.was_refused, len(self.values)], np.array(rows)).astype("<f4").tobytes()
        )


def mean_sample(samples: Sequence[SkinSample]) -> SkinSample:
    """The mean of frames from one camera, over the parts that the first shows.

    The variances stay as they are, since every frame shares their part that stands for clipping.
    """

    def mean(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.mean([np.where(np.isnan(array), arrays[0], array) for array in arrays], axis=0)

    def mean_part(parts: Sequence[Spectra | None]) -> Spectra | None:
        return parts[0] and Spectra(mean([part.values for part in parts if part]), parts[0].variances)

    return replace(
        samples[0],
        values=mean([sample.values for sample in samples]),
        scene=mean_part([sample.scene for sample in samples]),
        areas=mean_part([sample.areas for sample in samples]),
        shading=mean_part([sample.shading for sample in samples]),
    )


def sample_skin(
    regions: PixelGroups, labels: np.ndarray, visible: np.ndarray, wavelengths: Wavelengths
) -> SkinSample | None:
    """From an aligned face's regions and which of them are visible. None if no bare skin shows."""
    zones = zone_spectra(regions, visible)
    if not zones.seen[-1]:
        return None
    areas = regions.pooled(np.array(list(AREAS.values())) & visible)
    shading = _shading(regions.chip, labels, visible, regions.bad_bands)
    scene = PixelGroups(regions.chip, [_sides(regions.chip, labels)], regions.bad_bands).spectra
    sample = SkinSample(wavelengths, zones.values[-1], zones.variances[-1], scene, areas, shading)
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
    means = PixelGroups(chip, groups, bad_bands).spectra
    return Spectra(means.values[::2] - means.values[1::2], means.variances[::2] + means.variances[1::2])


def _sides(chip: Chip, labels: np.ndarray) -> np.ndarray:
    """The pixels along the chip's sides, which show backdrop, hair and clothes."""
    is_side = chip.valid & (cv2.dilate((labels >= 0).astype(np.uint8), _NEAR_FACE) == 0)
    is_side[:, _SIDE_WIDTH:-_SIDE_WIDTH] = False
    return np.flatnonzero(is_side)
