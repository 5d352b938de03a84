"""Plain crops of a face with level eyes, for methods and networks that work on pixels."""

import numpy as np

from hsface.cube import Cube
from hsface.face.chip import BETWEEN_EYES, EYE_DISTANCE, cut_chip, to_standard
from hsface.face.locate import Face, FaceChoice, locate
from hsface.imaging import geometry
from hsface.imaging.colour import picture_of


def crop_bands(
    cube: Cube,
    choice: FaceChoice,
    shape: tuple[int, int],
    face: Face | None = None,
    *,
    register: bool = False,
) -> np.ndarray:
    """The face as (bands, *shape), 2.3 eye distances wide. A capture that is "cropped" is only resized.

    The face is looked for unless it is given. With `register`, the head's motion between bands is undone.
    """
    view = geometry.whole_frame(cube.data.shape, shape)
    if choice == "cropped" and not register:
        return sample_bands(cube, view, shape)
    face = face or locate(picture_of(cube), choice)
    if choice != "cropped":
        centre = BETWEEN_EYES + np.array([0, 0.3 * EYE_DISTANCE])
        view = to_standard(face.landmarks) @ geometry.window(centre, 2.3 * EYE_DISTANCE, 0, shape)
    return sample_bands(cube, view, shape, face if register else None)


def sample_bands(
    cube: Cube, view: np.ndarray, shape: tuple[int, int], follow: Face | None = None
) -> np.ndarray:
    """A view of every band, as (bands, *shape). It follows that face from band to band."""
    views = [view] * cube.n_bands
    if follow and not cube.is_photograph:
        to_capture = to_standard(follow.landmarks)
        motions = cut_chip(cube.stack, follow.landmarks).motions
        views = list(to_capture @ motions @ np.linalg.inv(to_capture) @ view)
    return np.array([geometry.sample(band, own, shape) for band, own in zip(cube.stack, views, strict=True)])
