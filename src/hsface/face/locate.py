"""Finding the face in an image, whether it is small, fills the frame, lies on its side or is occluded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from hsface.errors import NoFaceError, SeveralFacesError
from hsface.face import networks
from hsface.face.chip import grey_chip
from hsface.face.landmarks import eye_tilt
from hsface.face.networks import DETECTOR_SHAPE, MESH_SHAPE, Detection
from hsface.face.occlusion import classify
from hsface.imaging import geometry

# A number counts the faces from the left.
FaceChoice = Literal[
    "only", "largest", "left", "right", "cropped", "1", "2", "3", "4", "5", "6", "7", "8", "9"
]

OPEN_PRESENCE = 12.0  # open faces give the mesh a logit above this, and occluded ones a lower one
_MIN_EVIDENCE = 0.2
_MIN_TILE_EVIDENCE = 0.8  # many tiles give many chances to see a face in nothing
_CLEAR_EVIDENCE = 1.2  # a faint second face must not block a clear first one
_PADDING = 1.25  # the detector misses a face that fills its view
_WIDE_PADDING = 2.0  # an occluded face needs more room still
_VIEW_PER_FACE = 5  # the detector also misses a face that is narrower than a fifth of its view
_SMALLEST_VIEW = 256
_MIN_SIZE = 8
_MAX_CANDIDATES = 3
_SURE_LOGIT = 4.0  # the occlusion classifier gives hardly any object so high a face logit


@dataclass(frozen=True, eq=False)
class Face:
    """A located face.

    Attributes
    ----------
    box : Detection
    landmarks : ndarray of shape (468, 3)
        Face Mesh points as (x, y, depth), in the image's pixels.
    presence : float
        The mesh's logit that it sees a face. Under an occlusion it is low, though the points stay usable.
    """

    box: Detection
    landmarks: np.ndarray
    presence: float

    @property
    def evidence(self) -> float:
        """Detector logit plus scaled mesh logit, floored because masks lower it."""
        return self.box.logit + max(self.presence / 5, -1)

    @property
    def tilt(self) -> float:
        return eye_tilt(self.landmarks)


def locate(picture: np.ndarray, choice: FaceChoice = "only") -> Face:
    """The face of a grey or RGB image with values from 0 to 1.

    `choice` says which to take of several. With "cropped", the frame is taken as the face's box.
    """
    if choice == "cropped":
        centre, size = _centre(picture), float(np.sqrt(picture.shape[0] * picture.shape[1]))
        level_eyes = centre + size * np.array([[-0.2, -0.15], [0.2, -0.15]])
        return _examine(picture, Detection(centre, size, level_eyes, np.inf))
    faces = find_faces(picture)
    if not faces:
        raise NoFaceError("no face was found", "no_face_found")
    if choice == "only" and len(faces) > 1:
        raise SeveralFacesError(f"{len(faces)} faces were found", faces=len(faces))
    if choice in ("left", "right"):
        return from_left(faces)[0 if choice == "left" else -1]
    if choice.isdigit():
        if int(choice) > len(faces):
            raise NoFaceError(f"there is no face number {choice}: {len(faces)} found")
        return from_left(faces)[int(choice) - 1]
    return max(faces, key=lambda face: face.box.size)


def from_left(faces: list[Face]) -> list[Face]:
    return sorted(faces, key=lambda face: face.box.centre[0])


def find_faces(picture: np.ndarray) -> list[Face]:
    """Every face, the surest first. Faces under a third of the largest one's size may be passed over."""
    if min(picture.shape[:2]) < 16:
        return []
    faces = upright_faces(picture)
    if not faces:  # perhaps through heavy noise
        blurred = cv2.GaussianBlur(picture, (0, 0), np.clip(max(picture.shape[:2]) / 100, 2, 3))
        faces = [face for face in _search(blurred, 0.0) if face.evidence > _CLEAR_EVIDENCE]
    for angle in (np.pi / 2, -np.pi / 2, np.pi):
        if any(face.presence > OPEN_PRESENCE for face in faces):
            break
        to_beat = faces[0].box.logit if faces else -np.inf
        turned = _search(picture, angle, tiled=not faces and angle != np.pi, min_logit=to_beat)
        # Most faces are upright, and a mask over dark glasses can pass for hair over eyes.
        margin = 3 if angle == np.pi else 1.5
        if turned and turned[0].evidence > margin + (faces[0].evidence if faces else 0):
            faces = turned
    if _any_clear(faces):
        return [face for face in faces if face.evidence > _CLEAR_EVIDENCE]
    return _likeliest(picture, [*faces[:1], *candidates(picture)])


def upright_faces(picture: np.ndarray) -> list[Face]:
    """The faces that the mesh confirms. If none is clear in the image as it is, enhanced versions are searched."""
    faces = _search(picture, 0.0)
    views = _enhanced_views(picture)
    while not _any_clear(faces) and (view := next(views, None)):
        _add(faces, view[0], networks.detect(*view))
    return faces


def candidates(picture: np.ndarray) -> list[Face]:
    """The strongest detections in any version of the whole image, whether or not the mesh confirms them."""
    views = [(picture, _whole_view(picture, _PADDING)), *_enhanced_views(picture)]
    boxes = [
        box for variant, view in views for box in networks.detect(variant, view) if box.size >= _MIN_SIZE
    ]
    boxes.sort(key=lambda box: -box.logit)
    return [_examine(picture, box) for box in boxes[:_MAX_CANDIDATES] if box.logit > 0]


def _likeliest(picture: np.ndarray, faces: list[Face]) -> list[Face]:
    """At most one of some faint faces. The mesh rejects many occluded faces, so the occlusion classifier decides.

    If it is sure of several, the first is taken.
    """
    logits = [min(classify(*grey_chip(picture, face.landmarks)).face, _SURE_LOGIT) for face in faces]
    return [faces[np.argmax(logits)]] if max(logits, default=0) > 0 else []


def _enhanced_views(picture: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Versions of the image, each with a view, that bring out an occluded, dim or tightly cropped face."""
    wide, whole = (_whole_view(picture, zoom) for zoom in (_WIDE_PADDING, 1))
    yield np.sqrt(picture), whole
    grey = np.atleast_3d(picture).mean(axis=2)
    equalised = cv2.equalizeHist((255 * grey).astype(np.uint8)).astype(np.float32) / 255
    yield equalised, whole
    yield np.sqrt(np.sqrt(grey)), whole
    yield picture, wide
    yield np.sqrt(picture), _whole_view(picture, 1.55)
    yield equalised, _whole_view(picture, 1.55)


def _whole_view(picture: np.ndarray, zoom: float) -> np.ndarray:
    return geometry.window(_centre(picture), zoom * max(picture.shape[:2]), 0, DETECTOR_SHAPE)


def _any_clear(faces: list[Face]) -> bool:
    return any(face.evidence > _CLEAR_EVIDENCE for face in faces)


def _centre(picture: np.ndarray) -> np.ndarray:
    return (np.array(picture.shape[1::-1]) - 1) / 2


def _search(picture: np.ndarray, angle: float, tiled: bool = True, min_logit: float = -np.inf) -> list[Face]:
    """Look at the whole frame, then at ever smaller tiles, while they could hold a face that matters."""
    faces: list[Face] = []
    width, min_evidence = _PADDING * max(picture.shape[:2]), _MIN_EVIDENCE
    while True:
        views = _views(picture, width, angle)
        boxes = [box for view in views for box in networks.detect(picture, view) if box.logit > min_logit]
        _add(faces, picture, boxes, min_evidence)
        sizes = [face.box.size for face in faces if face.evidence > _CLEAR_EVIDENCE]
        smallest = max(max(sizes, default=0) / 3, max(picture.shape[:2]) / 25)
        if not tiled or width <= max(_VIEW_PER_FACE * smallest, _PADDING * _SMALLEST_VIEW):
            return faces
        width, min_evidence = width / 2, _MIN_TILE_EVIDENCE


def _views(picture: np.ndarray, width: float, angle: float) -> Iterator[np.ndarray]:
    """Square views that cover the image and overlap by at least 40 %."""
    spare = np.maximum(np.array(picture.shape[1::-1]) - width, 0)
    xs, ys = (np.linspace(-room / 2, room / 2, 1 + int(np.ceil(room / (0.6 * width)))) for room in spare)
    for y in ys:
        for x in xs:
            yield geometry.window(_centre(picture) + np.array([x, y]), width, angle, DETECTOR_SHAPE)


def _add(
    faces: list[Face], picture: np.ndarray, boxes: list[Detection], min_evidence: float = _MIN_EVIDENCE
) -> None:
    """Add the boxes that the mesh confirms. Of two that overlap, the surer stays."""
    for box in sorted(boxes, key=lambda box: -box.logit):
        known = [face for face in faces if face.box.overlaps(box)]
        if box.size < _MIN_SIZE or any(
            face.presence > OPEN_PRESENCE or face.box.logit > box.logit for face in known
        ):
            continue
        face = _examine(picture, box)
        if face.evidence > max([min_evidence, *(other.evidence for other in known)]):
            faces[:] = sorted([face, *(f for f in faces if f not in known)], key=lambda f: -f.evidence)


def _examine(picture: np.ndarray, box: Detection) -> Face:
    return Face(
        box, *networks.mesh(picture, geometry.window(box.centre, 1.5 * box.size, box.angle, MESH_SHAPE))
    )
