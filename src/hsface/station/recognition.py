"""The routes that take captures: identify, verify and enrol."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from hsface.errors import HsfaceError, Problem, WorkerError
from hsface.gallery import Enrolment, Identification
from hsface.gallery.names import clean_name, normalised
from hsface.io import Capture
from hsface.io.names import is_clutter
from hsface.station import tasks
from hsface.station.context import Current, Service
from hsface.station.replies import Record, limited, with_text
from hsface.station.schemas import EnrolForm, IdentifyForm, ProbeForm, UploadForm, VerifyForm
from hsface.station.uploads import Upload

Form = TypeVar("Form", bound=ProbeForm)

router = APIRouter(prefix="/api", tags=["captures"])


@router.post("/identify", response_model=list[Identification], openapi_extra=IdentifyForm.openapi())
async def identify(request: Request, service: Current) -> JSONResponse:
    """Who each capture shows, in the fields of `hsface identify`."""
    async with service.receiver.receive(request) as upload:
        form = _probe_form(IdentifyForm, request, service, upload)
        if not service.gallery.path.exists():
            raise HTTPException(409, "nobody is enrolled: enrol someone first")
        return await _reply(request, service, _results(service, upload, tasks.identify, form), "identify")


@router.post("/verify", response_model=list[Identification], openapi_extra=VerifyForm.openapi())
async def verify(request: Request, service: Current) -> JSONResponse:
    """Whether each capture shows this person: its status is `match` if so."""
    async with service.receiver.receive(request) as upload:
        form, task = _probe_form(VerifyForm, request, service, upload), tasks.verify
        try:
            await run_in_threadpool(service.enrolled_name, form.name)
        except HTTPException:
            if request.state.role == "full" or not service.gallery.path.exists():
                raise
            task = tasks.verify_nobody  # a 404 would tell this key who is enrolled
        answers = _results(service, upload, task, form)
        return await _reply(request, service, answers, "verify", claim=normalised(form.name))


@router.post("/enroll", response_model=list[Enrolment], openapi_extra=EnrolForm.openapi())
async def enroll(request: Request, service: Current) -> JSONResponse:
    """What became of each capture. One that is reported as `added` is on the disk."""
    async with service.receiver.receive(request) as upload:
        form = EnrolForm.of(upload.fields)
        form.name = clean_name(form.name)
        if form.consent is False:
            raise HTTPException(400, "a person who has not consented cannot be enrolled")
        results = _results(service, upload, tasks.enrol, form)
        return await _reply(
            request, service, results, None if form.dry_run else "enroll", consent=form.consent
        )


def _probe_form(kind: type[Form], request: Request, service: Service, upload: Upload) -> Form:
    """The form, with the station's false match rate if it names none."""
    form = kind.of(upload.fields)
    if request.state.role != "full" and (form.view or form.fmr is not None):
        raise HTTPException(403, "this key can neither see images nor choose the false-match rate")
    form.fmr = form.fmr or service.fmr
    return form


async def _reply(
    request: Request, service: Service, results: AsyncIterator[Record], event: str | None, **logged: object
) -> JSONResponse:
    """Log each result as it comes, and start no further capture once the client has gone."""
    sent = []
    while not await request.is_disconnected() and (result := await anext(results, None)):
        if event:
            fields = {key: value for key, value in result.items() if key != "view"}
            service.gallery.journal.record(event, **fields, **logged, by=request.state.by)
        sent.append(result if request.state.role == "full" else limited(result))
    return JSONResponse(sent)


async def _results(
    service: Service, upload: Upload, task: Callable[..., Record], form: UploadForm
) -> AsyncIterator[Record]:
    """Each capture is a task of its own, so that it has its own time limit and other requests get their turn."""
    captures, problems = await _captures_in(service, upload, form)
    people = _people_by_folder(upload, captures)

    def as_sent(path: Path, result: Record) -> Record:
        if form.view:
            whose = with_text(upload.as_sent, people.get(path, {}))
            result["view"] = result.get("view", {}) | {"files": upload.indices_of(path)} | whose
        return with_text(upload.as_sent, result)

    for path in (capture.path for capture in captures):
        try:
            result = await asyncio.wrap_future(service.pool.submit(task, path, form))
        except WorkerError as error:
            result = _failure(form, path, error)
        if people and isinstance(form, EnrolForm) and not form.dry_run:
            result["warnings"].append(
                f"{path}: the upload has a folder for each of several people, but one name"
            )
        yield as_sent(path, result)
    for problem in problems:
        path = Path(problem.path or upload.folder)
        yield as_sent(path, _failure(form, path, HsfaceError(problem)))


def _people_by_folder(upload: Upload, captures: list[Capture]) -> dict[Path, Record]:
    """Each capture's `person`, or its `doubt`, if the upload may have a folder for each of several people."""
    named = [one for one in captures if upload.is_senders_name(one.person)]
    if len({one.person for one in named}) < 2 and not any(one.doubt for one in named):
        return {}
    return {
        one.path: {"doubt": one.doubt.record | {"folder": str(one.path.parent)}}
        if one.doubt
        else {"person": one.person}
        for one in captures
    }


async def _captures_in(
    service: Service, upload: Upload, form: UploadForm
) -> tuple[list[Capture], list[Problem]]:
    """The commonest uploads, one file or a header with its data, need no scan and so no round trip to a worker."""
    if not any(is_clutter(file.parent.relative_to(upload.folder)) for file in upload.files):
        headers = [file for file in upload.files if file.suffix.lower() == ".hdr"]
        if len(upload.files) == 1:
            return [Capture(upload.files[0], "")], []
        if len(headers) == 1 and len(upload.files) == len(upload.indices_of(headers[0])) == 2:
            return [Capture(headers[0], "")], []
    try:
        return await asyncio.wrap_future(service.pool.submit(tasks.find_captures, upload.chosen_folder, form))
    except WorkerError as error:
        return [], [error.problem]


def _failure(form: UploadForm, path: Path, error: HsfaceError) -> Record:
    if isinstance(form, EnrolForm):
        return asdict(Enrolment.of_failure(str(path), form.name, error))
    return asdict(Identification.of_failure(str(path), error))
