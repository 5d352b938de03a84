"""A cube that knows where its face is, so that the detector runs once however many methods look."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError, NoFaceError, SeveralFacesError
from hsface.face.locate import Face, FaceChoice, locate
from hsface.imaging.colour import picture_of


class FaceFinder:
    """Finds the face of one finite cube when first asked, and remembers the outcome.

    With `else_cropped`, a frame in which no face is detected is taken as a cropped face.
    """

    def __init__(self, cube: Cube, framing: FaceChoice, *, else_cropped: bool = False) -> None:
        self.cube, self.framing, self._else_cropped = cube, framing, else_cropped
        self.was_asked = False  # a method of the user's own need not look for a face at all

    @cached_property
    def picture(self) -> np.ndarray:
        return picture_of(self.cube)

    @property
    def face(self) -> Face:
        if isinstance(self._outcome, HsfaceError):
            raise type(self._outcome)(str(self._outcome))
        return self._outcome

    @cached_property
    def _outcome(self) -> Face | HsfaceError:
        try:
            return locate(self.picture, self.framing)
        except NoFaceError as error:
            return locate(self.picture, "cropped") if self._else_cropped else error.with_traceback(None)
        except SeveralFacesError as error:
            return error.with_traceback(None)


@dataclass(frozen=True, eq=False, repr=False)
class LocatedCube(Cube):
    """What `Method.extract` is given. A cube made from it, by `replace` too, has its face found anew."""

    finder: FaceFinder | None = field(default=None, init=False)

    @classmethod
    def of(cls, cube: Cube, finder: FaceFinder) -> "LocatedCube":
        """`cube` may have other bands than the finder's own, but must show the same frame."""
        located = cls(cube.data, cube.wavelengths, cube.bad_bands)
        object.__setattr__(located, "finder", finder)
        return located


def finder_of(cube: Cube, framing: FaceChoice) -> FaceFinder:
    """The finder that the cube carries, or a new one."""
    finder = cube.finder if isinstance(cube, LocatedCube) else None
    if finder is None or finder.framing != framing:
        finder = FaceFinder(cube, framing)
    finder.was_asked = True
    return finder
