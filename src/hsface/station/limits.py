"""The station's limits on uploads, and the error that turns a request away."""

from dataclasses import dataclass

from hsface.errors import HsfaceError


@dataclass(frozen=True)
class Limits:
    """`upload_bytes` and `files` are for one request. `requests` counts the uploads that are under way or waiting."""

    upload_bytes: int
    files: int = 5000
    requests: int = 32
    silent_seconds: float = 30


class Refusal(HsfaceError):
    """A request that cannot be served, with its HTTP status."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code
