"""A capture that has been read. Its face is acquired once, for whoever needs it."""

import time
from dataclasses import dataclass, field

from hsface.acquisition.acquire import AcquiredFace, acquire
from hsface.cube import Cube
from hsface.errors import HsfaceError, Problem
from hsface.face.locate import FaceChoice
from hsface.io import ReadOptions


@dataclass(frozen=True)
class Origin:
    """The path and options that read a capture again, and any notices for the user. Empty for a cube in memory."""

    path: str | None = None
    options: ReadOptions | None = None
    notices: tuple[Problem, ...] = ()

    @property
    def is_reflectance(self) -> bool:
        return bool(self.options and self.options.white)


@dataclass(eq=False)
class LoadedCapture:
    """With `else_cropped`, a frame in which no face is detected is taken as a cropped face.

    Attributes
    ----------
    acquiring_seconds : dict
        How long each framing took to acquire.
    """

    label: str
    cube: Cube
    origin: Origin = field(default_factory=Origin)
    else_cropped: bool = False
    acquiring_seconds: dict[FaceChoice, float] = field(default_factory=dict, init=False)
    _faces: dict[FaceChoice, AcquiredFace | HsfaceError] = field(default_factory=dict, init=False)

    def face(self, framing: FaceChoice) -> AcquiredFace:
        """The acquired face. A failure is remembered too, and raised again."""
        if framing not in self._faces:
            started = time.perf_counter()
            try:
                self._faces[framing] = acquire(self.cube, framing, else_cropped=self.else_cropped)
            except HsfaceError as error:
                self._faces[framing] = type(error)(error.problem)  # its traceback would hold on to the cube
            self.acquiring_seconds[framing] = time.perf_counter() - started
        if isinstance(found := self._faces[framing], HsfaceError):
            raise type(found)(found.problem)
        return found
