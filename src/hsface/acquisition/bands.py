"""A camera's set of bands, and bringing a cube to another set."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from hsface.cube import Cube
from hsface.errors import IncomparableError
from hsface.imaging.spectral import interpolation_weights, mix_bands

_SAME_BAND_NM = 0.5
_MIN_OVERLAP = 0.75
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Bands:
    """A set of bands, with their wavelengths in nm where those are known."""

    count: int
    wavelengths: tuple[float, ...] | None = None

    @classmethod
    def of(cls, cube: Cube) -> "Bands":
        return cls(cube.n_bands, None if cube.wavelengths is None else tuple(cube.wavelengths.tolist()))

    @property
    def is_photograph(self) -> bool:
        return self.wavelengths is None and self.count in (1, 3)

    def __str__(self) -> str:
        if self.is_photograph:
            return "1 band (grey)" if self.count == 1 else "3 bands (colour)"
        span = (
            f"{self.wavelengths[0]:g}-{self.wavelengths[-1]:g} nm" if self.wavelengths else "no wavelengths"
        )
        return f"{self.count} bands ({span})"


def conform(cube: Cube, target: Bands) -> Cube:
    """A repaired cube on the gallery's bands, or an error that names both sets."""
    own = Bands.of(cube)
    if own.is_photograph and target.is_photograph and own != target:
        return _to_grey(cube) if target.count == 1 else Cube(cube.data.repeat(3, axis=2), bad_bands=(0, 2))
    wanted = None if target.wavelengths is None else np.array(target.wavelengths)
    if cube.wavelengths is None or wanted is None:
        if own.count != target.count:
            raise IncomparableError(f"it has {own}, but the gallery has {target}", "other_bands")
        return Cube(cube.data, wanted, cube.bad_bands)
    if own.count == target.count and np.abs(cube.wavelengths - wanted).max() <= _SAME_BAND_NM:
        return Cube(cube.data, wanted, cube.bad_bands)
    return _resample(cube, cube.wavelengths, wanted)


def binned(cube: Cube, max_bands: int) -> Cube:
    """The cube with neighbouring bands averaged, so that it has at most `max_bands`."""
    if cube.n_bands <= max_bands:
        return cube
    bands_per_bin = math.ceil(cube.n_bands / max_bands)
    bin_of_band = np.arange(cube.n_bands) // bands_per_bin
    members = bin_of_band == np.arange(bin_of_band[-1] + 1)[:, None]
    weights = members / members.sum(axis=1, keepdims=True)
    wavelengths = None if cube.wavelengths is None else weights @ cube.wavelengths
    bad_bands = np.flatnonzero(_mostly_bad(cube, weights))
    means = np.zeros((len(weights), *cube.data.shape[:2]), np.float32)
    for band, own_bin in zip(cube.stack, bin_of_band, strict=True):
        # OpenCV adds a sensor's usual 16 bits without converting them first, which takes half the time.
        cv2.accumulate(
            band if band.dtype == np.uint16 else band.astype(np.float32, copy=False), means[own_bin]
        )
    means *= weights.max(axis=1).astype(np.float32)[:, None, None]
    return Cube.from_stack(means, wavelengths, tuple(bad_bands.tolist()))


def _to_grey(cube: Cube) -> Cube:
    grey = cube.data @ _LUMA
    return Cube(grey if cube.data.dtype.kind == "f" else np.round(grey).astype(cube.data.dtype))


def _resample(cube: Cube, source: np.ndarray, wanted: np.ndarray) -> Cube:
    """Interpolate the wanted bands, or average where the cube's own are finer."""
    spacing = np.median(np.diff(wanted)) if len(wanted) > 1 else 10
    distances = np.abs(wanted[:, None] - source)
    near = distances <= spacing / 2
    covered = near.any(axis=1) | (wanted > source[0]) & (wanted < source[-1])
    if covered.mean() < _MIN_OVERLAP:
        target = Bands(len(wanted), tuple(wanted))
        raise IncomparableError(
            f"it has {Bands.of(cube)}, which overlap too little with the gallery's {target}", "other_bands"
        )
    weights = interpolation_weights(source, wanted)
    finer = near.sum(axis=1) > 1
    weights[finer] = near[finer] / near[finer].sum(axis=1, keepdims=True)
    # A band made across a wide gap is a guess, like one beyond the range.
    guessed = ~covered | (distances.min(axis=1) > spacing) | _mostly_bad(cube, weights)
    return Cube.from_stack(mix_bands(cube.stack, weights), wanted, tuple(np.flatnonzero(guessed).tolist()))


def _mostly_bad(cube: Cube, weights: np.ndarray) -> np.ndarray:
    return weights[:, list(cube.bad_bands)].sum(axis=1) > 0.5
