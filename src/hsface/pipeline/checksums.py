"""Checksums that recognise a frame whose very pixels were seen before. No face can be recovered from them."""

import hashlib

import numpy as np

from hsface.cube import Cube

_STRIPS = 32

Checksums = frozenset[bytes]


def strip_checksums(cube: Cube, face_rows: tuple[float, float] = (0, 1)) -> Checksums:
    """A checksum for each strip of the frame that the face reaches into, so that an edit leaves most of them the same.

    `face_rows` is the face's top and bottom, as shares of the frame's height. A sensor's noise makes every strip of
    a new capture differ. One band is enough for that.
    """
    band = cube.data[..., cube.n_bands // 2]
    top, bottom = (int(np.clip(share * _STRIPS, 0, _STRIPS - 1)) for share in face_rows)
    strips = np.array_split(band, _STRIPS)[top : bottom + 1]
    return frozenset(
        hashlib.sha256(strip.astype(np.float32).tobytes()).digest()[:8]
        for strip in strips
        if strip.size and strip.min() != strip.max()
    )
