"""Making a cube fit to compute on: holes filled, and its bands those of the gallery."""

from dataclasses import dataclass

import cv2
import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError

_SAME_NM = 0.5
_LEAST_OVERLAP = 0.75
_NO_DATA = np.float64(1e30)  # beyond this lie only markers for a missing value, and infinity
_SPIKE = 8  # in widths of the cube's usual range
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


def repair(cube: Cube) -> Cube:
    """A finite cube of the same shape.

    An ignored or hot pixel is filled from those around it. A bad, empty or constant band is interpolated
    from its neighbours, which adds nothing to the statistics, and is listed in `bad_bands`.
    """
    stack = np.moveaxis(cube.data, 2, 0)
    if stack.dtype.kind == "f" and not (stack.min() > -_NO_DATA and stack.max() < _NO_DATA):
        stack = np.array([_fill_holes(band) for band in stack])
    if not cube.is_photograph:
        stack = _without_spikes(stack)
    flat = [index for index, band in enumerate(stack) if np.ptp(band[::8, ::8]) == 0 and np.ptp(band) == 0]
    bad = sorted({*flat, *cube.bad_bands})
    good = np.setdiff1d(np.arange(cube.n_bands), bad)
    if not good.size or not bad:
        return Cube(np.moveaxis(stack, 0, 2), cube.wavelengths, cube.bad_bands)
    positions = np.arange(cube.n_bands) if cube.wavelengths is None else cube.wavelengths
    weights = np.zeros((cube.n_bands, cube.n_bands))
    weights[:, good] = _interpolation(positions[good], positions)
    return Cube(_mix(stack, weights), cube.wavelengths, tuple(bad))


def conform(cube: Cube, target: Bands) -> Cube:
    """A repaired cube on the gallery's bands, or an error that names both sets."""
    own = Bands.of(cube)
    if own.is_photograph and target.is_photograph and own != target:
        if target.count == 1:
            return Cube(
                np.round(cube.data @ _LUMA).astype(cube.data.dtype)
                if cube.data.dtype.kind != "f"
                else cube.data @ _LUMA
            )
        return Cube(cube.data.repeat(3, axis=2), bad_bands=(0, 2))
    if own.wavelengths is None or target.wavelengths is None:
        if own.count == target.count:
            return Cube(
                cube.data,
                None if target.wavelengths is None else np.array(target.wavelengths),
                cube.bad_bands,
            )
        raise HsfaceError(f"it has {own}, but the gallery has {target}")
    source, wanted = np.array(own.wavelengths), np.array(target.wavelengths)
    if own.count == target.count and np.abs(source - wanted).max() <= _SAME_NM:
        return Cube(cube.data, wanted, cube.bad_bands)
    spacing = np.median(np.diff(wanted)) if target.count > 1 else 10
    near = np.abs(wanted[:, None] - source) <= spacing / 2
    within = near.any(axis=1) | (wanted > source[0]) & (wanted < source[-1])
    if within.mean() < _LEAST_OVERLAP:
        raise HsfaceError(f"it has {own}, which overlap too little with the gallery's {target}")
    weights = _interpolation(source, wanted)
    finer = near.sum(axis=1) > 1
    weights[finer] = near[finer] / near[finer].sum(axis=1, keepdims=True)
    # A band made across a wide gap is a guess, like one beyond the range.
    guessed = ~within | (np.abs(wanted[:, None] - source).min(axis=1) > spacing)
    guessed |= weights[:, list(cube.bad_bands)].sum(axis=1) > 0.5
    return Cube(_mix(np.moveaxis(cube.data, 2, 0), weights), wanted, tuple(np.flatnonzero(guessed).tolist()))


def binned(cube: Cube, most: int) -> Cube:
    """The cube with neighbouring bands averaged, so that it has at most `most`."""
    if cube.n_bands <= most:
        return cube
    weights = _bin_weights(cube.n_bands, most)
    bad = np.flatnonzero(weights[:, list(cube.bad_bands)].sum(axis=1) > 0.5)
    wavelengths = None if cube.wavelengths is None else weights @ cube.wavelengths
    return Cube(_mix(np.moveaxis(cube.data, 2, 0), weights), wavelengths, tuple(bad.tolist()))


def _bin_weights(count: int, most: int) -> np.ndarray:
    bins = np.arange(count) // -(-count // most)
    members = bins == np.arange(bins[-1] + 1)[:, None]
    return members / members.sum(axis=1, keepdims=True)


def _interpolation(source: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.array([np.interp(wanted, source, unit) for unit in np.eye(len(source))]).T


def _mix(stack: np.ndarray, weights: np.ndarray) -> np.ndarray:
    mixed = np.zeros((len(weights), *stack.shape[1:]), np.float32)
    for new, old in zip(*np.nonzero(weights), strict=True):
        mixed[new] += np.float32(weights[new, old]) * stack[old]
    return np.moveaxis(mixed, 0, 2)


def _without_spikes(stack: np.ndarray) -> np.ndarray:
    """A hot pixel takes the median around it. A small bright object survives, being its own median."""
    step = max(min(stack.shape[1:]) // 24, 1)
    low, high = np.percentile(stack[:, ::step, ::step].astype(float), [1, 99])
    low, high = low - _SPIKE * (high - low), high + _SPIKE * (high - low)
    if low == high or (low <= stack.min() and stack.max() <= high):
        return stack
    mended = stack.astype(np.float32, order="C")
    for band in mended:
        np.copyto(band, cv2.medianBlur(band, 3), where=(band < low) | (band > high))
    return mended


def _fill_holes(band: np.ndarray) -> np.ndarray:
    known = np.abs(band, dtype=float) < _NO_DATA
    if not known.any():
        return np.zeros(band.shape, np.float32)
    filled = np.where(known, band, 0).astype(np.float32)
    share = cv2.blur(known.astype(np.float32), (5, 5))
    around = np.where(
        share > 0.01, cv2.blur(filled, (5, 5)) / np.maximum(share, 0.01), np.median(band[known])
    )
    return np.where(known, filled, around).astype(np.float32)
