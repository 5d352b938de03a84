"""Images as PNG or JPEG files, for pages."""

import base64
from typing import Literal

import cv2
import numpy as np

ImageFormat = Literal["png", "jpeg"]

_SETTINGS = {"png": [], "jpeg": [cv2.IMWRITE_JPEG_QUALITY, 90]}


def encode(image: np.ndarray, longest: int, image_format: ImageFormat) -> bytes:
    """A grey or RGB image with values from 0 to 1, shrunk if a side is longer than `longest`."""
    pixels = np.round(255 * np.clip(np.atleast_3d(image)[..., ::-1], 0, 1)).astype(np.uint8)
    if (scale := longest / max(pixels.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(f".{image_format}", pixels, _SETTINGS[image_format])[1].tobytes()


def data_uri(file: bytes, image_format: ImageFormat) -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(file).decode()}"
