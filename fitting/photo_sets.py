"""The sets of real photographs, plain and under conditions that an enrolled capture and a probe may share.

DATA is a folder with the sets that docs/results.md lists and credits, a folder a person in each. Every person is
either for fitting or for testing, and figures are reported on the second kind alone.
"""

import csv
import zlib
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

import hsface
from fitting.drawn import Canvas
from hsface.downloads import sample_faces
from hsface.errors import NoFaceError
from hsface.face.landmarks import FACE_SIDES, NOSE_TIP, eye_centres
from hsface.face.locate import locate
from hsface.face.occlusion import Occluders
from hsface.imaging.colour import picture_of
from hsface.pipeline.extraction import Extractor
from hsface.pipeline.workers import Workers

STUDIOS = ("orl", "london", "yale", "canada")  # what the texture's model was fitted on
SETS = (*STUDIOS, "pointing", "lfw", "mfr2", "rmfd", "sunglasses")
ENROLLED = ("1", "neutral", "normal", "open-neutral", "tilt+0_pan+0")
SECOND = ("2", "smiling", "happy")  # under a condition, a person has only these two photographs
CONDITIONS = ("glasses", "blur", "shadow", "sunglasses")
# The texture's model and the other methods' scales never saw these. No network is measured with half rims either.
UNFITTED_CONDITIONS = ("round-glasses", "half-rims")
DISTORTIONS = ("half-width", "half-height", "red")
# Each photograph gets one of its own, and the enrolled one gets none. They stand in for real ones on another day.
OCCLUDED = {
    "scarf": Occluders(True, False),
    "shades": Occluders(False, True),
    "scarf-and-shades": Occluders(True, True),
}
LFW_PAIRS_FOR_TESTING = 500


@dataclass(frozen=True)
class Photo:
    path: Path
    condition: str = ""

    @property
    def folder(self):
        return self.path.parents[self.path.parent.name.startswith("visit")]

    @property
    def set(self):
        return self.folder.parent.name

    @property
    def person(self):
        return f"{self.set}/{self.folder.name}"

    @property
    def is_enrolled(self):
        """One open face a person."""
        return self.path == _enrolled_path(self.folder)

    @property
    def is_first_occluded(self):
        """For galleries whose people were enrolled in their masks or glasses."""
        is_occluded = self.set in ("mfr2", "rmfd", "sunglasses") and Photo(self.path).occluders != Occluders()
        return is_occluded and all(
            Photo(p).occluders == Occluders() for p in _paths(self.folder) if p < self.path
        )

    @property
    def occluders(self):
        """What the file's name says, unless occlusion_labels.csv corrects it."""
        if self.condition in OCCLUDED:
            return OCCLUDED[self.condition]
        label = _corrections().get(f"{self.person}/{self.path.name}", self.path.stem.partition("-")[0])
        return Occluders(mask="mask" in label, glasses="sunglasses" in label + self.condition)

    def read(self):
        cube = hsface.read(self.path)
        if self.condition in OCCLUDED:
            return occluded(cube, self.occluders, zlib.crc32(cube.data.tobytes()))
        return under_condition(cube, self.condition) if self.condition else cube


def photos(data, name, condition="", role=None):
    """All of a set's, or those of the people for "fit" or for "test"."""
    own = [Photo(path, condition) for folder in _people(data / name, role) for path in _paths(folder)]
    return [photo for photo in own if not condition or photo.is_enrolled or photo.path.stem in SECOND]


def _people(root, role):
    everyone = sorted(path for path in root.iterdir() if path.is_dir())
    if root.name == "orl":  # the tests and the demo use the sample faces
        fitted = [folder for folder in everyone if (sample_faces() / folder.name).exists()]
    elif root.name == "lfw":
        pairs = [folder for folder in everyone if len(_paths(folder)) > 1]
        fitted = pairs[LFW_PAIRS_FOR_TESTING:] + sorted(set(everyone) - set(pairs))[::2]
    else:
        fitted = {"yale": [], "canada": [], "pointing": everyone}.get(root.name, everyone[::2])
    return [folder for folder in everyone if role is None or (folder in fitted) == (role == "fit")]


@cache
def _paths(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix in (".pgm", ".jpg", ".png"))


@cache
def _enrolled_path(folder):
    candidates = [path for path in _paths(folder) if path.stem in ENROLLED]
    candidates += [
        path
        for path in _paths(folder)
        if path.stem.startswith("open") and Photo(path).occluders == Occluders()
    ]
    return next(iter(candidates), None)


@cache
def _corrections():
    with Path(__file__).with_name("occlusion_labels.csv").open() as file:
        return dict(csv.reader(line for line in file if not line.startswith("#")))


def occluded(cube, occluders, seed):
    landmarks, channels = locate(picture_of(cube), "largest").landmarks, []
    for channel in cube.stack:
        rng = np.random.default_rng(seed)
        canvas = Canvas(channel / 255, landmarks, rng, rng.random((9, 9), np.float32))
        if occluders.mask:
            canvas.scarf()
        if occluders.glasses:
            canvas.glasses(dark=True)
        channels.append(canvas.grey)
    return hsface.Cube(np.clip(255 * np.dstack(channels), 0, 255).astype(np.uint8))


def under_condition(cube, condition):
    if condition == "red":  # the nearest that a photograph comes to infrared
        return hsface.Cube(cube.data[..., 0])
    if condition in ("half-width", "half-height"):
        across, down = (0.5, 1) if condition == "half-width" else (1, 0.5)
        return hsface.Cube(cv2.resize(cube.data, None, fx=across, fy=down, interpolation=cv2.INTER_AREA))
    try:
        landmarks = locate(picture_of(cube), "largest").landmarks[:, :2]
    except NoFaceError:
        return cube
    eye_distance = np.linalg.norm(np.subtract(*eye_centres(landmarks)))
    picture = cube.data.astype(np.float32, order="C")
    if condition == "blur":
        picture = cv2.GaussianBlur(picture, (0, 0), 0.053 * eye_distance)
    elif condition == "shadow":  # a tenth of the light on one side of the nose
        across = (np.arange(picture.shape[1]) - landmarks[NOSE_TIP, 0]) / (0.08 * eye_distance)
        picture *= (0.55 + 0.45 * np.tanh(across / 2))[:, None] ** (1 / 2.2)
        picture += np.random.default_rng(0).normal(0, 1, picture.shape)
    elif condition == "round-glasses":
        for centre in eye_centres(landmarks).astype(int).tolist():
            cv2.circle(picture, centre, int(0.36 * eye_distance), (20,) * 3, max(int(eye_distance / 12), 1))
    elif condition == "half-rims":  # a heavy bar along the brows, and a wire below
        for centre in eye_centres(landmarks).astype(int).tolist():
            axes = int(0.45 * eye_distance), int(0.26 * eye_distance)
            for start, thickness in ((180, eye_distance / 9), (0, eye_distance / 45)):
                cv2.ellipse(picture, centre, axes, 0, start, start + 180, (20,) * 3, max(int(thickness), 1))
    else:
        picture += _glasses(picture.shape, landmarks, eye_distance, condition == "sunglasses") * (
            15 - picture
        )
    return hsface.Cube(np.clip(picture, 0, 255).astype(np.uint8))


def _glasses(shape, landmarks, eye_distance, dark):
    """A stencil from 0 to 1, drawn at four times the size for smooth edges."""
    eyes, turn = eye_centres(landmarks), np.linspace(0, 2 * np.pi, 60)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    rim = eye_distance * (np.sign(circle) * np.sqrt(np.abs(circle)) * (0.39, 0.25) + (0, 0.04))
    lines = [eyes[0] + rim, eyes[1] + rim, eyes + eye_distance * np.array([[0.4, -0.08], [-0.4, -0.08]])]
    for eye, side, ear in zip(eyes, (-1, 1), landmarks[list(FACE_SIDES)], strict=True):
        lines.append(
            [eye + eye_distance * np.array([0.42 * side, -0.1]), (ear[0], eye[1] - 0.12 * eye_distance)]
        )
    lines = [np.int32(4 * np.array(line)) for line in lines]
    stencil = cv2.polylines(
        np.zeros((4 * shape[0], 4 * shape[1]), np.uint8), lines, False, 255, int(0.24 * eye_distance)
    )
    if dark:
        cv2.fillPoly(stencil, lines[:2], 255)
    return cv2.resize(stencil, shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] / 255


def extract(methods, photos):
    """For each photograph, one `Extracted` a method."""
    return list(Workers().map(partial(_extract, methods), photos))


def _extract(methods, photo):
    return Extractor(methods).extract(photo.read())
