"""A face network, and running it on a face: dlib's ResNet, or an ONNX network."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hsface.acquisition.portrait import Portrait
from hsface.classifiers.nearest import unit
from hsface.embedders import onnx_file
from hsface.embedders.scale import NetworkScale, cached_scale, cached_separation
from hsface.errors import ModelError
from hsface.face.arcface import full_scale
from hsface.face.landmarks import EYE_CORNERS, MOUTH_CORNERS, NOSE_BASE, NOSE_TIP, eye_centres
from hsface.imaging import geometry

DLIB, UNSCALED = "dlib", "unscaled"
# The order of the channels and the range of their values. An ONNX file does not state them.
OnnxInput = Literal["rgb:-1..1", "rgb:0..255", "rgb:0..1", "bgr:-1..1", "bgr:0..255", "bgr:0..1"]
_RANGES = {"-1..1": (127.5, 127.5), "0..255": (0.0, 1.0), "0..1": (0.0, 255.0)}  # subtracted, then divided by
_DLIB_UNIT = 0.8  # galleries store dlib's vectors divided by this, and others at a length of 1 / sqrt(2)

# In 112 x 112 pixels, ArcFace's places for the eyes, the nose's tip and the mouth's corners, which SFace uses too.
_ONNX_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
_DLIB_POINTS = [*EYE_CORNERS[1][::-1], *EYE_CORNERS[0], NOSE_BASE]


@dataclass(frozen=True, eq=False)
class Network:
    """A network's file, how it takes its input, and what was measured of it.

    Attributes
    ----------
    convention : str
        One of `OnnxInput`, or `UNSCALED`, or `DLIB`.
    declared : Declared or None
        None for dlib's ResNet.
    """

    path: Path
    checksum: str
    convention: str
    declared: onnx_file.Declared | None
    _per_thread: threading.local = field(default_factory=threading.local)  # a loaded network holds its input

    @property
    def n_bands(self) -> int | None:
        """How many bands it takes if it is a spectral network, and None if it takes an ordinary image."""
        return self.declared.channels if self.declared and self.declared.channels not in (1, 3) else None

    @cached_property
    def scale(self) -> NetworkScale:
        return cached_scale(self.embed, self._cache_key, self.path.name)

    @cached_property
    def separation(self) -> float:
        return cached_separation(self.embed, self._cache_key)

    def embed(self, portrait: Portrait) -> np.ndarray:
        if self.declared is None:
            return _run_dlib(self._loaded(), portrait)
        if self.n_bands:
            cause = f"it takes {self.n_bands} bands and not an image, so it serves only the method network"
            raise ModelError(cause, "spectral_network", self.path)
        if self.convention == UNSCALED:
            raise ModelError(f"{self.path}: it takes an image, and only bands can be given unscaled")
        face = self._in_range(_arcface_crop(portrait, (self.declared.rows, self.declared.cols)))
        if self.declared.channels == 1:
            face = face.mean(axis=2, keepdims=True)
        return self._run(face[..., ::-1] if self.convention.startswith("bgr") else face) / np.float32(
            np.sqrt(2)
        )

    def embed_bands(self, bands: np.ndarray) -> np.ndarray:
        """For a spectral network, from an array of (rows, cols, bands)."""
        return self._run(
            bands if self.convention == UNSCALED else self._in_range(255 / full_scale(bands) * bands)
        )

    @property
    def _cache_key(self) -> str:
        return f"{self.checksum}-{self.convention.replace(':', '_')}"

    def _in_range(self, values: np.ndarray) -> np.ndarray:
        subtracted, divisor = _RANGES[self.convention.partition(":")[2]]
        return (values - subtracted) / divisor

    def _run(self, face: np.ndarray) -> np.ndarray:
        if not np.isfinite(embedding := self._loaded()(face)).all():
            raise ModelError(f"{self.path}: this network's output is not finite: it holds NaN or infinity")
        return unit(embedding.astype(np.float32))

    def _loaded(self) -> Callable[..., Any]:
        if not hasattr(self._per_thread, "run"):
            self._per_thread.run = (
                onnx_file.runner(self.path, self.declared) if self.declared else _load_dlib(self.path)
            )
        return self._per_thread.run


def _arcface_crop(portrait: Portrait, shape: tuple[int, int]) -> np.ndarray:
    points = np.vstack([eye_centres(portrait.landmarks), portrait.landmarks[[NOSE_TIP, *MOUTH_CORNERS]]])
    places = (_ONNX_POINTS - 55.5) * shape[0] / 112 + (np.array(shape[::-1]) - 1) / 2
    to_portrait = np.linalg.inv(geometry.fit_similarity(points[:, :2], places))
    return geometry.sample(portrait.picture, to_portrait, shape, outside=0)


def _run_dlib(describe_face: Callable[..., Any], portrait: Portrait) -> np.ndarray:
    import dlib

    places = np.round(portrait.landmarks[_DLIB_POINTS, :2]).astype(int).tolist()
    frame = dlib.rectangle(0, 0, *portrait.picture.shape[1::-1])
    shape = dlib.full_object_detection(frame, [dlib.point(*place) for place in places])
    return np.array(describe_face(portrait.picture, shape), np.float32) / _DLIB_UNIT


def _load_dlib(path: Path) -> Callable[..., Any]:
    try:
        import dlib

        return dlib.face_recognition_model_v1(str(path)).compute_face_descriptor
    except RuntimeError as error:
        raise ModelError(f"{path}: not dlib's ResNet (.dat), nor an ONNX network") from error
    except ImportError as error:
        raise ModelError(f"{path}: a dlib network needs the dlib extra: pip install '.[dlib]'") from error
