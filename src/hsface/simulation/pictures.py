"""Prints and screens that show a face. They look like it to the eye, but have the spectra of ink or of LEDs."""

from typing import Literal

import numpy as np

from hsface.cube import Cube

PictureKind = Literal["print", "grey_print", "screen"]

# (centre, width) in nm of Gaussians: the eye's channels, a screen's primaries, and cyan, magenta and yellow ink.
_EYE = ((590, 40), (545, 38), (450, 24))
_PRIMARIES = ((615, 16), (540, 24), (452, 12))
_INKS = ((640, 55), (540, 33), (435, 38))
_PAPER = 0.85


def halogen(nm: np.ndarray, kelvin: float = 3400) -> np.ndarray:
    """A lamp's spectrum, with a peak of one."""
    planck = nm**-5 / np.expm1(1.4388e7 / (nm * kelvin))
    return planck / planck.max()


def picture_reflectance(scene: np.ndarray, nm: np.ndarray, kind: PictureKind) -> np.ndarray:
    """The apparent reflectance of a print or screen that shows `scene`, (rows, cols, bands), under the lamp."""
    eye = _gaussians(nm, _EYE) + 1e-9
    eye /= eye.sum(axis=1, keepdims=True)
    colours = np.clip(scene @ eye.T, 0.01, _PAPER)
    if kind == "grey_print":
        return colours[..., 1:2] * np.ones(len(nm))
    colourants = _gaussians(nm, _PRIMARIES if kind == "screen" else _INKS)
    to_amounts = np.linalg.pinv(colourants @ eye.T, rcond=1e-3)
    if kind == "screen":  # it shines by itself, and reflects a little
        return (
            np.maximum(colours @ to_amounts, 0) @ colourants * halogen(nm).mean() / halogen(nm)
            + 0.04 * colours[..., 1:2]
        )
    return _PAPER * np.exp(-np.maximum(-np.log(colours / _PAPER) @ to_amounts, 0) @ colourants)


def as_picture(cube: Cube, kind: PictureKind) -> Cube:
    """A print or screen that shows a simulated cube, which must have wavelengths."""
    assert cube.wavelengths is not None
    scene = cube.data / halogen(cube.wavelengths)
    white = np.percentile(scene, 99.5) / _PAPER
    picture = picture_reflectance(scene / white, cube.wavelengths, kind) * white * halogen(cube.wavelengths)
    return Cube(picture.astype(np.float32), cube.wavelengths)


def _gaussians(nm: np.ndarray, peaks: tuple[tuple[int, int], ...]) -> np.ndarray:
    return np.array([np.exp(-0.5 * ((nm - centre) / width) ** 2) for centre, width in peaks])
