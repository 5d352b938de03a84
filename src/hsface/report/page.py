"""Images as data URIs, and pages from templates. All text is escaped."""

import base64
from typing import Any

import cv2
import jinja2
import numpy as np

from hsface import __version__
from hsface.acquisition.repair import repair
from hsface.cube import Cube
from hsface.imaging.colour import linear_bands, render


def png_data_uri(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def image_data_uri(image: np.ndarray, longest: int = 480) -> str:
    """A grey or RGB image from 0 to 1, shrunk if a side is longer than `longest`."""
    pixels = np.round(255 * np.clip(np.atleast_3d(image)[..., ::-1], 0, 1)).astype(np.uint8)
    if (scale := longest / max(pixels.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return png_data_uri(cv2.imencode(".png", pixels)[1].tobytes())


def cube_data_uri(cube: Cube, longest: int) -> str:
    """The cube as the eye would see it, or in grey if its bands do not span the visible range."""
    finite = repair(cube)
    return image_data_uri(render(linear_bands(finite), finite.wavelengths), longest)


def render_page(template: str, **values: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hsface.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    html = environment.get_template(template).render(version=__version__, **values)
    return html.encode(errors="backslashreplace")
