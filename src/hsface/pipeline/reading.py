"""Finding and reading captures, with one set of options for both."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hsface.acquisition.following import Follower
from hsface.cube import Cube
from hsface.errors import HsfaceError, PathLike, Problem, ReadError
from hsface.io import Dataset, ReadOptions, scan
from hsface.io.calibration import References
from hsface.io.datasets.walking import frame_files, is_burst
from hsface.io.failures import reporting
from hsface.io.formats.stored import Stored
from hsface.io.formats.video import Video
from hsface.io.reading import read_with_defaults
from hsface.pipeline.loaded import LoadedCapture, Origin

Source = Cube | LoadedCapture | str | os.PathLike[str]
AnyFrame = Source | np.ndarray | Stored


def label_of(source: Source) -> str:
    if isinstance(source, LoadedCapture):
        return source.label
    return "<cube>" if isinstance(source, Cube) else os.fspath(source)


@dataclass(frozen=True)
class Reader:
    """Finds and reads captures the same way in any process, whatever its working folder.

    Attributes
    ----------
    given : ReadOptions
    remembered : mapping
        A gallery's options, where none was given. One that does not fit a file, as when the file has already been
        cut or converted, is left out for that file with a notice. So are wavelengths, if the file has its own.
    else_cropped : bool
        Take a frame in which no face is detected as a cropped face.
    """

    given: ReadOptions = field(default_factory=ReadOptions)
    remembered: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = field(default_factory=Path.cwd)
    else_cropped: bool = False

    @property
    def options(self) -> ReadOptions:
        return replace(self.given, **self.remembered)

    def scan(self, path: str | os.PathLike[str]) -> Dataset:
        return scan(Path(path), self.options)

    def __call__(self, source: Source) -> LoadedCapture:
        """Read a capture. A burst gives its best frame."""
        if isinstance(source, LoadedCapture):
            return source
        if isinstance(source, Cube):
            return self._loaded(source, label_of(source), Origin())
        if not self.is_burst(source):
            return self.read(source)
        follower = Follower()

        def penalty(frame: LoadedCapture) -> float:
            return observation.penalty if (observation := follower(frame.cube)) else np.inf

        return min(self.frames(source), key=penalty)

    def is_burst(self, source: Source) -> bool:
        return not isinstance(source, Cube | LoadedCapture) and is_burst(self.folder / source, self.options)

    def frames(
        self, burst: PathLike, warn: Callable[[Problem], object] = lambda _: None
    ) -> Iterator[LoadedCapture]:
        """The frames of a video or a folder, of which there is at least one. Each has an origin of its own."""
        path, references, number = self._path(burst), References(), 0
        with reporting(path):
            source = frame_files(path, self.options) if path.is_dir() else Video(path)
        frames: Iterator[Path | Stored] = iter(source)
        while True:
            with reporting(path):  # so that a file at fault is named within its folder
                if (frame := next(frames, None)) is None:
                    if not number:
                        raise HsfaceError("it holds no frames", "cut_off")
                    break
                if isinstance(frame, Path):
                    read = self.read(frame, references=references)
                else:
                    numbered = replace(self, given=replace(self.given, frame=number))
                    read = numbered.read(burst, frame, references)
            yield read
            number += 1
        for problem in source.problems if isinstance(source, Video) else ():
            warn(problem.about(burst))

    def frame(self, frame: AnyFrame, label: str, references: References) -> LoadedCapture:
        """A cube is taken as it is. A sensor's array gets the mosaic, references and bands that a file would."""
        if isinstance(frame, np.ndarray):
            frame = Stored(frame.copy())  # a camera's driver may use its buffer again
        if not isinstance(frame, Stored):
            return self(frame)
        loaded = replace(self, folder=Path.cwd()).read(label, frame, references)
        return replace(loaded, origin=replace(loaded.origin, path=None))

    def read(
        self, source: PathLike, frame: Stored | None = None, references: References | None = None
    ) -> LoadedCapture:
        """Read one file or folder of bands, or finish a `frame` of it. `references` caches dark and white frames."""
        path, remembered, notices = self._path(source), dict(self.remembered), []
        while True:
            options = replace(self.given, **remembered)
            paths = {key: self.folder / name for key in ("dark", "white") if (name := getattr(options, key))}
            try:
                cube, options = read_with_defaults(
                    path,
                    replace(options, **paths),
                    own_wavelengths_win="wavelengths" in remembered,
                    frame=frame,
                    references=references,
                )
                break
            except ReadError as error:
                option = error.problem.figures.get("option")
                if error.problem.code != "option_misfit" or option not in remembered:
                    raise
                del remembered[option]
                notices.append(_left_out(source, option, error.problem.cause))
        if "wavelengths" in remembered and not _lies_on(cube, remembered["wavelengths"]):
            notices.append(_left_out(source, "wavelengths", "it has its own"))
        return self._loaded(cube, label_of(source), Origin(str(self.folder / path), options, tuple(notices)))

    def seen(self, cube: Cube, label: str) -> Cube:
        """A reader that simulates another camera changes each cube here."""
        return cube

    def _loaded(self, cube: Cube, label: str, origin: Origin) -> LoadedCapture:
        return LoadedCapture(label, self.seen(cube, label), origin, self.else_cropped)

    def _path(self, source: PathLike) -> Path:
        """Messages name the path as it was given, wherever that works."""
        return Path(source) if self.folder == Path.cwd() else self.folder / source


def _lies_on(cube: Cube, wavelengths: Sequence[float]) -> bool:
    return cube.wavelengths is None or bool(
        np.isin(cube.wavelengths.round(1), np.round(wavelengths, 1)).all()
    )


def _left_out(source: Source, option: str, why: str) -> Problem:
    cause = f"read without the gallery's option {option}: {why}"
    return Problem(cause, "option_left_out", label_of(source), option=option)
