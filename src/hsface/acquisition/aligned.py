"""The aligned face: its chip, its regions, their spectra, and which of them are occluded."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from hsface.acquisition.bands import binned
from hsface.cube import Cube
from hsface.face import regions
from hsface.face.blanking import blank
from hsface.face.chip import EYE_DISTANCE, SHAPE, Chip, cut_chip, to_standard
from hsface.face.locate import Face
from hsface.face.occlusion import OCCLUSIONS, Logits, Occlusion, classify
from hsface.imaging import geometry
from hsface.imaging.clipping import unclipped
from hsface.imaging.colour import linear_bands
from hsface.skin.measuring import PixelGroups, region_groups, zone_spectra
from hsface.skin.occlusion import hidden_by, occluded_in_cube
from hsface.skin.pixels import bare_skin
from hsface.skin.spectra import MAX_BANDS, Spectra, Wavelengths, as_wavelengths

_EYELIDS = regions.named("eyelid")
_BLUR_SCALES = (1.0, 2.5)
_BLUR_AREA = np.s_[52:156, 32:128]  # from the brows to the mouth, with a border for the filters
_STRONGEST_EDGES = 300
# With the chip's own border, this holds the whole face for as much motion as a usable capture may have.
_MARGIN = EYE_DISTANCE / 4


@dataclass(frozen=True, eq=False)
class AlignedFace:
    """A face in the standard frame.

    Attributes
    ----------
    chip : Chip
        With neighbouring bands averaged if there are more than 40.
    wavelengths : ndarray of shape (bands,) or None
    labels : ndarray of shape (192, 160)
        Each pixel's region, or -1.
    groups : PixelGroups
        The pixels that give each region's spectrum.
    visible : ndarray of bool, of shape (36,)
        The regions that are inside the frame and not occluded.
    logits : Logits
        The occlusion classifier's output.
    blanked : ndarray of bool, of shape (36,)
        The occluded regions of a cube, in which every pixel but bare skin is painted over. The skin check does not
        look at them, so no cue may either: they could be a print of someone else.
    """

    chip: Chip
    wavelengths: np.ndarray | None
    labels: np.ndarray
    groups: PixelGroups
    visible: np.ndarray
    logits: Logits
    blanked: np.ndarray

    @property
    def camera_nm(self) -> Wavelengths:
        return as_wavelengths(self.wavelengths)

    @property
    def visible_share(self) -> float:
        areas = np.bincount(self.labels[self.labels >= 0], minlength=len(self.visible))
        return float(areas[self.visible].sum() / max(areas.sum(), 1))

    @property
    def wears_mask(self) -> bool:
        return bool((self.groups.spectra.seen & ~self.visible)[regions.LOWER_FACE].mean() > 0.4)

    @property
    def wears_dark_glasses(self) -> bool:
        return bool(self.groups.spectra.seen[_EYELIDS].any() and not self.visible[_EYELIDS].any())

    @property
    def occlusion(self) -> Occlusion:
        return OCCLUSIONS[self.wears_mask + 2 * self.wears_dark_glasses]

    def shown(self, picture: np.ndarray) -> np.ndarray:
        """An image of the chip, with the blanked regions painted over."""
        return blank(picture, self.labels, self.blanked, self.bare_skin) if self.blanked.any() else picture

    @cached_property
    def bare_skin(self) -> np.ndarray:
        """The pixels whose spectra show them to be skin."""
        return bare_skin(self.chip, self.zones, self.camera_nm)

    @cached_property
    def zones(self) -> Spectra:
        """The spectra of the three zones and then of all three together, where visible."""
        return zone_spectra(self.groups, self.visible)

    @cached_property
    def blur(self) -> float:
        return edge_blur(self.chip.grey)


def align(cube: Cube, face: Face, *, register: bool = True, find_occlusions: bool = True) -> AlignedFace:
    if not cube.is_photograph:
        cube, face = around_face(cube, face)
        bands = unclipped(cube.stack, geometry.bounds(face.landmarks[:, :2], cube.data.shape))
        cube = binned(Cube.from_stack(bands, cube.wavelengths, cube.bad_bands), MAX_BANDS)
    register = register and not cube.is_photograph
    chip = cut_chip(linear_bands(cube), face.landmarks, register=register, bad_bands=cube.bad_bands)
    labels = regions.label_image(chip.landmarks, chip.valid.shape)
    groups = region_groups(chip, labels, cube.bad_bands)
    spectra = groups.spectra
    logits, visible = classify(chip.grey, chip.landmarks, chip.presence), spectra.seen
    # By three colours, a fringe, a beard or a shadow looks like cloth. So a photograph relies on the classifier.
    if find_occlusions and cube.is_photograph:
        visible = visible & ~hidden_by(logits.occluders)
    elif find_occlusions:
        wavelengths = as_wavelengths(cube.wavelengths)
        visible = visible & ~occluded_in_cube(spectra, wavelengths, logits.occluders, chip.presence)
    blanked = spectra.seen & ~visible & (not cube.is_photograph)
    return AlignedFace(chip, cube.wavelengths, labels, groups, visible, logits, blanked)


def around_face(cube: Cube, face: Face) -> tuple[Cube, Face]:
    """The part of the frame around the chip, and the face's place in that part."""
    size = np.array(SHAPE[::-1]) + 2 * _MARGIN
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size - _MARGIN
    rows, cols = geometry.bounds(geometry.apply(to_standard(face.landmarks), corners), cube.data.shape)
    moved = replace(face, landmarks=face.landmarks - (cols.start, rows.start, 0))
    return replace(cube, data=cube.data[rows, cols]), moved


def edge_blur(grey_chip: np.ndarray) -> float:
    """The standard deviation of the blur on the strongest edges, in pixels of the chip. At most 25.

    A step blurred by s, and again by t, has a slope in proportion to 1 / sqrt(s^2 + t^2). So the ratio of the
    slopes for two values of t gives s, whatever the contrast, and noise hardly moves it.
    """
    slopes = []
    for scale in _BLUR_SCALES:
        smooth = cv2.GaussianBlur(grey_chip[_BLUR_AREA], (0, 0), scale)
        gradient = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1))
        inner = gradient[10:-10, 10:-10].ravel()
        slopes.append(float(np.partition(inner, -_STRONGEST_EDGES)[-_STRONGEST_EDGES:].mean()))
    ratio = (slopes[0] / max(slopes[1], 1e-12)) ** 2
    fine, coarse = _BLUR_SCALES
    return float(np.sqrt(max(coarse**2 - ratio * fine**2, 0) / max(ratio - 1, 0.01)))
