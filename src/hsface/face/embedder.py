"""Optional face networks: OpenCV's SFace, or dlib's ResNet."""

import hashlib
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hsface import downloads
from hsface.errors import ModelError
from hsface.face.locate import eye_centres


def embedder_checksum(name: str) -> str:
    """What identifies a network, wherever its file lies. `name` is "sface" or a path."""
    if name == "sface":
        return downloads.SFACE_SHA256
    try:
        return hashlib.sha256(Path(name).read_bytes()).hexdigest()
    except OSError as error:
        raise ModelError(
            f"{name}: {error.strerror}. Give --embedder sface, or an SFace or dlib file"
        ) from error


def embed(name: str, rgb: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The network's vector for a face in an RGB picture from 0 to 1, scaled so that strangers lie about 1 apart."""
    picture = np.round(255 * rgb).astype(np.uint8)
    try:
        return (_dlib if name.endswith(".dat") else _sface)(name, picture, landmarks[:, :2])
    except (cv2.error, RuntimeError) as error:
        raise ModelError(f"{name}: not an SFace (.onnx) or dlib ResNet (.dat) network") from error
    except ImportError as error:
        raise ModelError(f"{name}: a dlib network needs the dlib extra: pip install '.[dlib]'") from error


def _sface(name: str, picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    network = _network(name, threading.get_ident())
    five = np.vstack([eye_centres(points), points[[1, 61, 291]]])
    aligned = network.alignCrop(
        picture[..., ::-1].copy(), np.r_[0, 0, 0, 0, five.ravel(), 1].astype(np.float32)[None]
    )
    vector = network.feature(aligned).ravel()
    return (vector / np.linalg.norm(vector) / np.sqrt(2)).astype(np.float32)


def _dlib(name: str, picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    import dlib

    five = [dlib.point(*point) for point in np.round(points[[263, 362, 33, 133, 2]]).astype(int).tolist()]
    shape = dlib.full_object_detection(dlib.rectangle(0, 0, *picture.shape[1::-1]), five)
    return (
        np.array(_network(name, threading.get_ident()).compute_face_descriptor(picture, shape), np.float32)
        / 0.8
    )


@lru_cache(maxsize=16)
def _network(name: str, thread: int) -> Any:
    """One copy for each thread, since a network holds its input."""
    if name.endswith(".dat"):
        import dlib

        return dlib.face_recognition_model_v1(name)
    return cv2.FaceRecognizerSF.create(str(downloads.sface_path()) if name == "sface" else name, "")
