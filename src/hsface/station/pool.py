"""The station's worker processes, each of which holds the gallery, ready to answer."""

import os
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from hsface.cube import Cube
from hsface.errors import HsfaceError, WorkerError
from hsface.gallery import Gallery
from hsface.pipeline.loaded import LoadedCapture
from hsface.pipeline.pool import Pool
from hsface.simulation.drawing import sketches

Result = TypeVar("Result")


class GalleryPool(Pool):
    """A task's first argument is the worker's gallery. Even a fault in hsface fails only that task."""

    def __init__(self, gallery: Gallery, size: int, time_limit: float) -> None:
        super().__init__(size, time_limit, partial(_warmed_up, gallery))

    def submit(self, task: Callable[..., Result], *arguments: Any, **keywords: Any) -> Future[Result]:
        return super().submit(partial(_contained, task), *arguments, **keywords)


def _contained(task: Callable[..., Result], *arguments: Any, **keywords: Any) -> Result:
    """Turns an unexpected exception into a WorkerError, which is reported for the one capture."""
    try:
        return task(*arguments, **keywords)
    except HsfaceError:
        raise
    except Exception as error:
        if os.environ.get("HSFACE_DEBUG"):
            traceback.print_exception(error)
        raise WorkerError(f"unexpected failure: {type(error).__name__}: {error}", "unexpected") from None


def _warmed_up(gallery: Gallery) -> Gallery:
    """Load the networks and fit the matcher, so that the first answer is as quick as the rest."""
    drawing = LoadedCapture("", Cube(sketches(1)[0]))
    with suppress(HsfaceError):
        _contained(gallery.identify, drawing)
    with suppress(HsfaceError):  # an empty gallery identifies nothing, but will need the detector
        _contained(drawing.face, gallery.setup.method.face)
    return gallery
