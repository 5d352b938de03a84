"""The minimum noise fraction transform (Green, Berman, Switzer and Craig 1988)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hsface.cube import Cube

_NULL = 1e-10  # an eigenvalue below this share of the largest is rounding error


@dataclass(frozen=True, eq=False)
class Basis:
    """A fitted transform: `(pixels - mean) @ forward` are the components, the leading one first."""

    mean: np.ndarray
    forward: np.ndarray
    backward: np.ndarray


def mnf(cube: Cube | ArrayLike, n_components: int | None = None) -> np.ndarray:
    """The components of a cube in order of signal to noise, each with noise of variance one.

    Parameters
    ----------
    cube : Cube, or array of shape (rows, cols, bands)
    n_components : int, optional
        All if not given. There are fewer than bands where bands are constant, repeated or bad.

    Returns
    -------
    ndarray of shape (rows, cols, components)
        NaN where the cube has it.

    Notes
    -----
    The noise covariance is half that of the differences between diagonal neighbours. Each component's sign
    makes it correlate positively with the mean band.
    """
    if n_components is not None and n_components < 1:
        raise ValueError(f"n_components must be at least 1, got {n_components}")
    data = np.asarray(np.delete(cube.data, cube.bad_bands, 2) if isinstance(cube, Cube) else cube, float)
    if data.ndim != 3 or min(data.shape[:2]) < 3:
        raise ValueError(f"expected (rows, cols, bands) of at least 3 x 3 pixels, got shape {data.shape}")
    data = data[..., np.isfinite(data).any(axis=(0, 1))]
    basis = fit_mnf(data)
    return (data - basis.mean) @ basis.forward[:, :n_components]


def fit_mnf(data: np.ndarray) -> Basis:
    """Whiten the noise, then take principal components: two symmetric eigenproblems."""
    mean, signal = _moments(data)
    noise = _moments(data[:-1, :-1] - data[1:, 1:])[1] / 2
    variances, axes = np.linalg.eigh(noise)
    kept = variances > _NULL * variances.max(initial=0)
    whiten = axes[:, kept] / np.sqrt(variances[kept])
    forward = whiten @ np.linalg.eigh(whiten.T @ signal @ whiten)[1][:, ::-1]
    forward *= np.where(signal.sum(axis=0) @ forward < 0, -1, 1)
    return Basis(mean, forward, forward.T @ noise)


def fit_pca(data: np.ndarray) -> Basis:
    """Principal components, by falling variance."""
    mean, covariance = _moments(data)
    axes = np.linalg.eigh(covariance)[1][:, ::-1]
    return Basis(mean, axes, axes.T)


def _moments(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pixels = data[np.isfinite(data).all(axis=2)]
    mean = pixels.sum(axis=0) / max(len(pixels), 1)
    return mean, (pixels - mean).T @ (pixels - mean) / max(len(pixels) - 1, 1)
