"""The quality of a capture on its own, as `hsface check` reports it."""

from dataclasses import asdict
from typing import Any

from hsface.acquisition.acquire import Acquisition
from hsface.acquisition.sources import Reader, Source, label_of
from hsface.errors import HsfaceError, ModelError
from hsface.face.locate import FaceChoice
from hsface.workers import one_thread


def check_capture(reader: Reader, framing: FaceChoice, source: Source) -> dict[str, Any]:
    """The path, verdict, reasons and measures, in JSON's types. What cannot be read or shows no face is unusable."""
    path = label_of(source)
    try:
        with one_thread():
            return {"path": path, **asdict(Acquisition(reader(source)[0], framing).quality)}
    except ModelError:
        raise
    except HsfaceError as error:
        return unusable(path, error)


def unusable(path: str, error: HsfaceError) -> dict[str, Any]:
    return {
        "path": path,
        "verdict": "unusable",
        "reasons": [str(error).removeprefix(f"{path}: ")],
        "measures": {},
    }
