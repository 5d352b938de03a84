"""Where captures come from, and how they are read."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from hsface.cube import Cube
from hsface.errors import ReadError
from hsface.io import ReadOptions, read

Source = Cube | str | os.PathLike[str]


def label_of(source: Source) -> str:
    return "<cube>" if isinstance(source, Cube) else os.fspath(source)


@dataclass(frozen=True)
class Origin:
    """Enough to read a capture again. A cube in memory has neither."""

    path: str | None = None
    options: ReadOptions | None = None


@dataclass(frozen=True)
class Reader:
    """Reads captures the same way in any process, whatever its working folder.

    Attributes
    ----------
    options : ReadOptions
    fallback : ReadOptions, optional
        For a file that cannot be read with `options`.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    fallback: ReadOptions | None = None
    folder: Path = field(default_factory=Path.cwd)

    def __call__(self, source: Source) -> tuple[Cube, Origin]:
        if isinstance(source, Cube):
            return source, Origin()
        try:
            return self._read(Path(source), self.options)
        except ReadError:
            if self.fallback is None:
                raise
            return self._read(Path(source), self.fallback)

    def _read(self, path: Path, options: ReadOptions) -> tuple[Cube, Origin]:
        references = {key: self.folder / name for key in ("dark", "white") if (name := getattr(options, key))}
        options = replace(options, **references)
        # Messages name the path as it was given, wherever that works.
        cube = read(path if self.folder == Path.cwd() else self.folder / path, options)
        return cube, Origin(str(self.folder / path), options)
