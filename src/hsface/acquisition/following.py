"""Following a face from frame to frame, at a small part of the cost of acquiring it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hsface.acquisition.aligned import edge_blur
from hsface.acquisition.quality import LIMITS
from hsface.acquisition.repair import reduced, repair
from hsface.cube import Cube
from hsface.errors import NoFaceError
from hsface.face import networks
from hsface.face.chip import EYE_DISTANCE, SHAPE, to_standard
from hsface.face.landmarks import eye_centres, head_turn, mesh_view
from hsface.face.locate import OPEN_PRESENCE, FaceChoice, locate
from hsface.imaging import geometry
from hsface.imaging.blend import BandStatistics
from hsface.imaging.colour import picture_of

_MIN_CORRELATION = 0.8  # thumbnails that correlate less may show two people
_FACE_AREA = np.s_[56:152, 40:120]  # of the chip
_MAX_PRESENCE_DROP = 8  # if the mesh's logit falls by more than this, it has slid off the face
_NEAR_ENOUGH = 16  # pixels between the eyes: a mosaic camera may never give many more
_MAX_OUTSIDE = 0.05  # of the landmarks, for a whole face
_SCENE_CELLS, _SCENE_CHANGE = (32, 32), 0.06
# How much of each fault makes a frame worse by one.
_BLUR_STEP, _TURN_STEP, _NOISE_STEP, _GLARE_STEP, _SMALLNESS_STEP, _DOUBT_STEP = 0.3, 7, 0.02, 0.15, 12, 6


@dataclass(frozen=True, eq=False)
class Observation:
    """What following measures of one frame's face, without acquiring it.

    Attributes
    ----------
    penalty : float
        Lower for a frame of better quality. It does not depend on who is enrolled.
    is_good : bool
        Whether the face is near, sharp and frontal enough.
    is_whole : bool
        False if the frame's edge cuts off too much of it.
    rows : tuple of float
        Its top and bottom, as shares of the frame's height.
    thumbnail : ndarray
        A thumbnail of the aligned face, with a mean of zero and a length of one.
    """

    landmarks: np.ndarray
    penalty: float
    is_good: bool
    is_whole: bool
    rows: tuple[float, float]
    thumbnail: np.ndarray

    def looks_like(self, other: "Observation") -> bool:
        return bool(self.thumbnail @ other.thumbnail >= _MIN_CORRELATION)

    def is_near(self, other: "Observation") -> bool:
        """Whether the two faces' centres lie within a face's width of each other."""
        own, others = self.landmarks[:, :2], other.landmarks[:, :2]
        return bool(np.linalg.norm(own.mean(axis=0) - others.mean(axis=0)) < np.ptp(own[:, 0]))


class Follower:
    """Follows a face with the mesh alone. The detector runs only if the face is lost and the scene has changed."""

    def __init__(self, framing: FaceChoice = "only") -> None:
        # Whether there are several is left to the frames that are acquired in full.
        self._framing: FaceChoice = "largest" if framing == "only" else framing
        self._last: Observation | None = None
        self._min_presence = 0.0
        self._empty_scene: np.ndarray | None = None

    def __call__(self, frame: Cube) -> Observation | None:
        picture = picture_of(repair(frame) if frame.data.dtype.kind == "f" else reduced(frame))
        self._last = (self._last and self._followed(picture, self._last)) or self._detected(picture)
        return self._last

    def _followed(self, picture: np.ndarray, last: Observation) -> Observation | None:
        landmarks, presence = networks.mesh(picture, mesh_view(last.landmarks))
        if presence < self._min_presence:
            return None
        observation = _observe(picture, landmarks, presence)
        return observation if observation.looks_like(last) else None

    def _detected(self, picture: np.ndarray) -> Observation | None:
        scene = cv2.resize(picture, _SCENE_CELLS, interpolation=cv2.INTER_AREA)
        known = self._empty_scene
        if known is not None and known.shape == scene.shape and np.abs(scene - known).max() < _SCENE_CHANGE:
            return None
        try:
            face = locate(picture, self._framing)
        except NoFaceError:
            self._empty_scene = scene
            return None
        # Fit the mesh as for a followed face, so that their logits are comparable.
        landmarks, presence = networks.mesh(picture, mesh_view(face.landmarks))
        self._empty_scene, self._min_presence = None, min(presence, OPEN_PRESENCE) - _MAX_PRESENCE_DROP
        return _observe(picture, landmarks, presence)


def _observe(picture: np.ndarray, landmarks: np.ndarray, presence: float) -> Observation:
    grey = np.atleast_3d(geometry.sample(picture, to_standard(landmarks), SHAPE)).mean(axis=2)
    face = grey[_FACE_AREA]
    blur, turn = edge_blur(grey), head_turn(landmarks)
    eye_distance = float(np.linalg.norm(np.subtract(*eye_centres(landmarks))))
    penalty = (
        blur / _BLUR_STEP
        + turn / _TURN_STEP
        + BandStatistics(face[None]).noise[0] / max(face.mean(), 1e-6) / _NOISE_STEP
        + np.mean(face > 0.995) / _GLARE_STEP
        + max(EYE_DISTANCE - eye_distance, 0) / _SMALLNESS_STEP
        + max(OPEN_PRESENCE - presence, 0) / _DOUBT_STEP
    )
    is_good = blur <= LIMITS["blur"].weak and turn <= LIMITS["turn"].weak and eye_distance >= _NEAR_ENOUGH
    small = cv2.resize(face, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    thumbnail = (small - cv2.GaussianBlur(small, (0, 0), 1.5)).ravel()
    thumbnail -= thumbnail.mean()
    shares = landmarks[:, :2] / picture.shape[1::-1]
    is_whole = bool(((shares < 0) | (shares > 1)).any(axis=1).mean() <= _MAX_OUTSIDE)
    rows = float(shares[:, 1].min()), float(shares[:, 1].max())
    return Observation(
        landmarks, float(penalty), is_good, is_whole, rows, thumbnail / (np.linalg.norm(thumbnail) + 1e-9)
    )
