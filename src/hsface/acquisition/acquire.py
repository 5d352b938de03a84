"""Acquisition: find and align the face of a cube, and measure its quality and its skin."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hsface.acquisition.aligned import AlignedFace, align, around_face
from hsface.acquisition.portrait import Portrait
from hsface.acquisition.quality import Quality, assess
from hsface.acquisition.repair import reduced, repair
from hsface.cube import Cube
from hsface.errors import NoFaceError, PoorQualityError
from hsface.face.locate import Face, FaceChoice, locate
from hsface.imaging.colour import picture_of, thinned
from hsface.skin.sample import SkinSample, sample_skin

# The less sure the mesh is of a face, the higher the occlusion classifier's face logit must be. At a logit of 1, it
# passed 96 % of real masks, and 1 % of objects that it was not fitted on.
_PRESENCES, _NEEDED_LOGITS = (0, 6, 12), (1, 0, -10)


@dataclass(frozen=True, eq=False)
class AcquiredFace:
    """All that is known of one capture's face. Every method, `inspect`, `check` and the page work from it.

    Attributes
    ----------
    make_cube : callable
        Gives `cube` on its first use, since repairing the whole of a large cube is slow and few methods need it.
    picture : ndarray
        The frame as the detector saw it.
    face : Face
        Where the face lies in that frame.
    skin : SkinSample or None
        None for a photograph, and if no bare skin shows.
    """

    make_cube: Callable[[], Cube]
    picture: np.ndarray
    face: Face
    aligned: AlignedFace
    quality: Quality
    skin: SkinSample | None

    @cached_property
    def cube(self) -> Cube:
        """The whole frame, repaired. For a method that does not cross cameras, it has the gallery's bands."""
        return self.make_cube()

    @cached_property
    def portrait(self) -> Portrait:
        return Portrait.of(self.aligned)

    def require_usable(self) -> None:
        if self.quality.verdict == "unusable":
            reasons = "; ".join(self.quality.reasons)
            raise PoorQualityError(f"the capture is unusable: {reasons}", "poor_quality")


def acquire(cube: Cube, framing: FaceChoice = "only", *, else_cropped: bool = False) -> AcquiredFace:
    """With `else_cropped`, a frame in which no face is detected is taken as a cropped face.

    Raises NoFaceError or SeveralFacesError if the capture does not show one face.
    """
    frame = reduced(cube)
    searched = repair(thinned(frame))
    picture = picture_of(searched)
    try:
        face = locate(picture, framing)
    except NoFaceError:
        if not else_cropped:
            raise
        face = locate(picture, "cropped")

    if searched.n_bands == frame.n_bands:
        make_cube, repaired, in_repaired = lambda: searched, searched, face
    else:
        part, in_repaired = around_face(frame, face)
        make_cube, repaired = partial(repair, frame), repair(part)
    aligned = align(repaired, in_repaired)
    if not aligned.logits.face > np.interp(aligned.chip.presence, _PRESENCES, _NEEDED_LOGITS, right=-np.inf):
        raise NoFaceError("no face was found: it looks like something else", "not_a_face")
    quality = assess(repaired, picture, face, aligned, len(cube.bad_bands))
    skin = None
    if not cube.is_photograph:
        skin = sample_skin(aligned.groups, aligned.labels, aligned.visible, aligned.camera_nm)
    return AcquiredFace(make_cube, picture, face, aligned, quality, skin)
