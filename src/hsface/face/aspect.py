"""How much an image is stretched, estimated from its face."""

import numpy as np

from hsface.face import networks
from hsface.face.landmarks import elongation, mesh_view
from hsface.face.locate import OPEN_PRESENCE
from hsface.imaging import geometry

_USUAL_ELONGATION = 1.19  # the median of ORL, London and LFW
_STEPS, _STEP_POWER = 5, 1.5


def picture_aspect(picture: np.ndarray, landmarks: np.ndarray) -> float:
    """How many times too tall the image is, to within a tenth. It is 1 if that cannot be told.

    The mesh follows a stretched face only part of the way, so the stretch is undone until the face is in proportion.
    """
    found = _settled(picture, landmarks, 1)
    if found[0] < OPEN_PRESENCE:  # it may have settled on a part of the face
        found = max(found, *(_settled(picture, landmarks, start) for start in (2, 0.5)))
    presence, aspect = found
    # The mesh only guesses at the proportions of an occluded face.
    return aspect if presence >= OPEN_PRESENCE else 1


def _settled(picture: np.ndarray, landmarks: np.ndarray, aspect: float) -> tuple[float, float]:
    """The mesh's logit and the aspect, from a first guess."""
    for _ in range(_STEPS):
        stretch = np.diag([aspect**-0.5, aspect**0.5, 1])
        view = stretch @ mesh_view(geometry.apply(np.linalg.inv(stretch), landmarks[:, :2]))
        points, presence = networks.mesh(geometry.sample(picture, view, networks.MESH_SHAPE), np.eye(3))
        landmarks = geometry.apply(view, points[:, :2])
        aspect = float(np.clip(aspect * (elongation(points) / _USUAL_ELONGATION) ** _STEP_POWER, 0.2, 5))
    return presence, aspect
