"""From captures to templates, with each failure kept beside its capture."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hsface.bands import Bands, conform, repair
from hsface.cube import Cube
from hsface.errors import HsfaceError, ModelError, ReadError
from hsface.io import ReadOptions, read
from hsface.workers import Workers, one_thread

if TYPE_CHECKING:
    from hsface.methods.base import Method

Source = Cube | str | os.PathLike[str]
Template = dict[str, np.ndarray]


def label_of(source: Source) -> str:
    return "<cube>" if isinstance(source, Cube) else os.fspath(source)


def short_digest(digest: str) -> int:
    return int(digest[:15], 16)


@dataclass(frozen=True, eq=False)
class Extracted:
    """What became of one capture. With neither template nor error, its content was already known."""

    label: str
    template: Template | None = None
    error: HsfaceError | None = None
    digest: str = ""
    bands: Bands | None = None
    n_values: int = 0
    seconds: float = 0.0

    def unwrap(self) -> Template:
        if self.template is None:
            raise self.error or HsfaceError(f"{self.label}: it was skipped")
        return self.template


@dataclass(eq=False)
class Extractor:
    """Reads captures, brings them to one set of bands, and extracts them.

    Unless `bands` is given, the first capture that works sets it. Given `known`, an array of short digests,
    captures are hashed, and those in it are skipped.
    """

    method: "Method"
    options: ReadOptions = field(default_factory=ReadOptions)
    bands: Bands | None = None
    known: np.ndarray | None = None

    def run(self, sources: Iterable[Source], workers: Workers | None = None) -> Iterator[Extracted]:
        """One result for each capture, in order."""
        workers = workers or Workers(jobs=1)
        remaining = list(sources)
        while remaining and self.bands is None:
            (result,) = workers.map(self._task(), [remaining.pop(0)])
            self.bands = result.bands
            yield result
        yield from workers.map(self._task(), remaining)

    def _task(self) -> Callable[[Source], Extracted]:
        """A snapshot for workers, which may have another working folder."""
        here = Path.cwd()
        references = {key: here / path for key in ("dark", "white") if (path := getattr(self.options, key))}
        return partial(replace(self, options=replace(self.options, **references))._extract, here)

    def _extract(self, folder: Path, source: Source) -> Extracted:
        label, digest, started = label_of(source), "", time.perf_counter()
        try:
            with one_thread():
                cube = source if isinstance(source, Cube) else self._read(folder, Path(source))
                if self.known is not None and short_digest(digest := cube.digest()) in self.known:
                    return Extracted(label, digest=digest)
                bands = self.bands or Bands.of(cube)
                template = self.method.extract(conform(repair(cube), bands))
            return Extracted(
                label, template, None, digest, bands, cube.data.size, time.perf_counter() - started
            )
        except ModelError:
            raise
        except ReadError as error:
            return Extracted(label, error=error.with_traceback(None))
        except HsfaceError as error:
            return Extracted(label, error=type(error)(f"{label}: {error}"), digest=digest)
        except MemoryError:
            return Extracted(label, error=HsfaceError(f"{label}: there is not enough memory to process it"))

    def _read(self, folder: Path, path: Path) -> Cube:
        # Messages name the path as it was given, wherever that works.
        return read(path if folder == Path.cwd() else folder / path, self.options)
