"""Recognising a capture that was saved again: recompressed, resized, rescaled, or in another number type."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hsface.acquisition.repair import reduced
from hsface.classifiers.nearest import standardised
from hsface.cube import Cube

_SIDE = 48
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Chosen between the copies and the real second photographs of ORL, Yale and CMU: see benchmarks/copies.py.
_MIN_CORRELATION = 0.98
_MIN_CORRELATION_OF_CUBES = 0.999  # nothing compresses them with loss, and a face may hold very still
_MAX_LOCAL_DIFFERENCE = 0.25  # in standard deviations of the detail
_MAX_UNEVENNESS = 3.5  # the largest local difference against the mean one


class Signature(NamedTuple):
    """What a copy shares with its original: a photograph's coarse detail, or a cube's noise."""

    values: np.ndarray
    min_correlation: float


def signature(cube: Cube) -> Signature:
    is_image = cube.is_photograph or cube.n_bands == 1
    detail = np.nan_to_num(_coarse_detail(cube) if is_image else _noise(cube))
    values = standardised(detail.ravel()).reshape(detail.shape).astype(np.float16)
    return Signature(values, _MIN_CORRELATION if is_image else _MIN_CORRELATION_OF_CUBES)


def originals(signatures: Sequence[Signature | None], people: Sequence[Hashable]) -> dict[int, int]:
    """Maps the index of each copy to that of the first capture of the same person that it repeats."""
    groups: dict[tuple[Hashable, object, float], dict[int, np.ndarray]] = defaultdict(dict)
    for index, (own, person) in enumerate(zip(signatures, people, strict=True)):
        if own is not None:
            groups[person, own.values.shape, own.min_correlation][index] = own.values
    found: dict[int, int] = {}
    for (_, _, min_correlation), members in groups.items():
        indices, stacked = list(members), np.array(list(members.values()), np.float32)
        flat = stacked.reshape(len(indices), -1)
        for place, index in enumerate(indices):
            alike = np.flatnonzero(flat[:place] @ flat[place] >= min_correlation)
            if same := [indices[other] for other in alike if _nothing_moved(stacked[other] - stacked[place])]:
                found[index] = found.get(same[0], same[0])
    return found


def _nothing_moved(difference: np.ndarray) -> bool:
    """Compression changes an image a little everywhere. A person who sits still changes it much in one place."""
    squares = difference**2 * difference.size
    largest = float(cv2.blur(squares, (5, 5), borderType=cv2.BORDER_CONSTANT).max())
    return largest <= max(_MAX_LOCAL_DIFFERENCE**2, _MAX_UNEVENNESS**2 * float(squares.mean()))


def _coarse_detail(cube: Cube) -> np.ndarray:
    small = cv2.resize(reduced(cube).data.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    grey = small @ _LUMA if cube.n_bands == 3 else small
    return grey - cv2.GaussianBlur(grey, (0, 0), 2)


def _noise(cube: Cube) -> np.ndarray:
    """The residual of one band, given its neighbour. It differs even between two exposures of a motionless face."""
    top, left = (max((side - _SIDE) // 2, 0) for side in cube.data.shape[:2])
    first = (cube.n_bands - 1) // 2
    patch = cube.data[top : top + _SIDE, left : left + _SIDE, first : first + 2]
    patch = np.nan_to_num(patch.astype(float), posinf=0, neginf=0)
    band, neighbour = np.moveaxis(np.diff(patch, axis=0, prepend=patch[:1]), 2, 0)
    return band - neighbour * np.vdot(band, neighbour) / max(np.vdot(neighbour, neighbour), 1e-300)
