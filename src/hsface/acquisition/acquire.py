"""Acquisition: repair a cube, find and align its face, and measure its quality. Each step runs at most once."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from hsface.acquisition.aligned import AlignedFace, align
from hsface.acquisition.bands import Bands, conform
from hsface.acquisition.faceness import is_face
from hsface.acquisition.portrait import Portrait
from hsface.acquisition.quality import Quality, assess
from hsface.acquisition.repair import repair
from hsface.cube import Cube
from hsface.errors import NoFaceError, PoorQualityError, SeveralFacesError
from hsface.face.finder import FaceFinder, LocatedCube, finder_of
from hsface.face.locate import FaceChoice
from hsface.skin.sample import SkinSample
from hsface.skin.spectra import as_wavelengths


class Acquisition(FaceFinder):
    """All that is known of one capture's face. Methods, `inspect`, `check` and the gallery share it.

    Its properties raise NoFaceError or SeveralFacesError if the capture does not show one face.
    """

    def __init__(self, cube: Cube, framing: FaceChoice = "only", *, else_cropped: bool = False) -> None:
        super().__init__(repair(cube), framing, else_cropped=else_cropped)
        self._n_marked_bad = len(cube.bad_bands)

    def for_method(self, bands: Bands | None = None, *, keep_own_bands: bool = False) -> LocatedCube:
        """The repaired cube, carrying this acquisition, and brought to a gallery's bands if those are given."""
        return LocatedCube.of(
            self.cube if bands is None or keep_own_bands else conform(self.cube, bands), self
        )

    def prepare(self) -> None:
        """Do all the work now. A failure is raised later, to whoever asks for the face."""
        with suppress(NoFaceError, SeveralFacesError):
            self.require_usable()

    @cached_property
    def aligned(self) -> AlignedFace:
        return align(self.cube, self.face)

    @cached_property
    def quality(self) -> Quality:
        if not is_face(self.aligned, was_detected=self.face.was_detected):
            raise NoFaceError("no face was found: it looks like something else")
        return assess(self.cube, self.face, self.aligned, self._n_marked_bad)

    @cached_property
    def portrait(self) -> Portrait:
        return Portrait.of(self.aligned)

    @cached_property
    def skin(self) -> SkinSample | None:
        """None for a photograph, and if no bare skin shows."""
        aligned = self.aligned
        zones = aligned.zones
        if self.cube.is_photograph or not zones.seen[-1]:
            return None
        wavelengths = None if aligned.wavelengths is None else as_wavelengths(aligned.wavelengths)
        values, variances = zones.values[-1].astype(np.float32), zones.variances[-1].astype(np.float32)
        return SkinSample(wavelengths, values, variances, _scene_spectrum(aligned))

    def require_usable(self) -> None:
        if self.quality.verdict == "unusable":
            raise PoorQualityError(f"the capture is unusable: {'; '.join(self.quality.reasons)}")


def acquisition_of(cube: Cube, framing: FaceChoice) -> Acquisition:
    """The acquisition that the cube carries, or a new one."""
    finder = finder_of(cube, framing)
    return finder if isinstance(finder, Acquisition) else Acquisition(cube, framing)


def _scene_spectrum(aligned: AlignedFace) -> np.ndarray:
    """The log of the mean spectrum along the chip's sides, which show backdrop, hair and clothes."""
    sides = np.r_[0:14:2, -14:0:2]
    pixels = aligned.chip.bands[:, ::4, sides][:, aligned.chip.valid[::4, sides]]
    if not pixels.size:
        return np.full(len(pixels), np.nan, np.float32)
    return np.log(np.maximum(pixels.mean(axis=1, dtype=float), 1e-30)).astype(np.float32)
