"""The mesh's points by name, and what follows from them. Of a pair, the image's left one comes first."""

import numpy as np

from hsface.face.networks import MESH_SHAPE
from hsface.imaging import geometry

EYE_CORNERS = ((33, 133), (362, 263))
MOUTH_CORNERS = (61, 291)
FACE_SIDES = (234, 454)
FOREHEAD_TOP, NOSE_BRIDGE, NOSE_TIP, NOSE_BASE, CHIN = 10, 6, 1, 2, 152
_USUAL_ELONGATIONS = 0.96, 1.31  # nine in ten real faces lie between these


def eye_centres(landmarks: np.ndarray) -> np.ndarray:
    return landmarks[np.array(EYE_CORNERS)].mean(axis=1)


def eye_tilt(landmarks: np.ndarray) -> float:
    """The angle of the line through the eyes in radians, clockwise on the screen."""
    left, right = eye_centres(landmarks)
    return float(np.arctan2(right[1] - left[1], right[0] - left[0]))


def head_turn(landmarks: np.ndarray) -> float:
    """The angle between the face's normal and the camera's axis, in degrees."""
    left_eye, right_eye = eye_centres(landmarks)
    forehead, chin = landmarks[[FOREHEAD_TOP, CHIN]]
    normal = np.cross(right_eye - left_eye, chin - forehead)
    return float(np.degrees(np.arctan2(np.hypot(*normal[:2]), abs(normal[2]))))


def elongation(landmarks: np.ndarray) -> float:
    """The face's height over its width, in depth too. It is about 1.2, however the head is turned."""
    height, width = (
        np.linalg.norm(np.subtract(*landmarks[list(ends)])) for ends in ((FOREHEAD_TOP, CHIN), FACE_SIDES)
    )
    return float(height / (width + 1e-9))


def is_out_of_proportion(landmarks: np.ndarray) -> bool:
    return not _USUAL_ELONGATIONS[0] <= elongation(landmarks) <= _USUAL_ELONGATIONS[1]


def mesh_view(landmarks: np.ndarray) -> np.ndarray:
    """The view that the mesh expects of a face whose landmarks are roughly known."""
    angle = eye_tilt(landmarks)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    level = landmarks[:, :2] @ turn
    centre = turn @ (level.min(axis=0) + level.max(axis=0)) / 2
    return geometry.window(centre, 1.5 * np.ptp(level, axis=0).max(), angle, MESH_SHAPE)
