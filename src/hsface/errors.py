"""Problems as data, and the errors that carry them."""

import logging
import os
from collections.abc import Callable
from typing import Any, Self

PathLike = str | os.PathLike[str]


class Problem(str):
    """Something that went wrong or was left out. Its text is the message for the user.

    The message names no flag and no button. The command line and the page look up theirs by the code.

    Attributes
    ----------
    cause : str
        The message without the path.
    code : str
    path : str or None
        The capture, folder or gallery that it is about.
    figures : dict
        The values that the message cites, in JSON's types.
    """

    cause: str
    code: str
    path: str | None
    figures: dict[str, Any]

    def __new__(cls, cause: str, code: str = "error", path: PathLike | None = None, **figures: Any) -> Self:
        path = None if path is None else os.fspath(path)
        problem = super().__new__(cls, cause if path is None else f"{path}: {cause}")
        problem.cause, problem.code, problem.path, problem.figures = str(cause), code, path, figures
        return problem

    @classmethod
    def __get_pydantic_core_schema__(cls, _: object, schema_of: Callable[[type], Any]) -> Any:
        return schema_of(str)

    def about(self, path: PathLike | None) -> "Problem":
        """The same problem about another path, or about none."""
        return Problem(self.cause, self.code, path, **self.figures)

    def reworded(self, cause: str) -> "Problem":
        return Problem(cause, self.code, self.path, **self.figures)

    @property
    def record(self) -> dict[str, Any]:
        """For programs, in JSON's types."""
        return {"code": self.code, "cause": self.cause, "figures": self.figures}


def logged_problem(record: logging.LogRecord) -> Problem:
    """The problem in a log record. The library logs one as `warning("%s", problem)`."""
    if record.msg == "%s" and isinstance(record.args, tuple) and isinstance(record.args[0], Problem):
        return record.args[0]
    return Problem(record.getMessage(), "warning")


class HsfaceError(Exception):
    """Input, a setting or a gallery could not be used. It takes a `Problem`, or the arguments of one."""

    status = "error"

    def __init__(
        self, cause: str, code: str | None = None, path: PathLike | None = None, **figures: Any
    ) -> None:
        if not isinstance(cause, Problem):
            cause = Problem(cause, code or self.status, path, **figures)
        super().__init__(cause)
        self.problem: Problem = cause

    def about(self, path: PathLike) -> Self:
        return type(self)(self.problem.about(path))


def bad_option(option: str, wanted: str, got: object) -> HsfaceError:
    return HsfaceError(f"{option} takes {wanted}, got {got!r}", "bad_option", option=option)


class ReadError(HsfaceError):
    """A capture or a dataset could not be read."""


class IncomparableError(HsfaceError):
    """The method cannot compare the capture's bands with the gallery's."""


class GalleryError(HsfaceError):
    """A gallery could not be opened or changed. It is left as it was."""


class ModelError(HsfaceError):
    """A network or the sample faces could not be fetched or loaded. Unlike a bad file, this stops a batch."""


class WorkerError(HsfaceError):
    """A capture took too long, or crashed the process that worked on it."""


class NoFaceError(HsfaceError):
    """The capture shows no face."""

    status = "no_face"


class PoorQualityError(NoFaceError):
    """The capture shows a face, but too poorly to enrol or match."""


class SeveralFacesError(HsfaceError):
    """The capture shows more than one face, and nothing says which to take."""

    status = "several_faces"


class NotSkinError(HsfaceError):
    """The face's spectra are not those of skin."""

    status = "not_skin"
