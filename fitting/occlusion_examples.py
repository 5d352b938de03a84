"""The occlusion classifier's examples: the people for fitting, drawings on them, and objects that are no face.

Real occlusions are few, so more are drawn on open faces, and so are fringes, beards, clear glasses and shadows.
What is no face comes from scikit-image's sample pictures, without those that the tests use, from what surrounds
the faces of web photographs, and from random shapes and letters.
"""

from dataclasses import astuple, dataclass
from functools import cache

import cv2
import numpy as np
import skimage.data

from fitting.drawn import Canvas, shapes
from fitting.photo_sets import SETS, photos
from hsface.acquisition.portrait import Portrait
from hsface.embedders.paint import mirrored
from hsface.face.chip import SHAPE, grey_chip
from hsface.face.landmarks import eye_centres
from hsface.face.locate import candidates, locate, upright_faces
from hsface.face.occlusion import Occluders
from hsface.imaging.colour import picture_of
from hsface.pipeline.workers import Workers

SCENES = (
    "cell", "checkerboard", "clock", "coins", "colorwheel", "grass", "horse", "hubble_deep_field",
    "immunohistochemistry", "logo", "moon", "page", "retina", "rocket", "shepp_logan_phantom",
)  # fmt: skip
PATTERNS = ("coins", "grass", "immunohistochemistry", "page", "moon")  # for cloth that no formula gives
CROPS_A_SCENE = 80
DRAWINGS_A_PHOTOGRAPH = 4
PICTURES_OF_SHAPES = 1500
COPIES = {"drawn": 2, "open": 3, "open, of a covered set": 10, "covered": 8, "nothing": 2}  # in each epoch


@dataclass(frozen=True)
class Example:
    """`occluders` is None for what is no face. `kind` is a key of COPIES."""

    chip: np.ndarray
    landmarks: np.ndarray
    presence: float
    occluders: Occluders | None
    kind: str

    @classmethod
    def of(cls, picture, face, occluders, kind):
        chip, *mesh = grey_chip(picture, face.landmarks)
        return cls(np.uint8(255 * chip), *mesh, occluders, kind)


def central_face(picture):
    """The face that the set's label is about, however faint. It is found without the model that is being fitted."""
    middle, side = np.array(picture.shape[1::-1]) / 2, max(picture.shape)
    for search in (upright_faces, candidates):
        if faces := [
            face for face in search(picture) if np.linalg.norm(face.box.centre - middle) < 0.3 * side
        ]:
            return faces[0]
    return None


def is_same_place(face, other):
    eyes, others = (eye_centres(one.landmarks)[:, :2] for one in (face, other))
    return np.abs(eyes - others).max() < 0.3 * np.linalg.norm(eyes[1] - eyes[0])


def examples_of_photo(job):
    seed, photo = job
    rng, picture = np.random.default_rng(seed), picture_of(photo.read())
    if (face := central_face(picture)) is None:
        return []
    # Otherwise the look of a set with real occlusions would itself count as a sign of one.
    kind = "open, of a covered set" if photo.set in ("mfr2", "rmfd", "sunglasses") else "open"
    faces = [face]
    if photo.occluders != Occluders():  # the mesh fits an occluded face a little differently in each view
        kind = "covered"
        faces += [other for other in candidates(picture) if is_same_place(face, other)][-2:]
    found = [Example.of(picture, one, photo.occluders, kind) for one in faces]
    for _ in range(DRAWINGS_A_PHOTOGRAPH):
        # The red channel alone is the nearest thing to infrared: pale lips, and smooth skin.
        channels = np.atleast_3d(picture)
        grey = channels[..., 0] if rng.random() < 0.4 else channels.mean(axis=2)
        pattern = np.atleast_3d(next(crops(rng.choice(PATTERNS), 1, rng))).mean(axis=2)
        canvas = Canvas(grey, face.landmarks, rng, pattern)
        occluders = draw(canvas, photo.occluders, rng)
        changed = np.clip(canvas.grey, 0, 1)
        if again := central_face(changed):
            found.append(Example.of(changed, again, occluders, "drawn"))
    return found


def draw(canvas, worn, rng):
    mask, glasses = not worn.mask and rng.random() < 0.3, not worn.glasses and rng.random() < 0.3
    if not worn.mask and rng.random() < 0.12:
        canvas.beard()
    if mask:
        rng.choice([canvas.mask, canvas.scarf, canvas.scarf])()
    if glasses or (not worn.glasses and rng.random() < 0.25):
        canvas.glasses(dark=glasses)
    for change, chance in ((canvas.fringe, 0.2), (canvas.shadow, 0.3), (canvas.distort, 0.2)):
        if rng.random() < chance:
            change()
    return Occluders(worn.mask or mask, worn.glasses or glasses)


@cache
def scene_picture(scene):
    return np.float32(np.atleast_3d(getattr(skimage.data, scene)())[..., :3])


def crops(scene, count, rng):
    """Square parts of one of scikit-image's pictures, turned and inverted at random."""
    picture = scene_picture(scene)
    for _ in range(count):
        side = int(min(picture.shape[:2]) * rng.uniform(0.2, 1))
        top, left = (rng.integers(size - side + 1) for size in picture.shape[:2])
        part = cv2.resize(
            picture[top : top + side, left : left + side], (160, 160), interpolation=cv2.INTER_AREA
        )
        part = np.rot90(part, rng.integers(4)) / max(part.max(), 1e-6)
        yield np.ascontiguousarray(1 - part if rng.random() < 0.3 else part).clip(0, 1)


def examples_of_nothing(picture):
    faces = (locate(picture, "cropped"), *candidates(picture))
    return [Example.of(picture, face, None, "nothing") for face in faces]


def examples_of_scene(job):
    seed, scene = job
    pictures = crops(scene, CROPS_A_SCENE, np.random.default_rng(seed))
    return [example for picture in pictures for example in examples_of_nothing(picture)]


def examples_of_shapes(seed):
    return examples_of_nothing(shapes(np.random.default_rng(seed)))


def examples_of_surroundings(photo):
    """What lies below the face in a web photograph, and beside it. Whatever the mesh likes may be a bystander."""
    picture = picture_of(photo.read())
    parts = (picture[195:, 60:190], picture[40:140, :70], picture[110:210, 180:])
    found = [one for part in parts for one in examples_of_nothing(cv2.resize(part, (180, 180)))]
    return found if max(example.presence for example in found) < 3 else []


def collect(data):
    own = [
        photo for name in SETS for photo in photos(data, name, role="fit")[:: 3 if name == "pointing" else 1]
    ]
    groups = [*Workers().map(examples_of_photo, list(enumerate(own)))]
    groups += Workers().map(examples_of_scene, list(enumerate(SCENES)))
    groups += Workers().map(examples_of_shapes, range(PICTURES_OF_SHAPES))
    groups += Workers().map(examples_of_surroundings, photos(data, "lfw", role="fit"))
    return [example for group in groups for example in group]


def varied(example, rng):
    """The chip as another camera might have seen it, and its landmarks a little out of place."""
    grey, landmarks = (
        example.chip / np.float32(255),
        example.landmarks + rng.normal(0, 1, example.landmarks.shape),
    )
    landmarks += rng.normal(0, 1, 3)
    if rng.random() < 0.25:  # a tight crop, beyond which the chip repeats the frame's edge
        top, bottom, left, right = rng.integers((40, 145, 20, 115), (70, 180, 45, 140))
        margins = ((top, SHAPE[0] - bottom), (left, SHAPE[1] - right))
        grey = np.pad(grey[top:bottom, left:right], margins, "edge")
    grey = grey ** np.float32(np.exp(rng.normal(0, 0.25)))
    if rng.random() < 0.3:
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.5, 2.8))
    if rng.random() < 0.3:
        grey += rng.uniform(0, 0.06) * rng.standard_normal(SHAPE, np.float32)
    grey = np.clip(grey * np.float32(rng.uniform(0.9, 1.25)) + np.float32(rng.uniform(-0.03, 0.1)), 0, 1)
    if rng.random() < 0.5:
        return astuple(mirrored(Portrait(grey, landmarks)))
    return grey, landmarks
