"""Rigid registration of the bands of a cube, between which the subject moved."""

from itertools import pairwise

import cv2
import numpy as np

from hsface.imaging import geometry

_WORKING_SIZE = 96  # pixels on the longer side; the fit is over thousands of them, so it stays sub-pixel
_SEARCH = 4  # how far the coarse search reaches, in pixels of half the working size
_MEMORY = 0.7  # the reference follows the bands, since contrast changes with wavelength
_MIN_CORRELATION = 0.25
_RIDGE = 1e-9 * np.eye(4)


def register_bands(bands: np.ndarray) -> np.ndarray:
    """Find each band's turn and shift.

    The walk starts at the best band and goes outwards, fitting each band to a running mean of those
    before it: a coarse search for jumps, then Lucas-Kanade steps. A band too noisy to fit keeps the
    motion of its neighbour.

    Parameters
    ----------
    bands : ndarray of shape (bands, rows, cols)

    Returns
    -------
    ndarray of shape (bands, 3, 3)
        For each band, the transform from (x, y) in the best band to (x, y) in that band.
    """
    motions = np.tile(np.eye(3), (len(bands), 1, 1))
    factor = max(1, round(max(bands.shape[1:]) / _WORKING_SIZE))
    rows, cols = bands.shape[1] // factor, bands.shape[2] // factor
    if len(bands) == 1 or min(rows, cols) < 8 * _SEARCH:
        return motions
    details = [_detail(band[: rows * factor, : cols * factor], (rows, cols)) for band in bands]
    best = int(np.argmax([_correlation(a, b) for a, b in pairwise(details)]))  # noise makes neighbours unlike
    for walk in (range(best + 1, len(bands)), range(best - 1, -1, -1)):
        reference, motion = details[best], np.eye(3)
        for index in walk:
            fitted = _refine(reference, details[index], _search(reference, details[index], motion))
            aligned = geometry.sample(details[index], fitted, (rows, cols))
            if _correlation(reference, aligned) > _MIN_CORRELATION:
                reference, motion = cv2.addWeighted(reference, _MEMORY, aligned, 1 - _MEMORY, 0), fitted
            motions[index] = motion
    to_full = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    return to_full @ motions @ np.linalg.inv(to_full)


def _detail(band: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The band's edges at unit strength, without its brightness."""
    small = cv2.resize(np.ascontiguousarray(band, np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
    small = np.sqrt(np.maximum(small, 0))  # evens out photon noise
    detail = cv2.GaussianBlur(small, (5, 5), 0.9) - cv2.blur(small, (9, 9))
    return detail / max(cv2.norm(detail), 1e-20)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b)) / max(cv2.norm(a) * cv2.norm(b), 1e-20)


def _search(reference: np.ndarray, detail: np.ndarray, motion: np.ndarray) -> np.ndarray:
    moved = cv2.pyrDown(geometry.sample(detail, motion, detail.shape))
    inner = cv2.pyrDown(reference)[_SEARCH:-_SEARCH, _SEARCH:-_SEARCH]
    x, y = cv2.minMaxLoc(cv2.matchTemplate(moved, inner, cv2.TM_CCORR))[3]
    return motion @ np.array([[1, 0, 2 * (x - _SEARCH)], [0, 1, 2 * (y - _SEARCH)], [0, 0, 1]])


def _refine(reference: np.ndarray, detail: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Inverse compositional Lucas-Kanade (Baker and Matthews 2004) for a shift, a turn and a gain."""
    rows, cols = reference.shape
    centre = np.array([cols - 1, rows - 1]) / 2
    inner = np.s_[_SEARCH:-_SEARCH, _SEARCH:-_SEARCH]
    before, after = np.s_[_SEARCH - 1 : -_SEARCH - 1], np.s_[_SEARCH + 1 : 1 - _SEARCH]
    dx = (reference[inner[0], after] - reference[inner[0], before]) / 2
    dy = (reference[after, inner[1]] - reference[before, inner[1]]) / 2
    x = np.arange(dx.shape[1], dtype=np.float32) - (dx.shape[1] - 1) / 2
    y = np.arange(dx.shape[0], dtype=np.float32)[:, None] - (dx.shape[0] - 1) / 2
    basis = np.array([dx, dy, dy * x - dx * y, reference[inner]]).reshape(4, -1)
    # Given one array twice, NumPy takes a BLAS routine that is slow for so few rows.
    inverse = cv2.invert(basis @ basis.copy().T + _RIDGE)[1]
    for _ in range(8):
        moved = geometry.sample(detail, motion, (rows, cols))[inner].ravel()
        *step, gain = (inverse @ (basis @ moved)).tolist()
        if gain <= 0:
            break
        shift_x, shift_y, turn = (value / gain for value in step)
        motion = motion @ geometry.window(centre - (shift_x, shift_y), cols, -turn, (rows, cols))
        if abs(shift_x) + abs(shift_y) + abs(turn) * cols / 4 < 0.05:
            break
    return motion
