"""The small aligned image that a gallery keeps of each capture."""

from dataclasses import dataclass

import cv2
import numpy as np

from hsface.acquisition.aligned import AlignedFace
from hsface.cube import Cube
from hsface.imaging.colour import render

_LANDMARK_BYTES = 468 * 3 * 2
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 94, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]


@dataclass(frozen=True, eq=False)
class Portrait:
    """`picture` is RGB, uint8, of shape (192, 160, 3). `landmarks` are the mesh's points in it."""

    picture: np.ndarray
    landmarks: np.ndarray

    @classmethod
    def of(cls, face: AlignedFace) -> "Portrait":
        picture = np.round(255 * render(face.chip.bands, face.wavelengths)).astype(np.uint8)
        return cls(picture, face.chip.landmarks)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Portrait":
        landmarks = np.frombuffer(stored[:_LANDMARK_BYTES], "<f2").reshape(-1, 3).astype(float)
        picture = cv2.imdecode(np.frombuffer(jpeg_of(stored), np.uint8), cv2.IMREAD_COLOR_RGB)
        return cls(np.asarray(picture), landmarks)

    def to_bytes(self) -> bytes:
        """The landmarks as float16, and then a JPEG file."""
        jpeg = cv2.imencode(".jpg", self.picture[..., ::-1], _JPEG)[1]
        return self.landmarks.astype("<f2").tobytes() + jpeg.tobytes()

    def as_photograph(self) -> Cube:
        is_grey = not np.ptp(self.picture, axis=2).any()
        return Cube(self.picture[..., 0] if is_grey else self.picture)


def jpeg_of(stored_portrait: bytes) -> bytes:
    return stored_portrait[_LANDMARK_BYTES:]
