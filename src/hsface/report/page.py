"""Pictures as data URIs, and pages from templates. All text is escaped."""

import base64
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from hsface import __version__
from hsface.files import write_atomically


def png_data_uri(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def picture_data_uri(picture: np.ndarray, longest: int = 480) -> str:
    """A grey or RGB picture from 0 to 1, shrunk if a side is longer than `longest`."""
    pixels = np.round(255 * np.clip(np.atleast_3d(picture)[..., ::-1], 0, 1)).astype(np.uint8)
    if (scale := longest / max(pixels.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return png_data_uri(cv2.imencode(".png", pixels)[1].tobytes())


def write_page(path: Path, template: str, *, overwrite: bool = False, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hsface.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    html = environment.get_template(template).render(version=__version__, **values)
    write_atomically(path, html.encode(errors="backslashreplace"), overwrite=overwrite)
