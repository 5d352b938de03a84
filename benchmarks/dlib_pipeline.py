"""The peer of open_set.py: face recognition as dlib's own examples do it."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np


@cache
def dlib_models(weights):
    import dlib

    package = Path(find_spec("face_recognition_models").origin).parent
    landmarks = dlib.shape_predictor(str(package / "models" / "shape_predictor_5_face_landmarks.dat"))
    return dlib.get_frontal_face_detector(), landmarks, dlib.face_recognition_model_v1(weights)


def dlibs_own(job):
    """Its detector, its five landmarks and its network. NaN where it finds no face."""
    weights, photo = job
    detect, landmarks, network = dlib_models(weights)
    data = photo.read().data
    picture = np.ascontiguousarray(np.broadcast_to(data, (*data.shape[:2], 3)))
    boxes = detect(picture, 0) or detect(picture, 1) or detect(picture, 2)
    if not boxes:
        return np.full(128, np.nan)
    return np.array(
        network.compute_face_descriptor(picture, landmarks(picture, max(boxes, key=lambda b: b.area())))
    )
