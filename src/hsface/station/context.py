"""What the routes work with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from hsface.errors import HsfaceError
from hsface.gallery import Gallery
from hsface.gallery.names import clean_name
from hsface.pipeline.pool import Pool
from hsface.station.live import Live
from hsface.station.uploads import UploadReceiver


@dataclass(frozen=True)
class Sample:
    """A probe that the demo offers to click. `picture` is a data URI."""

    label: str
    files: Sequence[Path]
    picture: str


@dataclass
class Service:
    """A running station. `fmr` is its false match rate, or None for the gallery's own."""

    gallery: Gallery
    pool: Pool
    receiver: UploadReceiver
    live: Live | None = None
    samples: Sequence[Sample] = ()
    fmr: float | None = None
    has_had_a_gallery: bool = False

    def people(self) -> dict[str, int]:
        """Until the first enrolment there is no file, which a station takes as an empty gallery."""
        if not self.gallery.path.exists():
            return {}
        self.has_had_a_gallery = True
        return self.gallery.people

    def trouble(self) -> str | None:
        """Why the station cannot answer, if it cannot."""
        try:
            if self.people():
                _ = self.gallery.method  # raises if it cannot be loaded
        except HsfaceError as error:
            return error.problem.cause
        is_gone = self.has_had_a_gallery and not self.gallery.path.exists()
        return "the gallery's file is gone" if is_gone else None

    def enrolled_name(self, name: str) -> str:
        if (name := clean_name(name)) not in self.people():
            raise HTTPException(404, f"nobody called {name!r} is enrolled")
        return name


async def _service_of(request: Request) -> Service:
    return request.app.state.service


Current = Annotated[Service, Depends(_service_of)]
