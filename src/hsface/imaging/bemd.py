"""Fast and stable bi-dimensional empirical mode decomposition (Gallego-Jutgla and others 2015)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hsface.imaging.checks import as_image
from hsface.imaging.splines import grid_spline

TENSIONS = (0.9, 0.7, 0.5, 0.3)  # chosen on the paper's split of ORL
_TIE = 1e-9  # values closer than this share of the image's range are equal, so rounding makes no extrema


def bemd(
    image: ArrayLike,
    *,
    modes: int = 4,
    sifts: int = 3,
    window: int = 4,
    tension: float | Sequence[float] = TENSIONS,
) -> np.ndarray:
    """Split an image into modes, from the finest to the coarsest, and a residue.

    Parameters
    ----------
    image : array of shape (rows, cols)
    modes : int
        How many to take. Once the extrema run out, the remaining modes are zero.
    sifts : int
        How often the mean of the two envelopes is taken from each mode.
    window : int
        The side of the square in which an extremum is above or below all others.
    tension : float, or one for each mode
        From 0 up to but excluding 1. The last one serves for any further modes.

    Returns
    -------
    ndarray of shape (modes + 1, rows, cols)
        The modes, then the residue. They add up to the image.

    Notes
    -----
    A plateau is no extremum, since none of its pixels is strictly beyond the rest. At the border, the
    window is cut to the image. An image without a maximum or a minimum is all residue, and so is a slope,
    which has one of each.
    """
    residue = as_image(image)
    tensions = np.atleast_1d(np.asarray(tension, float))
    if modes < 1 or sifts < 1 or window < 2:
        raise ValueError(
            f"expected modes >= 1, sifts >= 1 and window >= 2, got {modes}, {sifts} and {window}"
        )
    if tensions.size == 0 or not ((tensions >= 0) & (tensions < 1)).all():
        raise ValueError(f"expected tensions from 0 up to but excluding 1, got {tension}")
    tie = _TIE * np.ptp(residue)
    result = np.zeros((modes + 1, *residue.shape))
    for index in range(modes):
        mode = residue
        for _ in range(sifts):
            pair = envelopes(mode, window, float(tensions[min(index, len(tensions) - 1)]), tie)
            if pair is None:
                break
            mode = mode - (pair[0] + pair[1]) / 2
        if mode is residue:
            break
        result[index], residue = mode, residue - mode
    result[-1] = residue
    return result


def envelopes(image: np.ndarray, window: int, tension: float, tie: float = 0) -> list[np.ndarray] | None:
    """The surfaces through the maxima and through the minima, or None where there are too few."""
    extrema = [np.nonzero(maxima(sign * image, window, tie)) for sign in (1, -1)]
    counts = [len(rows) for rows, _ in extrema]
    if min(counts) == 0 or max(counts) == 1:
        return None
    spline = grid_spline(image.shape, tension)
    return [spline(rows, cols, image[rows, cols]) for rows, cols in extrema]


def maxima(image: np.ndarray, window: int, tie: float = 0) -> np.ndarray:
    """Where a pixel is strictly above all others of its window, in which it sits at (window // 2, window // 2)."""
    rows, cols = image.shape
    padded = np.full((rows + window, cols + window), -np.inf)
    padded[window // 2 :, window // 2 :][:rows, :cols] = image
    others = np.full(image.shape, -np.inf)
    for y, x in np.ndindex(window, window):
        if not y == x == window // 2:
            np.maximum(others, padded[y : y + rows, x : x + cols], out=others)
    return image > others + tie
