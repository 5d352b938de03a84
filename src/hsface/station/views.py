"""Images and spectra of one capture, which the page shows beside an answer."""

import math
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hsface.acquisition.acquire import AcquiredFace
from hsface.acquisition.aligned import AlignedFace
from hsface.acquisition.bands import Bands
from hsface.acquisition.repair import repair
from hsface.cube import Cube
from hsface.errors import NoFaceError, SeveralFacesError
from hsface.face.locate import Face, find_faces, from_left
from hsface.gallery import Gallery
from hsface.imaging.blend import tone_map
from hsface.imaging.colour import linear_bands, picture_of, render
from hsface.imaging.encoding import data_uri, encode
from hsface.pipeline.loaded import LoadedCapture
from hsface.station.skin_chart import skin_chart
from hsface.threads import one_thread

_MAX_SLIDES = 64
_MAX_FACES = 9  # as many as --face can choose by number
_FRAME_SIDE, _SLIDE_SIDE = 640, 360


def best_frame(gallery: Gallery, source: Path | LoadedCapture, number: int | None) -> LoadedCapture:
    """A capture, or a burst's best frame. If its `number` is known, the frames are not searched for faces again."""
    if isinstance(source, Path) and number is not None:
        source = next(islice(gallery.setup.reader.frames(source), number, None), source)
    return gallery.load(source)


def view_of(gallery: Gallery, capture: LoadedCapture, failure: Mapping[str, Any] | None) -> dict[str, Any]:
    """The frame and its bands, and the face if there is exactly one.

    `failure` has the figures of a failed skin check.
    """
    cube = capture.cube
    view: dict[str, Any] = {"about": f"{cube.data.shape[1]} x {cube.data.shape[0]} pixels, {Bands.of(cube)}"}
    with one_thread():
        repaired = repair(cube)
        frame = render(linear_bands(repaired), cube.wavelengths)
        view |= {"frame": jpeg_data_uri(frame, _FRAME_SIDE), "bands": _slides(repaired)}
        try:
            view |= _face_part(gallery, capture.face(gallery.setup.method.face), failure)
        except SeveralFacesError:
            faces = from_left(find_faces(picture_of(repaired)))[:_MAX_FACES]
            view["faces"] = [jpeg_data_uri(_cut_out(frame, face), _SLIDE_SIDE) for face in faces]
        except NoFaceError:
            view["is_blank"] = _is_blank(frame)
    return view


def _is_blank(frame: np.ndarray) -> bool:
    """Whether it shows nothing but noise, which averages out in a thumbnail."""
    thumbnail = cv2.resize(frame, (8, 8), interpolation=cv2.INTER_AREA)
    return bool(thumbnail.std(axis=(0, 1)).max() <= 0.25 * frame.std(axis=(0, 1)).max() + 1e-3)


def frame_as_jpeg(cube: Cube) -> bytes:
    return encode(render(linear_bands(repair(cube)), cube.wavelengths), _FRAME_SIDE, "jpeg")


def jpeg_data_uri(image: np.ndarray, longest: int) -> str:
    return data_uri(encode(image, longest, "jpeg"), "jpeg")


def _slides(cube: Cube) -> list[dict[str, Any]]:
    """The bands for the page's slider."""
    if cube.is_photograph:
        return []
    step = math.ceil(max(cube.data.shape[:2]) / (2 * _SLIDE_SIDE))
    indices = np.linspace(0, cube.n_bands - 1, min(cube.n_bands, _MAX_SLIDES)).round().astype(int).tolist()
    return [
        {
            "number": index + 1,
            "nm": None if cube.wavelengths is None else round(float(cube.wavelengths[index]), 1),
            "is_bad": index in cube.bad_bands,
            "picture": jpeg_data_uri(
                tone_map(cube.stack[index, ::step, ::step].astype(np.float32)), _SLIDE_SIDE
            ),
        }
        for index in indices
    ]


def _face_part(gallery: Gallery, acquired: AcquiredFace, failure: Mapping[str, Any] | None) -> dict[str, Any]:
    aligned, image = acquired.aligned, acquired.portrait.picture / 255
    worn = {"mask": aligned.wears_mask, "dark glasses": aligned.wears_dark_glasses}
    return {
        "portrait": jpeg_data_uri(image, _SLIDE_SIDE),
        "cover": {
            "picture": jpeg_data_uri(_hatched(image, aligned), _FRAME_SIDE),
            "visible": acquired.quality.measures["visible"],
            "worn": [name for name, is_worn in worn.items() if is_worn],
        },
        "spectrum": acquired.skin and skin_chart(acquired.skin, gallery.skin_samples(), failure),
    }


def _hatched(portrait: np.ndarray, aligned: AlignedFace) -> np.ndarray:
    """The portrait at twice its size, with stripes over the occluded regions."""
    image = cv2.resize(portrait, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    is_occluded = np.append(~aligned.visible, False)[aligned.labels].repeat(2, axis=0).repeat(2, axis=1)
    is_stripe = np.indices(is_occluded.shape).sum(axis=0) % 12 < 4
    image[is_occluded] *= 0.55
    image[is_occluded & is_stripe] = (1.0, 0.8, 0.25)
    return image


def _cut_out(frame: np.ndarray, face: Face) -> np.ndarray:
    left, top = np.maximum(face.box.centre - 0.75 * face.box.size, 0).astype(int)
    side = math.ceil(1.5 * face.box.size)
    return frame[top : top + side, left : left + side]
