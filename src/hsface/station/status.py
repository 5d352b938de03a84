"""The routes that tell of the station itself."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse

from hsface.station.context import Current
from hsface.station.replies import limited

router = APIRouter(prefix="/api", tags=["station"])


@router.get("/health", openapi_extra={"security": []})
def health(service: Current) -> dict[str, bool | str]:
    """Whether the workers have warmed up, the gallery is there and sound, and the folder or camera is watched.

    A gallery that has no skin reference adds a `warning`.
    """
    is_watching, is_sound = service.live is None or service.live.problem is None, service.trouble() is None
    report: dict[str, bool | str] = {"ready": service.pool.is_ready and is_watching and is_sound}
    if is_sound and (warning := service.gallery.skin_warning):
        report["warning"] = warning.cause
    return report


@router.get("/station")
def station(request: Request, service: Current) -> dict[str, Any]:
    """The key's role and the limits. For the full key, also the gallery, the watched folder and the demo's samples."""
    about = {"role": request.state.role, "limits": asdict(service.receiver.limits)}
    if request.state.role == "door":
        return about | {"watching": service.live is not None}
    if request.state.role != "full":
        return about
    return about | {
        "gallery": service.gallery.path.name,
        "people": len(service.people()),
        "watching": service.live and service.live.source,
        "fell_back": bool(service.people()) and bool(service.gallery.description["fell_back"]),
        "logging": service.gallery.journal.path is not None,
        "samples": [
            {"label": sample.label, "picture": sample.picture, "files": [file.name for file in sample.files]}
            for sample in service.samples
        ],
    }


@router.get("/live")
def live(request: Request, service: Current, version: str | None = None) -> dict[str, Any]:
    """The latest answers for the folder or camera, newest first, and the number of the `present` one.

    The answers are null if `version` is still the last reply's.
    """
    if service.live is None:
        raise HTTPException(404, "the station was started without a folder or camera to watch")
    trouble = service.trouble()
    report = service.live.report({} if trouble else service.people(), version)
    if trouble:
        report |= {"problem": trouble, "present": None}
    if request.state.role == "full":
        return report
    answers = report["answers"] and [
        limited(one) | {"number": one["number"], "picture": one["picture"]} for one in report["answers"]
    ]
    return report | {"answers": answers}


@router.get("/samples/{sample}/{file}", response_class=FileResponse)
def sample_file(sample: int, file: int, service: Current) -> FileResponse:
    """A file of one of the demo's probes. Both count from 0, in the order of /api/station."""
    try:
        return FileResponse(service.samples[sample].files[file], media_type="application/octet-stream")
    except IndexError:
        raise HTTPException(404, "there is no such sample") from None
