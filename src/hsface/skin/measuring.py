"""Measuring spectra on a chip: the mean of a group of pixels, and how far each of its bands can be trusted."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hsface.face import regions
from hsface.face.chip import Chip
from hsface.imaging.clipping import clipping_bias
from hsface.skin.spectra import DEAD_VARIANCE, MAX_NOISE_VARIANCE, Spectra

# Forehead, cheeks and chin: bare skin, without eyes, brows and lips.
ZONES = (
    regions.named("mid_upper", "mid_lower", "inner_upper", "inner_lower", "glabella"),
    regions.named("cheek", "nose_side", "nose_bridge"),
    regions.named("chin", "jaw", "mouth_corner"),
)
_MIN_PIXELS = 8
_STUCK_BIAS = 0.7  # in log radiance, for each share of pixels that is stuck at an end of the sensor's range
_BIAS_LEFT = 0.1  # the share of the bias from clipping at zero that its correction misses


class PixelGroups:
    """Groups of a chip's pixels, given by their flat indices, and the log of their mean spectra."""

    def __init__(self, chip: Chip, groups: Sequence[np.ndarray], bad_bands: Sequence[int] = ()) -> None:
        self.chip, self.bad_bands = chip, list(bad_bands)
        self._sizes = np.array([len(pixels) for pixels in groups])
        pixels = chip.bands.reshape(len(chip.bands), -1).take(np.concatenate(groups), axis=1)
        highest = pixels.max(axis=1, keepdims=True, initial=0)
        is_saturated = pixels > (1 - 1e-5) * highest
        self._sums, self._n_saturated = np.zeros((2, len(groups), len(pixels)))
        starts, is_seen = np.cumsum(self._sizes) - self._sizes, self._sizes > 0
        self._sums[is_seen] = np.add.reduceat(pixels, starts[is_seen], axis=1, dtype=float).T
        self._n_saturated[is_seen] = np.add.reduceat(is_saturated, starts[is_seen], axis=1, dtype=int).T
        # Where much of a band lies at its floor, its zero is wrong, and so are its other pixels.
        n_at_floor = np.sum(
            pixels <= pixels.min(axis=1, keepdims=True, initial=np.inf) + 1e-5 * highest, axis=1
        )
        self._floor_odds = np.maximum(n_at_floor - 1, 0) / (pixels.shape[1] - n_at_floor + 1)

    @cached_property
    def spectra(self) -> Spectra:
        return self.pooled(np.eye(len(self._sizes), dtype=bool))

    def pooled(self, members: np.ndarray) -> Spectra:
        """One spectrum for each row of `members`, which marks the groups that it takes in."""
        sizes = (members @ self._sizes)[:, None].astype(float)
        sizes[sizes == 0] = np.nan
        # A mean that is lost in its noise may be negative, and would have no logarithm.
        floor = np.maximum(self.chip.noise / np.sqrt(sizes), max(1e-4 * float(self.chip.image.max()), 1e-30))
        means = np.maximum(members @ self._sums / sizes, floor)
        # One pixel is always the brightest.
        saturated = np.maximum(members @ self._n_saturated - 1, 0) / sizes
        bias = _STUCK_BIAS * (saturated + self._floor_odds)
        variances = np.minimum(log_variances(self.chip, means, sizes) + bias**2, MAX_NOISE_VARIANCE)
        variances[:, self.bad_bands] = DEAD_VARIANCE
        return Spectra(np.log(means), variances)


def region_groups(chip: Chip, labels: np.ndarray, bad_bands: Sequence[int] = ()) -> PixelGroups:
    """Each region's pixels of middling brightness, which leaves out hair, shadow and glints."""
    image, groups = chip.image.ravel(), []
    for pixels in regions.region_pixels(labels, chip.valid):
        middling = pixels[np.argsort(image[pixels])][len(pixels) * 3 // 10 : len(pixels) * 8 // 10]
        groups.append(middling if len(pixels) >= _MIN_PIXELS else pixels[:0])
    return PixelGroups(chip, groups, bad_bands)


def log_variances(chip: Chip, means: np.ndarray, n_pixels: np.ndarray | float) -> np.ndarray:
    """The variances of the logarithms of these spectra, each a mean over `n_pixels`."""
    noisiness = chip.noise / means
    # No number of pixels cures what is left of the bias from clipping. Smoothing hides the zeros, so all of it is left
    # then. On simulated cubes, that is about the fourth power of the noisiness of the clipped values.
    bias = noisiness**4 if chip.is_smoothed else _BIAS_LEFT * clipping_bias(noisiness)
    return np.minimum(noisiness**2 / n_pixels + bias**2, MAX_NOISE_VARIANCE)


def zone_spectra(groups: PixelGroups, visible: np.ndarray) -> Spectra:
    """From the regions' pixels, the spectra of the three zones and then of all three together, where visible."""
    return groups.pooled(np.array([*ZONES, np.any(ZONES, axis=0)]) & visible)
