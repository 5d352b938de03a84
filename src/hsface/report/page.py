"""Images as data URIs, and pages from templates. All text is escaped."""

from typing import Any

import jinja2
import numpy as np

from hsface import __version__
from hsface.acquisition.repair import repair
from hsface.cube import Cube
from hsface.imaging.colour import linear_bands, render
from hsface.imaging.encoding import data_uri, encode


def png_data_uri(png: bytes) -> str:
    return data_uri(png, "png")


def image_data_uri(image: np.ndarray, longest: int = 480) -> str:
    return png_data_uri(encode(image, longest, "png"))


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
